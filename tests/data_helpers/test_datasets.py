from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn.datasets import make_imbalance as peer_make_imbalance

from steelyard.datasets import make_imbalance, merge_rare_classes
from steelyard.exceptions import InputError

X, Y = np.arange(300.0).reshape(150, 2), np.arange(150) % 3


def test_make_imbalance_keeps_the_peers_rows():
    options = {"sampling_strategy": {0: 10, 2: 20}, "random_state": 0}
    assert np.array_equal(
        make_imbalance(X, Y, **options)[0], peer_make_imbalance(X, Y, **options)[0]
    )


def test_a_function_gets_the_extra_arguments(capsys):
    frame = pl.DataFrame({"name": [f"row {label}" for label in Y]})
    kept, y = make_imbalance(frame, Y, sampling_strategy=lambda y, n: {1: n}, n=4, verbose=True)
    assert kept["name"].to_list() == [f"row {label}" for label in y]
    assert "after: {0: 50, 1: 4, 2: 50}" in capsys.readouterr().out


def test_a_float_thins_the_smallest_class():
    assert Counter(make_imbalance(X, Y, sampling_strategy=0.58)[1]) == {0: 50, 1: 50, 2: 29}


@pytest.mark.parametrize(
    ("strategy", "message"), [(None, "must be a dict"), ({0: 70}, "50"), ({5: 1}, "not present")]
)
def test_impossible_sizes_are_named(strategy, message):
    with pytest.raises(InputError, match=message):
        make_imbalance(X, Y, sampling_strategy=strategy)


@pytest.mark.parametrize(
    ("labels", "merged"),
    [(list("abaca"), ["a", "other"] * 2 + ["a"]), ([3, 4, 3, 5, 3], [3, -1] * 2 + [3])],
)
@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        pd.Categorical,
        pa.array,
        lambda v: np.array(v, object),
        lambda v: pa.chunked_array([v]),
        lambda v: pl.Series("y", v),
        lambda v: pl.DataFrame({"y": v}),
        lambda v: pd.Series(v, index=[9, 7, 7, 1, 0], name="y"),
        lambda v: pd.Series(v, dtype="category"),
        lambda v: pd.DataFrame({"y": v}, index=list("vwxyz")),
    ],
)
def test_merged_labels_come_back_in_their_container(labels, merged, container):
    found, expected = merge_rare_classes(container(labels), min_count=2), container(merged)
    assert type(found) is type(expected)
    assert found.equals(expected) if hasattr(found, "equals") else np.array_equal(found, expected)


def test_unsigned_labels_do_not_wrap_around():
    assert merge_rare_classes(np.array([1, 1, 2], np.uint8), min_share=0.5).tolist() == [1, 1, -1]


def test_test_labels_follow_the_training_labels():
    train = merge_rare_classes(["a"] * 10 + ["b"] * 9 + [f"one of {n}" for n in range(50)])
    assert merge_rare_classes(["b", "b", "a", "new"], keep=train) == [
        "other",
        "other",
        "a",
        "other",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Every class would be merged"),
        ({"min_count": 2}, "-1 is already a class"),
        ({"min_count": 2, "into": "rest"}, "mix text with numbers"),
        ({"min_count": 2, "keep": [1]}, "not both"),
        ({"min_share": 5}, "min_share"),
        ({"keep": ["1"]}, "keep names none"),
    ],
)
def test_bad_merges_are_named(options, message):
    with pytest.raises(InputError, match=message):
        merge_rare_classes([-1, -1, 1], **options)


def test_a_ratio_that_leaves_no_row_says_what_would():
    with pytest.raises(InputError, match="at least 1/50"):
        make_imbalance(X, Y, sampling_strategy=0.001)
