"""Dates as people type them: 2024-01-31, 31/01/2024, Jan 31, 2024 3:04 PM."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# In a format, {1} and {2} stand for the day and the month, in an order yet to be settled.
_DAYS = {
    r"\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?": "%Y{mark}%m{mark}%d",
    rf"\d\d?(?P<mark>[-/])\d\d?(?P=mark){_YEAR}": "{1}{mark}{2}{mark}{year}",
    r"\d\d?\.\d\d?\.\d{4}": "{1}.{2}.%Y",
    r"\d\d\.\d\d\.\d\d": "{1}.{2}.%y",
    rf"\d\d?(?P<mark>[-/ ]?)(?P<month>{_MONTH})(?P<end>,? |[-/]|){_YEAR}": (
        "%d{mark}{month}{end}{year}"
    ),
    rf"(?P<month>{_MONTH})(?P<mark>\.? |-)\d\d?(?P<end>,? |-){_YEAR}": "{month}{mark}%d{end}{year}",
}
_CLOCK = (
    r"(?:(?P<gap>T|,? |:)\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> ?(?i:[ap]m))?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
)
_PATTERNS = {re.compile(day + _CLOCK, re.ASCII): format for day, format in _DAYS.items()}
_MOST_FORMATS = 12
# What a date with a month's name can do without: its weekday, the "th" of 4th, the t of Sept.
_ORNAMENTS = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b|\b(sep)t\b"


@dataclass(frozen=True)
class DateStyle:
    """How a column spells its dates. `day_first` is None where no format depends on it."""

    formats: tuple[str, ...] = ("%Y-%m-%d",)
    day_first: bool | None = None

    @property
    def has_time(self) -> bool:
        return any("%M" in format for format in self.formats)

    @property
    def has_short_year(self) -> bool:
        return any("%y" in format for format in self.formats)

    def parse(self, cell: pl.Expr) -> pl.Expr:
        """Trimmed cells as dates or times, or null where they are spelled another way."""
        if any("%B" in format or "%b" in format for format in self.formats):
            cell = cell.str.replace_all(_ORNAMENTS, "${1}${2}")
        moment = pl.coalesce(_parse(cell, format) for format in self.formats)
        if any("%#z" in format for format in self.formats):
            return moment.dt.replace_time_zone("UTC")
        return moment

    def spell(self, moment: pl.Expr) -> pl.Expr:
        fullest = max(self.formats, key=lambda format: ("%#z" in format, format.count("%")))
        if "%.f" not in fullest and self.has_time:
            moment = moment.dt.truncate("1s")
        return moment.dt.to_string(fullest.replace("%#z", "%:z"))

    def read(self, cells: Collection[str]) -> pl.Series:
        frame = pl.DataFrame({"cell": list(cells)}, {"cell": pl.String})
        return frame.select(self.parse(pl.col("cell"))).to_series()


def date_styles(cells: Collection[str], day_first: bool | None = None) -> list[DateStyle]:
    """The ways to read all these cells as dates: none, one, or two where 03/04 leaves it open."""
    if not cells or not all(map(is_date, cells)):
        return []
    formats = dict.fromkeys(filter(None, map(_format_of, cells)))
    if len(formats) > _MOST_FORMATS:
        return []
    orders: list[bool | None] = [None]
    if any("{1}" in format for format in formats):
        orders = [True, False] if day_first is None else [day_first]
    styles = [DateStyle(tuple(_ordered(f, order) for f in formats), order) for order in orders]
    if day_first is None and _leads_with_year(cells):
        mark = next(iter(cells))[2]
        styles = [DateStyle(tuple(f"%y{mark}%m{mark}%d" + f.partition("%y")[2] for f in formats))]
    return [style for style in styles if not style.read(cells).has_nulls()]


def _leads_with_year(cells: Collection[str]) -> bool:
    """24-01-05, 24-01-06 and so on are days in a row, not one day of many years."""
    if not all(re.match(r"\d\d[-/.]\d\d[-/.]\d\d\b", cell) for cell in cells):
        return False
    firsts, lasts = {int(cell[:2]) for cell in cells}, {int(cell[6:8]) for cell in cells}
    return min(firsts) > 12 and max(lasts) <= 31 and len(lasts) > max(9, len(firsts))


def is_date(cell: str) -> bool:
    return _format_of(cell) is not None


def _ordered(format: str, day_first: bool | None) -> str:
    return format.format("", *(("%d", "%m") if day_first else ("%m", "%d")))


def _format_of(cell: str) -> str | None:
    if len(cell) > 60:
        return None
    cell = re.sub(_ORNAMENTS, r"\1\2", cell)
    for pattern, day in _PATTERNS.items():
        if found := pattern.fullmatch(cell):
            parts = found.groupdict("")
            parts["year"] = "%y" if len(parts.get("year", "")) == 2 else "%Y"
            parts["month"] = "%b" if len(parts.get("month", "")) == 3 else "%B"
            return day.format("", "{1}", "{2}", **parts) + _clock_format(parts)
    return None


def _clock_format(parts: dict[str, str]) -> str:
    if not parts["gap"]:
        return ""
    seconds = ":%S%.f" if "." in parts["seconds"] else ":%S" if parts["seconds"] else ""
    half = re.sub("[A-Za-z]+", "%p", parts["half"])
    zone = parts["zone"] if parts["zone"][-1:] in "CT" else re.sub(r"\S+", "%#z", parts["zone"])
    return f"{parts['gap']}{'%I' if half else '%H'}:%M{seconds}{half}{zone}"


def _parse(cell: pl.Expr, format: str) -> pl.Expr:
    if "%M" in format:
        moment = cell.str.to_datetime(format, time_unit="us", strict=False, cache=False)
        moment = moment.dt.replace_time_zone(None)
    else:
        moment = cell.str.to_date(format, strict=False)
    # %Y would take the 24 of 01/02/24 for the year 24.
    return pl.when(moment.dt.year() > 99).then(moment) if "%Y" in format else moment
