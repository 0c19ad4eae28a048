"""A matrix laid out for growing many trees."""

from typing import NamedTuple, Self

import numpy as np

from steelyard._arrays import Array, gather

_GLANCE = 64
_MARKS_PER_SEARCHED_COLUMN = 2


class Columns(NamedTuple):
    """Column-major values, with the flags also listed by row.

    A flag is a column of two values, such as a dummy. The rows with its rarer value are marked:
    row `r` is marked for the flags `marks[starts[r] : starts[r + 1]]`.
    """

    values: Array
    flag_of: Array  # For each column, its number among the flags, or -1.
    lower: Array  # For each flag, the lower of its values.
    starts: Array
    marks: Array

    @classmethod
    def of(cls, matrix: Array, max_features: int) -> Self:
        if not (matrix.flags.f_contiguous and matrix.flags.writeable):
            matrix = gather(matrix, None, np.empty(matrix.shape, np.float32, order="F"))
        values = matrix.T
        marked = {j: rows for j in _suspects(values) if (rows := _marked(values[j])) is not None}
        # Past this many marks a row, tallying every flag costs more than searching a few.
        rarest = sorted(marked, key=lambda j: len(marked[j]))
        room = _MARKS_PER_SEARCHED_COLUMN * max_features * len(matrix)
        sizes = np.array([len(marked[j]) for j in rarest], np.intp)
        flags = rarest[: np.searchsorted(np.cumsum(sizes), room, side="right")]

        flag_of = np.full(len(values), -1, np.intp)
        flag_of[flags] = np.arange(len(flags))
        rows = np.concatenate([np.empty(0, np.intp), *(marked[j] for j in flags)])
        marks = np.repeat(np.arange(len(flags), dtype=np.uint32), sizes[: len(flags)])
        starts = np.zeros(len(matrix) + 1, np.uintp)
        starts[1:] = np.cumsum(np.bincount(rows, minlength=len(matrix)))
        lower = np.array([values[j].min() for j in flags], np.float32)
        return cls(values, flag_of, lower, starts, marks[np.argsort(rows, kind="stable")])


def _suspects(values: Array) -> list[int]:
    """The columns that have at most two values in their first rows."""
    steps = np.diff(np.sort(values[:, :_GLANCE]))
    return np.flatnonzero(np.count_nonzero(steps, axis=1) <= 1).tolist()


def _marked(column: Array) -> Array | None:
    high, low = column == column.max(), column == column.min()
    if not (high | low).all():
        return None
    return np.flatnonzero(high if 2 * np.count_nonzero(high) <= len(column) else ~high)
