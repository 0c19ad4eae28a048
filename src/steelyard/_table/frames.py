"""polars frames and Arrow tables, through narwhals."""

from typing import Any

import narwhals as nw
import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._plan import Block
from steelyard._table.base import Table
from steelyard._table.cells import Cells
from steelyard._table.kinds import Kind
from steelyard._table.levels import Levels, levels_of, sorted_levels
from steelyard.exceptions import InputError

Series = nw.Series[Any]


class FrameTable(Table):
    def __init__(self, native: Any) -> None:
        self._frame = nw.from_native(native, eager_only=True)
        self._columns = list(self._frame.iter_columns())
        super().__init__(native, len(self._frame), self._frame.columns)
        if self._frame.implementation.is_pyarrow():
            _refuse_views(native.schema)

    def _read_kinds(self) -> list[Kind]:
        return [series_kind(series) for series in self._columns]

    def _read_cells(self, column: int) -> Cells:
        return series_cells(self._columns[column])

    def _read_levels(self, column: int) -> Levels:
        series = self._columns[column]
        if series.dtype in (nw.String, nw.Categorical, nw.Enum):
            return _text_levels(series)
        if series_kind(series).is_numeric and not series.null_count():
            return levels_of(self.cells(column).values)
        return levels_of(np.fromiter(series.to_list(), object, len(series)))

    @staticmethod
    def take_from(native: Any, rows: Rows | None, renumber: bool = False) -> Any:
        wrapped = nw.from_native(native, eager_only=True, allow_series=True)
        return (wrapped[:] if rows is None else wrapped[rows]).to_native()

    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        first = self._frame if kept is None else self._frame[kept]
        return nw.concat([first, *map(self._make, blocks)]).to_native()

    def _make(self, block: Block) -> nw.DataFrame[Any]:
        columns = []
        for series, made in zip(self._columns, self._new_columns(block), strict=True):
            values, copied, donors = made
            new = series[donors].to_native() if values is None else native_like(series, values)
            if copied is not None:
                mask = nw.new_series("", copied, backend=series.implementation)
                new = nw.from_native(new, series_only=True)
                new = series[donors].zip_with(mask, new).to_native()
            columns.append(new)
        if self._frame.implementation.is_pyarrow():  # Its schema has more than names and types.
            native = self.native.from_arrays(columns, schema=self.native.schema)
        else:
            native = type(self.native)(columns)
        return nw.from_native(native, eager_only=True)


def _refuse_views(schema: Any) -> None:
    for field in schema:
        if (name := str(field.type)) in ("string_view", "binary_view"):
            raise InputError(
                f"Column {field.name!r} is a {name}, from which pyarrow cannot take rows. Cast it "
                f"to large_{name.removesuffix('_view')}, or pass a polars frame."
            )


def series_kind(series: Series) -> Kind:
    dtype = series.dtype
    if dtype.is_numeric():
        return Kind.INTEGER if dtype.is_integer() else Kind.NUMBER
    kinds: dict[Any, Kind] = {
        nw.Boolean: Kind.BOOLEAN,
        nw.Date: Kind.DATE,
        nw.Datetime: Kind.DATE,
        nw.Duration: Kind.DURATION,
    }
    return kinds.get(type(dtype), Kind.CATEGORY)


def series_cells(series: Series) -> Cells:
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128):
        raise InputError(
            f"Column {series.name!r} holds 128-bit integers, which numpy lacks. Cast it to Int64, "
            "or to String if it is an identifier."
        )
    missing = series.is_null().to_numpy() if series.null_count() else None
    if isinstance(dtype, nw.Decimal):
        series = series.cast(nw.Float64)
    elif missing is not None and not dtype.is_float() and not dtype.is_temporal():
        series = series.fill_null(False if dtype == nw.Boolean else 0)
    return Cells(series.to_numpy(), missing)


def native_like(series: Series, values: Array) -> Any:
    """A native column of new values, with the exact type of the series that they came from."""
    if isinstance(dtype := series.dtype, nw.Decimal):
        # A decimal holds no NaN, and gaps are copied in later. Noise must not add a digit.
        largest = 10.0 ** (dtype.precision - dtype.scale) - 10.0**-dtype.scale
        values = np.nan_to_num(values).clip(-largest, largest).round(dtype.scale)
    elif values.dtype.kind in "mM":
        values = values.view(np.int64).astype(np.int32 if dtype == nw.Date else np.int64)
    native = series.to_native()
    if series.implementation.is_pyarrow():
        import pyarrow

        return pyarrow.chunked_array([values]).cast(native.type)
    new = type(native)(native.name, values)
    return new if new.dtype == native.dtype else new.cast(native.dtype)


def _text_levels(series: Series) -> Levels:
    if series.implementation.is_pyarrow():
        coded = series.to_native().dictionary_encode().combine_chunks()
        values = coded.dictionary.to_pylist()
        return sorted_levels(
            coded.indices.cast("int64").fill_null(len(values)).to_numpy(), [*values, None]
        )
    text = series.cast(nw.String)
    values = text.drop_nulls().unique().to_list()
    codes = text.cast(nw.Enum(values)).to_native().to_physical()
    return sorted_levels(codes.cast(int).fill_null(len(values)).to_numpy(), [*values, None])
