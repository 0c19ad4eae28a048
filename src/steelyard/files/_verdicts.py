"""Settling what the surveys leave open, or saying why that takes an option."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from steelyard._wording import listed
from steelyard.exceptions import InputError
from steelyard.files._column import Column, tidy
from steelyard.files._dates import is_date
from steelyard.files._grid import Grid
from steelyard.files._numbers import has_marks, is_number, units_of
from steelyard.files._survey import Survey

_FEW_STRAYS = 3
_ENOUGH_VALUES = 10


class Verdicts:
    """What one column leaves open, the file's other columns may settle."""

    def __init__(self, grid: Grid, surveys: Mapping[int, Survey]) -> None:
        self.grid, self.surveys = grid, surveys
        self.notices: list[str] = []
        self.separator = grid.dialect.separator if grid.dialect else None
        settled = [(s, s.readings[0]) for s in surveys.values() if len(s.readings) == 1]
        self.decimals = {
            reading.numbers.decimal
            for survey, reading in settled
            if reading.kind in ("integer", "number") and has_marks(survey.evidence)
        }
        self.orders = {reading.dates.day_first for _, reading in settled} - {None}

    def favour_points(self) -> None:
        """1.234 is what it seems, unless the file gives cause for doubt."""
        if self.separator != ";" and "," not in self.decimals:
            for survey in self.surveys.values():
                first = survey.readings[0]
                is_plain = first.kind in ("integer", "number") and first.numbers.plain
                if is_plain and survey.stored.get("decimal") != ",":
                    del survey.readings[1:]

    def column(self, place: int) -> Column:
        survey = self.surveys[place]
        column = survey.readings[0]
        if len(survey.readings) > 1 and survey.disputed:
            settle = self._order if column.kind == "date" else self._decimal
            column = settle(place, survey.disputed)
        elif len(survey.readings) > 1:  # Dates such as 01/01/2024 say nothing of the order.
            column = replace(column, dates=replace(column.dates, day_first=None))
        if column.kind == "text":
            self._check_strays(place)
            column = survey.with_levels(column)
            self._note_cases(survey)
        if column.kind == "date" and column.dates.has_short_year:
            self._note_reading(survey, column, "Its years have two digits.")
        return column

    def _decimal(self, place: int, cell: str) -> Column:
        survey = self.surveys[place]
        by_mark = {reading.numbers.decimal: reading for reading in survey.readings}
        mark = next(iter(self.decimals)) if len(self.decimals) == 1 else None
        if mark and (self.separator == ";" or mark == "."):
            return by_mark[mark]
        known = survey.stored.get("decimal", "")
        # A column that was whole in training never showed its decimal mark.
        if known and not (survey.expected == "integer" and known in cell):
            mark = mark or known
        if mark is None and self.separator != ";":
            # A file that separates by commas, or counts in dollars, has no decimal commas.
            style = by_mark["."].numbers
            is_evident = self.separator == "," or "." in cell or set(style.before) & set("$£")
            mark = "." if is_evident else None
        if mark is None:
            raise InputError(
                f"{self._cell(place, cell)}, which may have a decimal mark or a thousands "
                "separator. Pass --decimal point or --decimal comma."
            )
        if mark not in cell:
            fix = "If that is wrong, pass --decimal."
            self._note_reading(survey, by_mark[mark], fix, cell)
        return by_mark[mark]

    def _order(self, place: int, cell: str) -> Column:
        survey = self.surveys[place]
        day_first, month_first = survey.readings
        order = next(iter(self.orders)) if len(self.orders) == 1 else None
        if order is not None:
            fix = "The file's other dates are in that order."
            self._note_reading(survey, day_first if order else month_first, fix, cell)
        elif (order := survey.stored.get("day_first")) is None:
            raise InputError(
                f"{self._cell(place, cell)}, and none of its dates shows whether the day or the "
                "month comes first. Pass --day-first or --month-first."
            )
        return day_first if order else month_first

    def _check_strays(self, place: int) -> None:
        """A slip among measurements must not turn them into thousands of categories."""
        survey = self.surveys[place]
        if survey.expected == "text" or not survey.evidence:
            return
        values, strays = _split(survey)
        if survey.expected:
            raise InputError(
                f"{self._cell(place, strays[0])}, but the model takes it as a column of "
                f"{survey.expected}s. Correct the cell, or pass --missing {strays[0]!r}."
            )
        if not strays or (len(values) < 3 * len(strays) and not _is_mixed(survey)) or not values:
            self._note_units(survey)
            return
        kind = survey.readings_of(values)[0].kind
        others = "dates" if kind == "date" else "numbers"
        found = f"{self._cell(place, strays[0])}, among {others}"
        as_text = f"--text {survey.name!r} if the column is text."
        if _is_mixed(survey):
            raise InputError(f"{found} spelled another way. Spell them alike, or pass {as_text}")
        if kind in ("number", "date") and len(strays) <= _FEW_STRAYS:
            raise InputError(
                f"{found}. Correct the cell, or pass --missing {strays[0]!r} if it is a missing "
                f"value, or {as_text}"
            )
        if len(values) >= _ENOUGH_VALUES and not re.fullmatch(r"\+?\d+", strays[0]):
            self.notices.append(
                f"{found}, so it is read as text. For a missing value, pass --missing."
            )

    def _note_units(self, survey: Survey) -> None:
        cells = list(survey.evidence)[:100]
        if len(cells) < _ENOUGH_VALUES or not all(map(is_number, cells)):
            return
        if len(units := units_of(cells)) > 1:
            self.notices.append(
                f"Column {survey.name!r} has numbers in different units "
                f"({listed(repr(unit) if unit else 'none' for unit in sorted(units))}), "
                "so it is read as text."
            )

    def _note_cases(self, survey: Survey) -> None:
        if twins := [group for group in by_case(map(tidy, survey.words or ())) if len(group) > 1]:
            groups = listed("/".join(map(repr, group)) for group in twins)
            self.notices.append(
                f"Column {survey.name!r} has levels that differ only by case, "
                f"and they are kept apart: {groups}."
            )

    def _note_reading(self, survey: Survey, column: Column, why: str, cell: str = "") -> None:
        cell = cell or next(iter(survey.evidence))
        value = column.parse(pl.Series([cell])).item()
        self.notices.append(f"In column {survey.name!r}, {cell!r} is read as {value}. {why}")

    def _cell(self, place: int, cell: str) -> str:
        name = self.surveys[place].name
        return f"Column {name!r} has {cell[:60]!r} in {self.grid.locate(place, [cell])}"


def by_case(words: Iterable[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for word in sorted(set(words)):
        groups[word.casefold()].append(word)
    return list(groups.values())


def _is_mixed(survey: Survey) -> bool:
    """Whether a column has both decimal marks, or both orders of day and month."""
    cells = survey.evidence
    if all(re.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]\d+)?", cell) for cell in cells):
        return any("." in cell for cell in cells) and any("," in cell for cell in cells)
    dates = [re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}", cell) for cell in cells]
    pairs = [(int(date[1]), int(date[2])) for date in dates if date]
    if len(pairs) < len(dates) or not all(min(pair) <= 12 and max(pair) <= 31 for pair in pairs):
        return False
    return min(map(max, zip(*pairs, strict=True))) > 12


def _split(survey: Survey) -> tuple[list[str], list[str]]:
    """The cells that one reading takes, and those that stand in its way."""
    cells = list(survey.evidence)
    likely = [cell for cell in cells if is_number(cell) or is_date(cell)]
    if not survey.expected and 5 * len(likely) < 4 * len(cells):
        return [], cells
    likely = cells if survey.expected else likely
    # A stray cell spoils at most one of several disjoint samples.
    starts = (likely[offset::5][:size] for size in (20, 1) for offset in range(5))
    readings = [reading for start in starts if start for reading in survey.readings_of(start)]
    unread = [
        replace(reading, kind="number" if reading.kind == "integer" else reading.kind)
        .parse(pl.Series(cells))
        .is_null()
        for reading in readings
    ]
    stray = min(unread, key=pl.Series.sum).to_list() if unread else [True] * len(cells)
    values = [cell for cell, is_stray in zip(cells, stray, strict=True) if not is_stray]
    strays = [cell for cell, is_stray in zip(cells, stray, strict=True) if is_stray]
    return (values, strays) if strays and survey.readings_of(values) else ([], strays or cells)
