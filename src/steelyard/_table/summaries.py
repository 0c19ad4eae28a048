"""Summaries of a matrix that do not depend on its rows' order, batching or storage."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from steelyard._arrays import THREADED_CELLS, Array, Floats, Matrix, row_spans
from steelyard._threads import map_threads

_DIGITS = 6


class Moments(NamedTuple):
    """Each column's count, mean and sum of squared deviations, over the cells that are present."""

    count: Array  # type: ignore[assignment]
    mean: Floats
    squares: Floats

    @staticmethod
    def of(matrix: Matrix) -> "Moments":
        if sparse.issparse(matrix):
            return _sparse_moments(matrix)
        return reduce(Moments.merge, (_dense_moments(matrix[s]) for s in row_spans(matrix.shape)))

    def merge(self, other: "Moments") -> "Moments":
        """Combine two batches' moments (Chan, Golub and LeVeque 1979)."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + gap * (gap * self.count * share)
        return Moments(count, self.mean + gap * share, squares)

    @property
    def exact_deviation(self) -> Floats:
        return np.sqrt(self.squares / np.maximum(self.count, 1))

    @property
    def deviation(self) -> Floats:
        """The standard deviation to six digits, which hides the order of summation."""
        return _rounded(self.exact_deviation, self.exact_deviation)

    @property
    def typical(self) -> Floats:
        """The mean, to the same decimal place as the deviation."""
        return _rounded(self.mean, self.deviation)


def _dense_moments(matrix: Array) -> Moments:
    # Measured from a cell of its own, a constant column has a deviation of exactly zero.
    origin = matrix[0].astype(np.float64)
    count = np.full(matrix.shape[1], len(matrix))
    missing = np.isnan(matrix)
    if has_missing := missing.any():
        origin = np.nan_to_num(np.fmax.reduce(matrix, axis=0).astype(np.float64))
        count -= missing.sum(axis=0)
    offsets = matrix - origin
    if has_missing:
        offsets[missing] = 0
    total = np.einsum("ij->j", offsets)
    mean = total / np.maximum(count, 1)
    squares = np.einsum("ij,ij->j", offsets, offsets) - total * mean
    return Moments(count, origin + mean, np.maximum(squares, 0))


def _sparse_moments(matrix: Matrix) -> Moments:
    height, width = matrix.shape
    present = ~np.isnan(matrix.data)
    columns, values = matrix.indices[present], matrix.data[present].astype(np.float64)
    stored = np.bincount(columns, minlength=width)
    origin = np.zeros(width)
    origin[columns] = values
    offsets = values - origin[columns]
    mean = np.bincount(columns, offsets, width) / np.maximum(stored, 1)
    squares: Array = np.bincount(columns, (offsets - mean[columns]) ** 2, width)
    zeros = height - np.bincount(matrix.indices, minlength=width)
    nothing = np.zeros(width)
    return Moments(stored, origin + mean, squares).merge(Moments(zeros, nothing, nothing))


def _rounded(values: Floats, scale: Floats) -> Floats:
    usable = (scale > 0) & np.isfinite(scale)
    unit = 10.0 ** (np.floor(np.log10(np.where(usable, scale, 1))) + 1 - _DIGITS)
    return np.where(usable, np.rint(values / unit) * unit, values)


def hash_rows(matrix: Matrix, first_column: int = 0) -> Array:
    """Hash each row's values to 64 bits, whatever the dtype, and whether dense or sparse.

    Hashes of adjacent groups of columns add up to the hash of the whole row.
    """
    columns = np.arange(first_column + 1, first_column + 1 + matrix.shape[1], dtype=np.uint64)
    factors = scramble(columns) | np.uint64(1)
    if sparse.issparse(matrix):
        running = np.zeros(matrix.nnz + 1, np.uint64)
        np.cumsum(_hash_cells(matrix.data) * factors[matrix.indices], out=running[1:])
        return np.diff(running[matrix.indptr])
    hashes = np.zeros(len(matrix), np.uint64)
    if not matrix.size:
        return hashes

    def fill(part: slice) -> None:
        for span in row_spans(matrix[part].shape):
            hashes[part][span] = np.einsum("ij,j->i", _hash_cells(matrix[part][span]), factors)

    map_threads(fill, row_spans(matrix.shape, THREADED_CELLS))
    return hashes


def scramble(keys: Array) -> Array:
    """Mix unsigned 64-bit keys, one to one. Zero stays zero."""
    keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    keys ^= keys >> np.uint64(29)
    return keys


def _hash_cells(cells: Array) -> Array:
    floats = np.add(cells, 0.0, dtype=np.float64)  # Adding zero turns -0.0 into 0.0.
    floats[np.isnan(floats)] = np.nan  # NaN has many bit patterns.
    return scramble(floats.view(np.uint64))
