from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

pytest.importorskip("pyspark")

from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from steelyard import balance
from steelyard.exceptions import InputError
from steelyard.over_sampling import ADASYN, SMOTE, RandomOverSampler
from steelyard.spark import resample
from steelyard.spark._resample import _key
from steelyard.strategies import make_sampler
from steelyard.under_sampling import NearMiss, RandomUnderSampler, TomekLinks
from tests.streaming.tables import assert_same_rows, floats, mixed, sparse_ties, twins


def distribute(spark, table, partitions=2):
    arrow = table.cast({pl.Categorical: pl.String}).to_arrow(compat_level=pl.CompatLevel.oldest())
    frame = spark.createDataFrame(arrow)
    return frame if partitions == 2 else frame.repartition(partitions)


def collect(frame):
    return pl.DataFrame(frame.toArrow())


def in_key_order(frame):
    return collect(frame.withColumn("key", _key(frame))).sort("key").drop("key")


@pytest.mark.parametrize("method", ["smote", "smote-n", "borderline-smote-2", "adasyn", "rose"])
def test_the_rows_that_memory_gives(spark, method):
    frame, sampler = distribute(spark, mixed()), make_sampler(method, {"error": 300}, 0)
    result = resample(frame, "y", sampler)
    assert result.schema == frame.schema
    assert_same_rows(collect(result), balance(in_key_order(frame), "y", sampler))


@pytest.mark.parametrize(
    ("table", "partitions", "block_rows"),
    [(mixed, 1, None), (twins, 2, None), (sparse_ties, 5, 99)],
)
def test_tomek_links_are_those_of_one_machine(spark, table, partitions, block_rows):
    frame, sampler = distribute(spark, table(), partitions), TomekLinks(sampling_strategy="all")
    result, expected = (
        resample(frame, "y", sampler, block_rows=block_rows),
        balance(collect(frame), "y", sampler),
    )
    assert result.schema == frame.schema
    assert len(expected) < len(table())
    assert_same_rows(collect(result), expected)


def test_block_by_block_the_partitions_change_nothing(spark):
    sampler, table = SMOTE(random_state=0), floats()
    one, other = (
        collect(resample(distribute(spark, table, n), "y", sampler, block_rows=40)) for n in (1, 2)
    )
    assert one["y"].sum() == (table["y"] == 0).sum()
    assert_same_rows(one, other)


@pytest.mark.parametrize("replacement", [False, True])
def test_under_sampling_draws_copies_one_by_one(spark, replacement):
    table = pl.DataFrame({"x": np.arange(3000) % 3, "y": np.arange(3000) >= 2700})
    frame, sampler = distribute(spark, table), RandomUnderSampler(random_state=0)
    sampler.set_params(replacement=replacement)
    result = resample(frame, "y", sampler)
    kept = collect(result)
    assert result.schema == frame.schema
    assert kept["y"].value_counts()["count"].to_list() == [300, 300]
    assert (abs(np.bincount(kept.filter(y=False)["x"]) - 100) < 35).all()
    assert_same_rows(collect(resample(frame.orderBy("x"), "y", sampler)), kept)


def test_a_task_that_is_retried_gives_the_same_rows(spark):
    def fail_once(parts):
        from pyspark import TaskContext

        for part in parts:
            yield part
            if TaskContext.get().attemptNumber() == 0 and part["y"].to_numpy().all():
                raise OSError("This task was meant to fail once.")

    result = resample(distribute(spark, floats()), "y", ADASYN())
    assert_same_rows(collect(result.mapInArrow(fail_once, result.schema)), collect(result))


def typed_rows(spark, nested=False):
    schema = StructType.fromDDL(
        "`a.b` byte not null, key decimal(9,2), at timestamp, local timestamp_ntz, day date, "
        "wait interval day to second, raw binary, y boolean not null"
    ).add("v", VectorUDT(), metadata={"note": "kept"})
    rows = []
    for n in range(24):
        at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=n, microseconds=n)
        vector = Vectors.dense(n, 0, 2 * n) if n % 2 else Vectors.sparse(3, {0: n, 2: 2 * n})
        cells = Decimal(n) / 4, at, at.replace(tzinfo=None), date(2024, 1, 1 + n), timedelta(n)
        cells = (None,) * 5 if n == 3 else cells
        rows.append((n, *cells, bytes([n % 2]), n < 8, None if n == 2 else vector))
    frame = spark.createDataFrame(rows, schema)
    number = F.col("`a.b`")
    more = {"m": F.create_map(F.lit("n"), number), "s": F.struct(F.array(number).alias("list"))}
    return frame.withColumns(more) if nested else frame


def test_types_nulls_and_vectors(spark):
    frame = typed_rows(spark)
    result = resample(frame, "y", SMOTE(random_state=0, sampling_strategy={True: 60}))
    before, after = frame.collect(), result.collect()
    assert result.schema == frame.schema
    assert after[:24] == before
    assert len(after) == 76
    assert {row.v is None for row in after[24:]} == {True, False}
    for row in after[24:]:
        assert row.at is None or before[0].at <= row.at <= before[7].at
        assert row.v is None or (row.v[1], row.v[2]) == (0, 2 * row.v[0])
    assert any(row.v[0] % 1 for row in after[24:] if row.v is not None)


@pytest.mark.parametrize(("sampler", "rows"), [(RandomOverSampler(), 32), ("random-under", 16)])
def test_random_samplers_copy_any_cell(spark, sampler, rows):
    frame = typed_rows(spark, nested=True)
    result = resample(frame, "y", sampler)
    before, after = set(map(repr, frame.collect())), list(map(repr, result.collect()))
    assert result.schema == frame.schema
    assert len(after) == rows
    assert before.issuperset(after)


def test_bad_input_is_named(spark):
    frame = distribute(spark, floats())
    ragged = spark.createDataFrame([(Vectors.zeros(n), n % 2) for n in (2, 3, 3)], ["v", "y"])
    cases = {
        "NearMiss cannot stream.*smote": (frame, "y", NearMiss()),
        "no column 'Y'": (frame, "Y", "smote"),
        "Several columns are named 'a'": (frame.toDF(*"aacy"), "y", "smote"),
        "missing": (frame.withColumn("y", F.nullif("y", F.lit(1))), "y", "smote"),
        "only one class": (frame.where("y = 1"), "y", "smote"),
        "no rows": (frame.limit(0), "y", "smote"),
        "'a' holds infinity": (frame.withColumn("a", F.lit(np.inf)), "y", "smote"),
        "differ in length": (ragged, "y", "smote"),
        "Expected a Spark DataFrame": (floats(), "y", "smote"),
    }
    for message, arguments in cases.items():
        with pytest.raises(InputError, match=message):
            resample(*arguments)


def test_spark_connect(spark, connect_port, monkeypatch):
    from pyspark.sql.connect.session import SparkSession

    samplers = ADASYN(random_state=0), RandomUnderSampler(random_state=0), TomekLinks()
    table = twins().with_columns(pl.col("y") == 1)
    expected = [collect(resample(distribute(spark, table), "y", each)) for each in samplers[:2]]
    expected.append(balance(table, "y", TomekLinks()))
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    remote = SparkSession(f"sc://127.0.0.1:{connect_port}")
    try:
        for sampler, rows in zip(samplers, expected, strict=True):
            assert_same_rows(collect(resample(distribute(remote, table), "y", sampler)), rows)
    finally:
        remote.client.close()
