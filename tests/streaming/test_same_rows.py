"""Streaming gives the rows that memory gives."""

import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from steelyard import balance
from steelyard.neighbors import Search
from steelyard.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from steelyard.strategies import make_sampler
from steelyard.streaming import METHODS, resample
from steelyard.under_sampling import TomekLinks
from tests.streaming.tables import TABLES, assert_same_rows, floats, mixed, sparse_ties, tied

EXACT = [method for method in METHODS if method != "random-under"]


def words(caught):
    return [sorted(str(each.message).split()) for each in caught]


def check(frame, sampler, batch_rows=170):
    with warnings.catch_warnings(record=True) as in_memory:
        warnings.simplefilter("always")
        expected = balance(frame, "y", sampler)
    with warnings.catch_warnings(record=True) as streamed:
        warnings.simplefilter("always")
        found = resample(frame.lazy(), "y", sampler, batch_rows=batch_rows).collect()
    in_order = not isinstance(sampler, TomekLinks)  # Of identical rows, it may drop any.
    assert_frame_equal(found, expected, check_exact=True, check_row_order=in_order)
    assert words(streamed) == words(in_memory)
    return found


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("method", EXACT)
def test_every_method_on_every_table(method, table):
    frame = table()
    assert len(check(frame, make_sampler(method, random_state=1))) != len(frame)


@pytest.mark.parametrize("method", ["borderline-smote-2", "adasyn", "tomek"])
@pytest.mark.parametrize("table", [mixed, sparse_ties])
def test_the_compiled_search(method, table, monkeypatch):
    monkeypatch.setattr(Search, "pairs_so_far", 1e12)
    check(table(), make_sampler(method, random_state=1))


@given(
    st.sampled_from(["smote-nc", "borderline-smote-2", "adasyn", "tomek"]),
    st.integers(0, 1000),
    st.integers(1, 9),
    st.integers(2, 40),
)
def test_small_tied_tables_in_any_batch_size(method, seed, span, batch_rows):
    check(tied(seed, 40, span), make_sampler(method, random_state=seed), batch_rows)


@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(random_state=0),
        SMOTE(random_state=0, sampling_strategy=0.5, k_neighbors=2),
        SMOTE(random_state=0, sampling_strategy={"error": 90, "ok": 700}),
        SMOTE(random_state=0, sampling_strategy=lambda y: {"fraud": len(y)}),
        SMOTE(random_state=0, sampling_strategy=0.001),
        SMOTENC(["age"], random_state=0),
        RandomOverSampler(random_state=0, shrinkage={"error": 0.5, "fraud": 2}),
        TomekLinks(sampling_strategy="all"),
        TomekLinks(sampling_strategy=["error"], scale=True),
    ],
    ids=str,
)
def test_the_samplers_own_parameters(sampler):
    check(mixed(), sampler)


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("rare", [1, 3])
def test_a_tiny_class_far_from_the_rest(method, rare):
    frame = pl.DataFrame({"x": np.r_[np.arange(20) / 3, 99 + np.arange(rare) / 3]})
    check(frame.with_columns(y=pl.col("x") > 50), make_sampler(method, random_state=0), 8)


def test_a_class_never_vanishes():
    frame = pl.DataFrame({"x": [0.0, 1, 9, 10], "y": [0, 0, 0, 1]})
    assert check(frame, TomekLinks(sampling_strategy="all"), 2)["y"].to_list() == [0, 0, 1]


def test_batches_of_very_different_extent():
    frame = floats().with_columns(pl.col("a") * 10.0 ** np.repeat([-30, 30, 0], 200)).sort("y")
    check(frame, make_sampler("adasyn", random_state=0, scale=False), 100)


def test_a_generator_as_the_seed():
    frame = mixed()
    expected = balance(frame, "y", SMOTE(random_state=np.random.RandomState(5)))
    sampler = SMOTE(random_state=np.random.RandomState(5))
    assert_frame_equal(resample(frame.lazy(), "y", sampler, batch_rows=99).collect(), expected)


def test_links_are_found_again_in_rows_that_come_in_a_new_order():
    frame = sparse_ties()
    shuffled = frame.lazy().map_batches(lambda rows: rows.sample(fraction=1, shuffle=True))
    found = resample(shuffled, "y", TomekLinks(), batch_rows=200).collect()
    assert_same_rows(found, balance(frame, "y", TomekLinks()))


def test_tall_batches():
    frame = mixed(rows=22_000).with_columns(y=pl.col("row") % 200 == 0)
    check(frame, make_sampler("smote", 0.1, random_state=0), 10_500)
