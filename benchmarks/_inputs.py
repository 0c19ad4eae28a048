"""The tables that benchmarks run on."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.datasets import make_classification

from benchmarks._timing import load_set

CONTAINERS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "sparse": lambda X: sparse.csr_matrix(np.where(np.abs(X) > 1.6 * X.std(axis=0), X, 0)),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


def generated(rows, columns, rare, classes=2):
    """`rare` is the share of all the classes but the first."""
    return make_classification(
        rows,
        columns,
        n_informative=max(3, columns // 2),
        n_redundant=min(2, columns - 3),
        n_classes=classes,
        weights=[1 - rare] + [rare / (classes - 1)] * (classes - 1),
        flip_y=min(0.01, rare / 10),
        random_state=7,
    )


def real(name):
    """A real table as the peer needs it: numbers only, with levels one-hot and gaps filled."""
    frame, y = load_set(name)
    words = [column for column, dtype in frame.schema.items() if not dtype.is_numeric()]
    frame = frame.to_dummies(words) if words else frame
    return np.ascontiguousarray(np.nan_to_num(frame.to_numpy().astype(float))), y


def texts(rows):
    """Term weights: 50 of 20,000 columns in a row, the common ones far more often."""
    random = np.random.default_rng(7)
    y = (random.random(rows) < 0.05).astype(int)
    terms = (20_000 ** random.random((rows, 50))).astype(int) - 1 + 3 * y[:, None]
    cells = random.random(terms.size), (np.repeat(np.arange(rows), 50), terms.ravel() % 20_000)
    return sparse.csr_matrix(cells, shape=(rows, 20_000)), y


def with_levels(X, columns):
    """The last `columns` cut into eight levels."""
    X = X.copy()
    X[:, -columns:] = np.clip(X[:, -columns:] / X[:, -columns:].std(axis=0) * 2 + 4, 0, 7) // 1
    return X


@cache
def table(name):
    """A name such as "50000x30@5%", "50000x20@20%/5" for five classes, "texts" or "skin"."""
    if name == "texts":
        return texts(20_000)
    if not name[0].isdigit():
        return real(name)
    shape, _, share = name.partition("@")
    rare, _, classes = share.partition("%")
    return generated(*map(int, shape.split("x")), float(rare) / 100, int(classes[1:] or 2))
