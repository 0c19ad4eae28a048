"""How fast a diagnosis and the demo are, and how much earlier over-sampling is found.

python -m benchmarks.diagnose [speed] [demo] [found]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from imblearn.over_sampling import SMOTE
from sklearn.datasets import make_classification

from benchmarks._timing import DATA, load_set, race
from steelyard import compare, diagnose
from steelyard._folds import screen

ROWS = 1_000_000
MOST_ROWS_TO_OVERSAMPLE = 10_000


def command(*arguments, **options):
    call = [sys.executable, "-m", "steelyard", *map(str, arguments)]
    subprocess.run(call, check=True, capture_output=True, **options)


def speed(folder):
    X, y = make_classification(ROWS, 30, n_informative=15, weights=[0.97], random_state=0)
    rng = np.random.default_rng(0)
    mixed = pl.from_numpy(X[:, :12].round(3)).with_columns(
        *(pl.Series(f"level_{n}", rng.integers(n, size=ROWS)).cast(str) for n in (3, 10, 50, 500)),
        id=pl.Series(np.arange(ROWS)).cast(str),
    )
    mixed.with_columns(target=y).write_csv(path := folder / "mixed.csv")
    work = {
        "thyroid_sick, 3,772 x 29, frame": partial(diagnose, *load_set("thyroid_sick")),
        "covertype, 286,048 x 10, frame": partial(diagnose, *load_set("covertype")),
        "1,000,000 x 30 numbers, array": partial(diagnose, X, y),
        "1,000,000 x 17 mixed, frame": partial(diagnose, mixed, y),
        "The same as CSV, command line": partial(command, "diagnose", path, "--target", "target"),
    }
    for warm_up in work.values():
        warm_up()
    print("| Table | Seconds |\n|---|---|")
    for name, seconds in race(work).items():
        print(f"| {name} | {seconds:.2f} |")


def demo(folder):
    """The first run finds neither compiled kernels nor Python's bytecode."""
    caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "PYTHONPYCACHEPREFIX": str(folder / "pyc")}
    run = partial(command, "demo", cwd=folder, env=os.environ | caches)
    seconds = race({"demo": run}, repeats=0)["demo"]
    print(f"| Demo | Seconds |\n|---|---|\n| First run | {seconds:.1f} |")


def found(_):
    print("| Table | Untouched | As made | Shuffled | Rounded | Rounded and shuffled |", end=" ")
    print("Its average precision | The original's |\n" + "|---" * 8 + "|")
    for path in sorted((DATA / "sets").glob("*.parquet")):
        frame, y = load_set(path.stem)
        untouched = screen(frame, y)
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(len(y))[:MOST_ROWS_TO_OVERSAMPLE])
        real = frame[rows].to_dummies(pl.selectors.string() | pl.selectors.categorical())
        real = real.cast(float).fill_null(strategy="mean").fill_null(0).to_numpy()
        X, y = SMOTE(random_state=0).fit_resample(real, y[rows])
        rounded = np.column_stack(
            [new.round(decimals(old)) for new, old in zip(X.T, real.T, strict=True)]
        )
        cells = [
            outcome(values, y, len(real), order)
            for values in (X, rounded)
            for order in (np.arange(len(y)), rng.permutation(len(y)))
        ]
        order = rng.permutation(len(y))
        cells += skill(rounded[order], y[order]), skill(real, y[: len(real)])
        print(f"| {path.stem} | {len(frame) - len(untouched.rows)} | {' | '.join(cells)} |")


def skill(X, y):
    result = compare(X, y, models="forest", remedies=[], learning_curve=False, progress=False)
    return f"{result.strategies[0].average_precision:.3f}"


def decimals(values):
    """How many the source file gave a column. One value may be an imputed mean."""
    distinct = np.unique(values)
    return next((d for d in range(6) if np.sum(distinct.round(d) != distinct) <= 1), 6)


def outcome(X, y, real, order):
    """The share of made rows that are left out, and the number of real ones."""
    screening = screen(X[order], y[order])
    patterns = screening.copies.patterns
    # It is no loss when a copy stays in place of its original.
    lost = np.sum(~np.isin(patterns[order < real], patterns[screening.rows]))
    made_and_kept = max(0, len(screening.rows) - (real - lost))
    return f"{1 - made_and_kept / (len(y) - real):.1%} ({lost})"


if __name__ == "__main__":
    for part in (speed, demo, found):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
            print()
