"""Reading a sheet of a workbook."""

import re
import zipfile
from collections.abc import Collection
from typing import TYPE_CHECKING

import polars as pl

from steelyard._wording import named
from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._column import evaluate
from steelyard.files._delimited import no_rows
from steelyard.files._footer import TAIL_ROWS, set_footer_aside
from steelyard.files._grid import SAMPLE_ROWS, Grid, columns_of, positional
from steelyard.files._layout import find_layout
from steelyard.files._names import fold, suggestion
from steelyard.files._options import ReadOptions
from steelyard.files._source import DAMAGE, Source

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>/]*>')


def read_workbook(source: Source, known: Collection[str], options: ReadOptions) -> Grid:
    import fastexcel

    try:
        _check_size(source)
        # By bytes, since the library goes by a path's extension.
        book = fastexcel.read_excel(source.path.read_bytes())
        sheet, notices = _choose_sheet(book, source.name, known, options.sheet)
        cells = _cells(book, sheet)
    except (fastexcel.FastExcelError, *DAMAGE) as error:
        raise source.damaged(error) from error
    rows = _rows(cells.head((options.skip_rows or 0) + SAMPLE_ROWS))
    layout = find_layout(rows, known, options)
    if layout.above >= len(rows):
        raise no_rows(f"The sheet {sheet!r} of {source.name}")
    set_footer_aside(layout, rows, _rows(cells.slice(layout.above).tail(TAIL_ROWS)))
    sample = columns_of(layout.data(rows), cells.width)
    return Grid(source, layout, cells.lazy().slice(layout.above), sample, notices=notices)


def _rows(cells: pl.DataFrame) -> list[tuple[str, ...]]:
    return cells.fill_null("").rows()


def _check_size(source: Source) -> None:
    if not zipfile.is_zipfile(source.path):
        return
    with zipfile.ZipFile(source.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > _limits.LARGEST_WORKBOOK:
            raise InputError(
                f"{source.name} unpacks to {size >> 20:,} MiB; the limit for a workbook is "
                f"{_limits.LARGEST_WORKBOOK >> 20:,} MiB. Save the sheet as CSV."
            )
        # Reading a member through also shows that it is no larger than it says.
        for member in archive.infolist():
            if (cells := _span(archive, member)) > _limits.MOST_WORKBOOK_CELLS:
                raise InputError(
                    f"A sheet of {source.name} spans {cells:,} cells; the limit is "
                    f"{_limits.MOST_WORKBOOK_CELLS:,}. Clear any stray cell far from the table, "
                    "or save the sheet as CSV."
                )


def _span(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """The area up to a sheet's furthest cells, all of which its reader holds in memory."""
    widest, lowest, rest = b"", 0, b""
    with archive.open(member) as file:
        while chunk := file.read(2**20):
            if found := _FILLED_CELL.findall(rest + chunk):
                letters = {widest, *(column for column, _ in found)}
                widest = max(letters, key=lambda column: (len(column), column))
                lowest = max(lowest, int(found[-1][1]))
            rest = chunk[-100:]
    return lowest * sum((letter - 64) * 26**power for power, letter in enumerate(widest[::-1]))


def _choose_sheet(
    book: "ExcelReader", name: str, known: Collection[str], wanted: str | int | None
) -> tuple[str, list[str]]:
    sheets = book.sheet_names
    if wanted is not None:
        found = [sheet for sheet in sheets if fold(sheet) == fold(str(wanted))]
        if not found and str(wanted).isdigit():
            found = sheets[int(wanted) :]
        if not found:
            raise InputError(
                f"{name} has no sheet {wanted!r}. {suggestion(str(wanted), sheets, 'sheets')}"
            )
        return found[0], []
    if len(sheets) == 1:
        return sheets[0], []
    tables = _likeliest_sheets(book, set(map(fold, known)))
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on the {named('sheet', tables)}. Choose one with --sheet."
        )
    return tables[0], [f"Read the sheet {tables[0]!r}. To read another, pass --sheet."]


def _likeliest_sheets(book: "ExcelReader", known: set[str]) -> list[str]:
    """Prefer sheets that hold a table, then visible ones, then those with the names wanted."""
    merits, sizes = {}, {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=40, dtypes="string")
        top = _rows(pl.DataFrame(sheet)) if sheet.width else []
        # A sheet that explains the columns has their names too, but one to a row.
        matches = max((len(known & set(map(fold, row))) for row in top), default=0)
        merits[name] = (sheet.width > 1 and len(top) > 1, sheet.visible == "visible", matches)
        sizes[name] = sheet.total_height * sheet.width
    best = [name for name in merits if merits[name] == max(merits.values())]
    largest = max(sizes[name] for name in best)
    return [name for name in best if 10 * sizes[name] >= largest][: None if largest else 1]


def _cells(book: "ExcelReader", sheet: str) -> pl.DataFrame:
    text, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
        for dtype in ("string", "float")
    )
    if not text.width:
        return pl.DataFrame()
    pairs = zip(positional(text.width), pl.DataFrame(text), pl.DataFrame(numbers), strict=True)
    return pl.DataFrame({name: _exact(cells, values) for name, cells, values in pairs})


def _exact(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text has nine decimals at most, and gives every date a time."""
    cell, number = pl.col("cell"), pl.lit(numbers)
    read_back = cell.cast(pl.Float64, strict=False)
    rounded = (read_back != number) | (cell.str.contains(r"\.\d{9}$") & read_back.is_not_null())
    cell = pl.when(rounded).then(number.cast(pl.String)).otherwise(cell)
    cell = cell.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return evaluate(cell.str.replace(r"^1899-12-3[01] (\d\d:\d\d)", "$1"), cells)
