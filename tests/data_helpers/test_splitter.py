import numpy as np
import polars as pl
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from imblearn.model_selection import InstanceHardnessCV as PeerHardnessCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.model_selection import GroupedStratifiedKFold, InstanceHardnessCV, assign_folds


@given(st.integers(0, 9999), st.integers(2, 7), st.sampled_from([8, 40, 3000]))
def test_groups_stay_whole_and_rare_rows_reach_every_fold_they_can(seed, n_splits, count):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count) * 3, random.zipf(2, count).clip(max=200))
    codes = (random.random(len(groups)) < 0.1).astype(int)
    folds = assign_folds(codes, groups, n_splits, random_state=seed)
    assert len(set(zip(groups, folds, strict=True))) == count
    assert set(folds) == set(range(n_splits))
    assert len(set(folds[codes == 1])) == min(n_splits, len(set(groups[codes == 1])))


@given(st.lists(st.integers(1, 30), min_size=5, max_size=9))
def test_single_rows_are_dealt_as_evenly_as_can_be(counts):
    codes = np.repeat(np.arange(len(counts)), counts)
    folds = assign_folds(codes, None, 5)
    assert np.ptp(np.bincount(folds)) <= 1
    for code in range(len(counts)):
        assert np.ptp(np.bincount(folds[codes == code], minlength=5)) <= 1


def test_many_mixed_groups_leave_the_classes_even():
    random = np.random.default_rng(0)
    groups, codes = (
        random.integers(20_000, size=60_000),
        random.choice(3, 60_000, p=[0.9, 0.09, 0.01]),
    )
    folds = assign_folds(codes, groups, 5)
    for code in range(3):
        assert np.ptp(np.bincount(folds[codes == code])) <= 5


X, Y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) < 20


@pytest.mark.parametrize("routed", [False, True])
def test_groups_reach_the_splitter_through_scikit_learn(routed):
    groups = np.array([f"patient {row // 2}" for row in range(100)])
    passed = {"params": {"groups": groups}} if routed else {"groups": groups}
    with sklearn.config_context(enable_metadata_routing=routed):
        found = cross_validate(
            LogisticRegression(), X, Y, cv=GroupedStratifiedKFold(), return_indices=True, **passed
        )["indices"]
    for train, test in zip(found["train"], found["test"], strict=True):
        assert Y[test].sum() == 4 and not set(groups[train]) & set(groups[test])


def test_a_fold_without_a_rare_row_is_reported():
    groups = np.arange(100) // 7
    message = "2 of the 5 folds .* class True, which has 20 rows in 3 groups. Use n_splits=3"
    with pytest.warns(SteelyardWarning, match=message):
        assert len(list(GroupedStratifiedKFold().split(X, Y, groups))) == 5
    with pytest.raises(InputError, match=message):
        GroupedStratifiedKFold(on_missing="raise").split(X, Y, groups)


def test_rows_without_a_group_are_not_one_group():
    splits = GroupedStratifiedKFold().split(X, Y, pl.Series([None] * 99 + ["a"]))
    assert [len(test) for _, test in splits] == [20] * 5


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="5 folds need at least 5 groups; found 2"):
        GroupedStratifiedKFold().split(X, Y, Y)


@pytest.mark.parametrize("pos_label", [None, False])
def test_hardness_folds_are_the_peers(pos_label):
    ours, theirs = (
        [test.tolist() for _, test in kind(LogisticRegression(), pos_label=pos_label).split(X, Y)]
        for kind in (InstanceHardnessCV, PeerHardnessCV)
    )
    assert ours == theirs


def test_hardness_folds_take_many_classes():
    y = np.arange(100) % 4
    for _, test in InstanceHardnessCV(LogisticRegression()).split(X, y):
        assert np.bincount(y[test]).tolist() == [5] * 4
