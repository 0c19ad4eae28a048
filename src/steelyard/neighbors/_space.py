"""The space in which every sampler measures distance, whatever the table's column kinds."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from steelyard._arrays import THREADED_CELLS, Array, Floats, Matrix, Rows, row_spans
from steelyard._table import Kind, Moments, Table
from steelyard._threads import map_threads

EXTENT_BITS = 480
"""Weights are scaled by a power of two, which is exact, until the widest column spans 2**480.
Then no squared distance overflows, and as few as possible underflow."""

_DENSE, _DENSE_IF_SMALL, _SMALL_CELLS = 0.15, 0.02, 1 << 24


@dataclass(frozen=True)
class Space:
    """Points, each a row of `numbers` and a row of category `codes`.

    A squared distance is the sum, in float64 and from left to right, of the squared weighted
    differences, plus `penalty` for each differing code. Every route computes those same bits.
    With `group` above 1, the absolute differences of that many columns add up before squaring.
    """

    numbers: Matrix
    codes: Array
    weights: Floats
    penalty: float
    unit: float
    """The true length of a distance of 1."""
    group: int = 1
    table_rows: int = 0
    """The size of the table that the points come from, if it is known."""

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def dense_if_quicker(self) -> Self:
        """This space, made dense if that is quicker and takes little more memory."""
        cells = math.prod(self.numbers.shape)
        least = _DENSE_IF_SMALL if cells < _SMALL_CELLS else _DENSE
        if sparse.issparse(self.numbers) and self.numbers.nnz >= least * cells:
            return replace(self, numbers=self.numbers.toarray())
        return self

    def lengths(self, squared: Floats) -> Floats:
        """True distances, from squared ones in this space's unit."""
        return np.sqrt(squared) * self.unit

    def squared(self, first: Rows, second: Rows) -> Floats:
        """The squared distance within each pair of rows."""
        total = np.zeros(len(first))
        is_sparse = sparse.issparse(self.numbers)
        width = self.numbers.nnz // len(self) if is_sparse else self.numbers.shape[1]
        add_up = self._sparse_sums if is_sparse else self._dense_sums
        for span in row_spans((len(first), width), 4 * THREADED_CELLS if is_sparse else 1 << 15):
            if self.numbers.shape[1]:
                total[span] = add_up(first[span], second[span])
            if self.codes.shape[1]:
                differing = self.codes[first[span]] != self.codes[second[span]]
                total[span] += self.penalty * differing.sum(axis=1)
        return total

    def _dense_sums(self, first: Rows, second: Rows) -> Floats:
        gaps = self.numbers.take(first, axis=0).astype(np.float64, copy=False)
        gaps -= self.numbers.take(second, axis=0)
        gaps *= self.weights
        if self.group > 1:
            gaps = np.abs(gaps).reshape(len(gaps), -1, self.group).cumsum(axis=2)[:, :, -1]
        # Along its last axis numpy adds in pairs, which rounds unlike the compiled route.
        squares = np.square(gaps.T, order="C")
        return squares.sum(axis=0) if len(gaps) > 1 else squares.cumsum()[-1:]

    def _sparse_sums(self, first: Rows, second: Rows) -> Array:
        gaps = self.numbers[first].astype(np.float64) - self.numbers[second]
        pairs = np.repeat(np.arange(len(first)), np.diff(gaps.indptr))
        return np.bincount(pairs, np.square(gaps.data * self.weights[gaps.indices]), len(first))


def space_of(
    table: Table, rows: Rows | None = None, *, scale: bool = False, own_cost: bool = False
) -> Space:
    """The space of a table, or of some of its rows, which are then numbered from zero.

    Scales and typical values are the whole table's. So is the cost of a differing level, unless
    `own_cost` takes it from the rows.
    """
    numbers = table.numbers() if rows is None else table.numbers(rows)
    codes = table.codes() if rows is None else table.codes(rows)
    own = Moments.of(numbers) if own_cost and codes.shape[1] else None
    return space_like(table, numbers, codes, scale=scale, own=own)


def space_like(
    table: Table, numbers: Matrix, codes: Array, *, scale: bool = False, own: Moments | None = None
) -> Space:
    """The space of any points that have a table's columns, measured as that table's rows are.

    The cost of a differing level comes from the `own` moments, if they are given.
    """
    weights = np.ones(numbers.shape[1])
    if (times := table.columns_of(Kind.DATE, Kind.DURATION)) or scale:
        deviation, standardised = table.moments.deviation, scale or np.isin(table.numeric, times)
        np.divide(1, deviation, out=weights, where=(deviation > 0) & standardised)
    cost = 0.0
    if codes.shape[1]:
        cost = level_cost((own or table.moments).deviation * weights)
    ranges = _ranges(numbers)
    if np.isnan(ranges).any():
        numbers = _filled(numbers, table.moments.typical)
        ranges = _ranges(numbers)
    space = weighted_space(numbers, codes, weights, cost, ranges=ranges)
    return replace(space, table_rows=len(table))


def weighted_space(
    numbers: Matrix,
    codes: Array,
    weights: Floats,
    cost: float = 0.0,
    *,
    group: int = 1,
    ranges: Floats | None = None,
) -> Space:
    """A space from finite numbers, their columns' weights, and the cost of a differing level."""
    ranges = _ranges(numbers) if ranges is None else ranges
    extent = max((ranges * weights).max(initial=0), cost)
    room = 1000 - math.frexp(weights.max(initial=1))[1]
    factor = 2.0 ** min(EXTENT_BITS - math.frexp(extent)[1], room)
    return Space(numbers, codes, weights * factor, (cost * factor) ** 2, 1 / factor, group)


def level_cost(deviations: Floats) -> float:
    """The median deviation (Chawla et al. 2002), but never zero: a differing level must count."""
    for candidates in (deviations, deviations[deviations > 0]):
        if len(candidates) and (median := float(np.median(candidates))) > 0:
            return median
    return 1.0


def _ranges(numbers: Matrix) -> Floats:
    """A bound on each column's range, or NaN where it has a missing value."""
    if sparse.issparse(numbers):
        sizes = np.zeros(numbers.shape[1])
        with np.errstate(invalid="ignore"):
            np.maximum.at(sizes, numbers.indices, np.abs(numbers.data, dtype=np.float64))
        return 2 * sizes
    parts = map_threads(lambda s: _ends(numbers[s]), row_spans(numbers.shape, 4 * THREADED_CELLS))
    ends = np.concatenate(parts, dtype=np.float64) / 2  # Halved, the difference cannot overflow.
    return np.minimum(np.ptp(ends, axis=0), np.finfo(np.float64).max / 2) * 2


def _ends(numbers: Array) -> Array:
    """A few rows that hold every column's least and greatest value."""
    height, width = numbers.shape
    fold = 32  # numpy reduces many short rows slowly, so lay several side by side.
    if height < 4 * fold or not width:
        return numbers
    whole = height - height % fold
    folded = numbers[:whole].reshape(-1, fold * width)
    ends = np.concatenate([folded.min(axis=0), folded.max(axis=0)])
    return np.concatenate([ends.reshape(-1, width), numbers[whole:]])


def _filled(numbers: Matrix, typical: Floats) -> Any:
    if not sparse.issparse(numbers):
        return np.where(np.isnan(numbers), typical, numbers)
    filled = numbers.astype(np.float64)
    missing = np.isnan(filled.data)
    filled.data[missing] = typical[filled.indices[missing]]
    return filled
