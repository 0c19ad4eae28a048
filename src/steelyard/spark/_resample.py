"""One Spark DataFrame in, and one out."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType

from steelyard._checks import check_count
from steelyard._table.columns import split_column
from steelyard.exceptions import InputError
from steelyard.files._limits import MOST_CLASSES
from steelyard.spark._engine import SparkEngine
from steelyard.spark._output import carry_out
from steelyard.spark._reading import SparkReading, is_vector
from steelyard.streaming._changes import plan_changes, streamable


def resample(
    frame: DataFrame,
    target: str | int,
    sampler: Any,
    *,
    carry: Collection[str] = (),
    block_rows: int | None = None,
) -> DataFrame:
    """Resample a Spark DataFrame by one of its columns, and return one with the same schema.

    The table is read, and the new rows planned, during this call. The result is lazy, and gives
    the same rows every time. As in `balance`, identifiers take no part in distances.

    Parameters
    ----------
    frame : pyspark.sql.DataFrame
        It is read several times, so cache it if it is costly to compute.
    target : str or int
        The column of labels, by name or position.
    sampler : sampler or str
        One of `steelyard.streaming.METHODS`, or a sampler of one of their classes.
    carry : list of str
        More columns to leave out of distances, such as weights. A new row gets its source's cell.
    block_rows : int, optional
        The most rare rows to broadcast at once. A larger class is joined block by block. By
        default, 8,000,000 cells' worth.
    """
    if not isinstance(frame, DataFrame):
        raise InputError(f"Expected a Spark DataFrame; got {type(frame).__name__}.")
    sampler = streamable(sampler, "If the table fits on the driver, balance frame.toArrow().")
    block_rows = None if block_rows is None else check_count("block_rows", block_rows)
    names, carry = frame.columns, [carry] if isinstance(carry, str) else carry
    if len(set(names)) < len(names):
        raise InputError(f"Several columns are named {max(names, key=names.count)!r}. Rename them.")
    blank = pl.DataFrame(schema=names).clear(1)
    target, *carry = (split_column(blank, column)[1].name for column in (target, *carry))
    # Names may hold dots and backticks, or be the same as those of our own columns.
    rows = frame.toDF(*map(str, range(len(names))))
    tally, partitions = _tally(rows, str(names.index(target)))
    sizes = {f.name: _size(rows, str(p)) for p, f in enumerate(frame.schema) if is_vector(f)}
    reading = SparkReading(frame.schema, target, tally, sizes, carry)
    with ExitStack() as cleanup:
        keyed = rows.withColumn("key", _key(rows))
        engine = SparkEngine(keyed, reading, partitions, block_rows, cleanup)
        return carry_out(engine, plan_changes(engine, sampler)).toDF(*names)


def _tally(rows: DataFrame, label: str) -> tuple[pl.DataFrame, int]:
    """Each label's count, and the number of partitions, which Spark Connect does not tell."""
    labels = rows.select(label, F.spark_partition_id().alias("partition"))
    counted = labels.groupBy(label).agg(F.count("*"), F.max("partition")).limit(MOST_CLASSES + 1)
    tally = pl.DataFrame(counted.toArrow())
    return tally[:, :2], int(tally.to_series(2).to_numpy().max(initial=0)) + 1


def _size(rows: DataFrame, column: str) -> int:
    first = rows.select(column).where(F.col(column).isNotNull()).head()
    return 1 if first is None else len(first[0])


def _key(rows: DataFrame) -> Column:
    """A hash of all of a row's cells. Spark's passes over nulls, and refuses maps."""
    parts = []
    for field in rows.schema:
        cell = F.col(field.name)
        is_plain = isinstance(field.dataType, AtomicType) or is_vector(field)
        parts += [cell if is_plain else F.to_json(F.struct(cell)), cell.isNull()]
    return F.xxhash64(*parts)
