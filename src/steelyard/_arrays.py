"""Array types, and small array routines that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelyard._threads import map_threads, spans

Array = NDArray[Any]
Rows = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Matrix = Any  # Two-dimensional: an ndarray or a scipy CSR array.

CACHED_CELLS = 1 << 16
"""Work on about this many cells at a time keeps numpy's temporaries in the processor's cache."""

THREADED_CELLS = 1 << 19
"""Fewer cells than this are not worth a thread."""


def row_spans(shape: tuple[int, ...], cells: int = CACHED_CELLS) -> list[slice]:
    """Cut the rows of an array of this shape into slices of about `cells` cells."""
    return spans(shape[0], cells // max(1, shape[1] if len(shape) > 1 else 1))


def gather(values: Array, rows: Rows | None, out: Array | None = None) -> Array:
    """Copy `values[rows]`, or every row, on several threads and in the layout of `values`."""
    count = len(values if rows is None else rows)
    if out is None:
        out = np.empty_like(values, shape=(count, *values.shape[1:]))

    if rows is not None and _by_column(values) and _by_column(out):
        map_threads(
            lambda span: np.take(values.T[span], rows, axis=1, out=out.T[span], mode="wrap"),
            row_spans(out.T.shape, THREADED_CELLS),
        )
        return out

    def copy(span: slice) -> None:
        if rows is None:
            out[span] = values[span]
        elif values.flags.c_contiguous:
            # Under the default mode, `take` writes to a buffer first.
            np.take(values, rows[span], axis=0, out=out[span], mode="wrap")
        elif _by_column(values):
            out[span] = np.take(values.T, rows[span], axis=1).T
        else:
            out[span] = values[rows[span]]

    map_threads(copy, row_spans(out.shape, THREADED_CELLS))
    return out


def _by_column(values: Array) -> bool:
    return values.ndim == 2 and values.flags.f_contiguous and not values.flags.c_contiguous


def with_narrow_indices(matrix: Matrix) -> Matrix:
    """scikit-learn's models refuse 64-bit indices, which sparse arrays keep even when small."""
    if matrix.indices.dtype == np.int32 or max(matrix.nnz, *matrix.shape) > np.iinfo(np.int32).max:
        return matrix
    indices = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return type(matrix)((matrix.data, *indices), matrix.shape)


def ranks_within(sizes: Array) -> Rows:
    """Count from 0 in each of several runs laid end to end.

    >>> ranks_within(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def run_starts(ordered: Array) -> Mask:
    """Mark the first of each run of equal values."""
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts
