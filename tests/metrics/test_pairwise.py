import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.metrics.pairwise import ValueDifferenceMetric as Peer
from sklearn.utils.estimator_checks import parametrize_with_checks

from steelyard.exceptions import InputError
from steelyard.metrics.pairwise import ValueDifferenceMetric


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "colours", [["green", "red", "blue"], ["green", None, "blue"], [2, 0, 9**9]]
)
def test_the_apples_of_the_literature(frame, colours):
    X = frame({"colour": [colour for colour in colours for _ in range(10)]})
    y = [row < apples for apples in (8, 7, 1) for row in range(10)]
    distances = ValueDifferenceMetric(k=1, r=2).fit(X, y).pairwise(frame({"colour": colours}))
    assert distances == pytest.approx(np.array([[0, 0.04, 1.96], [0.04, 0, 1.44], [1.96, 1.44, 0]]))


@pytest.mark.filterwarnings("ignore:`.*` is deprecated in favor of `scipy")  # In the peer.
@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 3))
def test_codes_give_the_peers_distances(seed, k, r):
    random = np.random.default_rng(seed)
    X, y = random.choice([0, 1, 2, 5], (40, 3)), np.arange(40) % 3
    ours, theirs = (kind(k=k, r=r).fit(X, y) for kind in (ValueDifferenceMetric, Peer))
    assert ours.n_categories_.tolist() == theirs.n_categories_.tolist()
    assert ours.pairwise(X[:7], X) == pytest.approx(theirs.pairwise(X[:7], X))


def test_an_unseen_level_is_equally_far_from_all():
    metric = ValueDifferenceMetric().fit([["a"], ["a"], ["b"]], [0, 1, 1])
    assert metric.pairwise([["new"]], [["a"], ["b"]]).tolist() == [[1, 1]]


@pytest.mark.parametrize(("sizes", "message"), [([2, 2], "not consistent"), ([2], "codes 0 to 1")])
def test_wrong_category_counts_are_named(sizes, message):
    with pytest.raises(InputError, match=message):
        ValueDifferenceMetric(n_categories=sizes).fit([[0], [2]], [0, 1])


@parametrize_with_checks([ValueDifferenceMetric()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
