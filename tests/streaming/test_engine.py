"""What streaming promises besides the rows of memory."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from steelyard import balance
from steelyard._table import as_table
from steelyard.exceptions import InputError
from steelyard.files import _batches, _limits
from steelyard.over_sampling import SMOTE
from steelyard.strategies import METHODS as ALL_METHODS
from steelyard.strategies import make_sampler
from steelyard.streaming import METHODS, _draw, _survey, resample
from steelyard.streaming._changes import plan_changes
from steelyard.streaming._lazy import lazy_engine
from steelyard.streaming._output import kept_rows, new_rows
from steelyard.under_sampling import RandomUnderSampler, TomekLinks
from tests.streaming.tables import assert_same_rows, floats, mixed, sparse_ties


@pytest.mark.parametrize("replacement", [False, True])
def test_under_sampling_is_exact_in_any_batch_size(replacement, monkeypatch):
    monkeypatch.setattr(_draw, "_STRETCH", 64)
    frame, wanted = mixed(), {"ok": 200, "fraud": 10}
    sampler = RandomUnderSampler(sampling_strategy=wanted, random_state=0, replacement=replacement)
    one, other = (resample(frame.lazy(), "y", sampler, batch_rows=n).collect() for n in (37, 999))
    assert_frame_equal(one, other)
    assert dict(one["y"].value_counts().rows()) == wanted | {"error": (frame["y"] == "error").sum()}
    assert set(one.rows()) <= set(frame.rows())
    assert one["row"].is_duplicated().any() == replacement


@pytest.mark.parametrize("replace", [False, True])
def test_every_row_has_the_same_chance(replace, monkeypatch):
    monkeypatch.setattr(_draw, "_STRETCH", 8)
    random = np.random.RandomState(0)
    draws = [_draw.Draw(21, 3, replace, random).between(0, 21) for _ in range(700)]
    assert stats.chisquare(np.bincount(np.concatenate(draws))).pvalue > 0.01


def test_a_draw_from_billions():
    draw = _draw.Draw(2_000_000_000, 20_000_000, False, np.random.RandomState(0))
    assert len(draw.between(1_999_000_000, 2_000_000_000)) == pytest.approx(10_000, rel=0.05)


def parents(frame, sampler, block_rows):
    engine = lazy_engine(frame.lazy(), "y", 250)
    engine.block_rows = block_rows
    made = list(new_rows(plan_changes(engine, sampler).makers))
    return [pair for new in made for pair in zip(new.source, new.neighbor, strict=True)]


@pytest.mark.parametrize(
    "method", ["smote", "smote-nc", "smote-n", "borderline-smote", "borderline-smote-2", "adasyn"]
)
def test_block_by_block_the_seeds_and_neighbours_are_those_of_memory(method):
    frame, sampler = mixed(), make_sampler(method, {"fraud": 60_000}, 0)
    balance(frame, "y", sampler)
    origin = sampler.provenance_
    sources, neighbors = origin.source[origin.synthetic], origin.neighbor[origin.synthetic]
    found = parents(frame, sampler, 30)
    assert len(found) == len(sources)
    assert set(found) == set(zip(sources, neighbors, strict=True))
    seeded = np.bincount([source for source, _ in found])
    assert seeded == pytest.approx(np.bincount(sources), rel=0.25)


def test_block_by_block_the_links_are_those_of_memory():
    engine = lazy_engine((frame := sparse_ties()).lazy(), "y", 250)
    engine.block_rows = 50
    kept = kept_rows(engine.batches(""), plan_changes(engine, TomekLinks()))
    assert_same_rows(pl.concat(batch.cells for batch in kept), balance(frame, "y", TomekLinks()))


def test_identifiers_are_told_from_a_sketch(monkeypatch):
    monkeypatch.setattr(_survey, "_SKETCH", 256)
    n = np.random.default_rng(0).permutation(4000)
    columns = {"count": n, "thirds": n // 3, "order_id": n * 2 // 3, "shop_id": n // 4}
    columns |= {"text": (n * 2 // 3).astype(str), "town": (n // 4).astype(str), "half": n + 0.5}
    frame = pl.DataFrame(columns | {"late": np.r_[np.arange(3999), 0.5]})
    view, _ = _survey.survey(lazy_engine(frame.with_columns(y=n % 2).lazy(), "y", 700))
    assert view.identifiers == ["count", "order_id", "text"]
    assert view.kinds == as_table(frame).with_identifiers().kinds


def test_the_result_is_an_ordinary_lazy_frame(tmp_path):
    result = resample(mixed().lazy(), 1, SMOTE(), batch_rows=100)
    whole = result.collect()
    result.sink_parquet(tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), whole)
    for query in (
        lambda rows: rows.filter(pl.col("age") > 50).select("town", "y").head(300),
        lambda rows: rows.head(700).filter(y="fraud"),
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.tail(5),
    ):
        assert_frame_equal(query(result).collect(), query(whole))


def test_balance_streams_only_a_large_lazy_frame(monkeypatch):
    frame = floats()
    assert_frame_equal(balance(frame.lazy(), "y", "enn").collect(), balance(frame, "y", "enn"))
    monkeypatch.setattr(_limits, "MOST_CELLS_IN_MEMORY", 2399)
    streamed = balance(frame.lazy(), "y", ratio=0.5, random_state=0)
    assert_frame_equal(streamed.collect(), balance(frame, "y", ratio=0.5, random_state=0))
    with pytest.raises(InputError, match="cannot stream"):
        balance(frame.lazy(), "y", "enn")


@pytest.mark.parametrize(
    "sampler", [*sorted({*ALL_METHODS} - {*METHODS}), SMOTE(k_neighbors=NearestNeighbors(p=1))]
)
def test_other_samplers_are_refused_before_any_row_is_read(sampler):
    with pytest.raises(InputError, match=r"cannot stream.*smote.*tomek|only with Euclidean"):
        resample(pl.scan_parquet("there is no such file"), "y", sampler)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": pl.when(pl.col("a") < 2).then("y")}, "target is missing"),
        ({"y": pl.lit("same")}, "only one class"),
        ({"y": pl.col("a")}, "looks continuous"),
        ({"y": pl.concat_list("y")}, "lists or records"),
        ({"c": pl.col("c") / (pl.col("a") < 2)}, "'c' holds infinity"),
        ({"c": pl.concat_list("a", "c")}, "neither numbers nor levels"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        resample(floats().lazy().with_columns(**change), "y", "smote", batch_rows=100)


def test_a_table_that_changes_between_passes_is_noticed(tmp_path):
    floats().write_parquet(path := tmp_path / "in.parquet")
    result = resample(
        pl.LazyFrame(schema={}).map_batches(
            lambda _: pl.read_parquet(path), schema=floats().schema, projection_pushdown=False
        ),
        "y",
        "tomek",
    )
    floats(seed=1).write_parquet(path)
    with pytest.raises(Exception, match="different rows when it was read again"):
        result.collect()


def test_only_a_plain_scan_of_parquet_is_read_in_slices(tmp_path):
    floats().write_parquet(tmp_path / "in.parquet", row_group_size=250)
    scan = pl.scan_parquet(tmp_path / "in.parquet")
    many = pl.scan_parquet([tmp_path / "in.parquet"] * 101)
    for frame, is_plain in ((scan, 1), (scan.drop("a"), 1), (scan.filter(y=0), 0), (many, 0)):
        assert bool(_batches._PLAIN_SCAN.fullmatch(frame.explain())) == is_plain
        assert_frame_equal(pl.concat(_batches.batches_of(frame, 170)), frame.collect())
