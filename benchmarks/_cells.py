"""The grid of the whole-product benchmark. A cell is one job on one input through one interface."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import imblearn
import imblearn.pipeline
import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

import steelyard.ensemble
import steelyard.metrics
import steelyard.pipeline
from benchmarks._inputs import CONTAINERS, table, with_levels
from benchmarks.metrics import METRICS, guesses
from steelyard.strategies import SAMPLERS

PEER_MODULES = imblearn.over_sampling, imblearn.under_sampling, imblearn.combine, imblearn.ensemble
PEERS = {name: getattr(module, name) for module in PEER_MODULES for name in module.__all__}
OURS = {kind.__name__: kind for kind in SAMPLERS.values() if kind.__name__ in PEERS}

EVERY = list(OURS)
CHEAP = ["RandomOverSampler", "RandomUnderSampler", "SMOTE"]
TYPICAL = [*CHEAP, "BorderlineSMOTE", "NearMiss", "TomekLinks"]
ON_A_MODEL = ["SVMSMOTE", "KMeansSMOTE", "ClusterCentroids", "InstanceHardnessThreshold"]
SLOW_IN_THE_PEER = ["SMOTENC", "SMOTEN", "CondensedNearestNeighbour"]
SEARCHING = [name for name in OURS if name not in ON_A_MODEL + SLOW_IN_THE_PEER]
ONE_OF_EACH = [*TYPICAL, "ADASYN", "EditedNearestNeighbours"]

SAMPLER_GRID = [  # An input, its containers, and the samplers.
    ("500x5@30%", ["float64", "pandas"], EVERY),
    ("500x50@10%", CONTAINERS, EVERY),
    ("500x500@10%", ["float64"], TYPICAL),
    ("1000x30@5%", ["float64"], [*CHEAP, "SMOTENC", "SMOTEN", "TomekLinks"]),
    ("5000x5@10%", ["float64"], ONE_OF_EACH),
    ("10000x20@10%", ["float64"], ONE_OF_EACH),
    ("german_credit", ["float64"], ONE_OF_EACH),
    ("car_eval", ["float64"], ONE_OF_EACH),
    ("mammography", ["float64"], ONE_OF_EACH),
    ("5000x30@5%", ["float64"], ["CondensedNearestNeighbour"]),
    ("50000x30@5%", ["float64"], [*SEARCHING, *ON_A_MODEL, "SMOTENC", "SMOTEN"]),
    ("50000x5@2%", ["float64"], ON_A_MODEL),
    ("50000x30@5%", ["float32", "sparse", "pandas", "polars"], TYPICAL),
    ("50000x5@30%", ["float64"], SEARCHING),
    ("50000x500@0.5%", ["float32"], TYPICAL),
    ("50000x20@20%/5", ["float64"], ONE_OF_EACH),
    ("100000x30@5%", ["float64"], ["CondensedNearestNeighbour"]),
    ("200000x30@5%", ["float64"], ["BorderlineSMOTE", "ADASYN", "NearMiss"]),
    ("1000000x30@5%", CONTAINERS, CHEAP),
    ("1000000x30@5%", ["float64"], ["TomekLinks"]),
    ("1000000x5@0.5%", ["float64"], ONE_OF_EACH),
    ("texts", ["sparse terms"], TYPICAL),
    ("skin", ["float64"], SEARCHING),
    ("shuttle_multi", ["float64"], SEARCHING),
    ("adult", ["float64"], SEARCHING),
    ("covertype", ["float64"], SEARCHING),
]

TOO_SLOW_IN_THE_PEER = {
    ("CondensedNearestNeighbour", "100000x30@5%"),
    ("TomekLinks", "1000000x30@5%"),
}


class Cell(NamedTuple):
    group: str
    job: str
    input: str
    interface: str
    prepare: Callable
    """Returns both sides' calls, and a check that their results agree."""


def configured(kind, *arguments):
    """Seeded, and if it is the peer's, given every core."""
    made = kind(*arguments)
    wanted = {"random_state": 0} | ({"n_jobs": -1} if kind.__module__.startswith("imb") else {})
    if kind.__name__ == "KMeansSMOTE":  # With its default the peer finds no cluster, and stops.
        wanted["cluster_balance_threshold"] = 0.02
    return made.set_params(**{k: v for k, v in wanted.items() if k in made.get_params()})


def same_counts(ours, theirs, within=0.1):
    """Ties and random draws differ, so classes need only come out about the same size."""
    first, second = (np.unique(y, return_counts=True)[1] for _, y in (ours, theirs))
    return len(first) == len(second) and np.allclose(first, second, within, 15)


def resampling(job, name, container):
    (X, y), arguments = table(name), []
    if job == "SMOTEN":
        X = with_levels(X, X.shape[1])
    elif job == "SMOTENC":
        levels = list(range(X.shape[1]))[-(X.shape[1] // 3) :]
        X, arguments = with_levels(X, len(levels)), [levels]
    X = CONTAINERS.get(container, lambda X: X)(X)
    # The peer takes no polars frame, so it gets what a user would have to make.
    convert = (lambda: X.to_pandas()) if container == "polars" else (lambda: X)
    return (
        lambda: configured(OURS[job], *arguments).fit_resample(X, y),
        lambda: configured(PEERS[job], *arguments).fit_resample(convert(), y),
        same_counts,
    )


def cross_validation(job, name, n_jobs):
    X, y = table(name)

    def score(module, kind):
        model = module.make_pipeline(configured(kind), LogisticRegression())
        return cross_val_score(model, X, y, cv=3, scoring="roc_auc", n_jobs=n_jobs)

    ours, theirs = (steelyard.pipeline, OURS[job]), (imblearn.pipeline, PEERS[job])
    return partial(score, *ours), partial(score, *theirs), partial(np.allclose, atol=0.02)


PANDAS_SCRIPT = """
import sys, pandas, imblearn
from sklearn.preprocessing import StandardScaler
frame = pandas.read_csv(sys.argv[1])
y, scaler = frame.pop("y"), StandardScaler().set_output(transform="pandas")
X, y = imblearn.{}.fit_resample(scaler.fit_transform(frame), y)
X = pandas.DataFrame(scaler.inverse_transform(X), columns=X.columns)
X.assign(y=y).to_csv(sys.argv[2], index=False)
"""
COMMANDS = {
    "smote": "over_sampling.SMOTE(random_state=0)",
    "tomek": "under_sampling.TomekLinks(n_jobs=-1)",
}


def command_line(method, name):
    X, y = table(name)
    folder = tempfile.TemporaryDirectory()
    source = Path(folder.name, "in.csv")
    pl.DataFrame(X, orient="row").with_columns(y=y).write_csv(source, float_precision=5)

    def run(output, *arguments):
        output = Path(folder.name, output)
        subprocess.run([sys.executable, *arguments, output], check=True, capture_output=True)
        return output

    ours = ["-m", "steelyard", "resample", source, "--target=y", f"--method={method}", "--force"]
    return (
        partial(run, "ours.csv", *ours, "-o"),
        partial(run, "theirs.csv", "-c", PANDAS_SCRIPT.format(COMMANDS[method]), source),
        lambda *files: same_counts(*((None, pl.read_csv(file)["y"]) for file in files)),
    )


def ensemble(job, name):
    X, y = table(name)
    ours, theirs = configured(getattr(steelyard.ensemble, job)), configured(PEERS[job])

    def no_worse(*models):
        first, second = (roc_auc_score(y[1::2], m.predict_proba(X[1::2])[:, 1]) for m in models)
        return first > second - 0.05

    return partial(ours.fit, X[::2], y[::2]), partial(theirs.fit, X[::2], y[::2]), no_worse


def metric(job, rows):
    labels = guesses(rows, 2)
    ours, theirs = (METRICS[job](module) for module in (steelyard.metrics, imblearn.metrics))

    def close(first, second):
        # Index-balanced accuracy is a listed departure, and the report shows it.
        departs = isinstance(first, str) or "index" in job
        return departs or np.allclose(first, second)

    return partial(ours, *labels), partial(theirs, *labels), close


def cells():
    for name, containers, jobs in SAMPLER_GRID:
        for container in containers:
            for job in jobs:
                if not (container == "sparse" and job in ("SMOTEN", "SMOTENC")):
                    prepare = partial(resampling, job, name, container)
                    yield Cell("sampler", job, name, container, prepare)
    for name in ("500x50@10%", "50000x30@5%", "1000000x5@0.5%"):
        for job in ("SMOTE", "TomekLinks"):
            for interface, n_jobs in {"pipeline": None, "pipeline, n_jobs": -1}.items():
                yield Cell(
                    "pipeline", job, name, interface, partial(cross_validation, job, name, n_jobs)
                )
        for method in COMMANDS:
            yield Cell("command", method, name, "CSV file", partial(command_line, method, name))
    for name in ("1000x30@10%", "100000x30@2%"):
        for job in imblearn.ensemble.__all__:
            yield Cell("ensemble", job, name, "float64", partial(ensemble, job, name))
    for rows in (500, 1_000_000):
        for job in METRICS:
            yield Cell("metric", job, f"{rows} labels", "int64", partial(metric, job, rows))
