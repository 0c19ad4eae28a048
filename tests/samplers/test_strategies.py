"""`sampling_strategy`, `balance`, and samplers that users write."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import steelyard
from steelyard.base import BaseUnderSampler, FunctionSampler, Plan
from steelyard.exceptions import InputError
from steelyard.over_sampling import SMOTE, RandomOverSampler
from steelyard.under_sampling import RandomUnderSampler, TomekLinks
from steelyard.utils import check_sampling_strategy
from tests.samplers.helpers import blobs, counts


@pytest.mark.parametrize(
    ("kind", "strategy", "expected"),
    [
        (RandomOverSampler, "auto", [60, 60, 60]),
        (RandomOverSampler, "minority", [60, 12, 60]),
        (RandomOverSampler, "not minority", [60, 60, 10]),
        (RandomOverSampler, "all", [60, 60, 60]),
        (RandomOverSampler, 0.5, [60, 30, 30]),
        (RandomOverSampler, {2: 11}, [60, 12, 11]),
        (RandomOverSampler, [1], [60, 60, 10]),
        (RandomOverSampler, lambda y: {0: len(y)}, [82, 12, 10]),
        (RandomUnderSampler, "auto", [10, 10, 10]),
        (RandomUnderSampler, "majority", [10, 12, 10]),
        (RandomUnderSampler, "not majority", [60, 10, 10]),
        (RandomUnderSampler, 0.5, [20, 12, 10]),
        (RandomUnderSampler, {0: 5}, [5, 12, 10]),
    ],
)
def test_every_form(kind, strategy, expected):
    labels = kind(sampling_strategy=strategy).fit_resample(*blobs(60, 12, 10))[1]
    assert counts(labels) == dict(enumerate(expected))


def test_a_ratio_ignores_float_error():
    assert counts(SMOTE(sampling_strategy=0.29).fit_resample(*blobs(100, 10))[1])[1] == 29
    assert check_sampling_strategy(0.29, blobs(100, 10)[1], "over-sampling") == {1: 19}


@pytest.mark.parametrize(
    ("kind", "strategy", "message"),
    [
        (SMOTE, 1.5, r"in the range \(0, 1\]"),
        (SMOTE, {1: 3}, "Class 1 has 12 rows.*at least 12"),
        (SMOTE, "majority", "cannot be used"),
        (SMOTE, "most", "must be one of"),
        (RandomUnderSampler, {0: 99}, "at most 60"),
        (TomekLinks, 0.5, "decides for itself"),
    ],
)
def test_an_impossible_strategy(kind, strategy, message):
    with pytest.raises(InputError, match=message):
        kind(sampling_strategy=strategy).fit_resample(*blobs(60, 12))


def accounts():
    X, y = blobs(90, 20)
    return {"id": np.arange(110) * 7919 % 1000, "x": X[:, 0], "fraud": y, "z": X[:, 1] * 1000}


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("target", ["fraud", 2, -2])
def test_balance_scales_and_ignores_identifiers(wrap, target):
    columns = accounts()
    result = steelyard.balance(wrap(columns), target, ratio=0.5, random_state=0)
    assert type(result) is type(wrap(columns))
    smote = SMOTE(sampling_strategy=0.5, scale=True, random_state=0)
    rows, labels = smote.fit_resample(np.c_[columns["x"], columns["z"]], columns["fraud"])
    expected = np.c_[smote.provenance_.take(columns["id"]), rows[:, 0], labels, rows[:, 1]]
    np.testing.assert_array_equal(np.asarray(result), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "frau"}, "no column 'frau'"),
        ({"method": "smot"}, "Did you mean 'smote'"),
        ({"method": "TomekLinks", "ratio": 0.5}, "takes no ratio"),
        ({"neighbours": 3}, "no parameter 'neighbours'"),
        ({"method": SMOTE(), "ratio": 0.5}, "on the sampler itself"),
    ],
)
def test_balance_refuses(arguments, message):
    with pytest.raises(InputError, match=message):
        steelyard.balance(pl.DataFrame(accounts()), **{"target": "fraud"} | arguments)


class KeepFirst(BaseUnderSampler):
    def _plan(self, table, labels):
        sizes = dict(enumerate(labels.counts)) | self._targets(labels)
        return Plan(np.concatenate([labels.rows(code)[:size] for code, size in sizes.items()]))


class KeepFirstOnArrays(BaseUnderSampler):
    def _fit_resample(self, X, y):
        rows = np.concatenate(
            [np.flatnonzero(y == c)[: self.sampling_strategy_.get(c)] for c in np.unique(y)]
        )
        return X[rows], y[rows]


@pytest.mark.parametrize("kind", [KeepFirst, KeepFirstOnArrays])
@pytest.mark.parametrize(
    ("frame", "series"),
    [(pd.DataFrame, pd.Series), (pl.DataFrame, pl.Series), (pa.table, pa.array)],
)
def test_a_users_own_sampler(kind, frame, series):
    X, y = frame({"n": [1, 2, 3], "word": ["a", "b", "c"]}), series(["no", "no", "yes"])
    rows, labels = kind().fit_resample(X, y)
    assert (type(rows), type(labels)) == (type(X), type(y))
    assert pl.DataFrame(rows).rows() == [(1, "a"), (3, "c")]
    assert np.asarray(labels).tolist() == ["no", "yes"]


def test_function_sampler():
    X, y = blobs(6, 4)
    first = FunctionSampler(func=lambda X, y, n: (X[:n], y[:n]), kw_args={"n": 3})
    np.testing.assert_array_equal(first.fit_resample(X, np.eye(2)[y])[1], np.eye(2)[y[:3]])
    assert len(first.set_params(validate=False).fit_resample(X, X[:, 0])[1]) == 3
    with pytest.raises(TypeError, match="dense data is required"):
        FunctionSampler(accept_sparse=False).fit_resample(sparse.csr_array(X), y)


@pytest.mark.parametrize("strategy", [np.float32(0.29), pd.Series({1: 29})])
def test_a_strategy_may_come_from_numpy_or_pandas(strategy):
    sampler = RandomOverSampler(sampling_strategy=strategy)
    assert counts(sampler.fit_resample(*blobs(100, 10))[1]) == {0: 100, 1: 29}


def test_balance_hands_a_users_sampler_their_own_frame():
    frame = pl.DataFrame({"a": [1, 2, 3], "y": [0, 1, 0]})
    head = FunctionSampler(func=lambda X, y: (X.head(2), y.head(2)), validate=False)
    assert steelyard.balance(frame, "y", head).equals(frame.head(2))
