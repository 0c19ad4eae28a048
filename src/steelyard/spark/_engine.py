"""Passes over a Spark DataFrame: each task folds its Arrow batches, and a tree merges the tasks."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from steelyard.exceptions import InputError
from steelyard.files._limits import rows_per_batch
from steelyard.spark._reading import SparkReading
from steelyard.streaming._batch import Batch
from steelyard.streaming._engine import Engine, Merge, Read, State, fold_batches

BLOCK_CELLS = 8_000_000
_MERGED_BY_A_TASK = 16
_MERGED_BY_THE_DRIVER = 4
_STATES = "state binary"


class SparkEngine(Engine):
    """`rows` has the user's columns, named by position, and then `key`.

    It has about `partitions` partitions. What is cached for planning is released with `cleanup`.
    """

    reading: SparkReading

    def __init__(
        self,
        rows: DataFrame,
        reading: SparkReading,
        partitions: int,
        block_rows: int | None,
        cleanup: ExitStack,
    ) -> None:
        width = len(reading.features) + 1
        super().__init__(reading, rows_per_batch(width), block_rows or BLOCK_CELLS // width)
        self.rows, self._partitions, self._cleanup = rows, partitions, cleanup
        self.label = F.col(str(reading.names.index(reading.target)))

    def fold(self, read: Read[State], merge: Merge[State], purpose: str) -> State | None:
        reading, size = self.reading, self.batch_rows

        def fold_task(parts: Iterable[pa.RecordBatch]) -> State | None:
            return fold_batches(_batches(parts, reading, size), read, merge)

        def merge_task(parts: Iterable[pa.RecordBatch]) -> State | None:
            return _merged((cell.as_py() for part in parts for cell in part["state"]), merge)

        states, tasks = (
            self.rows.mapInArrow(partial(_pickled, fold_task), _STATES),
            self._partitions,
        )
        while tasks > _MERGED_BY_THE_DRIVER:
            tasks = -(-tasks // _MERGED_BY_A_TASK)
            states = states.repartition(tasks).mapInArrow(partial(_pickled, merge_task), _STATES)
        return _merged((row.state for row in states.collect()), merge)

    def only(self, codes: Sequence[int]) -> "SparkEngine":
        tasks = -(-int(self.census.counts[list(codes)].sum()) // self.batch_rows)
        tasks = max(tasks, min(self._partitions, _MERGED_BY_THE_DRIVER))
        rows = self.rows.where(self.is_of(codes)).repartition(tasks, "key").persist()
        self._cleanup.callback(rows.unpersist)
        return SparkEngine(rows, self.reading, tasks, self.block_rows, self._cleanup)

    def is_of(self, codes: Iterable[int]) -> Column:
        return self.label.isin([self.reading.classes[code] for code in codes])


def _batches(parts: Iterable[pa.RecordBatch], reading: SparkReading, size: int) -> Iterator[Batch]:
    """Spark's batches, regrouped to `size` rows, which pays for sending every query through."""

    def batch(table: pa.Table) -> Batch:
        cells = pl.DataFrame(table.drop_columns("key").rename_columns(reading.names))
        return Batch(cells.rechunk(), table["key"].to_numpy(), reading)

    waiting: list[pa.RecordBatch] = []
    for part in parts:
        waiting.append(part)
        while sum(map(len, waiting)) >= size:
            table = pa.Table.from_batches(waiting)
            yield batch(table.slice(0, size))
            waiting = table.slice(size).to_batches()
    if waiting:
        yield batch(pa.Table.from_batches(waiting))


def _pickled(
    task: Callable[[Any], Any], parts: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    try:
        state = task(parts)
    except InputError as error:  # Raised here, it would be retried, and then buried in a traceback.
        state = error
        for _ in parts:
            pass
    if state is not None:
        yield pa.record_batch({"state": [pickle.dumps(state)]})


def _merged(states: Iterable[bytes], merge: Merge[State]) -> State | None:
    def load(pickled: bytes) -> State:
        if isinstance(state := pickle.loads(pickled), InputError):
            raise state
        return state

    loaded = map(load, states)
    return None if (first := next(loaded, None)) is None else reduce(merge, loaded, first)
