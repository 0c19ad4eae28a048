"""The arithmetic of new cells, for one column or for a matrix of columns of one dtype."""

from typing import Any, NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats, Mask, Rows, row_spans
from steelyard._plan import Block, Interpolated

Bounds = tuple[Array, Array]


class Cells(NamedTuple):
    """Numeric cells in their own numpy dtype. `missing` marks those that the dtype cannot."""

    values: Array
    missing: Mask | None = None

    def take(self, rows: Rows | slice) -> "Cells":
        return Cells(self.values[rows], None if self.missing is None else self.missing[rows])

    def floats(self, dtype: Any = np.float64) -> Array:
        """The cells as floats: NaN where missing, and seconds for dates and durations."""
        if self.values.dtype.kind in "mM":
            ticks, per_second = self.values.view(np.int64), _ticks_per_second(self.values.dtype)
            whole, rest = np.divmod(ticks, max(1, round(per_second)))
            # Whole seconds first, so that the same instant is the same float in any unit.
            floats = whole * max(1, round(1 / per_second)) + rest / per_second
        else:
            floats = self.values.astype(dtype, copy=False)
        return floats if self.missing is None else np.where(self.missing, np.nan, floats)


def cells_of(values: Array, missing: Mask | None = None) -> Cells:
    if missing is None and values.dtype.kind in "mM":
        missing = np.isnat(values)
    return Cells(values, missing if missing is not None and missing.any() else None)


def make_cells(cells: Cells, block: Block, columns: Any, out: Array, part: slice) -> None:
    """Write the cells of a `part` of a block's new rows to the same part of `out`.

    `columns` picks these cells' part of a shift. Where a parent is marked in `cells.missing`, the
    new cell means nothing: see `gaps`.
    """
    values, per_second = cells.values, 1.0
    if values.dtype.kind in "mM":
        per_second = _ticks_per_second(values.dtype)
        values, out = values.view(np.int64), out.view(np.int64)
    bounds = None if block.pool is None else bounds_of(Cells(values, cells.missing), block.pool)
    for piece in row_spans(out[part].shape):
        span = slice(part.start + piece.start, part.start + piece.stop)
        start = np.take(values, block.source[span], axis=0)
        if isinstance(block, Interpolated):
            step = block.step[span, None] if values.ndim > 1 else block.step[span]
            end = np.take(values, block.neighbor[span], axis=0)
            out[span] = interpolate(start, end, step, bounds)
        else:
            out[span] = _shift(start, block.shift[span, columns] * per_second, bounds)


def gaps(cells: Cells, block: Block) -> Mask:
    """Mark the new cells that must be copied from the nearer parent, since a parent is missing."""
    if cells.missing is None:
        return np.zeros(len(block.source), bool)
    if isinstance(block, Interpolated):
        return cells.missing[block.source] | cells.missing[block.neighbor]
    return cells.missing[block.source]


def bounds_of(cells: Cells, pool: Rows) -> Bounds | None:
    if cells.values.dtype.kind == "f":
        return None
    if cells.missing is not None and not cells.missing[pool].all():
        pool = pool[~cells.missing[pool]]
    return cells.values[pool].min(axis=0), cells.values[pool].max(axis=0)


def interpolate(start: Array, end: Array, step: Floats, bounds: Bounds | None = None) -> Array:
    """Go `step` of the way from `start` to `end`, in their dtype.

    >>> interpolate(np.array([2500, 34]), np.array([2400, 46]), np.array(0.6)).tolist()
    [2440, 41]
    """
    if start.dtype.kind != "f":
        low, high = np.minimum(start, end), np.maximum(start, end)
        length = _span(low, high) * step
        return _advance(start, np.where(end < start, -length, length), bounds or (low, high))
    with np.errstate(over="ignore", invalid="ignore"):
        between = step * (end - start)
        between += start
        between = between.astype(start.dtype, copy=False)
    if (known := np.isfinite(between)).all():
        return between
    return np.where(known, between, np.where(step > 0.5, end, start))


def _shift(start: Array, shift: Floats, bounds: Bounds | None) -> Array:
    if bounds is None:
        return (start + shift).astype(start.dtype, copy=False)
    return _advance(start, np.where(_span(*bounds) > 1, shift, 0), bounds)


def _advance(start: Array, offset: Floats, bounds: Bounds) -> Array:
    """Add a rounded offset to whole numbers without passing through floats, which lose digits."""
    back = offset < 0
    room = np.where(back, _span(bounds[0], start), _span(start, bounds[1]))
    largest = np.nextafter(2.0**64, 0)
    size = np.minimum(np.minimum(np.rint(np.abs(offset)), largest).astype(np.uint64), room)
    return (start.astype(np.uint64) + np.where(back, -size, size)).astype(start.dtype)


def _span(low: Array, high: Array) -> Array:
    """`high - low`, which wrapping makes exact for every integer dtype."""
    return np.subtract(high, low, dtype=np.uint64, casting="unsafe")


def _ticks_per_second(dtype: np.dtype[Any]) -> float:
    unit, count = np.datetime_data(dtype)
    tick = np.timedelta64(count, unit)  # type: ignore[call-overload]
    return float(np.timedelta64(1, "s") / (tick.astype("m8[s]") if unit in ("Y", "M") else tick))
