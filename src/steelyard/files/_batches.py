"""Reading a polars query in batches, in little memory."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import polars as pl

# Each slice opens the files before it again, so there must be at most a hundred.
_PLAIN_SCAN = re.compile(
    r"(?!.*\d{3} other sources)Parquet SCAN .*(\n(PROJECT|ESTIMATED ROWS)\b.*)*\s*"
)


def batches_of(frame: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """polars reads several whole row groups ahead, and one may hold a million rows.

    A slice of a plain scan decodes only its own. Any other query would be run again for each.
    """
    if not _PLAIN_SCAN.fullmatch(frame.explain()):
        return iter(frame.collect_batches(chunk_size=rows))
    return _slices(frame, rows)


def _slices(frame: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(frame.slice(0, rows).collect)
        for start in count(rows, rows):
            if (cells := coming.result()).is_empty():
                return
            coming = reader.submit(frame.slice(start, rows).collect)
            yield cells
