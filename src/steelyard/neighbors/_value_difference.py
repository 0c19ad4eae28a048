"""The value difference metric (Stanfill and Waltz 1986), with k=1 and r=2."""

from collections.abc import Iterable

import numpy as np

from steelyard._arrays import Array, Floats, Rows
from steelyard._table import Labels, Table
from steelyard.neighbors._space import Space, weighted_space


def class_shares(codes: Array, classes: Array, class_count: int) -> Floats:
    """For each level of a column, the share of its rows in each class."""
    levels = int(codes.max()) + 1
    cells = codes.astype(np.intp) * class_count + classes
    counts = np.bincount(cells, minlength=levels * class_count).reshape(levels, class_count)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def value_difference_space(table: Table, labels: Labels, rows: Rows) -> Space:
    """A space for some rows in which two levels are close if their classes are alike."""
    columns = (table.levels(column).codes for column in table.categorical)
    shares = (class_shares(c, labels.codes, len(labels.classes))[c[rows]] for c in columns)
    return shares_space(shares, labels.ranks)


def shares_space(shares: Iterable[Floats], ranks: Array) -> Space:
    """That space, given for each column the `class_shares` of each row's level."""
    by_size = np.argsort(ranks)
    # With two classes the shares add up to one, so either tells the whole difference.
    used, weight = (by_size[1:], 2.0) if len(ranks) == 2 else (by_size, 1.0)
    numbers = np.hstack([column[:, used] for column in shares])
    weights, no_codes = np.full(numbers.shape[1], weight), np.empty((len(numbers), 0), np.int32)
    return weighted_space(numbers, no_codes, weights, group=len(used))
