"""Writing a file's rows, and new ones like them, in the format that an extension names."""

import re
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

import polars as pl

from steelyard._atomic import StrPath
from steelyard.exceptions import InputError
from steelyard.files._dialect import Dialect
from steelyard.files._layout import unused
from steelyard.files._plan import TablePlan
from steelyard.files._sinks import ArffSink, ColumnarSink, DelimitedSink, JsonSink, Sink, as_text
from steelyard.files._workbook_sink import WorkbookSink

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
_TEXT = {*_SEPARATORS, ".txt", ".data", ".dat", ".jsonl", ".ndjson", ".arff"}
_BINARY = {".parquet", ".pq", ".arrow", ".feather", ".ipc", ".xlsx"}
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def check_table_output(path: StrPath) -> None:
    """Refuse, before any work is done, a name that picks no format."""
    _suffix(Path(path))


def _suffix(path: Path) -> str:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _TEXT or (suffix in _BINARY and not name.endswith(".gz")):
        return suffix
    raise InputError(
        f"The extension of {path.name} picks no format. Use .csv, .tsv, .txt, .jsonl or .arff "
        "(each also with .gz), or .parquet, .arrow or .xlsx."
    )


class TableWriter:
    """Takes batches of rows. Give it a draft path from `atomic`, and use it in a `with` block.

    Every batch must bring the same `added` columns, which go on the right. One whose name the file
    has already gets a number.
    """

    def __init__(self, path: StrPath, plan: TablePlan) -> None:
        self._plan, self._path = plan, Path(path)
        self._suffix = _suffix(self._path)
        self._sink = self._open_sink()
        grid = plan.grid
        delimited = isinstance(self._sink, DelimitedSink)
        self._as_typed = delimited and grid.dialect is not None
        # Columns that have their own types are written back untouched.
        self._untouched = grid.has_types and grid.source.format != "text"

    def keep(self, cells: pl.DataFrame, added: pl.DataFrame | None = None) -> None:
        """Write rows of the input, given as its cells."""
        if self._as_typed:
            self._write(cells, added)
        elif self._untouched:
            self._write(
                cells.rename(dict(zip(cells.columns, self._plan.names, strict=True))), added
            )
        else:
            self._write(self._plan.parse(cells), added)

    def add(self, values: pl.DataFrame, added: pl.DataFrame | None = None) -> None:
        """Write new rows, given as values in the columns of the parsed table."""
        if self._as_typed:
            values = self._spell(values)
        elif self._untouched:
            dtypes = self._plan.grid.cells.collect_schema().dtypes()
            values = pl.DataFrame([c.cast(dtype) for c, dtype in zip(values, dtypes, strict=True)])
        self._write(values, added)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._sink.finish()
        except _FAILURES as failure:
            error = failure
        finally:
            self._sink.close()
        if isinstance(error, _FAILURES):
            if found := re.search(r"([\w ]+) \(os error (\d+)\)", str(error)):
                raise OSError(int(found[2]), found[1].strip()) from error
            raise InputError(f"The table cannot be written as {self._suffix}: {error}") from error

    def _spell(self, values: pl.DataFrame) -> pl.DataFrame:
        columns = self._plan.columns
        spelled = {p: columns[p].spell(values.get_column(columns[p].name)) for p in columns}
        spare = pl.repeat(None, len(values), dtype=pl.String, eager=True)
        places = range(len(self._plan.grid.layout.names))
        return pl.DataFrame({str(place): spelled.get(place, spare) for place in places})

    def _write(self, rows: pl.DataFrame, added: pl.DataFrame | None) -> None:
        taken = {*self._plan.names, *rows.columns}
        for column in () if added is None else added:
            taken.add(name := unused(column.name, taken))
            if self._as_typed and column.dtype.is_float() and self._has_decimal_commas():
                column = as_text(column).str.replace(".", ",", literal=True)
            rows = rows.hstack([column.alias(name)])
        self._sink.write(rows)

    def _has_decimal_commas(self) -> bool:
        return any(column.numbers.decimal == "," for column in self._plan.columns.values())

    def _open_sink(self) -> Sink:
        path, suffix, grid = self._path, self._suffix, self._plan.grid
        if suffix == ".xlsx":
            return WorkbookSink(path)
        if suffix in _BINARY:
            return ColumnarSink(path, parquet=suffix in (".parquet", ".pq"))
        if suffix in (".jsonl", ".ndjson"):
            return JsonSink(path)
        if suffix == ".arff":
            return ArffSink(path, self._plan.target)
        separator = _SEPARATORS.get(suffix, ",")
        if grid.dialect is None:
            return DelimitedSink(path, Dialect(separator, separator), [], 0)
        dialect = grid.dialect
        # The name .csv goes with any separator, so it overrules only a name such as .tsv.
        named_before = _SEPARATORS.get(grid.source.suffix, ",")
        overruled = suffix in _SEPARATORS and separator not in (named_before, dialect.separator)
        if overruled:
            dialect = replace(dialect, separator=separator, gap=separator, quote='"', escape=None)
        return DelimitedSink(path, dialect, grid.layout.header, len(grid.layout.names))
