import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelyard._folds import hold_out, make_folds
from steelyard.exceptions import InputError


def table(*sizes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(y), 1)), y


def codes(folds):
    return [notice.code for notice in folds.notices]


def assert_apart(folds, key):
    assert folds.splits
    for train, test in folds.splits:
        assert not set(key[train]) & set(key[test])


def test_every_row_is_tested_once_in_stratified_folds():
    X, y = table(200, 20)
    folds = make_folds(X, y)
    assert sorted(np.concatenate([test for _, test in folds.splits])) == list(range(220))
    assert [np.bincount(y[test]).tolist() for _, test in folds.splits] == [[40, 4]] * 5
    assert_apart(folds, np.arange(220))


def test_the_seed_decides_the_folds():
    first, again, other = (make_folds(*table(200, 20), random_state=s).splits[0] for s in (1, 1, 2))
    assert np.array_equal(first[1], again[1])
    assert not np.array_equal(first[1], other[1])


@given(st.integers(0, 1000), st.sampled_from([make_folds, hold_out]))
def test_copies_and_groups_stay_on_one_side(seed, split):
    X, y = table(300, 60, seed=seed)
    rng = np.random.default_rng(seed)
    origin = np.r_[np.arange(360), rng.integers(360, size=15)]
    groups = rng.integers(120, size=len(origin))
    folds = split(X[origin], y[origin], groups=groups, random_state=seed)
    assert_apart(folds, origin)
    assert_apart(folds, groups)


def test_inner_folds_follow_the_same_rules():
    X, y = table(300, 60)
    groups = np.arange(360) // 3
    folds = make_folds(X, y, groups=groups)
    outer = folds.splits[0][0]
    inner = folds.within(outer, 3)
    assert_apart(inner, groups)
    assert all(sorted([*train, *test]) == outer.tolist() for train, test in inner.splits)


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series])
def test_groups_come_in_any_column(column):
    names = [f"shop {row % 30}" for row in range(360)]
    assert_apart(make_folds(*table(300, 60), groups=column(names)), np.array(names))


def test_rows_without_a_group_are_tied_to_no_other():
    folds = make_folds(*table(300, 60), groups=[None] * 350 + ["a"] * 10)
    assert len(set(folds.units)) == 351


@given(st.integers(0, 1000))
def test_time_only_runs_forward(seed):
    X, y = table(300, 60, seed=seed)
    days = np.datetime64("2024-01-01") + np.random.default_rng(seed).integers(50, size=360)
    folds = make_folds(X, y, time=days)
    assert len(folds.splits) >= 4
    for train, test in folds.splits:
        assert days[train].max() < days[test].min()
        assert set(y[train]) == set(y[test]) == {0, 1}


def test_a_group_that_comes_again_is_purged_from_the_past():
    groups = np.arange(360) // 7
    folds = make_folds(*table(300, 60), groups=groups, time=np.arange(360))
    assert_apart(folds, groups)
    assert "purged_rows" in codes(folds)


def test_few_rare_rows_mean_fewer_folds():
    folds = make_folds(*table(100, 3))
    assert len(folds.splits) == 3
    assert codes(folds) == ["fewer_folds"]


def test_a_tiny_class_among_many_is_only_trained_on():
    X, y = table(100, 30, 1)
    folds = make_folds(X, y)
    assert (folds.scored, codes(folds)) == ((0, 1), ["unscored_class"])
    assert all(2 in y[train] and 2 not in y[test] for train, test in folds.splits)


@pytest.mark.parametrize(("share", "held"), [(0.2, [40, 4]), (0.01, [2, 1]), (0.99, [198, 19])])
def test_a_hold_out_takes_its_share_of_each_class(share, held):
    X, y = table(200, 20)
    ((train, test),) = hold_out(X, y, share).splits
    assert np.bincount(y[test]).tolist() == held
    assert sorted([*train, *test]) == list(range(220))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda X, y: make_folds(X, y, 1), "at least 2"),
        (lambda X, y: hold_out(X, y, 1), "between 0 and 1"),
        (lambda X, y: make_folds(X, np.arange(60) == 0), "1 independent row"),
        (lambda X, y: make_folds(X, y, groups=y), "1 independent row"),
        (lambda X, y: make_folds(X, y, groups=[1, 2]), "one value for each"),
        (lambda X, y: make_folds(X, y, time=["May"] * 60), "dates or numbers"),
        (lambda X, y: make_folds(X, y, time=np.where(y, np.nan, 1)), "missing in 10 rows"),
        (lambda X, y: make_folds(X, y, time=y), "No point in time"),
        (lambda X, y: make_folds(X * np.inf, y), "infinity"),
    ],
)
def test_what_cannot_be_split_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call(*table(50, 10))
