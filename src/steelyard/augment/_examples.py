"""Pictures or recordings in the user's container: one array, a list of arrays, or a flat table."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Rows
from steelyard._plan import Plan, Shifted
from steelyard._table import Table, as_table
from steelyard.exceptions import InputError

Fill = Callable[[Array], None]
"""Stores each new example at its place in the array that it is given."""


class Examples:
    """`arrays[i]` is example i, in the user's layout. If ragged, `arrays` holds objects."""

    def __init__(self, X: Any) -> None:
        self._native = X
        self.table: Table | None = None
        if isinstance(X, np.ndarray) and X.ndim > 1:
            self.arrays = np.asarray(X)
        elif isinstance(X, list | tuple | np.ndarray) and len(X) and _holds_examples(X):
            self.arrays = np.fromiter(map(np.asarray, X), object, len(X))
        else:
            self.table = as_table(X)
            self.arrays = _flat_numbers(self.table)
        self._parts = list(self.arrays) if self.arrays.ndim == 1 else [self.arrays]
        if not all(part.size and part.dtype.kind in "biuf" for part in self._parts):
            raise InputError("Each example in X must be an array of numbers that is not empty.")

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest value anywhere."""
        extremes = np.array([(part.min(), part.max()) for part in self._parts], float)
        if not np.isfinite(extremes).all():
            raise InputError("X holds NaN or infinity, which cannot be transformed. Fill them in.")
        return float(extremes.min()), float(extremes.max())

    def extended(self, source: Rows, fill: Fill) -> Any:
        """Return the input, then an example made from each of `source`, in the same container."""
        count = len(self.arrays)
        result = np.empty((count + len(source), *self.arrays.shape[1:]), self.arrays.dtype)
        result[:count] = self.arrays
        fill(result[count:])
        if self.table is not None:
            shift = result[count:].astype(float) - self.arrays[source]
            return self.table.build(Plan(blocks=[Shifted(source, shift, np.arange(count))]))
        return result if isinstance(self._native, np.ndarray) else list(result)


def _holds_examples(X: Any) -> bool:
    return all(isinstance(each, np.ndarray | list | tuple) for each in X)


def _flat_numbers(table: Table) -> Array:
    if table.copied:
        raise InputError(
            f"Column {table.names[table.copied[0]]!r} does not hold numbers. Each row of X must be "
            "one picture or recording, and nothing else."
        )
    numbers = table.numbers()
    return numbers.toarray() if sparse.issparse(numbers) else numbers
