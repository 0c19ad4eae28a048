"""The target column, decided from a tally of its cells."""

from collections import Counter
from dataclasses import replace
from typing import Any

import polars as pl

from steelyard._wording import count, listed
from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._column import Column, is_text, tidy
from steelyard.files._grid import Grid
from steelyard.files._survey import Survey, check_lengths
from steelyard.files._verdicts import by_case


class Tally:
    def __init__(self, grid: Grid, place: int, survey: Survey) -> None:
        self.grid, self.place, self.survey = grid, place, survey
        self.cells: Counter[Any] = Counter()
        self.unlabelled = 0
        self.notices: list[str] = []

    def read(self, cells: pl.Series) -> None:
        if cells.dtype.is_nested():
            raise InputError(f"The target {self.survey.name!r} holds lists or records, not labels.")
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        self._check_classes(cells.head(10 * _limits.MOST_CLASSES).n_unique() - 1)
        counts = cells.to_frame("cell").lazy().group_by("cell").len().collect(engine="streaming")
        self._check_classes(len(counts) - 1)
        if is_text(self.survey.dtype):  # polars may have parsed them already
            counts = counts.cast({"cell": pl.String})
            check_lengths(self.survey.name, counts["cell"])
        self.cells.update(dict(counts.rows()))
        self._check_classes(len(self.cells.keys() - {None}))

    def column(self) -> Column:
        column, unlabelled = self.survey.readings[0], [None]
        if is_text(self.survey.dtype):
            typed = sorted(cell for cell in self.cells if cell is not None)
            column = self._reading(typed)
            unlabelled += _text(typed).filter(column.parse(_text(typed)).is_null()).to_list()
        self._report_unlabelled(unlabelled)
        return column

    def _reading(self, typed: list[str]) -> Column:
        """Labels are plain numbers, flags or words: 10% and 2024-01-01 are names of classes."""
        survey = self.survey
        survey.read(_text(typed))
        column = survey.readings[0]
        if column.kind == "boolean" or (
            column.kind in ("integer", "number") and column.numbers.plain
        ):
            return column
        survey.words = set(typed)
        column = survey.with_levels(survey.as_text())
        self._check_last_label(typed)
        return column if survey.options.keep_case else self._merge_cases(column, typed)

    def _merge_cases(self, column: Column, typed: list[str]) -> Column:
        rows: Counter[str] = Counter()
        for cell in typed:
            if tidy(cell) not in column.missing:
                rows[tidy(cell)] += self.cells[cell]
        twins = [group for group in by_case(rows) if len(group) > 1]
        if not twins:
            return column
        groups = listed("/".join(map(repr, group)) for group in twins)
        self.notices.append(
            f"Labels that differ only by case count as one class: {groups}. "
            "To keep them apart, pass --keep-case."
        )
        commonest = {word: max(group, key=rows.__getitem__) for group in twins for word in group}
        merged = {cell: commonest[tidy(cell)] for cell in typed if tidy(cell) in commonest}
        return replace(column, levels={**(column.levels or {}), **merged})

    def _check_last_label(self, typed: list[str]) -> None:
        last = self.grid.unfinished_cell
        if last and self.cells[last] == 1 and self.place == len(self.grid.layout.names) - 1:
            for label in typed:
                if tidy(label) != tidy(last) and label.startswith(last):
                    raise InputError(
                        f"{self.grid.source.name} seems truncated: it stops at the label {last!r}, "
                        f"part way through {label!r}. If it is whole, end its last line."
                    )

    def _report_unlabelled(self, cells: list[Any]) -> None:
        self.unlabelled = rows = sum(self.cells[cell] for cell in cells)
        if not rows:
            return
        total, name = self.cells.total(), self.survey.name
        if rows == total:
            raise InputError(f"The target {name!r} is empty: none of its rows has a label.")
        if self.survey.options.skip_unlabelled:
            self.notices.append(f"Left out {count(rows, 'row')} with no label in {name!r}.")
            return
        first = self.grid.locate(self.place, [*(cell and tidy(cell) for cell in cells), "NaN"])
        raise InputError(
            f"The label in {name!r} is missing from {count(rows, 'row')} of {total:,}, first in "
            f"{first}. Label them, or pass --skip-unlabelled to leave them out."
        )

    def _check_classes(self, found: int) -> None:
        if found > _limits.MOST_CLASSES:
            raise InputError(
                f"The target {self.survey.name!r} has more than {_limits.MOST_CLASSES:,} different "
                "values, which is the limit on classes. It looks continuous, or like an "
                "identifier: choose a column of classes."
            )


def _text(cells: list[str]) -> pl.Series:
    return pl.Series(cells, dtype=pl.String)
