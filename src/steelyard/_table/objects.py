"""Columns of Python objects, which may hold numbers, flags or dates as well as text."""

import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from steelyard._arrays import Array, Mask

_NOTHING = {"NoneType", "NAType", "NaTType"}  # By name, since pandas may not be installed.
_INTEGERS = (int, np.integer)
_DTYPES: list[tuple[Any, str]] = [
    ((bool, np.bool_), "bool"),
    ((datetime.timedelta, np.timedelta64), "m8[us]"),
    (_INTEGERS, "int64"),
    ((*_INTEGERS, float, np.floating, Decimal), "float64"),
    ((datetime.datetime, np.datetime64), "M8[us]"),
    (datetime.date, "M8[D]"),
]
_BOXES = tuple(boxes for boxes, _ in _DTYPES)


def is_missing(cell: Any) -> bool:
    return type(cell).__name__ in _NOTHING or bool(cell != cell)


def unbox(column: Array) -> tuple[Array, Mask] | None:
    """Return a column's cells as a typed array, and which are missing; None if they are levels."""
    types = set(map(type, column))
    if not all(issubclass(kind, _BOXES) or kind.__name__ in _NOTHING for kind in types):
        return None
    if types <= {int, float, bool}:
        missing = column != column
    else:
        missing = np.fromiter(map(is_missing, column), bool, len(column))
    present = column[~missing]
    if missing.any():
        types = set(map(type, present))
    if not types or getattr(present[0], "tzinfo", None):
        return None
    for boxes, dtype in _DTYPES:
        if all(issubclass(kind, boxes) for kind in types):
            values = np.zeros(len(column), dtype)
            try:
                values[~missing] = present
            except OverflowError:
                return None
            return values, missing
    return None


def box(values: Array, like: Array) -> Array:
    """Turn new values into the objects that the column `like` holds."""
    first = next(cell for cell in like if not is_missing(cell))
    if isinstance(first, Decimal):
        places = max(-cell.as_tuple().exponent for cell in like if _is_finite_decimal(cell))
        return np.array([Decimal(f"{value:.{max(places, 0)}f}") for value in values], object)
    return values.astype(object)


def _is_finite_decimal(cell: Any) -> bool:
    return isinstance(cell, Decimal) and cell.is_finite()
