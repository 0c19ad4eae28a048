"""What has been decided about a column, and the two conversions that follow from it."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from steelyard.files._dates import DateStyle
from steelyard.files._numbers import CODE, LARGEST_WHOLE, NumberStyle

Kind = Literal["integer", "number", "boolean", "date", "text", "declared"]

MISSING_WORDS = ("", "?", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "\\N")
"""The spellings of a missing value among words, where NA may be Namibia and None an answer."""
MISSING_VALUES = frozenset(
    {word.lower() for word in MISSING_WORDS}
    | {"na", "n.a.", "n.a", "n/d", "none", "nil", "nat", "-nan", "(null)", "missing", "unknown"}
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "??", "(blank)"}
    | {"#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
    | {"#nv", "#wert!", "#n/d", "not available"}
    | {day + time for day in ("0000-00-00", "0001-01-01") for time in ("", " 00:00:00")}
)
"""The spellings among numbers, dates and flags, in lower case."""
FLAGS = {"true": True, "false": False}
LOOSE_FLAGS = FLAGS | {"1": True, "0": False, "1.0": True, "0.0": False, "yes": True, "no": False}
_PADDING = " \t\r\n\v\f\x00\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_CELL = pl.col("cell")


def trim(cell: str) -> str:
    return cell.strip(_PADDING)


def tidy(cell: str) -> str:
    """Trim a word, and spell its accents one way."""
    return unicodedata.normalize("NFC", trim(cell))


def trimmed(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars(_PADDING)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_VALUES


@dataclass(frozen=True, eq=False)
class Column:
    """How to turn a column's cells into values. A "declared" one has its type from the file.

    `missing` lists the cells that are missing values; among numbers, dates and flags, so is any
    cell that cannot be read, because the survey has seen that all such cells mean it. `levels`
    maps the words that need changing; where it is None, every word is trimmed. `blank` and `flags`
    are the column's own spellings, for new rows.
    """

    name: str
    kind: Kind
    numbers: NumberStyle = NumberStyle()  # noqa: RUF009
    dates: DateStyle = DateStyle()  # noqa: RUF009
    missing: tuple[str, ...] = ()
    levels: Mapping[str, str | None] | None = None
    blank: str | None = None
    flags: tuple[str, str] = ("false", "true")
    expected: bool = False
    """Whether a model asked for this kind, so that 007 is a number and 1 a flag."""

    def parse(self, cells: pl.Series) -> pl.Series:
        is_clean = self.kind == "text" and self.levels == {} and is_text(cells.dtype)
        if self.kind == "declared" or is_clean:
            return cells.alias(self.name)
        if self.kind in ("integer", "number") and cells.dtype.is_numeric():
            return cells.cast(pl.Int64 if self.kind == "integer" else pl.Float64).alias(self.name)
        cell = _CELL.cast(pl.String)
        if self.kind == "date" and not (self.blank or self.missing):
            # Trimming takes half as long as parsing, and is seldom needed.
            dates = evaluate(self.dates.parse(cell), cells)
            if dates.null_count() == cells.null_count():
                return dates.alias(self.name)
        return evaluate(self._expression(cell), cells).alias(self.name)

    def _expression(self, cell: pl.Expr) -> pl.Expr:
        if self.kind == "text" and self.levels is not None:
            return cell.replace(dict(self.levels)) if self.levels else cell
        cell = trimmed(cell)
        if self.missing:
            cell = pl.when(~cell.is_in(self.missing)).then(cell)
        if self.kind == "boolean":
            flags = LOOSE_FLAGS if self.expected else FLAGS
            return cell.str.to_lowercase().replace_strict(flags, default=None)
        if self.kind == "date":
            return self.dates.parse(cell)
        return cell if self.kind == "text" else self._number(cell)

    def _number(self, cell: pl.Expr) -> pl.Expr:
        number = self.numbers.parse(cell)
        if not self.expected:
            number = pl.when(~cell.str.contains(CODE)).then(number)
        if self.kind == "number":
            return number
        whole = (number == number.floor()) & (number.abs() < LARGEST_WHOLE)
        return pl.when(whole).then(number).cast(pl.Int64, strict=False)

    def spell(self, values: pl.Series) -> pl.Series:
        """Values as cells that look like the column's others."""
        if self.kind in ("integer", "number"):
            cell = self.numbers.spell(_CELL)
        elif self.kind == "date":
            cell = self.dates.spell(_CELL)
        elif self.kind == "boolean":
            cell = _CELL.replace_strict([False, True], self.flags, return_dtype=pl.String)
        else:
            cell = _CELL
        return evaluate(cell.fill_null(self.blank) if self.blank else cell, values)

    def describe(self, dtype: pl.DataType) -> dict[str, Any]:
        """What a later file needs in order to be read alike, as JSON can hold it."""
        described: dict[str, Any] = {"name": self.name, "kind": kind_name(dtype)}
        if self.kind in ("integer", "number"):
            described["decimal"] = self.numbers.decimal
        if self.kind == "date":
            described["day_first"] = self.dates.day_first
        return described | {"missing": list(self.missing)}


def kind_name(dtype: pl.DataType) -> str | None:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    names: dict[Any, str] = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "datetime"}
    return "text" if is_text(dtype) else names.get(dtype.base_type())


def is_text(dtype: pl.DataType) -> bool:
    return dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)


def evaluate(expression: pl.Expr, cells: pl.Series) -> pl.Series:
    """Apply an expression in the column `cell`, since polars may take a real name for a pattern."""
    lazy = cells.to_frame("cell").lazy().select(expression)
    # The streaming engine spreads one column over the cores, but takes longer to start.
    return lazy.collect(engine="streaming" if len(cells) > 200_000 else "in-memory").to_series()
