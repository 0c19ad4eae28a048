"""Recognising the user's container, without importing a library that they do not use."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Rows
from steelyard._table.base import Table
from steelyard._table.dense import ArrayTable, ListTable, NumericTable
from steelyard._table.sparse import SparseTable
from steelyard.exceptions import InputError


def as_table(X: Any) -> Table:
    """View rows and columns as a `Table`, or say why they are not one."""
    if isinstance(X, Table):
        return X
    if is_instance(X, "polars", "LazyFrame"):
        raise InputError("X is a LazyFrame. Pass X.collect().")
    if is_instance(X, "pyarrow", "RecordBatch"):
        raise InputError("X is a RecordBatch. Pass pyarrow.table(X).")
    if is_series(X) or (sparse.issparse(X) and X.ndim == 1):
        raise _one_dimension("X.to_frame()")
    table = _view(X)
    if not len(table):
        raise InputError(f"X has no rows: found 0 sample(s) (shape={table.shape}).")
    if not table.shape[1]:
        raise InputError(
            f"X has no columns: found 0 feature(s) (shape={table.shape}) while a minimum of 1 is "
            "required."
        )
    return table


def _view(X: Any) -> Table:
    if is_instance(X, "pandas", "DataFrame"):
        from steelyard._table.pandas import pandas_table

        return pandas_table(X)
    if is_frame(X):
        from steelyard._table.frames import FrameTable

        return FrameTable(X)
    if sparse.issparse(X):
        return SparseTable(X)
    if isinstance(X, list | tuple):
        return ListTable(X, _checked(np.array(X, dtype=object)))
    array = _checked(np.ma.filled(X.astype(float), np.nan) if np.ma.is_masked(X) else np.asarray(X))
    return NumericTable(array) if array.dtype.kind in "biuf" else ArrayTable(array)


def _checked(array: Array) -> Array:
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the two parts a column each.")
    if array.ndim == 0 or array.dtype.names:
        raise InputError("X must be an array, a list of rows, a sparse matrix or a data frame.")
    if array.ndim == 1 and len(array):
        if isinstance(array[0], list | tuple):
            raise InputError("The rows of X differ in length. Fill the gaps with None.")
        raise _one_dimension("np.reshape(X, (-1, 1))")
    return array


def _one_dimension(fix: str) -> InputError:
    return InputError(
        f"X has one dimension, but needs rows and columns. Reshape your data: if it is a single "
        f"column, pass {fix}."
    )


def is_instance(value: Any, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return isinstance(value, tuple(getattr(module, name, ()) for name in classes))


def is_frame(value: Any) -> bool:
    return (
        is_instance(value, "pandas", "DataFrame")
        or is_instance(value, "polars", "DataFrame")
        or is_instance(value, "pyarrow", "Table")
    )


def is_series(value: Any) -> bool:
    return (
        is_instance(value, "pandas", "Series")
        or is_instance(value, "polars", "Series")
        or is_instance(value, "pyarrow", "Array", "ChunkedArray")
    )


def count_rows(aligned: Any) -> int:
    return aligned.shape[0] if sparse.issparse(aligned) else len(aligned)


def take_rows(aligned: Any, rows: Rows, *, renumber: bool = False) -> Any:
    """Take rows, by position, from a table or a column. `renumber` resets a pandas index."""
    if is_instance(aligned, "pandas", "DataFrame", "Series", "Index"):
        from steelyard._table.pandas import PandasTable

        return PandasTable.take_from(aligned, rows, renumber)
    if is_instance(aligned, "polars", "DataFrame", "Series"):
        return aligned[rows]
    if sparse.issparse(aligned):
        return SparseTable.take_from(aligned, rows)
    if isinstance(aligned, list | tuple):
        return ListTable.take_from(aligned, rows)
    if is_frame(aligned) or is_series(aligned) or hasattr(aligned, "categories"):
        return aligned.take(rows)
    return ArrayTable.take_from(np.asarray(aligned), rows)


def align_index(column: Any, frame: Any) -> Any:
    """Give a new pandas column the index of the frame that it goes with."""
    is_indexed = is_instance(column, "pandas", "Series", "DataFrame")
    if is_indexed and is_instance(frame, "pandas", "DataFrame"):
        column.index = frame.index
    return column
