"""Delimited text, read the quick way: polars scans the file itself, and parses plain numbers.

polars lets two things pass that we must not: it pads a short row, and it reads 007 as 7. Both are
ruled out by a pass over the bytes, and any doubt sends the file the careful way.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steelyard._arrays import Array
from steelyard._threads import map_threads
from steelyard.files import _limits
from steelyard.files._delimited import Record, Top, parse_records
from steelyard.files._footer import TAIL_ROWS
from steelyard.files._grid import Grid, Irregular, Plain, positional
from steelyard.files._numbers import LARGEST_WHOLE
from steelyard.files._source import has_line_end

SMALLEST = 2**18
"""Below this size the careful way takes no time."""
_TAIL = 2**16
_SPAN = 2**24
_BLOCK = 2**19


def read_directly(top: Top) -> "DirectGrid":
    dialect, layout, path = top.dialect, top.layout, top.text.source.path
    widths = {len(record.cells) for record in top.records[layout.above :] if any(record.cells)}
    if not (
        dialect.encoding in ("utf-8", "utf-8-sig")
        and dialect.gap == dialect.separator != " "
        and dialect.separator.isascii()
        and (dialect.quote, dialect.escape) == ('"', None)
        and widths == {len(layout.names)}
        and all(record.typed.endswith("\n") for record in top.records[: layout.above + 1])
        and _has_short_stretches(path)
    ):
        raise Irregular
    grid = top.grid(pl.LazyFrame(), _last_records(top), DirectGrid)
    assert isinstance(grid, DirectGrid)
    grid.skipped_lines = top.records[layout.above].line - 1
    grid.cells = grid.scan({})
    return grid


class DirectGrid(Grid):
    skipped_lines = 0

    def scan(self, plain: Plain) -> pl.LazyFrame:
        schema: dict[str, Any] = dict.fromkeys(positional(len(self.layout.names)), pl.String)
        schema |= {str(place): dtype for place, (dtype, _) in plain.items()}
        blanks = {str(place): blank for place, (_, blank) in plain.items() if blank}
        return pl.scan_csv(
            self.source.path,
            has_header=False,
            separator=self._separator,
            skip_lines=self.skipped_lines,
            schema=schema,
            null_values=blanks or None,
            glob=False,
        )

    def whole(self, plain: Plain) -> pl.DataFrame:
        if plain:
            with suppress(pl.exceptions.PolarsError):  # A column's kind changes further down.
                cells = self.scan(plain).collect()
                data = self.checked(cells)
                # Once parsed, a row of NA looks like an empty row, but it is data.
                in_doubt = len(data) < len(cells) and any(blank for _, blank in plain.values())
                if not in_doubt and not self._hides_codes(cells):
                    return data
        try:
            return super().whole(plain)
        except pl.exceptions.PolarsError as error:
            raise Irregular from error

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        try:
            yield from super().batches(rows)
        except pl.exceptions.PolarsError as error:
            raise Irregular from error

    def checked(self, cells: pl.DataFrame) -> pl.DataFrame:
        cells = super().checked(cells)
        if cells.to_series(-1).has_nulls() and self._has_short_line:
            raise Irregular
        return cells

    @property
    def _separator(self) -> str:
        assert self.dialect is not None
        return self.dialect.separator

    @cached_property
    def _has_short_line(self) -> bool:
        line = pl.col("line")
        needed = len(self.layout.names) - 1
        lines = pl.scan_lines(self.source.path, glob=False).slice(self.skipped_lines)
        outside_quotes = line.str.replace_all('"[^"]*"', "x")
        short = outside_quotes.str.count_matches(self._separator, literal=True) < needed
        found = lines.filter(short).filter(line.str.strip_chars() != "").head(1)
        return not found.collect(engine="streaming").is_empty()

    def _hides_codes(self, cells: pl.DataFrame) -> bool:
        """Whether a column that was parsed as numbers has a long or zero-led string of digits."""
        if any(map_threads(_has_long_number, (c for c in cells if c.dtype == pl.Int64))):
            return True
        if not (zero_led := _count_zero_led(self.source.path, self._separator)):
            return False
        with self.source.path.open("rb") as file:
            above = b"".join(file.readline() for _ in range(self.skipped_lines))
        zero_led -= _zero_led(np.frombuffer(above, np.uint8), ord(self._separator))
        starts = f'(?:^|[\\x{ord(self._separator):02x}\n"])0[0-9]'
        hints = (re.search(starts, "\n".join(sample)) for sample in self.sample)
        likely = [c for c, hint in zip(cells, hints, strict=True) if hint and c.dtype == pl.String]
        return zero_led > sum(map_threads(lambda c: c.str.count_matches(starts).sum(), likely))


def _has_long_number(numbers: pl.Series) -> bool:
    bits: Any = numbers.bitwise_or() or 0  # One pass settles a column with no negative number.
    if 0 <= bits < LARGEST_WHOLE:
        return False
    extremes: Any = numbers.min(), numbers.max()
    return max(map(abs, extremes)) >= LARGEST_WHOLE


def _count_zero_led(path: Path, separator: str) -> int:
    def count(start: int) -> int:
        text = np.memmap(path, np.uint8, "r", start, min(_SPAN + 2, size - start))
        return _zero_led(np.asarray(text), ord(separator))

    size = path.stat().st_size
    return sum(map_threads(count, range(0, size, _SPAN)))


def _zero_led(text: Array, separator: int) -> int:
    """How many cells start with a zero and another digit.

    Blocks are small enough for the cache, and large enough that threads seldom want the GIL.
    """
    total, buffers = 0, np.empty((2, _BLOCK), bool)
    for start in range(0, len(text) - 2, _BLOCK):
        block = text[start : start + _BLOCK + 2]
        before, first, second = block[:-2], block[1:-1], block[2:]
        found, test = buffers[:, : len(first)]
        np.equal(before, separator, out=found)
        found |= np.equal(before, ord("\n"), out=test)
        found |= np.equal(before, ord('"'), out=test)
        found &= np.equal(first, ord("0"), out=test)
        found &= np.greater_equal(second, ord("0"), out=test)
        if found.any():
            total += int(np.count_nonzero(found & np.less_equal(second, ord("9"), out=test)))
    return total


def _has_short_stretches(path: Path) -> bool:
    """Whether line ends are near enough together that no line can be far past the limit."""
    with path.open("rb") as file:
        for offset in range(0, path.stat().st_size - _limits.LONGEST_CELL, _SPAN // 2):
            file.seek(offset)
            if not has_line_end(file.readline(_limits.LONGEST_CELL)):
                return False
    return True


def _last_records(top: Top) -> list[Record]:
    with top.text.source.path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
        *ended, last = file.read().decode(errors="replace").split("\n")
    upward = [last, *(line + "\n" for line in reversed(ended[1:]))]
    filled = dropwhile(lambda line: not line.strip(top.dialect.separator + " \r\n"), upward)
    # The end of a cell of several lines is no row by itself.
    whole = takewhile(lambda line: line.count('"') % 2 == 0, islice(filled, TAIL_ROWS))
    return list(parse_records([*whole][::-1], top.dialect, ""))
