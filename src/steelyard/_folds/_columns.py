"""Choosing the columns in which to look for interpolation."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from steelyard._arrays import Floats, Matrix, Rows
from steelyard._folds._samples import spread
from steelyard._table import Table

FEWEST_LEVELS = 12  # A column with fewer may hold the codes of categories.
_MOST_FINE = 32
_MOST_VARIED = 128
_SAMPLED = 5000
_OWN_PART = 0.01  # The share of its deviation that the other columns must leave unexplained.


class Columns(NamedTuple):
    """The numeric columns with the most distinct values, less any that follow from others."""

    fine: list[int]  # Those that may be continuous: positions in the table.
    varied: Rows  # Those that vary at all: places among the numeric columns.
    scale: Floats  # Of each of those.


def dense(matrix: Matrix) -> Floats:
    return (matrix.toarray() if sparse.issparse(matrix) else matrix).astype(float)


def distinct_values(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])


def choose_columns(table: Table) -> Columns:
    sample = table.numbers(spread(np.arange(len(table)), _SAMPLED))
    places = np.arange(sample.shape[1])
    if sparse.issparse(sample):
        stored = np.bincount(sample.indices, minlength=len(places))
        places = np.argsort(-stored, kind="stable")[:_MOST_VARIED]
    sample = dense(sample[:, places])
    levels = np.array([len(distinct_values(values)) for values in sample.T], dtype=int)
    varied = np.argsort(-levels, kind="stable")[: min(np.count_nonzero(levels > 1), _MOST_VARIED)]
    fine = varied[levels[varied] >= FEWEST_LEVELS][:_MOST_FINE]
    if len(fine) > 1:
        derived = np.delete(fine, _independent(sample[:, fine]))
        fine, varied = np.setdiff1d(fine, derived), np.setdiff1d(varied, derived)
    positions = sorted(table.numeric[place] for place in places[fine])
    return Columns(positions, places[varied], np.nanstd(sample[:, varied], axis=0))


def _independent(sample: Floats) -> Rows:
    """Leave out columns that follow from others, such as a total or a logarithm.

    Rows that line up by chance in the others do so there too, which would pass for evidence.
    """
    complete = sample[~np.isnan(sample).any(axis=1)]
    if len(complete) > 2 * sample.shape[1]:
        sample = complete
    sample = np.where(np.isnan(sample), np.nanmean(sample, axis=0), sample)
    kept = np.arange(sample.shape[1])
    for values in (sample, sample.argsort(axis=0, kind="stable").argsort(axis=0)):
        centred = values[:, kept] - values[:, kept].mean(axis=0)
        units = centred / np.maximum(linalg.norm(centred, axis=0), 1e-300)
        triangle, order = linalg.qr(units, mode="r", pivoting=True)
        kept = kept[order[: np.count_nonzero(np.abs(triangle.diagonal()) > _OWN_PART)]]
    return kept
