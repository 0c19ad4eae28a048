"""Reading the formats that declare their columns' types: Parquet, Arrow and JSON Lines."""

import io
import json
import re

import polars as pl

from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._delimited import no_rows
from steelyard.files._grid import SAMPLE_ROWS, Grid, positional
from steelyard.files._layout import Layout, name_columns
from steelyard.files._numbers import are_whole
from steelyard.files._source import Source
from steelyard.files._text import Text

_EXTRAS = {"NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'}
_STRING_OR_EXTRA = re.compile(r'"(?:\\.|[^"\\])*+"|NaN|-?Infinity')


def read_columnar(source: Source) -> Grid:
    if source.path.is_dir():
        cells = pl.scan_parquet(source.parts(), glob=False, hive_partitioning=True)
    elif source.format == "parquet":
        cells = pl.scan_parquet(source.path, glob=False)
    elif source.format == "arrow":
        cells = pl.scan_ipc(source.path, glob=False)
    else:
        cells = pl.read_ipc_stream(source.path).lazy()
    grid = _grid(source, cells)
    grid.words = range(len(grid.layout.names))
    return grid


def is_json(text: Text) -> bool:
    starts_so = re.match(r'\s*(```\w*\s*)?(\[\s*)?\{\s*"[^"]*"\s*:', text.head)
    return bool(starts_so) or text.source.suffix in (".jsonl", ".ndjson", ".json")


def read_json(text: Text) -> Grid:
    """JSON has no dates, and people quote its numbers, so its text is surveyed like CSV's."""
    name = text.source.name
    if text.head.lstrip().startswith("["):
        array = _standard(text.source.path.read_text(text.encoding))
        frame = pl.read_json(io.BytesIO(array.encode()), infer_schema_length=None)
    else:
        lines = [_standard(line.strip().removesuffix(",")) for line in text.lines()]
        lines = ["" if line.startswith("```") else line for line in lines]
        _limits.check_width(name, lines[0].count('":'))
        try:
            objects = "\n".join(filter(None, lines)).encode()
            frame = pl.read_ndjson(objects, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            _name_bad_line(lines, name)
            raise
    if len(frame) == 1 and frame.width and all(dtype.is_nested() for dtype in frame.dtypes):
        raise InputError(
            f"{name} is one JSON object of lists or records, not an object for each row. "
            "From pandas, save it with orient='records'."
        )
    frame = pl.DataFrame([c.cast(pl.Int64) if _is_whole(c) else c for c in frame])
    grid = _grid(text.source, frame.lazy().cast({pl.Null: pl.String}))
    top = grid.cells.head(SAMPLE_ROWS).collect()
    grid.sample = [c.fill_null("").to_list() if c.dtype == pl.String else () for c in top]
    grid.notices = text.notices
    return grid


def _is_whole(values: pl.Series) -> bool:
    """JSON has one kind of number, so 12.0 is 12."""
    return values.dtype.is_float() and are_whole(values)


def _standard(text: str) -> str:
    """Python writes NaN and Infinity, which JSON lacks."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _STRING_OR_EXTRA.sub(lambda found: _EXTRAS.get(found[0], found[0]), text)


def _name_bad_line(lines: list[str], name: str) -> None:
    for number, line in enumerate(lines, 1):
        try:
            problem = "" if not line or isinstance(json.loads(line), dict) else "another value"
        except (json.JSONDecodeError, RecursionError) as error:
            problem = getattr(error, "msg", "nested too deeply")
        if problem:
            raise InputError(
                f"Line {number} of {name} is not a whole JSON object ({problem}). JSON Lines has "
                f"one object on each line; the file may be truncated. It begins {line[:50]!r}."
            )


def _grid(source: Source, cells: pl.LazyFrame) -> Grid:
    names = cells.collect_schema().names()
    if not names:
        raise no_rows(source.name)
    _limits.check_width(source.name, len(names))
    layout = Layout([], header=names)
    name_columns(layout, names)
    placed = cells.rename(dict(zip(names, positional(len(names)), strict=True)))
    return Grid(source, layout, placed, [()] * len(names), has_types=True, named=cells)
