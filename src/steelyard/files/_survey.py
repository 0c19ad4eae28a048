"""Deciding a column's kind from all of its cells, at the cost of reading them once.

The first cells suggest one reading, or two. Each batch is parsed by them, and any cell that does
not fit joins the evidence, from which the readings are chosen anew. So a kind that shows only in
the last row is found, and a column that keeps to its first reading is parsed only once.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from steelyard.files import _limits
from steelyard.files._column import (
    FLAGS,
    LOOSE_FLAGS,
    MISSING_VALUES,
    MISSING_WORDS,
    Column,
    evaluate,
    is_missing,
    is_text,
    tidy,
    trim,
    trimmed,
)
from steelyard.files._dates import date_styles
from steelyard.files._numbers import CODE, are_whole, has_marks, number_styles
from steelyard.files._options import ReadOptions

_MOST_LEVELS = 10_000
_MOST_MISFITS = 200
_CODES = re.compile(CODE, re.MULTILINE)
_LONG_DIGITS = re.compile(r"(?:[0-9][ ,]?){16}")


class Survey:
    """What is known so far about one column.

    `stored` is what a model knows of it. Its kind is then fixed; its spelling is not, since a new
    file may come from another program.
    """

    def __init__(
        self,
        name: str,
        dtype: pl.DataType,
        sample: Iterable[str],
        options: ReadOptions,
        stored: Mapping[str, Any] | None = None,
    ) -> None:
        self.name, self.dtype, self.options, self.stored = name, dtype, options, stored or {}
        self.expected: str | None = self.stored.get("kind")
        self.missing = (*options.missing, *self.stored.get("missing", ()))
        self.evidence: dict[str, None] = {}
        self.blank: str | None = None
        self.words: set[str] | None = set()
        """Every different cell of a text column, or None if there are too many."""
        self.disputed: str | None = None
        """The first cell to which two readings give different values."""
        self._batches = 0
        self.parsed: dict[Column, pl.Series] = {}
        """The last batch, by each reading."""
        self.readings = [Column(name, "declared")]
        if is_text(dtype) or self.expected == "text":
            self.learn(sample)

    def learn(self, cells: Iterable[str]) -> None:
        for cell in dict.fromkeys(map(trim, dict.fromkeys(cells))):
            if cell in self.missing or is_missing(cell):
                self.blank = cell if self.blank is None else self.blank
            else:
                self.evidence[cell] = None
        self.readings = self.readings_of(self.evidence) or [self.as_text()]

    def readings_of(self, cells: Collection[str]) -> list[Column]:
        """The ways to read these cells as something other than text."""
        kind, options = self.expected, self.options
        base = Column(self.name, "number", missing=self.missing, expected=kind is not None)
        base = replace(base, blank=self.blank) if self.blank else base
        may_be_flags = kind == "boolean" or (kind is None and cells)
        if may_be_flags and all(c.lower() in (LOOSE_FLAGS if kind else FLAGS) for c in cells):
            spelled = {FLAGS.get(cell.lower()): cell for cell in cells}
            flags = (spelled.get(False, "false"), spelled.get(True, "true"))
            return [replace(base, kind="boolean", flags=flags)]
        if kind in (None, "integer", "number") and (numbers := self._numbers(cells, base)):
            return numbers
        if kind in ("date", "datetime") and not cells:
            return [replace(base, kind="date")]
        if kind in (None, "date", "datetime"):
            styles = date_styles(cells, options.day_first)
            return [replace(base, kind="date", dates=style) for style in styles]
        return []

    def _numbers(self, cells: Collection[str], base: Column) -> list[Column]:
        styles = number_styles(cells, self.options.decimal)
        joined = "\n".join(cells) if styles else ""
        if not self.expected and _CODES.search(joined):
            return []
        readings = []
        for style in styles:
            whole = self.expected != "number" and style.is_whole(cells)
            if whole and _LONG_DIGITS.search(re.sub(r"[.,]0+\b", "", joined)):
                if not (self.expected or has_marks(cells)):
                    return []
                whole = False
            readings.append(replace(base, kind="integer" if whole else "number", numbers=style))
        return readings

    def as_text(self) -> Column:
        missing = self.missing if "missing" in self.stored else (*self.missing, *MISSING_WORDS)
        if "missing" not in self.stored and self.evidence and all(map(str.isdigit, self.evidence)):
            missing += ("NA", "None", "-")  # Among codes these are no words.
        blank = self.blank if self.blank in missing else None
        return Column(self.name, "text", missing=tuple(dict.fromkeys(missing)), blank=blank)

    @property
    def plain(self) -> tuple[pl.DataType, str | None] | None:
        """The dtype as which polars can parse the column, and its spelling of a missing value."""
        first, *others = self.readings
        numeric = first.kind in ("integer", "number") and first.numbers.plain
        if others or not numeric or not self.evidence or set(self.missing) - {self.blank}:
            return None
        digits_only = first.kind == "integer" and not has_marks(self.evidence)
        return pl.Int64() if digits_only else pl.Float64(), self.blank

    def read(self, cells: pl.Series) -> None:
        """Take one more batch into account."""
        self.parsed = {}
        if self.readings[0].kind in ("integer", "number") and cells.dtype.is_numeric():
            self._read_numbers(cells)
        elif self.readings[0].kind != "declared":
            self._read_text(cells.cast(pl.String))
        self._batches += 1

    def _read_text(self, cells: pl.Series) -> None:
        while self.readings[0].kind != "text":
            self.parsed = {reading: reading.parse(cells) for reading in self.readings}
            misfits = [c for values in self.parsed.values() for c in self._misfits(cells, values)]
            if not misfits:
                self._note_disagreement(cells)
                return
            if new := [cell for cell in misfits if cell not in self.evidence]:
                self.learn(new)
            elif self.readings[0].kind == "integer":
                self.readings = [replace(reading, kind="number") for reading in self.readings]
            else:
                self.readings = [self.as_text()]
            if self._batches:  # The words of earlier batches went unseen.
                self.words = None
        self._read_words(cells)

    def _note_disagreement(self, cells: pl.Series) -> None:
        if len(self.parsed) == 2 and self.disputed is None:
            first, second = self.parsed.values()
            self.disputed = next(map(trim, cells.filter(first != second).head(1)), None)

    def _read_numbers(self, numbers: pl.Series) -> None:
        if numbers.dtype.is_float():
            if numbers.sum() != numbers.sum():
                numbers = numbers.fill_nan(None)
            if self.readings[0].kind == "integer" and not are_whole(numbers):
                self.readings = [replace(self.readings[0], kind="number")]
        self.parsed = {self.readings[0]: self.readings[0].parse(numbers)}

    def _misfits(self, cells: pl.Series, values: pl.Series) -> list[str]:
        if values.null_count() == cells.null_count():
            return []
        cell = trimmed(pl.col("cell")).drop_nulls().unique(maintain_order=True)
        unread = evaluate(cell, cells.filter(values.is_null()))
        missing = unread.str.to_lowercase().is_in(MISSING_VALUES) | unread.is_in(self.missing)
        return unread.filter(~missing).head(_MOST_MISFITS).to_list()

    def _read_words(self, cells: pl.Series) -> None:
        if len(cells) > 10 * _MOST_LEVELS:
            first = cells.head(2 * _MOST_LEVELS).unique().drop_nulls()
            if len(first) > _MOST_LEVELS:
                self.words = None
            elif len(first) <= 3 and sum((cells == word).sum() for word in first) == cells.count():
                cells = first  # A few comparisons are quicker than hashing.
        if self.words is not None:
            cells = cells.unique().drop_nulls()
            self.words.update(cells.head(_MOST_LEVELS + 1).to_list())
            self.words = self.words if len(self.words) <= _MOST_LEVELS else None
        check_lengths(self.name, cells)

    def with_levels(self, column: Column) -> Column:
        """Spare a column of few levels the trimming of every cell."""
        if column.kind != "text" or self.words is None:
            return column
        levels = {word: None if tidy(word) in column.missing else tidy(word) for word in self.words}
        return replace(column, levels={old: new for old, new in levels.items() if old != new})


def check_lengths(name: str, cells: pl.Series) -> None:
    longest: Any = cells.str.len_bytes().max() or 0
    if longest > _limits.LONGEST_CELL and (cells.str.len_chars() > _limits.LONGEST_CELL).any():
        raise _limits.long_cell(f"Column {name!r}")
