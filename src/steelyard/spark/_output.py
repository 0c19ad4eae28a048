"""Carrying out changes on Spark. Rows that stay never leave the JVM."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import accumulate

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from steelyard.spark._engine import SparkEngine
from steelyard.streaming._changes import Changes
from steelyard.streaming._draw import Draw
from steelyard.streaming._maker import Maker

_BUCKET_ROWS = 1_000_000
_BROADCAST_KEYS = 5_000_000
_ARROW_ROWS = 10_000


def carry_out(engine: SparkEngine, changes: Changes) -> DataFrame:
    """The resampled rows, in columns named by position."""
    if changes.dropped is not None:
        return _without(engine.rows, changes.dropped).drop("key")
    kept = engine.rows.where(~engine.is_of(changes.draws)) if changes.draws else engine.rows
    parts = [kept.drop("key")]
    parts += (_drawn(engine, code, draw).drop("key") for code, draw in changes.draws.items())
    parts += (_made(engine, maker) for maker in changes.makers)
    return reduce(lambda a, b: a.union(b), parts)


def _made(engine: SparkEngine, maker: Maker) -> DataFrame:
    """One task for each piece of a maker's rows. The maker is broadcast with the function."""
    reading, no_rows = engine.reading, engine.rows.drop("key").limit(0)
    schema, arrow_schema = no_rows.schema, no_rows.toArrow().schema

    def make(parts: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for piece in (number for part in parts for number in part["id"].to_pylist()):
            new = maker.make(piece)
            cells = new.rows if new.are_copies else reading.spell(new.rows)
            table = cells.to_arrow(compat_level=pl.CompatLevel.oldest())
            for part in table.to_batches(_ARROW_ROWS):
                columns = list(map(_cast, part.columns, arrow_schema.types))
                yield pa.RecordBatch.from_arrays(columns, schema=arrow_schema)

    pieces = len(maker.pieces)
    return engine.rows.sparkSession.range(0, pieces, 1, pieces).mapInArrow(make, schema)


def _cast(cells: pa.Array, wanted: pa.DataType) -> pa.Array:
    """In polars a null struct's fields are null, and Arrow will not cast those to required ones."""
    if not pa.types.is_struct(wanted):
        return cells.cast(wanted)
    children = [_cast(cells.field(place), field.type) for place, field in enumerate(wanted)]
    return pa.StructArray.from_arrays(children, fields=list(wanted), mask=cells.is_null())


def _without(rows: DataFrame, dropped: pl.DataFrame) -> DataFrame:
    def keys(chosen: pl.DataFrame) -> DataFrame:
        table = rows.sparkSession.createDataFrame(chosen.select("key", "times").to_arrow())
        return _hinted(table, len(chosen))

    if dropped.is_empty():
        return rows
    rest = rows.join(keys(dropped), "key", "left_anti")
    if (shared := dropped.filter("shared")).is_empty():
        return rest
    copy = F.row_number().over(Window.partitionBy("key").orderBy("key"))
    copies = rows.join(keys(shared), "key").withColumn("copy", copy)
    return rest.union(copies.where("copy > times").select(rest.columns))


def _drawn(engine: SparkEngine, code: int, draw: Draw) -> DataFrame:
    """Number a class's rows by bucket and then by key, which shuffles only the keys, and draw."""
    rows = engine.rows.where(engine.is_of([code]))
    buckets = -(-int(engine.census.counts[code]) // _BUCKET_ROWS)
    keys = rows.select("key", F.pmod("key", F.lit(buckets)).alias("bucket"))
    sizes = dict(sorted(map(tuple, keys.groupBy("bucket").count().collect())))
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))

    def draw_from(bucket: pa.Table) -> pa.Table:
        start = starts[bucket["bucket"][0].as_py()]
        bucket = bucket.sort_by("key")
        ends = np.cumsum(bucket["count"])
        drawn = np.searchsorted(ends, draw.between(start, start + int(ends[-1])), "right")
        places, times = np.unique(drawn, return_counts=True)
        return pa.table({"key": bucket["key"].take(places), "times": times})

    copies = keys.groupBy("bucket", "key").count()
    chosen = copies.groupBy("bucket").applyInArrow(draw_from, "key long, times long")
    once = rows.join(_hinted(chosen, draw.wanted), "key").dropDuplicates(["key"])
    repeated = once.withColumn("times", F.explode(F.sequence(F.lit(1), "times")))
    return repeated.select(rows.columns)


def _hinted(keys: DataFrame, count: int) -> DataFrame:
    return keys.hint("broadcast") if count <= _BROADCAST_KEYS else keys
