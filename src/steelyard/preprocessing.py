"""From a raw table to the matrix that a model reads."""

import copy
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from steelyard._checks import check_choice, check_count
from steelyard._table import Kind, Table, as_table
from steelyard._table.containers import is_frame
from steelyard._table.levels import level_text
from steelyard.exceptions import InputError

__all__ = ["DropColumns", "TableEncoder"]

Column = dict[str, Any]  # What was learnt about one input column; JSON can hold it.

ENCODINGS = ("onehot", "ordinal", "hashed")
_DAY = 86_400
_FITTED = ("n_features_in_", "named_", "sparse_", "columns_")
_LARGEST = 1e30  # Within float32, with room for a model to add cells up.
_CALENDAR: dict[str, Callable[[NDArray[np.int64]], NDArray[Any]]] = {
    "month": lambda seconds: seconds.astype("M8[s]").astype("M8[M]").astype(np.int64) % 12,
    "weekday": lambda seconds: (seconds // _DAY + 3) % 7,  # 1970 began on a Thursday.
    "hour": lambda seconds: seconds % _DAY // 3600,
}


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories, dates and missing values into a float32 matrix.

    Identifier columns are dropped. A date gives its place in time, and its month, weekday and
    hour where those vary. A frame's columns are matched by name, so later frames may reorder
    them or hold others. A sparse matrix is left as it is.

    Parameters
    ----------
    encoding : "onehot", "ordinal" or "hashed"
        How categories are written. Missing is a level. A level that was not seen, or is beyond
        the `max_levels` most frequent, sets no one-hot column and takes the last ordinal code.
        "hashed" is one-hot where the levels fit; where there are more, it spreads them all, seen
        or not, over `max_levels` columns.
    impute : bool
        Fill missing numbers with the median, and add a 0/1 column for each column that had any.
        If False they stay NaN.
    scale : bool
        Give numbers, dates and durations mean 0 and deviation 1.
    max_levels : int
        The most levels kept for one column.
    drop_identifiers : bool
        Look for columns that only name their rows, and drop them.

    Attributes
    ----------
    columns_ : list of dict
        What was learnt about each column in use: its `name`, `position` and `kind`, and more.
    sources_ : list of str
        The input column behind each output column.
    categorical_ : list of int
        The output columns that hold ordinal codes.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"age": [30, None, 50], "plan": ["basic", "gold", "basic"]})
    >>> encoder = TableEncoder(scale=False).fit(frame)
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'age missing', 'plan=basic', 'plan=gold']
    >>> encoder.transform(pl.DataFrame({"plan": ["gold", "new"], "age": [None, 20]})).tolist()
    [[40.0, 1.0, 0.0, 1.0], [20.0, 0.0, 0.0, 0.0]]
    """

    def __init__(
        self,
        encoding: str = "onehot",
        *,
        impute: bool = True,
        scale: bool = True,
        max_levels: int = 64,
        drop_identifiers: bool = True,
    ) -> None:
        self.encoding = encoding
        self.impute = impute
        self.scale = scale
        self.max_levels = max_levels
        self.drop_identifiers = drop_identifiers

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("encoding", self.encoding, ENCODINGS)
        check_count("max_levels", self.max_levels)
        table = as_table(X)
        table.refuse_infinity()
        # A Table comes from a caller that has already settled which columns are identifiers.
        if self.drop_identifiers and not isinstance(X, Table):
            table = table.with_identifiers()
        self.n_features_in_ = len(table.names)
        self.named_ = is_frame(table.native)
        self.sparse_ = sparse.issparse(table.native)
        used = [j for j, kind in enumerate(table.kinds) if kind is not Kind.IDENTIFIER]
        self.columns_ = [self._learn(table, j) for j in used]
        return self

    def transform(self, X: Any) -> Any:
        return self.encode(X)

    def encode(self, X: Any) -> Any:
        """`transform`, but always a matrix, even where scikit-learn is set to give frames."""
        check_is_fitted(self)
        table = as_table(X)
        positions = self._find(table)
        table.refuse_infinity()
        if self.sparse_:
            return sparse.csr_array(table.native, dtype=np.float32)
        widths = [len(self._output_names(column)) for column in self.columns_]
        matrix = np.zeros((len(table), sum(widths)), dtype=np.float32, order="F")
        blocks = np.split(matrix, np.cumsum(widths)[:-1], axis=1)
        for column, j, block in zip(self.columns_, positions, blocks, strict=True):
            write = self._write_levels if column["kind"] == Kind.CATEGORY else self._write_numbers
            write(column, table, j, block)
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        names = [name for column in self.columns_ for name in self._output_names(column)]
        return np.array(names, dtype=object)

    @property
    def sources_(self) -> list[str]:
        return [column["name"] for column in self._column_of_each_output()]

    @property
    def categorical_(self) -> list[int]:
        columns = enumerate(self._column_of_each_output())
        return [j for j, column in columns if self.encoding == "ordinal" and "levels" in column]

    def to_dict(self) -> dict[str, Any]:
        """The parameters and all that was learnt, as data that JSON can hold."""
        check_is_fitted(self)
        fitted = {name: getattr(self, name) for name in _FITTED}
        return copy.deepcopy({"parameters": self.get_params(), "fitted": fitted})

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """Rebuild a fitted encoder from `to_dict`."""
        encoder = cls(**state["parameters"])
        for name in _FITTED:
            setattr(encoder, name, state["fitted"][name])
        return encoder

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _learn(self, table: Table, j: int) -> Column:
        kind = table.kinds[j]
        column: Column = {"name": str(table.names[j]), "position": j, "kind": kind.value}
        if self.sparse_:
            return column | {"parts": {"value": None}, "flag_missing": False}
        if kind is Kind.CATEGORY:
            return column | self._learn_levels(table, j)
        values = table.floats(j)
        present = values[~np.isnan(values)]
        parts = {"value": _summarise(present)}
        if kind is Kind.DATE:
            calendar = {part: read(present.astype(np.int64)) for part, read in _CALENDAR.items()}
            parts |= {part: _summarise(v) for part, v in calendar.items() if (v != v[:1]).any()}
        return column | {"parts": parts, "flag_missing": self.impute and len(present) < len(values)}

    def _learn_levels(self, table: Table, j: int) -> Column:
        codes, values = table.levels(j)
        counts = np.bincount(codes, minlength=len(values))
        if self.encoding == "hashed" and len(values) > self.max_levels:
            return {"buckets": int(self.max_levels)}
        kept = np.sort(np.argsort(-counts, kind="stable")[: self.max_levels])
        return {"levels": list(dict.fromkeys(level_text(values[code]) for code in kept))}

    def _find(self, table: Table) -> list[int]:
        if self.named_ and is_frame(table.native):
            found = {str(name): j for j, name in enumerate(table.names)}
            absent = [repr(c["name"]) for c in self.columns_ if c["name"] not in found]
            if absent:
                raise InputError(f"The table lacks columns used in training: {', '.join(absent)}.")
            return [found[column["name"]] for column in self.columns_]
        if len(table.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return [column["position"] for column in self.columns_]

    def _write_levels(self, column: Column, table: Table, j: int, block: NDArray[Any]) -> None:
        codes, values = table.levels(j)
        keys = [level_text(value) for value in values]
        if "buckets" in column:
            places = [zlib.crc32(ascii(key).encode()) % column["buckets"] for key in keys]
        else:
            known = {level: place for place, level in enumerate(column["levels"])}
            places = [known.get(key, len(known)) for key in keys]
        cells = np.array(places)[codes]
        if self.encoding == "ordinal":
            block[:, 0] = cells
        else:
            rows = np.flatnonzero(cells < block.shape[1])
            block[rows, cells[rows]] = 1

    def _write_numbers(self, column: Column, table: Table, j: int, block: NDArray[Any]) -> None:
        values = _read_numbers(column, table, j)
        missing = np.isnan(values)
        for place, (part, summary) in enumerate(column["parts"].items()):
            cells = values
            if part != "value":
                cells = _CALENDAR[part](np.nan_to_num(values).astype(np.int64))
            cells = np.where(missing, summary["median"] if self.impute else np.nan, cells)
            if self.scale:
                cells = (cells - summary["mean"]) / summary["deviation"]
            elif column["kind"] == Kind.DATE and part == "value":
                cells = cells - summary["mean"]  # float32 cannot tell the seconds of 1970 to now.
            block[:, place] = np.clip(cells, -_LARGEST, _LARGEST)
        if column["flag_missing"]:
            block[:, -1] = missing

    def _output_names(self, column: Column) -> list[str]:
        name = column["name"]
        if "buckets" in column:
            return [f"{name}#{bucket}" for bucket in range(column["buckets"])]
        if "levels" in column:
            levels = ["(missing)" if level is None else level for level in column["levels"]]
            return [name] if self.encoding == "ordinal" else [f"{name}={v}" for v in levels]
        parts = [*column["parts"], *["missing"] * column["flag_missing"]]
        return [name if part == "value" else f"{name} {part}" for part in parts]

    def _column_of_each_output(self) -> Iterator[Column]:
        return (column for column in self.columns_ for _ in self._output_names(column))


class DropColumns(TransformerMixin, BaseEstimator):
    """Leave out `columns`, by name from a frame or by position from an array, and keep the rest.

    It goes before a sampler, which should not measure distance by an identifier. A frame need
    not hold the columns.
    """

    def __init__(self, columns: Sequence[Any] = ()) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        table = as_table(X)
        kept = [j for j, name in enumerate(table.names) if name not in self.columns]
        if is_frame(table.native):
            return nw.from_native(table.native, eager_only=True)[:, kept].to_native()
        if sparse.issparse(table.native):
            return table.native.tocsr()[:, kept]
        return np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)[:, kept]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _summarise(values: NDArray[Any]) -> dict[str, float]:
    if len(values) == 0 or values.min() == values.max():
        only = float(values[0]) if len(values) else 0.0
        return {"median": only, "mean": only, "deviation": 1.0}
    return {
        "median": float(np.median(values)),
        "mean": float(values.mean()),
        "deviation": float(values.std()) or 1.0,
    }


def _read_numbers(column: Column, table: Table, j: int) -> NDArray[np.float64]:
    kinds = {Kind(column["kind"]), table.kinds[j]}
    if len(kinds) == 1 or kinds <= {Kind.NUMBER, Kind.INTEGER, Kind.BOOLEAN}:
        return table.floats(j)
    # A column with nothing in it has no kind of its own.
    found = [value for value in table.levels(j).values if value is not None]
    if not found:
        return np.full(len(table), np.nan)
    raise InputError(
        f"Column {column['name']!r} was of kind {column['kind']} in training, "
        f"but now holds values such as {found[-1]!r}."
    )
