"""A file's rows as cells, whatever its format, before anything is decided about their kinds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import fmean

import polars as pl

from steelyard.files import _limits
from steelyard.files._batches import batches_of
from steelyard.files._column import trimmed
from steelyard.files._dialect import Dialect
from steelyard.files._layout import Layout, Row
from steelyard.files._source import Source

SAMPLE_ROWS = 1000
Plain = Mapping[int, tuple[pl.DataType, str | None]]
"""For the columns that polars can parse by itself: their dtype, and their missing value."""


class Irregular(Exception):
    """The quick way through a text file met something that only the careful way can judge."""


@dataclass
class Grid:
    """`cells` scans the rows below the header, with columns named by position.

    `sample` has each column's first cells, where the format leaves them as text. The columns in
    `words` are text by the file's own account.
    """

    source: Source
    layout: Layout
    cells: pl.LazyFrame
    sample: Sequence[Sequence[str]] = ()
    dialect: Dialect | None = None
    words: Collection[int] = ()
    has_types: bool = False
    unfinished_cell: str | None = None
    """The last cell, if no line end follows it."""
    notices: list[str] = field(default_factory=list)
    named: pl.LazyFrame | None = None
    """`cells` under the file's own names, where the format has them."""

    def whole(self, plain: Plain) -> pl.DataFrame:
        """Every row of data. Columns in `plain` may come back as numbers already."""
        return self.checked(self.cells.collect())

    def is_large(self) -> bool:
        """Whether the table is too large to hold. Text is judged by its size and its first rows."""
        if self.source.format in ("parquet", "arrow"):
            cells = self.cells.select(pl.len()).collect().item() * len(self.layout.names)
        elif self.dialect is not None:
            lengths = [len(cell) + 1 for column in self.sample for cell in column[:20]]
            # A long cell takes the memory of several.
            cells = self.source.path.stat().st_size / min(16, fmean(lengths or [1]))
        else:
            return False  # The other formats are in memory already.
        return cells > _limits.MOST_CELLS_IN_MEMORY

    @property
    def batch_rows(self) -> int:
        # A number takes four times the memory as text.
        return _limits.rows_per_batch(len(self.layout.names) * (1 if self.has_types else 4))

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        if self.named is not None:
            return self.columns(range(len(self.layout.names)), rows)
        return map(self.checked, batches_of(self.cells, rows))

    def columns(self, places: Sequence[int], rows: int) -> Iterator[pl.DataFrame]:
        """Batches that have at least these columns. Only a typed format can skip the others."""
        if self.named is None:
            yield from self.batches(rows)
            return
        for cells in batches_of(self.named.select(pl.nth(places)), rows):
            cells.columns = list(map(str, places))
            yield cells

    def checked(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Leave out empty rows, repeats of the header and a row of totals."""
        if self.has_types:
            return cells
        filler = [_rows_like(row, cells) for row in ((), *self.layout.filler)]
        if not any(map(len, filler)):
            return cells
        keep = pl.repeat(True, len(cells), eager=True).scatter(pl.concat(filler), False)
        return cells.filter(keep)

    def locate(self, place: int, cells: Collection[str | None]) -> str:
        """Say where a column first holds one of these cells, counting as a spreadsheet does."""
        cell = trimmed(pl.nth(place + 1).cast(pl.String)).fill_null("")
        filled = pl.any_horizontal(trimmed(pl.exclude("row").cast(pl.String)) != "")
        wanted = cell.is_in([each or "" for each in cells])
        found = self.cells.with_row_index("row").filter(
            wanted if self.has_types else wanted & filled
        )
        row = found.select("row").head(1).collect()["row"].sum()
        return f"row {self.layout.above + row + 1:,}"


def positional(width: int) -> list[str]:
    return list(map(str, range(width)))


def columns_of(rows: Sequence[Row], width: int) -> list[Sequence[str]]:
    columns: list[Sequence[str]] = list(zip_longest(*rows, fillvalue=""))
    return columns[:width] + [()] * (width - len(columns))


def _rows_like(row: Row, cells: pl.DataFrame) -> pl.Series:
    """Find the rows equal to this one. The first column that is tried rules out nearly all."""
    pairs = zip(cells.get_columns(), [*row, *[""] * cells.width], strict=False)
    first, *others = sorted(
        pairs, key=lambda pair: (pair[0].dtype == pl.String, pair[0].null_count())
    )
    rows = _places_of(*first)
    for column, cell in others:
        if rows.is_empty():
            break
        rows = rows.gather(_places_of(column.gather(rows), cell))
    return rows


def _places_of(column: pl.Series, cell: str) -> pl.Series:
    if column.dtype != pl.String:
        number = pl.Series([cell.strip()]).cast(column.dtype, strict=False).item()
        return (column.is_null() if number is None else column == number).arg_true()
    if cell.strip():
        return (column == cell).arg_true()
    return (column.str.strip_chars().fill_null("") == "").arg_true()
