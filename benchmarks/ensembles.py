"""The ensembles and C4.5 beside their peers: `python -m benchmarks.ensembles [PART ...]`.

The parts are large, small, forest, c45 and precision. The self-paced ensemble's peer is
imbalanced-ensemble, which pins an old scikit-learn. Where it is installed, it is the only peer.
"""

import importlib.util
import sys
import warnings
from functools import partial

import imblearn.ensemble
import numpy as np
import polars as pl
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.tree import DecisionTreeClassifier

import steelyard.ensemble
from benchmarks._timing import DATA, load_set, race
from steelyard.preprocessing import TableEncoder

PEERS = {name: getattr(imblearn.ensemble, name) for name in imblearn.ensemble.__all__}
if importlib.util.find_spec("imbens"):
    from imbens.ensemble import SelfPacedEnsembleClassifier

    PEERS = {"SelfPacedEnsembleClassifier": SelfPacedEnsembleClassifier}


def made_up(rows, columns, rare):
    return make_classification(
        rows, columns, n_informative=columns // 3, weights=[1 - rare], random_state=1
    )


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def fit_times(rows, columns, rare, repeats, peers=PEERS):
    X, y = made_up(rows, columns, rare)
    print_header(f"{rows:,} x {columns}", "peer, s", "ours, s", "ratio", "ratio on one thread")
    for name, peer in peers.items():
        ours = getattr(steelyard.ensemble, name)
        serial = {"n_jobs": 1} if "n_jobs" in ours().get_params() else {}
        models = {"peer": peer(), "ours": ours(), "serial": ours(**serial)}
        fits = {
            who: partial(model.set_params(random_state=0).fit, X, y)
            for who, model in models.items()
        }
        fits["ours"]()
        slow, fast, single = race(fits, repeats, long_run=3).values()
        print_row(name, f"{slow:.3f}", f"{fast:.3f}", f"{slow / fast:.1f}", f"{slow / single:.1f}")
        if (fitted := len(models["peer"].estimators_)) < len(models["ours"]):
            fits = {"peer": fits["peer"], "ours": partial(ours(n_estimators=fitted).fit, X, y)}
            slow, fast = race(fits, repeats).values()
            note = f"with only the {fitted} of {len(models['ours'])} members that the peer fits"
            print_row(note, f"{slow:.3f}", f"{fast:.3f}", *[f"{slow / fast:.1f}"] * 2)


def c45_times():
    from steelyard.classifiers import C45Classifier

    print_header("table", "CART, s", "C4.5, s", "C4.5 over CART")
    tables = {"50,000 x 30": made_up(50_000, 30, 0.1), "500 x 10": made_up(500, 10, 0.1)}
    tables |= {
        name: load_set(name) for name in ("adult", "bank_marketing", "shuttle_multi", "webpage")
    }
    for name, (X, y) in tables.items():
        encoded = TableEncoder().fit_transform(X)
        cart = partial(DecisionTreeClassifier().fit, encoded, y)
        c45 = partial(C45Classifier().fit, X, y)
        c45()
        theirs, ours = race({"cart": cart, "c45": c45}).values()
        print_row(name, f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.2f}")


def first_fit(model, X, y, seed):
    try:
        return model(random_state=seed).fit(X, y)
    except ValueError as error:  # The peer's RUSBoost gives up if its first round is bad.
        if "worse than random" not in str(error):
            raise
        return first_fit(model, X, y, seed + 3)


def fold_precisions(model, X, y, folds):
    for fold in range(3):
        train, test = folds != fold, folds == fold
        encoder = TableEncoder().fit(X.filter(train))
        fitted = first_fit(model, encoder.transform(X.filter(train)), y[train], seed=fold)
        scores = fitted.predict_proba(encoder.transform(X.filter(test)))[:, 1]
        yield average_precision_score(y[test], scores)


def precision():
    """Mean average precision over three folds, as ours / the peer's."""
    folds = np.load(DATA / "sets" / "folds.npz")
    tables = pl.read_csv(DATA / "sets" / "peers.csv")["set"].unique(maintain_order=True)
    pairs = [(getattr(steelyard.ensemble, name), peer) for name, peer in PEERS.items()]
    print_header("table", *PEERS)
    results = []
    for table in tables:
        data = *load_set(table), folds[table]
        results.append([[np.mean([*fold_precisions(m, *data)]) for m in pair] for pair in pairs])
        print_row(table, *(f"{ours:.3f} / {peer:.3f}" for ours, peer in results[-1]))
    print_row("mean", *(f"{ours:.3f} / {peer:.3f}" for ours, peer in np.mean(results, axis=0)))
    gains = -np.diff(results)[..., 0].T
    errors = gains.std(axis=1, ddof=1) / np.sqrt(len(tables))
    print_row("gain", *map("{:+.3f} ± {:.3f}".format, gains.mean(axis=1), errors))


PARTS = {
    "large": partial(fit_times, 200_000, 30, 0.02, repeats=3),
    "small": partial(fit_times, 500, 10, 0.1, repeats=5),
    "forest": partial(
        fit_times, 10_000, 30, 0.1, 3, {"RandomForestClassifier": RandomForestClassifier}
    ),
    "c45": c45_times,
    "precision": precision,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
