"""Deciding how to read a file, by one pass over it, and then applying that decision."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from steelyard._atomic import StrPath
from steelyard._threads import map_threads
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.files import _direct
from steelyard.files._arff import is_arff, read_arff
from steelyard.files._column import Column, is_text
from steelyard.files._delimited import no_rows, read_carefully, read_top
from steelyard.files._grid import Grid, Irregular
from steelyard.files._labels import Tally
from steelyard.files._names import find_column
from steelyard.files._options import ReadOptions
from steelyard.files._source import Source
from steelyard.files._stored import Stored, match_stored
from steelyard.files._survey import Survey
from steelyard.files._text import open_text
from steelyard.files._typed import is_json, read_columnar, read_json
from steelyard.files._verdicts import Verdicts
from steelyard.files._workbook import read_workbook

BATCH_ROWS = 100_000
_THREADED_ROWS = 50_000


@dataclass
class TablePlan:
    """How to read a file: its cells, and for the column at each place, how to parse them."""

    grid: Grid
    columns: dict[int, Column]
    target_place: int | None
    rows: int
    unlabelled: int = 0
    """The rows left out for want of a label, which `rows` does not count."""
    tally: Mapping[Any, int] = field(default_factory=dict)
    """How many rows have each of the target's cells."""

    @property
    def target(self) -> str | None:
        return None if self.target_place is None else self.columns[self.target_place].name

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns.values()]

    def find(self, name: str | int) -> str:
        """The true name of a column that was typed in any case, or as a position."""
        return find_column(name, self.names, self.grid.layout.header is not None)

    def cells(self, rows: int = BATCH_ROWS) -> Iterator[pl.DataFrame]:
        """The rows of data as typed, in batches: what `parse` and `TableWriter.keep` take."""
        return filter(len, map(self.labelled, self.all_cells(rows)))

    def batches(self, rows: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The cells, and their values, in batches."""
        return ((cells, self.parse(cells)) for cells in self.cells(rows))

    def all_cells(self, rows: int) -> Iterator[pl.DataFrame]:
        """`cells`, with the rows that have no label."""
        with _damage_named(self.grid.source):
            yield from self.grid.batches(rows)

    def class_counts(self) -> pl.DataFrame:
        """Each `label`, and its `rows`."""
        assert self.target_place is not None
        dtype = self.grid.cells.collect_schema().dtypes()[self.target_place]
        labels = self.columns[self.target_place].parse(pl.Series(list(self.tally), dtype=dtype))
        counts = pl.DataFrame({"label": labels, "rows": list(self.tally.values())})
        return counts.drop_nulls().group_by("label").sum()

    def labelled(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells.filter(self.has_label(cells)) if self.unlabelled else cells

    def has_label(self, cells: pl.DataFrame) -> pl.Series:
        assert self.target_place is not None
        labels = self.columns[self.target_place].parse(cells.to_series(self.target_place))
        return (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_not_null()

    def parse(
        self, cells: pl.DataFrame, known: Mapping[Column, pl.Series] | None = None
    ) -> pl.DataFrame:
        """Turn cells into values. `known` holds any columns that are parsed already."""
        known, series = known or {}, cells.get_columns()

        def parse(place: int) -> pl.Series:
            column = self.columns[place]
            return known[column] if column in known else column.parse(series[place])

        return pl.DataFrame(map_threads(parse, self.columns, _threads(cells)))


def decide(
    path: StrPath,
    target: str | int | None,
    stored: Sequence[Stored] | None,
    options: ReadOptions,
    is_whole: Callable[[Grid], bool],
) -> tuple[TablePlan, pl.DataFrame]:
    """Return the plan and, if the file is to be read whole, its values."""
    source = Source(path)
    known = [str(column["name"]) for column in stored or ()]
    known += [target] if isinstance(target, str) else []
    with _damage_named(source):
        with suppress(Irregular):
            grid = _open_grid(source, known, options, careful=False)
            return _Decision(grid, target, stored, options).make(is_whole(grid))
        grid = _open_grid(source, known, options, careful=True)
        return _Decision(grid, target, stored, options).make(is_whole(grid))


def _open_grid(source: Source, known: list[str], options: ReadOptions, careful: bool) -> Grid:
    if source.format == "workbook":
        return read_workbook(source, known, options)
    if options.sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so it has no sheets. Drop --sheet.")
    if source.format not in ("text", "binary"):
        return read_columnar(source)
    careful = careful or source.path.stat().st_size < _direct.SMALLEST
    text = open_text(source, options.encoding, whole=careful)
    if is_arff(text) or is_json(text):
        text = text if careful else open_text(source, options.encoding)
        return read_arff(text) if is_arff(text) else read_json(text)
    if careful:
        return read_carefully(read_top(text, known, options))
    try:
        return _direct.read_directly(read_top(text, known, options))
    except InputError as error:  # The start of the file may have misled about its encoding.
        raise Irregular from error


@contextmanager
def _damage_named(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, UnicodeError) as error:
        raise source.damaged(error) from error
    except OSError as error:
        if error.errno or "os error" in str(error):
            raise
        raise source.damaged(error) from error  # polars met the end too soon


def _threads(cells: pl.DataFrame) -> int | None:
    return None if len(cells) > _THREADED_ROWS else 1


class _Decision:
    def __init__(
        self,
        grid: Grid,
        target: str | int | None,
        stored: Sequence[Stored] | None,
        options: ReadOptions,
    ) -> None:
        self.grid, self.options = grid, options
        self.stored = match_stored(grid, stored) if stored else {}
        self.target = None if target is None else self._target(target)
        self.text = {self._place(name) for name in options.text}
        dtypes = grid.cells.collect_schema().dtypes()
        self.surveys = {place: self._survey(place, dtype) for place, dtype in enumerate(dtypes)}
        self.tally = None
        if self.target is not None:
            self.tally = Tally(grid, self.target, self.surveys.pop(self.target))

    def make(self, whole: bool) -> tuple[TablePlan, pl.DataFrame]:
        Verdicts(self.grid, self.surveys).favour_points()
        plain = {place: dtype for place, s in self.surveys.items() if (dtype := s.plain)}
        if self.tally and (labels := self.tally.survey.plain) and labels[0] == pl.Int64:
            plain[self.tally.place] = labels
        rows, cells, batch_rows = 0, pl.DataFrame(), min(BATCH_ROWS, self.grid.batch_rows)
        needed = sorted({self.target or 0, *self._undecided()})
        for cells in [self.grid.whole(plain)] if whole else self.grid.columns(needed, batch_rows):
            self._read(cells)
            rows += len(cells)
        if not rows:
            raise no_rows(self.grid.source.name)
        plan = self._conclude(rows)
        if not whole:
            return plan, pl.DataFrame()
        if plan.unlabelled:
            return plan, plan.parse(plan.labelled(cells))
        known = {c: values for s in self.surveys.values() for c, values in s.parsed.items()}
        return plan, plan.parse(cells, known)

    def _read(self, cells: pl.DataFrame) -> None:
        series = {int(column.name): column for column in cells}
        if self.tally:
            self.tally.read(series[self.tally.place])
        map_threads(lambda p: self.surveys[p].read(series[p]), self._undecided(), _threads(cells))

    def _undecided(self) -> list[int]:
        return [place for place, s in self.surveys.items() if s.readings[0].kind != "declared"]

    def _conclude(self, rows: int) -> TablePlan:
        verdicts, layout = Verdicts(self.grid, self.surveys), self.grid.layout
        used = [p for p, s in self.surveys.items() if s.evidence or p not in layout.spare]
        columns = {place: verdicts.column(place) for place in used}
        notices = [*self.grid.notices, *layout.notices, *verdicts.notices]
        if self.tally:
            columns[self.tally.place] = self.tally.column()
            notices += self.tally.notices
        for notice in notices:
            warnings.warn(notice, SteelyardWarning, stacklevel=6)
        unlabelled = self.tally.unlabelled if self.tally else 0
        columns = dict(sorted(columns.items()))
        tally = self.tally.cells if self.tally else {}
        return TablePlan(self.grid, columns, self.target, rows - unlabelled, unlabelled, tally)

    def _place(self, typed: str | int) -> int:
        layout = self.grid.layout
        names = [name for place, name in enumerate(layout.names) if place not in layout.spare]
        return layout.names.index(find_column(typed, names, layout.header is not None))

    def _target(self, typed: str | int) -> int:
        layout, file = self.grid.layout, self.grid.source.name
        if len(layout.names) - len(layout.spare) == 1:
            fix = " If its cells were not told apart, pass --separator." * bool(self.grid.dialect)
            raise InputError(f"{file} has only one column, so it has nothing to learn from.{fix}")
        place = self._place(typed)
        if layout.names[place] in layout.repeated and not str(typed).lstrip("-").isdigit():
            raise InputError(
                f"{file} has several columns named {layout.names[place]!r}. "
                f"Give the target's position: the first of them is at {place}."
            )
        return place

    def _survey(self, place: int, dtype: pl.DataType) -> Survey:
        grid, stored = self.grid, dict(self.stored.get(place, {}))
        if place in self.text:
            stored["kind"] = "text"
        elif place in grid.words and is_text(dtype) and not stored.get("kind"):
            if grid.has_types:
                stored = {"kind": "text", "missing": [""]}
            elif place != self.target:
                stored["kind"] = "text"
        return Survey(grid.layout.names[place], dtype, grid.sample[place], self.options, stored)
