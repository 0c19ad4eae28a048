"""Small tables that strain batching, and ways to compare results."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal


def labels(random, rows, shares=(0.88, 0.12)):
    return random.choice(len(shares), rows, p=shares)


def floats(seed=0, rows=600):
    random = np.random.default_rng(seed)
    y = labels(random, rows)
    X = (random.normal(size=(rows, 3)) + y[:, None]) * [1, 30, 0.01]
    return pl.DataFrame(X, list("abc")).cast({"b": pl.Float32}).with_columns(y=y)


def mixed(seed=0, rows=600):
    """Every kind of column, with gaps, identifiers, and levels that most batches lack."""
    random = np.random.default_rng(seed)
    y = labels(random, rows, (0.8, 0.13, 0.07))
    frame = pl.DataFrame(
        {
            "row": random.permutation(rows),
            "y": np.array(["ok", "fraud", "error"])[y],
            "name": [f"customer number {n:05}" for n in random.permutation(rows)],
            "amount": random.normal(size=rows) + y,
            "age": random.integers(18, 90, rows).astype(np.int16),
            "member": random.random(rows) < 0.3,
            "joined": [date(2020, 1, 1) + timedelta(int(n)) for n in random.integers(0, 900, rows)],
            "town": [f"town {n}" for n in random.geometric(0.2, rows)],
            "plan": pl.Series(random.choice(["basic", "plus"], rows), dtype=pl.Categorical),
        }
    )
    gaps = ("amount", "age", "member", "joined", "town")
    return frame.with_columns(pl.when(pl.Series(random.random(rows) > 0.05)).then(c) for c in gaps)


def tied(seed=0, rows=600, span=7):
    """Few distinct rows: copies within and across classes, and ties at every distance."""
    random = np.random.default_rng(seed)
    frame = {
        "id": random.permutation(rows),
        "a": random.integers(0, span, rows),
        "b": random.integers(0, span, rows),
        "c": random.choice(["p", "q", "r"], rows),
        "y": labels(random, rows, (0.75, 0.15, 0.1)),
    }
    return pl.DataFrame(frame)


def sparse_ties(seed=0):
    return tied(seed, span=20)


def twins(seed=0):
    return tied(seed).drop("id")


TABLES = [floats, mixed, tied, sparse_ties, twins]


def assert_same_rows(found, expected):
    assert_frame_equal(found, expected, check_exact=True, check_row_order=False)
