"""A column as integer codes. Codes follow the values' order, so no container's own coding shows."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._table.objects import is_missing


class Levels(NamedTuple):
    """`values[codes[row]]` is a row's cell. Values are sorted; missing is None, and comes last."""

    codes: Array
    values: list[Any]

    def codes_among(self, known: Sequence[Any]) -> Array:
        """Each row's place among other levels, or `len(known)` where its level is not there."""
        places = {value: code for code, value in enumerate(known)}
        return np.array([places.get(value, len(known)) for value in self.values])[self.codes]

    def hashes(self, rows: Rows) -> Array:
        """A 64-bit hash of these rows' values, the same in every process."""
        used, places = np.unique(self.codes[rows], return_inverse=True)
        levels = (level_text(self.values[code]) for code in used.tolist())
        texts = (b"" if text is None else f"={text}".encode(errors="replace") for text in levels)
        digests = (blake2b(text, digest_size=8).digest() for text in texts)
        return np.frombuffer(b"".join(digests), "<u8")[places]


def levels_of(column: Array) -> Levels:
    if column.dtype.kind in "OT":
        cells = column.tolist()
        place = {value: code for code, value in enumerate(dict.fromkeys(cells))}
        return sorted_levels(np.fromiter(map(place.get, cells), np.int32, len(cells)), place)
    if len(column) and (small := _small_counts(column)) is not None:
        present = np.flatnonzero(np.bincount(small))
        recode = np.zeros(present[-1] + 1, np.int32)
        recode[present] = np.arange(len(present))
        return Levels(recode[small], present.astype(column.dtype).tolist())
    distinct, codes = np.unique(column, return_inverse=True)
    values = list(distinct) if column.dtype.kind in "mM" else distinct.tolist()
    if values and is_missing(values[-1]):
        values[-1] = None
    return Levels(codes.astype(np.int32), values)


def sorted_levels(codes: Array, values: Iterable[Any]) -> Levels:
    """Recode from any coding: unused values go, and the spellings of missing become one."""
    values = list(values)
    used = np.flatnonzero(np.bincount(codes, minlength=len(values))).tolist()
    present = [code for code in used if not is_missing(values[code])]
    try:
        present.sort(key=values.__getitem__)
    except TypeError:
        present.sort(key=lambda code: _across_types(values[code]))
    recode = np.full(len(values), len(present), np.int32)
    recode[present] = np.arange(len(present))
    missing = [None] if len(present) < len(used) else []
    return Levels(recode[codes], [values[code] for code in present] + missing)


def _small_counts(column: Array) -> Array | None:
    """The column as indices, if it holds only small whole numbers, which need no sort."""
    if column.dtype.kind not in "biuf" or not 0 <= column.min() <= column.max() < np.int32(1 << 16):
        return None
    whole = column.astype(np.intp, copy=False)
    return None if column.dtype.kind == "f" and (whole != column).any() else whole


def level_text(value: Any) -> str | None:
    """A level as text, the same whether a container holds it as 7, 7.0 or "7"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return None if value is None else str(value)


def _across_types(value: Any) -> tuple[str, Any]:
    return ("", value) if isinstance(value, Number) else (type(value).__name__, str(value))
