"""Delimited text, read the careful way: Python's `csv` checks each row and names a bad one's line.

The rows are written out again as plain UTF-8 CSV for polars to scan. A large file that is plain
already goes straight to polars instead: see `_direct`.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO, NamedTuple

import polars as pl

from steelyard._wording import count
from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._dialect import Dialect, quoted_cells, sniff
from steelyard.files._footer import TAIL_ROWS, set_footer_aside
from steelyard.files._grid import SAMPLE_ROWS, Grid, columns_of, positional
from steelyard.files._layout import Layout, Row, find_layout, is_blank
from steelyard.files._options import ReadOptions
from steelyard.files._source import Source
from steelyard.files._text import Text

_SAMPLE_CHARACTERS = 2**20
_FEWEST_SAMPLE_ROWS = 10
_IN_MEMORY = 2**25
# Code pasted from a chat, a table's border in a SQL shell, or the end of a file in DOS.
_FENCE = re.compile(r"\s*(```\w*|\+-[-+]*-\+|\x1a)\s*")


class Record(NamedTuple):
    cells: list[str]
    line: int
    typed: str


class Top(NamedTuple):
    """The start of a file, and what it shows."""

    text: Text
    dialect: Dialect
    layout: Layout
    records: list[Record]

    def grid(self, cells: pl.LazyFrame, tail: Sequence[Record], kind: type[Grid] = Grid) -> Grid:
        rows = [record.cells for record in self.records]
        set_footer_aside(self.layout, rows, [record.cells for record in tail])
        sample = columns_of(self.layout.data(rows), len(self.layout.names))
        grid = kind(self.text.source, self.layout, cells, sample, self.dialect)
        grid.notices = self.text.notices
        if tail and tail[-1].cells and not tail[-1].typed.endswith(("\r", "\n")):
            grid.unfinished_cell = tail[-1].cells[-1]
        return grid


def read_top(text: Text, known: Collection[str], options: ReadOptions) -> Top:
    name, dialect = text.source.name, sniff(text, options)
    records, size, skipped = [], 0, options.skip_rows or 0
    with _cell_limit(), closing(text.lines()) as lines:  # type: ignore[type-var]
        for record in parse_records(lines, dialect, name):
            _limits.check_width(name, len(record.cells))
            records.append(record)
            size += len(record.typed)
            enough = _FEWEST_SAMPLE_ROWS if size > _SAMPLE_CHARACTERS else SAMPLE_ROWS
            if len(records) >= skipped + enough:
                break
    layout = find_layout([record.cells for record in records], known, options)
    if layout.above >= len(records):
        raise no_rows(name)
    return Top(text, _with_quoting(dialect, layout, records), layout, records)


def read_carefully(top: Top) -> Grid:
    source, width = top.text.source, len(top.layout.names)
    tail: deque[Record] = deque(maxlen=TAIL_ROWS)
    ragged: list[Record] = []  # They may yet turn out to be notes below the table.

    def rows() -> Iterator[Row]:
        records = parse_records(top.text.lines(), top.dialect, source.name)
        for record in islice(records, top.layout.above, None):
            cells = record.cells
            if any(cells) or (tail and any(tail[-1].cells)):
                tail.append(record)
            if len(cells) != width:
                if _is_ragged(cells, top.layout):
                    ragged.append(record)
                cells = [*cells, *[""] * width][:width]
            if ragged and ragged[0] not in tail:
                raise _ragged(ragged[0], top)
            yield cells

    with _cell_limit():
        grid = top.grid(scan_rows(rows(), width, source), tail)
    for record in ragged:
        if record.cells not in top.layout.filler:
            raise _ragged(record, top)
    return grid


def scan_rows(rows: Iterable[Row], width: int, source: Source) -> pl.LazyFrame:
    """Hand rows to polars, through memory or, for a large file, through a temporary one."""
    path = source.scratch() if source.path.stat().st_size > _IN_MEMORY else None
    file: IO[str] = path.open("w", encoding="utf-8", newline="") if path else io.StringIO()
    with file:
        writer = csv.writer(file)
        writer.writerow(positional(width))
        writer.writerows(rows)
        copy = path or file.getvalue().encode()  # type: ignore[attr-defined]
    return pl.scan_csv(copy, infer_schema=False, glob=False)


def parse_records(lines: Iterable[str], dialect: Dialect, name: str) -> Iterator[Record]:
    typed: list[str] = []
    spaces = dialect.separator == " "

    def feed() -> Iterator[str]:
        for line in lines:
            typed.append(line)
            if len(typed) == 1 and (len(line) < 20 or line[0] == "+") and _FENCE.fullmatch(line):
                yield ""
            else:
                yield line.replace("\t", " ").strip() + "\n" if spaces else line
        if typed:
            raise _unclosed(name, number)

    number = 1
    try:
        for cells in _reader(feed(), dialect):
            # A stray quote swallows lines up to the next one, which is then rarely a cell's end.
            if len(typed) > 1 and not _closes_properly(typed, dialect):
                raise _unclosed(name, number)
            yield Record(cells, number, "".join(typed))
            number += len(typed)
            typed.clear()
    except csv.Error as error:
        raise _limits.long_cell(f"Line {number} of {name}") from error


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows of data.")


def _reader(lines: Iterable[str], dialect: Dialect, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=dialect.gap.endswith(" "),
        strict=strict,
    )


def _closes_properly(lines: list[str], dialect: Dialect) -> bool:
    try:
        next(_reader(lines, dialect, strict=True))
    except csv.Error:
        return False
    return True


def _unclosed(name: str, line: int) -> InputError:
    return InputError(
        f"A quote on line {line} of {name} is never closed. The file may be truncated. "
        "If quotes mean nothing in it, pass --quote none."
    )


def _is_ragged(cells: Row, layout: Layout) -> bool:
    """Whether a row differs from the others by more than empty cells that have no name."""
    width = len(layout.names)
    spare_end = all(place in layout.spare for place in range(len(cells), width))
    return not (is_blank(cells) or (spare_end and is_blank(cells[width:])))


def _ragged(record: Record, top: Top) -> InputError:
    cells, width = record.cells, len(top.layout.names)
    if len(cells) > width:
        fix = f"Put quotes around a cell that holds {top.dialect.separator!r}"
    elif record.typed.endswith(("\r", "\n")):
        fix = "Complete or remove that line"
    else:
        fix = "The file may be truncated: complete or remove that line"
    return InputError(
        f"Ragged row at line {record.line} of {top.text.source.name}: it has "
        f"{count(len(cells), 'cell')}, and the table has {count(width, 'column')}. {fix}; or pass "
        f"--separator or --skip-rows if those were misjudged. It begins {record.typed[:50]!r}."
    )


def _with_quoting(dialect: Dialect, layout: Layout, records: Sequence[Record]) -> Dialect:
    data = [record for record in records[layout.above :][:20] if any(record.cells)]
    always: dict[int, bool] = {}
    if any(dialect.quote in record.typed for record in data):
        for record in data:
            pairs = zip(record.cells, quoted_cells(record.typed, dialect), strict=False)
            for place, (cell, quoted) in enumerate(pairs):
                if cell not in ("", "NA") and not re.search('[\r\n"]', cell):
                    needless = quoted and dialect.separator not in cell
                    if needless or not quoted:
                        always[place] = always.get(place, True) and needless
    header = records[layout.header_row]
    marks = quoted_cells(header.typed, dialect)[: len(header.cells)] if layout.header else [False]
    quoted_columns = [always.get(place, False) for place in range(len(layout.names))]
    return replace(dialect, quoted=quoted_columns, quoted_header=all(marks))


@contextmanager
def _cell_limit() -> Iterator[None]:
    """The `csv` module has one limit for the whole process."""
    before = csv.field_size_limit(_limits.LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)
