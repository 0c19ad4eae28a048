"""polars LazyFrames, in and out."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from steelyard._checks import check_count
from steelyard._progress import reporting
from steelyard._table.columns import split_column
from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._batches import batches_of
from steelyard.strategies import resample_frame
from steelyard.streaming._batch import Batch, Reading, changed_while_read
from steelyard.streaming._changes import plan_changes, streamable
from steelyard.streaming._engine import Local
from steelyard.streaming._output import kept_rows, new_rows


def resample(
    frame: pl.LazyFrame, target: str | int, sampler: Any, *, batch_rows: int | None = None
) -> pl.LazyFrame:
    """Resample a LazyFrame in batches, whatever its size. `balance` does this for a large one.

    The table is read, and the new rows planned, during this call. They are made when the result
    is collected or sunk, and are the same every time.

    Parameters
    ----------
    frame : polars LazyFrame
    target : str or int
        The column of labels, by name or position.
    sampler : sampler or str
        One of `steelyard.streaming.METHODS`, or a sampler of one of their classes.
    batch_rows : int, optional
        How many rows to hold at once. It changes no result. By default, 2,500,000 cells' worth.

    Examples
    --------
    >>> from steelyard.over_sampling import SMOTE
    >>> frame = pl.LazyFrame({"amount": [5, 7, 6, 80, 90], "fraud": [0, 0, 0, 1, 1]})
    >>> resample(frame, "fraud", SMOTE(k_neighbors=1, random_state=0)).collect().row(-1)
    (86, 1)
    """
    if not isinstance(frame, pl.LazyFrame):
        raise InputError(f"Expected a polars LazyFrame; got {type(frame).__name__}.")
    sampler = streamable(sampler, "If the table fits in memory, collect() it first.")
    engine = lazy_engine(frame, target, batch_rows)
    changes = plan_changes(engine, sampler)
    makers = list(changes.makers)

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        kept = (batch.cells for batch in kept_rows(engine.batches("Writing"), changes))
        for rows in chain(kept, (new.rows for new in new_rows(makers))):
            if limit is not None:  # polars asks for the first rows, and then filters those.
                rows, limit = rows.head(limit), limit - min(limit, len(rows))
            rows = rows if predicate is None else rows.filter(predicate)
            yield rows if columns is None else pl.DataFrame([rows[name] for name in columns])
            if limit == 0:
                return

    return register_io_source(source, schema=frame.collect_schema())


def balance_lazily(frame: pl.LazyFrame, target: str | int, sampler: Any) -> pl.LazyFrame:
    """`balance`, in memory unless the table is large."""
    most_rows = _limits.MOST_CELLS_IN_MEMORY // max(1, len(frame.collect_schema()))
    if frame.head(most_rows + 1).select(pl.len()).collect(engine="streaming").item() > most_rows:
        return resample(frame, target, sampler)
    return resample_frame(frame.collect(), target, sampler).lazy()


def lazy_engine(frame: pl.LazyFrame, target: str | int, batch_rows: int | None = None) -> Local:
    names = frame.collect_schema().names()
    place = split_column(frame.clear(1).collect(), target)[2]
    size = (
        _limits.rows_per_batch(len(names))
        if batch_rows is None
        else check_count("batch_rows", batch_rows)
    )
    labels = frame.select(pl.nth(place).alias("label"))
    tally = (
        labels.group_by("label").len().head(_limits.MOST_CLASSES + 1).collect(engine="streaming")
    )
    reading = Reading(names[place], tally)

    def batches(purpose: str) -> Iterator[Batch]:
        done, total = 0, int(reading.census.counts.sum())
        with reporting(True, purpose, "rows") as advance:
            for cells in batches_of(frame, size):
                yield Batch(cells, np.arange(done, done := done + len(cells)), reading)
                advance(done, total)
        if done != total:
            raise changed_while_read()

    return Local(reading, batches, size)
