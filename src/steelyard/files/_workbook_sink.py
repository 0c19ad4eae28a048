"""Writing a workbook in which text stays text."""

import datetime
import io
import itertools
import math
from pathlib import Path
from typing import Any

import polars as pl

from steelyard.exceptions import InputError
from steelyard.files._numbers import LARGEST_WHOLE
from steelyard.files._sinks import Sink, as_text

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_EARLIEST = datetime.date(1900, 3, 1)  # Before this, spreadsheets count days wrongly or not at all.


class _Buffer(io.BytesIO):
    def close(self) -> None:
        """After a failure the library's archive is left open, and writes here when collected."""


class WorkbookSink(Sink):
    """A sheet is small enough to hold until the end, so one that is too large fails early."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._held: list[pl.DataFrame] = []

    def write(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        if sum(map(len, self._held)) >= _MOST_ROWS or rows.width > _MOST_COLUMNS:
            raise InputError(
                f"A sheet holds {_MOST_ROWS - 1:,} rows of {_MOST_COLUMNS:,} columns, and this "
                "table is larger. Write .csv or .parquet."
            )

    def finish(self) -> None:
        from xlsxwriter import Workbook
        from xlsxwriter.exceptions import FileCreateError

        rows = pl.DataFrame([_for_sheet(column) for column in pl.concat(self._held)])
        packed = _Buffer()
        book = Workbook(packed, {"constant_memory": True, "tmpdir": self._scratch()})
        book.use_zip64()
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # same rows, same bytes
        self._formats = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        self._sheet = book.add_worksheet()
        self._cleanup.callback(lambda: self._sheet.fh.close())
        self._sheet.freeze_panes(1, 0)
        for place, dtype in enumerate(rows.dtypes):
            if dtype.is_temporal():  # A date that does not fit its column shows as ####.
                self._sheet.set_column(place, place, 19)
        for number, row in enumerate(itertools.chain([rows.columns], rows.iter_rows())):
            for place, value in enumerate(row):
                if value is not None:
                    self._write_cell(number, place, value)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        self._open().write(packed.getbuffer())
        super().finish()

    def _write_cell(self, row: int, column: int, value: Any) -> None:
        sheet, kind = self._sheet, type(value)
        if kind is bool:
            sheet.write_boolean(row, column, value)
        elif (kind is float and math.isfinite(value)) or (
            kind is int and abs(value) < LARGEST_WHOLE
        ):
            sheet.write_number(row, column, value)
        elif kind in self._formats and value.toordinal() >= _EARLIEST.toordinal():
            sheet.write_datetime(row, column, value, self._formats[kind])
        elif len(text := str(value)) > _LONGEST_TEXT:
            raise InputError(
                f"A cell of a sheet holds {_LONGEST_TEXT:,} characters, and one in row {row + 1} "
                f"has {len(text):,}. Write .csv or .parquet."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):  # which the library takes for XML
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _for_sheet(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype in (pl.Date, pl.Datetime):
        values = values if dtype == pl.Date else values.dt.replace_time_zone(None)
        fits = values.dt.year().is_between(datetime.MINYEAR, datetime.MAXYEAR).all()
        return values if fits else as_text(values)
    if dtype.is_float() or dtype.is_decimal():
        return values.cast(pl.String).cast(pl.Float64).fill_nan(None)
    return values if dtype.is_integer() or dtype == pl.Boolean else as_text(values)
