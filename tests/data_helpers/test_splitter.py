import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from steelyard.model_selection import assign_folds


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
