"""The kinds of column."""

from enum import StrEnum
from typing import Any

import numpy as np


class Kind(StrEnum):
    NUMBER = "number"
    INTEGER = "integer"
    BOOLEAN = "boolean"
    DATE = "date"
    DURATION = "duration"
    CATEGORY = "category"
    IDENTIFIER = "identifier"

    @property
    def is_numeric(self) -> bool:
        """Whether there are values between two cells of this kind."""
        return self not in (Kind.CATEGORY, Kind.IDENTIFIER)


_BY_LETTER = {
    "f": Kind.NUMBER,
    "i": Kind.INTEGER,
    "u": Kind.INTEGER,
    "b": Kind.BOOLEAN,
    "M": Kind.DATE,
    "m": Kind.DURATION,
}


def kind_of(dtype: np.dtype[Any]) -> Kind:
    return _BY_LETTER.get(dtype.kind, Kind.CATEGORY)
