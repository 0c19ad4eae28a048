"""The target, as class codes."""

from collections import OrderedDict
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Rows
from steelyard._table.containers import (
    as_table,
    count_rows,
    is_frame,
    is_instance,
    is_series,
    take_rows,
)
from steelyard._table.levels import Levels, levels_of
from steelyard._table.plain import from_plain
from steelyard.exceptions import InputError

_FEW_CLASSES = 20


class Labels:
    """`classes[codes[row]]` is a row's label. Classes are sorted; `native` is the user's `y`."""

    def __init__(self, native: Any, codes: Array, classes: Array) -> None:
        self.native = native
        self.codes = codes
        self.classes = classes
        self.counts = np.bincount(codes, minlength=len(classes))
        self.minority = int(self.counts.argmin())
        self.majority = int(self.counts.argmax())

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def values(self) -> Array:
        return self.classes[self.codes]

    @cached_property
    def ranks(self) -> Array:
        """Each class's place by size, largest first: an order that renaming does not change."""
        return np.argsort(np.argsort(-self.counts, kind="stable"))

    def targets_for(self, model: Any) -> Array:
        """What to fit a model on: ranks, unless its class weights call the classes by name."""
        weights = (v for k, v in model.get_params().items() if k.endswith("class_weight"))
        return self.values if any(isinstance(w, dict) for w in weights) else self.ranks[self.codes]

    def rows(self, code: int) -> Rows:
        return np.flatnonzero(self.codes == code)

    def name(self, code: int) -> Any:
        """A class's label as a plain Python value."""
        label = self.classes[code]
        return label.item() if isinstance(label, np.generic) else label

    def by_name(self, by_code: dict[int, int]) -> OrderedDict[Any, int]:
        return OrderedDict((self.name(code), count) for code, count in by_code.items())

    def count_by_class(self) -> dict[Any, int]:
        return dict(zip(self.classes.tolist(), self.counts.tolist(), strict=True))

    def code(self, label: Any) -> int:
        names = [self.name(code) for code in range(len(self.classes))]
        if label not in names:
            known = ", ".join(map(repr, names[:_FEW_CLASSES]))
            raise InputError(f"Class {label!r} is not present in y. The classes are {known}.")
        return names.index(label)

    def take(self, rows: Rows) -> Any:
        return take_rows(self.native, rows)

    def like(self, values: Array) -> Any:
        """Put labels in the form that the user's have: the same container, one-hot if those are."""
        if len(shape := np.shape(self.native)) == 2:
            values = values[:, None] if shape[1] == 1 else np.eye(shape[1], dtype=int)[values]
        return from_plain(values, self.native)


def as_labels(y: Any, rows: int | None = None) -> Labels:
    """Check and code a target: a column, or one-hot columns. `rows` is the length of X."""
    labels = y if isinstance(y, Labels) else _read(y)
    if rows is not None and len(labels) != rows:
        raise InputError(
            f"X and y have inconsistent numbers of samples: {rows} rows and {len(labels)} labels. "
            "Give one label for each row."
        )
    return labels


def _read(y: Any) -> Labels:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if np.ma.is_masked(y):
        y = y.tolist()  # Masked labels become None.
    if not (is_frame(y) or is_series(y) or sparse.issparse(y) or isinstance(y, list | tuple)):
        y = y if hasattr(y, "categories") else np.atleast_1d(np.asarray(y))
        y = y.ravel() if y.shape[1:] == (1,) else y
    if not count_rows(y):
        raise InputError("y has no labels: found 0 sample(s).")
    levels = read_levels(y)
    _check_classes(levels)
    if isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype != object:
        return Labels(y, levels.codes, np.array(levels.values, y.dtype))
    if len(set(map(type, levels.values))) == 1 and np.isscalar(levels.values[0]):
        classes = np.array(levels.values)
        if not (classes.dtype.kind == "U" and getattr(y, "dtype", None) == np.dtype(object)):
            return Labels(y, levels.codes, classes)
    return Labels(y, levels.codes, np.fromiter(levels.values, object, len(levels.values)))


def read_levels(y: Any) -> Levels:
    if is_instance(y, "pyarrow", "Array", "ChunkedArray"):
        import pyarrow

        y = pyarrow.table({"y": y})
    elif is_series(y):
        y = y.to_frame()
    elif isinstance(y, list | tuple):
        nested = isinstance(y[0], list | np.ndarray)
        y = np.array(y) if nested else np.fromiter(y, object, len(y))
    if not is_frame(y) and y.ndim == 1:
        return levels_of(np.asarray(y))
    table = as_table(y)
    if table.shape[1] == 1:
        return table.levels(0)
    flags = table.numbers()
    flags = flags.toarray() if sparse.issparse(flags) else flags
    if table.copied or not np.isin(flags, (0, 1)).all() or (flags.sum(axis=1) != 1).any():
        raise InputError(
            f"y has {table.shape[1]} columns, but they are not one-hot: each row needs exactly one "
            "1. Multilabel and multioutput targets are not supported."
        )
    return levels_of(flags.argmax(axis=1))


def _check_classes(levels: Levels) -> None:
    codes, values = levels
    if values[-1] is None:
        missing = np.flatnonzero(codes == len(values) - 1)
        raise InputError(
            f"The target is missing (NaN or None) in {len(missing)} of {len(codes)} rows, first at "
            f"position {missing[0]}. Label those rows, or drop them."
        )
    floats = [value for value in values if isinstance(value, float | np.floating)]
    if np.isinf(np.array(floats)).any():
        raise InputError("The target contains infinity, which is not a class. Drop those rows.")
    if len(values) == 1:
        raise InputError(
            f"The target has only one class, {values[0]!r}, and needs to have more than 1 class. "
            "Check that it is the right column, and that no filter removed the other classes."
        )
    fractions = any(value % 1 for value in floats)
    many, thin = len(values) > _FEW_CLASSES, 2 * len(values) > len(codes)
    if (many and thin) or (fractions and len(values) > 2 and (many or thin)):
        raise InputError(
            f"Unknown label type: the target looks continuous, with {len(values)} distinct values "
            f"in {len(codes)} rows. Choose a column of classes, or cut this one into ranges."
        )
