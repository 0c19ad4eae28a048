"""AutoClassifier's average precision beside its peers', and what each member adds to it.

python -m benchmarks.auto [TABLE ...]
python -m benchmarks.auto --many-classes
"""

import sys
import time
from collections import defaultdict

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks._timing import DATA, load_set
from steelyard.auto import AutoClassifier
from steelyard.auto._model.blend import with_rates
from steelyard.auto._training import weigh

SHOWN = {"autogluon": "AutoGluon", "catboost": "CatBoost", "lightgbm": "LightGBM"}
MANY_CLASSES = ["yeast_multi", "wine_red_multi", "thyroid_multi", "shuttle_multi"]


def outer_folds(name):
    X, y = load_set(name)
    folds = np.load(DATA / "sets" / "folds.npz")[name]
    for test in (folds == fold for fold in range(3)):
        yield X.filter(~test), y[~test], X.filter(test), y[test]


class Recorded(AutoClassifier):
    """Keeps every member's models and CPU time, so that one fit serves the whole ablation."""

    def fit(self, X, y):
        self.models, self.seconds = defaultdict(list), defaultdict(float)
        self._members = {name: self._watch(name) for name in AutoClassifier._members}
        return super().fit(X, y, progress=False)

    def _watch(self, name):
        def member(fold):
            start = time.thread_time()
            for stage in AutoClassifier._members[name](fold):
                self.seconds[name] += time.thread_time() - start
                yield stage._replace(finish=lambda stage=stage: keep(fold, stage))
                start = time.thread_time()

        def keep(fold, stage):
            self.models[name].append((fold, stage.held_out, model := stage.finish()))
            return model

        return member

    def log_odds(self, X):
        """Return the held-out labels, and each member's log odds for those rows and for X."""
        encoded = np.ascontiguousarray(self._encoder.transform(X))
        features = self._model.features.trace(encoded)
        held_out, new = {}, {}
        for name, fitted in self.models.items():
            folds, scores, models = zip(*fitted, strict=True)
            rows = (with_rates(features, fold.rates, encoded) for fold in folds)
            held_out[name] = np.concatenate(scores)
            new[name] = np.mean([m.score(X) for m, X in zip(models, rows, strict=True)], axis=0)
        labels = np.concatenate([fold.data.codes[fold.test] == fold.code for fold in folds])
        return labels.astype(float), held_out, new


def blend_of(names, labels, held_out, new):
    weights, _ = weigh(np.column_stack([held_out[n] for n in names]), labels, np.ones(len(labels)))
    return np.column_stack([new[name] for name in names]) @ weights


def measure(name):
    for X, y, X_test, y_test in outer_folds(name):
        model = Recorded(n_jobs=1).fit(X, y)
        score = average_precision_score(y_test, model.predict_proba(X_test)[:, 1])
        labels, held_out, new = model.log_odds(X_test)
        for member, seconds in model.seconds.items():
            rest = blend_of([other for other in new if other != member], labels, held_out, new)
            yield {
                "set": name,
                "member": member,
                "blend": score,
                "alone": average_precision_score(y_test, new[member]),
                "loss": score - average_precision_score(y_test, rest),
                "seconds": seconds,
            }


def print_row(*cells):
    print(
        "|", " | ".join(f"{c:.4f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def print_header(*titles):
    print()
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))


def two_classes(names):
    peers = pl.read_csv(DATA / "sets" / "peers.csv").pivot("peer", index="set", values="ap")
    peers = peers.filter(pl.col("set").is_in(names or peers["set"].to_list())).select("set", *SHOWN)
    print_header("Table", "AutoClassifier", *SHOWN.values())
    results = []
    for name, *theirs in peers.iter_rows():
        results.append(pl.DataFrame(measure(name)))
        print_row(name, results[-1]["blend"].mean(), *theirs)
    results = pl.concat(results).group_by("set", "member", maintain_order=True).mean()
    print_row("**Mean**", results["blend"].mean(), *peers.drop("set").mean().row(0))

    print_header(
        "Member", "Alone", "Mean loss without it", "Largest loss", "Share of training time"
    )
    for (member,), own in results.group_by("member", maintain_order=True):
        worst = own.sort("loss").row(-1, named=True)
        share = own["seconds"].sum() / results["seconds"].sum()
        largest = f"{worst['loss']:.3f} ({worst['set']})"
        print_row(member, own["alone"].mean(), own["loss"].mean(), largest, f"{share:.0%}")


def many_classes():
    from imblearn.ensemble import BalancedRandomForestClassifier
    from lightgbm import LGBMClassifier
    from sklearn.pipeline import make_pipeline

    from steelyard.preprocessing import TableEncoder

    peers = LGBMClassifier(verbose=-1, n_jobs=1), BalancedRandomForestClassifier(random_state=0)
    models = AutoClassifier(n_jobs=1), *(make_pipeline(TableEncoder(), peer) for peer in peers)
    print_header("Table", "AutoClassifier", "LightGBM", "Balanced forest")
    for name in MANY_CLASSES:
        scores = [
            [average_precision_score(y_test, m.fit(X, y).predict_proba(X_test)) for m in models]
            for X, y, X_test, y_test in outer_folds(name)
        ]
        print_row(name, *np.mean(scores, axis=0))


if __name__ == "__main__":
    many_classes() if sys.argv[1:] == ["--many-classes"] else two_classes(sys.argv[1:])
