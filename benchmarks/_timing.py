"""What every benchmark shares: fair timing, and the real tables."""

import statistics
import time
from pathlib import Path

import polars as pl

DATA = Path(__file__).parents[2] / "shared" / "data"


def race(contenders, repeats=3, long_run=5.0):
    """Return each contender's median seconds, warm, taking turns so that noise falls on all.

    The first call is a warm-up, unless it takes `long_run` seconds: then warmth hardly matters,
    and it is the one measurement. Call a contender that compiles once beforehand.
    """
    times = {name: [_seconds(run)] for name, run in contenders.items()}
    quick = {name: run for name, run in contenders.items() if times[name][0] < long_run}
    for _ in range(repeats):
        for name, run in quick.items():
            times[name].append(_seconds(run))
    return {name: statistics.median(taken[1:] or taken) for name, taken in times.items()}


def _seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def load_set(name):
    """Return a real table's features, as a polars frame, and its labels."""
    frame = pl.read_parquet(DATA / "sets" / f"{name}.parquet")
    return frame.drop("target"), frame["target"].to_numpy()
