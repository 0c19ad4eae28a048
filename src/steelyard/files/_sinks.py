"""One class for each output format, each taking batches of rows."""

import codecs
import gzip
import io
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue
from typing import IO, Any

import polars as pl
from polars.io.plugins import register_io_source

from steelyard.exceptions import InputError
from steelyard.files._column import evaluate
from steelyard.files._dialect import Dialect

_CELLS_AT_ONCE = 2**21
_ROW_GROUP_CELLS = 1_250_000  # polars holds a dozen or more while it writes.


class Sink:
    """`finish` completes the file. `close` follows it, or follows a failure."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._cleanup = ExitStack()

    def write(self, rows: pl.DataFrame) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        self._cleanup.close()

    def close(self) -> None:
        with suppress(OSError):  # The first failure is the one to report.
            self._cleanup.close()

    def _open(self) -> IO[bytes]:
        file: Any = self._cleanup.enter_context(self.path.open("wb"))
        if self.path.suffix.lower() == ".gz":
            file = self._cleanup.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
        return file

    def _scratch(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix=".steelyard-", dir=self.path.parent)
        return Path(self._cleanup.enter_context(folder))


def as_text(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_nested():
        cells = (None if v is None else json.dumps(v, default=str) for v in values.to_list())
        return pl.Series(values.name, cells, pl.String)
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype == pl.Duration:
        return evaluate(pl.col("cell").dt.to_string("iso"), values).alias(values.name)
    return values.cast(pl.String)


def _slices(rows: pl.DataFrame) -> Any:
    return rows.iter_slices(max(1000, _CELLS_AT_ONCE // rows.width))


class DelimitedSink(Sink):
    """`header` has the first `width` columns' names as typed, or is None for a file without one."""

    def __init__(
        self, path: Path, dialect: Dialect, header: Sequence[str] | None, width: int
    ) -> None:
        super().__init__(path)
        self._dialect, self._header, self._width = dialect, header, width
        self._file = self._open()
        self._encoder = codecs.getincrementalencoder(dialect.encoding)()

    def write(self, rows: pl.DataFrame) -> None:
        if self._header is not None:
            names = [*self._header, *rows.columns[self._width :]]
            header = pl.DataFrame({str(place): [name] for place, name in enumerate(names)})
            self._write(header, [self._dialect.quoted_header] * len(names))
            self._header = None
        for part in _slices(rows):
            self._write(part, self._dialect.quoted)

    def _write(self, rows: pl.DataFrame, quoted: Sequence[bool]) -> None:
        dialect = self._dialect
        cells = pl.DataFrame({str(place): as_text(column) for place, column in enumerate(rows)})
        buffer = io.BytesIO()
        is_usual = dialect.gap == dialect.separator != " " and dialect.gap.isascii()
        if is_usual and dialect.quote == '"' and not dialect.escape and not any(quoted):
            cells.select(pl.all().replace("", None)).write_csv(
                buffer, include_header=False, separator=dialect.gap, line_terminator=dialect.newline
            )
        else:
            always = [*quoted, *[False] * cells.width]
            parts = map(self._quoted, cells.columns, always)
            cells.select(pl.concat_str(parts, separator=dialect.gap)).write_csv(
                buffer, include_header=False, quote_style="never", line_terminator=dialect.newline
            )
        self._file.write(self._encoded(buffer.getvalue()))

    def _quoted(self, name: str, always: bool) -> pl.Expr:
        dialect, cell = self._dialect, pl.col(name).fill_null("")
        quote = dialect.quote
        if not quote:
            return cell
        inner = cell.str.replace_all(quote, (dialect.escape or quote) + quote, literal=True)
        needed = cell.str.contains_any([dialect.separator, "\r", "\n"]) | cell.str.starts_with(
            quote
        )
        if dialect.escape:
            escaped = cell.str.replace_all("\\", "\\\\", literal=True)
            inner = escaped.str.replace_all(quote, "\\" + quote, literal=True)
            needed |= cell.str.contains_any([quote, "\\"])
        elif quote == '"':
            needed |= cell.str.contains(quote, literal=True)
        if dialect.separator == " ":
            needed |= cell == ""
        if always:
            needed |= cell != ""
        return pl.when(needed).then(quote + inner + quote).otherwise(cell).alias(name)

    def _encoded(self, text: bytes) -> bytes:
        if self._dialect.encoding == "utf-8":
            return text
        try:
            return self._encoder.encode(text.decode())
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object[error.start]!r} cannot be written in the input's encoding, "
                f"{self._dialect.encoding}. Save the input as UTF-8, or write another format."
            ) from error


class JsonSink(Sink):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = self._open()

    def write(self, rows: pl.DataFrame) -> None:
        rows = pl.DataFrame([as_text(c) if c.dtype == pl.Binary else c for c in rows])
        for part in _slices(rows):
            self._file.write(part.write_ndjson().encode())


class ColumnarSink(Sink):
    """Parquet or Arrow. polars cannot append to either, so it pulls batches, on a thread."""

    def __init__(self, path: Path, parquet: bool) -> None:
        super().__init__(path)
        self._parquet = parquet
        self._waiting: Queue[pl.DataFrame | None] = Queue(1)
        self._writing: Future[None] | None = None

    def write(self, rows: pl.DataFrame) -> None:
        size = max(1000, _ROW_GROUP_CELLS // rows.width)
        if self._writing is None:
            batches = register_io_source(lambda *_: self._batches(), schema=rows.schema)
            parquet = partial(batches.sink_parquet, row_group_size=size)
            sink, file = parquet if self._parquet else batches.sink_ipc, self._open()
            self._writing = self._cleanup.enter_context(ThreadPoolExecutor(1)).submit(sink, file)
        for part in rows.iter_slices(size):
            self._hand_over(part)

    def finish(self) -> None:
        self._hand_over(None)
        assert self._writing is not None
        self._writing.result()
        super().finish()

    def close(self) -> None:
        with suppress(Empty):
            self._waiting.get_nowait()
        self._waiting.put(None)
        super().close()

    def _batches(self) -> Iterator[pl.DataFrame]:
        while (rows := self._waiting.get()) is not None:
            yield rows

    def _hand_over(self, rows: pl.DataFrame | None) -> None:
        assert self._writing is not None
        while not self._writing.done():
            with suppress(Full):
                return self._waiting.put(rows, timeout=0.1)
        return self._writing.result()  # It has failed.


class ArffSink(Sink):
    """The header lists each text column's levels, so the rows wait on disk until all are known."""

    def __init__(self, path: Path, target: str | None) -> None:
        super().__init__(path)
        self._target = target  # Weka takes only a nominal attribute for a class.
        self._body = self._cleanup.enter_context((self._scratch() / "rows").open("wb+"))
        self._schema = pl.Schema()
        self._levels: dict[str, set[str]] = {}

    def write(self, rows: pl.DataFrame) -> None:
        self._schema = rows.schema
        for part in _slices(rows):
            cells = pl.DataFrame({str(p): self._cells(column) for p, column in enumerate(part)})
            text = cells.write_csv(include_header=False, quote_style="never", null_value="?")
            self._body.write(text.encode())

    def finish(self) -> None:
        names = _arff_quoted(pl.Series(self._schema.names()))
        types = map(self._type, self._schema)
        attributes = "".join(f"@attribute {n} {t}\n" for n, t in zip(names, types, strict=True))
        file = self._open()
        file.write(f"@relation table\n\n{attributes}\n@data\n".encode())
        self._body.seek(0)
        shutil.copyfileobj(self._body, file)
        super().finish()

    def _cells(self, values: pl.Series) -> pl.Series:
        if values.dtype.is_numeric() and values.name != self._target:
            return values.fill_nan(None) if values.dtype.is_float() else values
        if values.dtype in (pl.Date, pl.Datetime):
            return values.cast(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S")
        cells = _arff_quoted(as_text(values))
        self._levels.setdefault(values.name, set()).update(cells.drop_nulls().unique())
        return cells

    def _type(self, name: str) -> str:
        if name in self._levels:
            return "{" + ",".join(sorted(self._levels[name])) + "}"
        return "numeric" if self._schema[name].is_numeric() else "date"


def _arff_quoted(cells: pl.Series) -> pl.Series:
    cell = pl.col("cell")
    escaped = cell.str.replace_many(["\\", "'", "\n", "\r"], ["\\\\", "\\'", "\\n", "\\r"])
    is_bare = cell.str.contains(r"^[\w.+<>=/-]+$")
    return evaluate(pl.when(is_bare).then(cell).otherwise("'" + escaped + "'"), cells)
