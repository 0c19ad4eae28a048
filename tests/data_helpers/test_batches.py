import pickle
from itertools import islice

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from steelyard.batches import BalancedBatchSampler
from steelyard.exceptions import InputError

Y = np.array([0] * 90 + [1] * 10)


@given(st.lists(st.integers(3, 60), min_size=2, max_size=7), st.integers(1, 40))
def test_batches_are_full_and_even_and_rows_take_turns(sizes, batch_size):
    y = np.repeat(np.arange(len(sizes)), sizes)
    sampler = BalancedBatchSampler(y, batch_size, random_state=0)
    batches = np.array(list(sampler))
    assert batches.shape == (len(sampler), batch_size)
    assert all(np.ptp(np.bincount(y[batch], minlength=len(sizes))) <= 1 for batch in batches)
    uses = np.bincount(batches.ravel(), minlength=len(y))
    assert all(np.ptp(uses[y == code]) <= 1 for code in range(len(sizes)))


def test_shares_hold_on_average_when_they_are_not_whole_rows():
    sampler = BalancedBatchSampler(Y, 8, shares={0: 7, 1: 3}, n_batches=2000, random_state=0)
    rare = Y[list(sampler)].sum(axis=1)
    assert set(rare) == {2, 3} and rare.mean() == pytest.approx(2.4, abs=0.04)


def test_epochs_differ_and_can_be_replayed():
    sampler = BalancedBatchSampler(Y, random_state=0)
    twin = pickle.loads(pickle.dumps(sampler))
    iter(sampler)
    first, second = list(sampler), list(sampler)
    twin.set_epoch(1)
    assert first != second == list(twin)
    assert first == list(BalancedBatchSampler(np.eye(2)[Y], random_state=0))


def test_flow_keeps_tables_aligned_and_never_ends():
    rows = np.arange(100)
    inputs = {"frame": pl.DataFrame({"row": rows}), "sparse": sparse.coo_matrix(rows[:, None])}
    batches = list(islice(BalancedBatchSampler(Y).flow(inputs, Y, rows.tolist()), 50))
    assert len(batches) == 50
    for X, y, taken in batches:
        assert X["frame"].tolist() == X["sparse"].tolist() == taken[:, None].tolist()
        assert np.array_equal(y, Y[taken])


def test_pytorch_takes_it():
    data = pytest.importorskip("torch.utils.data")
    loader = data.DataLoader(Y, batch_sampler=BalancedBatchSampler(Y, 20))
    assert [int(batch.sum()) for batch in loader] == [10] * len(loader)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"shares": {1: 1}}, "a number for each"),
        ({"shares": {0: 1, 2: 1}}, "Class 2 is not present"),
        ({"shares": {0: 1, 1: -1}}, "share of 1"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        BalancedBatchSampler(Y, **options)


def test_a_table_of_another_length_is_refused_at_once():
    with pytest.raises(InputError, match="100 labels, but a table has 99 rows"):
        BalancedBatchSampler(Y).flow(Y[1:])
