"""A container as a plain array and back, for users' own samplers, which take only arrays."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array
from steelyard._table.containers import is_frame, is_instance, is_series
from steelyard._table.objects import is_missing

_EXACT_IN_FLOATS = 2**53


def to_plain(native: Any) -> Any:
    """An array or a compressed sparse matrix. It holds objects where numbers would lose a cell."""
    if sparse.issparse(native):
        return native if native.format == "csc" else native.tocsr()
    if is_frame(native):
        return _frame_to_array(native)
    array = np.asarray(native)
    if array is native or array.dtype.kind not in "Uf":
        return array
    cells = np.array(native, object)
    if array.dtype.kind == "U":
        return cells
    large = cells[np.abs(array) >= _EXACT_IN_FLOATS]
    return cells if any(isinstance(cell, Integral) for cell in large) else array


def _frame_to_array(native: Any) -> Array:
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True)
    columns, is_pandas = list(frame.iter_columns()), frame.implementation.is_pandas()

    def fits_a_float(series: Any) -> bool:
        if not series.dtype.is_integer():  # pandas turns to objects by itself, except for those.
            return is_pandas or series.dtype.is_float() or series.dtype == nw.Boolean
        ends = (end for end in (series.min(), series.max()) if not is_missing(end))
        return all(abs(int(end)) <= _EXACT_IN_FLOATS for end in ends)

    if all(map(fits_a_float, columns)):
        return frame.to_numpy()
    return np.column_stack([np.fromiter(each.to_list(), object, len(frame)) for each in columns])


def from_plain(values: Any, like: Any) -> Any:
    """Undo `to_plain` on rows that came from the container `like`."""
    if isinstance(like, list | tuple):
        return np.asarray(values).tolist()
    if not isinstance(values, np.ndarray) or not (is_frame(like) or is_series(like)):
        return values
    if is_instance(like, "pandas", "Series"):
        return type(like)(values, dtype=like.dtype, name=like.name)
    if is_instance(like, "pandas", "DataFrame"):
        if values.dtype.kind == "f" and any(whole := [d.kind in "biu" for d in like.dtypes]):
            values = np.where(whole, values.round(), values)
        return type(like)(values, columns=like.columns, dtype=values.dtype).astype(like.dtypes)
    if is_series(like):
        return _series_like(values, like)
    if is_instance(like, "polars", "DataFrame"):
        return type(like)([_series_like(*pair) for pair in zip(values.T, like, strict=True)])
    columns = [_series_like(*pair) for pair in zip(values.T, like.columns, strict=True)]
    return like.from_arrays(columns, schema=like.schema)


def _series_like(values: Array, like: Any) -> Any:
    if is_instance(like, "polars", "Series"):
        return type(like)(like.name, _cells(values, like), like.dtype)
    import pyarrow

    column = pyarrow.chunked_array([like]) if isinstance(like, pyarrow.Array) else like
    return pyarrow.array(_cells(values, column), like.type)


def _cells(values: Array, like: Any) -> list[Any]:
    """Cells for a polars or Arrow column, whose gaps and whole numbers may have become floats."""
    import narwhals as nw

    series, cells = nw.from_native(like, series_only=True), values.tolist()
    if series.null_count():
        cells = [None if is_missing(cell) else cell for cell in cells]
    if series.dtype.is_integer() or series.dtype == nw.Boolean:
        whole = int if series.dtype.is_integer() else bool
        cells = [None if is_missing(cell) else whole(round(cell)) for cell in cells]
    return cells
