"""AutoClassifier's time beside AutoGluon's, and on a million rows.

    python -m benchmarks.auto_speed PYTHON_WITH_AUTOGLUON TABLE ...
    python -m benchmarks.auto_speed --large

AutoGluon pins its own libraries, so it runs in another environment. Both are timed warm, on one
fold's fit and prediction, one straight after the other.
"""

import subprocess
import sys
import time

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks._timing import DATA
from benchmarks.auto import outer_folds, print_header, print_row
from steelyard.auto import AutoClassifier

PEER = """
import sys, tempfile, time, numpy, pandas
from autogluon.tabular import TabularPredictor

for name in map(str.strip, sys.stdin):
    frame = pandas.read_parquet(f"{sys.argv[1]}/{name}.parquet")
    test = numpy.load(f"{sys.argv[1]}/folds.npz")[name] == 0
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        model = TabularPredictor("target", "binary", "average_precision", folder, verbosity=0)
        model.fit(frame[~test], time_limit=60, excluded_model_types=["NN_TORCH", "FASTAI"])
        model.predict_proba(frame[test])
        print(time.perf_counter() - start, flush=True)
"""


def ours(name):
    X, y, X_test, _ = next(outer_folds(name))
    start = time.perf_counter()
    AutoClassifier().fit(X, y, progress=False).predict_proba(X_test)
    return time.perf_counter() - start


def beside_autogluon(python, *names):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([python, "-c", PEER, DATA / "sets"], text=True, **pipes) as peer:

        def theirs(name):
            print(name, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        ours("ecoli"), theirs("ecoli")
        print_header("Table", "AutoClassifier", "AutoGluon", "Ratio")
        for name in names:
            own, other = ours(name), theirs(name)
            print_row(name, f"{own:.1f} s", f"{other:.1f} s", f"{own / other:.2f}")


def large(rows=1_000_000, fresh=100_000):
    from lightgbm import LGBMClassifier
    from sklearn.datasets import make_classification

    shape = {"n_features": 30, "n_informative": 12, "weights": [0.99], "flip_y": 0.002}
    X, y = make_classification(rows + fresh, n_clusters_per_class=4, random_state=0, **shape)
    X = X.astype(np.float32)
    ours("ecoli")
    print_header("Model", f"Fit {rows:,} rows", f"Predict {fresh:,}", "Average precision")
    for model in AutoClassifier(), LGBMClassifier(verbose=-1):
        start = time.perf_counter()
        model.fit(X[:rows], y[:rows])
        fitted = time.perf_counter()
        scores = model.predict_proba(X[rows:])[:, 1]
        seconds = f"{fitted - start:.1f} s", f"{time.perf_counter() - fitted:.1f} s"
        print_row(type(model).__name__, *seconds, average_precision_score(y[rows:], scores))


if __name__ == "__main__":
    large() if sys.argv[1:] == ["--large"] else beside_autogluon(*sys.argv[1:])
