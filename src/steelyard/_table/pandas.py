"""pandas frames. This module is imported only once the user has passed one.

They bypass narwhals, which cannot hold repeated column names, tell apart the three flavours of
each dtype, or see numbers in an object column.
"""

from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from steelyard._arrays import Array, Rows
from steelyard._plan import Block, Plan
from steelyard._table.base import Table
from steelyard._table.cells import Cells, cells_of
from steelyard._table.dense import NumericTable
from steelyard._table.frames import Series, native_like, series_cells, series_kind
from steelyard._table.kinds import Kind, kind_of
from steelyard._table.levels import Levels, sorted_levels
from steelyard._table.objects import box, unbox


def pandas_table(frame: Any) -> Table:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "biuf":
        return UniformTable(frame)
    return PandasTable(frame)


class PandasTable(Table):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame, len(frame), frame.columns)

    @cached_property
    def _columns(self) -> list[Any]:
        return [series for _, series in self.native.items()]

    def _read_kinds(self) -> list[Kind]:
        return [self._read_kind(column) for column in range(self.shape[1])]

    def _read_kind(self, column: int) -> Kind:
        series = self._columns[column]
        if isinstance(series.dtype, pd.ArrowDtype):
            return series_kind(_arrow(series))
        if series.dtype != object:
            return kind_of(series.dtype)
        if (typed := unbox(series.to_numpy())) is None:
            return Kind.CATEGORY
        self._cells[column] = cells_of(*typed)
        return kind_of(typed[0].dtype)

    def _read_cells(self, column: int) -> Cells:
        series = self._columns[column]
        dtype = series.dtype
        if isinstance(dtype, pd.ArrowDtype):
            return series_cells(_arrow(series))
        if isinstance(dtype, pd.DatetimeTZDtype):
            return cells_of(series.dt.tz_convert(None).to_numpy())
        if hasattr(dtype, "numpy_dtype"):  # Nullable numbers and booleans.
            blank = np.nan if dtype.kind == "f" else 0
            values = series.to_numpy(dtype.numpy_dtype, na_value=dtype.type(blank))
            return cells_of(values, series.isna().to_numpy())
        values = series.to_numpy()
        return cells_of(*(unbox(values) or ())) if values.dtype == object else cells_of(values)

    def _read_levels(self, column: int) -> Levels:
        codes, values = self._columns[column].factorize()
        return sorted_levels(codes + 1, [None, *values.tolist()])

    @staticmethod
    def take_from(native: Any, rows: Rows | None, renumber: bool = False) -> Any:
        taken = native.copy() if rows is None else native.take(rows)
        if renumber and not isinstance(taken, pd.Index):
            taken.index = pd.RangeIndex(len(taken))
        return taken

    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        first = self.native if kept is None else self.native.take(kept)
        made = [self._new_columns(block) for block in blocks]
        columns = {}
        for column, (_, series) in enumerate(first.items()):
            parts = [series, *(_new_series(self._columns[column], *new[column]) for new in made)]
            columns[column] = _joined(parts)
        return _labelled(pd.DataFrame(columns, copy=False), self.native)


class UniformTable(NumericTable):
    """A frame of one numpy dtype, which is as quick as the array inside it."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.to_numpy(), list(frame.columns))
        self.native = frame

    take_from = staticmethod(PandasTable.take_from)

    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        return self._framed(super()._with_new_rows(kept, blocks))

    def build(self, plan: Plan) -> Any:
        if plan.blocks or plan.kept is None or plan.order is not None:
            return super().build(plan)
        frame = self._framed(NumericTable.take_from(self._matrix, plan.kept))
        if not plan.adds_rows(len(self)):
            frame.index = self.native.index.take(plan.kept)
        return frame

    def _framed(self, matrix: Array) -> Any:
        return _labelled(pd.DataFrame(matrix, copy=False), self.native)


def _new_series(series: Any, values: Array | None, copied: Array | None, donors: Rows) -> Any:
    """New cells, as a numpy array if the column is one, or else as a series of its dtype."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        cells = series.to_numpy()
        if values is None:
            return cells[donors]
        new = box(values, cells) if dtype.kind == "O" else values
        return new if copied is None else np.where(copied, cells[donors], new)
    if values is None:
        return pd.Series(series.array.take(donors), copy=False)
    if isinstance(dtype, pd.ArrowDtype):
        array = pd.arrays.ArrowExtensionArray(native_like(_arrow(series), values))
    elif isinstance(dtype, pd.DatetimeTZDtype):
        array = pd.array(values).tz_localize("UTC").tz_convert(dtype.tz)
    else:
        array = pd.array(values, dtype=dtype)
    if copied is not None:
        array[copied] = series.array.take(donors[copied])
    return pd.Series(array, copy=False)


def _joined(parts: list[Any]) -> Any:
    dtype = parts[0].dtype
    if not isinstance(dtype, np.dtype):
        return pd.concat(parts, ignore_index=True)
    cells = np.concatenate([parts[0].to_numpy(), *parts[1:]])
    # Given bare objects, a frame would guess a new dtype for them.
    return pd.Series(cells, dtype=object, copy=False) if dtype.kind == "O" else cells


def _labelled(frame: Any, like: Any) -> Any:
    frame.columns, frame.attrs = like.columns, like.attrs
    return frame


def _arrow(series: Any) -> Series:
    return nw.from_native(series.array.__arrow_array__(), series_only=True)
