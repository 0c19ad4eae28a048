"""The rules that hold for every sampler and container."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from steelyard.exceptions import InputError
from steelyard.strategies import METHODS, SAMPLERS
from tests.samplers.helpers import CLEANERS, OVER, UNDER, blobs, counts, mixed, multiset, sampler

pytestmark = [
    pytest.mark.filterwarnings("ignore::steelyard.exceptions.SteelyardWarning"),
    pytest.mark.filterwarnings("ignore:Number of distinct clusters"),
]
every_sampler = pytest.mark.parametrize("name", METHODS)

NAMES = ["a", "b", "c"]
CONTAINERS = {
    "list": lambda X: X.tolist(),
    "objects": lambda X: X.astype(object),
    "column-major": np.asfortranarray,
    "csr_matrix": sparse.csr_matrix,
    "csc_array": sparse.csc_array,
    "coo_array": sparse.coo_array,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "pandas on Arrow": lambda X: pd.DataFrame(X, columns=NAMES, dtype="float64[pyarrow]"),
    "polars": lambda X: pl.DataFrame(X, NAMES, orient="row"),
    "arrow": lambda X: pa.table(list(X.T), NAMES),
}


@every_sampler
def test_every_container_gives_the_same_rows(name):
    X, y = blobs(80, 20, columns=3)
    made = sampler(name, **({"voting": "soft"} if name == "cluster-centroids" else {}))
    expected, labels = made.fit_resample(X, y)
    for kind, wrap in CONTAINERS.items():
        given = wrap(X)
        rows, y_res = made.fit_resample(given, y)
        assert type(rows) is type(given), kind
        dense = rows.toarray() if sparse.issparse(rows) else np.asarray(rows).astype(float)
        np.testing.assert_allclose(dense, expected, atol=1e-12, err_msg=kind)
        np.testing.assert_array_equal(y_res, labels)


@every_sampler
@pytest.mark.parametrize("scale", [False, True])
def test_mixed_columns_keep_their_types_and_their_rows(name, scale):
    frame, y = mixed()
    before, made = frame.copy(), sampler(name)
    if hasattr(made, "scale"):
        made.set_params(scale=scale)
    rows, y_res = made.fit_resample(frame, y)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_series_equal(rows.dtypes, frame.dtypes)
    origin = made.provenance_
    np.testing.assert_array_equal(y_res, y[origin.source])
    real = frame.iloc[origin.source[~origin.synthetic]].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        rows[~origin.synthetic].reset_index(drop=True), real, check_exact=True
    )
    for column in ("small", "vast", "count", "when", "zoned", "wait"):
        assert rows[column].dropna().between(frame[column].min(), frame[column].max()).all()
    assert set(rows["level"]) <= {"x", "y"}
    expected = pl.from_pandas(rows)
    for other in (pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        same = made.fit_resample(other, y)[0]
        assert same.schema == other.schema
        assert pl.DataFrame(same).rows() == expected.rows()


@every_sampler
def test_the_names_of_the_labels_change_nothing(name):
    X, y = blobs(60, 15)
    expected = multiset(*sampler(name).fit_resample(X, y))
    forms = [
        np.array(["yes", "no"])[y],
        2 - y,
        y == 0,
        y + 0.5,
        pd.Series(pd.Categorical.from_codes(y, ["z", "a"])),
        pl.Series(np.array(["b", "a"])[y]),
        pa.array(y),
        [("common", "rare")[code] for code in y],
    ]
    for labels in forms:
        rows, y_res = sampler(name).fit_resample(X, labels)
        assert type(y_res) is type(labels)
        rare = np.asarray(y_res) == np.asarray(labels)[y.argmax()]
        assert multiset(rows, rare.astype(int)) == expected


@every_sampler
def test_one_hot_and_column_targets(name):
    X, y = blobs(40, 15, 10)
    expected = sampler(name).fit_resample(X, y)[1]
    np.testing.assert_array_equal(
        sampler(name).fit_resample(X, np.eye(3)[y])[1], np.eye(3)[expected]
    )
    column = sampler(name).fit_resample(X, pd.DataFrame({"y": y}))[1]
    assert column["y"].tolist() == expected.tolist()


tables = st.tuples(
    st.lists(st.integers(1, 40), min_size=2, max_size=4),
    st.integers(0, 2),
    st.sampled_from([0, 1, 30]),
)


def drawn(table):
    sizes, decimals, apart = table
    X, y = blobs(*sizes, apart=apart, seed=sum(sizes))
    return X.round(decimals), y, sizes


@pytest.mark.parametrize("name", OVER + UNDER)
@settings(max_examples=12)
@given(tables, st.sampled_from([0.3, 0.5, 1.0]))
def test_counts_are_met_exactly(name, table, ratio):
    X, y, sizes = drawn(table)
    result = counts(sampler(name, ratio=ratio).fit_resample(X, y)[1])
    if name in OVER:
        expected = [max(size, int(max(sizes) * ratio + 1e-9)) for size in sizes]
    else:
        expected = [min(size, int(min(sizes) / ratio + 1e-9)) for size in sizes]
    assert result == dict(enumerate(expected))


@pytest.mark.parametrize("name", OVER + UNDER)
def test_a_ratio_already_met_changes_nothing(name):
    X, y = blobs(60, 12)
    rows, labels = sampler(name, ratio=0.2).fit_resample(X, y)
    assert np.array_equal(rows, X) and np.array_equal(labels, y)
    assert not np.shares_memory(rows, X)


@pytest.mark.parametrize("name", [*CLEANERS, "near-miss", "near-miss-2", "near-miss-3"])
@settings(max_examples=12)
@given(tables, st.sampled_from(["auto", "all"]))
def test_row_order_changes_nothing_and_no_class_vanishes(name, table, strategy):
    X, y, sizes = drawn(table)
    order, made = np.random.default_rng(0).permutation(len(y)), sampler(name, ratio=strategy)
    rows, labels = made.fit_resample(X, y)
    assert len(counts(labels)) == len(sizes)
    assert len(set(made.sample_indices_)) == len(rows)
    assert multiset(rows, labels) == multiset(*made.fit_resample(X[order], y[order]))


@every_sampler
def test_the_pandas_index(name):
    X, y = blobs(60, 15)
    frame = pd.DataFrame(X, index=[f"r{row}" for row in range(75)]).assign(word="a")
    for table in (frame, frame.drop(columns="word")):
        made = sampler(name)
        rows, labels = made.fit_resample(table, pd.Series(y, name="label"))
        assert rows.index.equals(labels.index) and labels.name == "label"
        only_drops = name in CLEANERS + UNDER and name != "cluster-centroids"
        expected = frame.index[made.sample_indices_] if only_drops else pd.RangeIndex(len(rows))
        assert rows.index.equals(expected)


@pytest.mark.parametrize("name", [name for name in OVER if name != "smote-n"])
def test_dummy_columns_stay_one_hot(name):
    X, y = blobs(200, 20)
    dummies = np.eye(3, dtype=int)[np.random.default_rng(0).integers(0, 3, len(y))]
    rows = sampler(name).fit_resample(np.c_[(X * 10).astype(int), dummies], y)[0]
    assert (rows[:, 2:].sum(axis=1) == 1).all() and rows[:, 2:].min() == 0


@every_sampler
def test_provenance_rebuilds_the_rows(name):
    X, y = blobs(60, 15)
    made = sampler(name)
    rows, origin = made.fit_resample(X, y)[0], made.provenance_
    known = ~origin.synthetic | (origin.neighbor >= 0)
    rebuilt = X[origin.source] + origin.step[:, None] * (X[origin.neighbor] - X[origin.source])
    np.testing.assert_allclose(rows[known], rebuilt[known])
    assert origin.take(list(range(75))) == origin.source.tolist()


@every_sampler
def test_clones_and_pickles(name):
    X, y = blobs(40, 15)
    made = sampler(name)
    expected = made.fit_resample(X, y)[0]
    for twin in (clone(made), pickle.loads(pickle.dumps(made))):
        np.testing.assert_array_equal(twin.fit_resample(X, y)[0], expected)


@pytest.mark.parametrize("kind", SAMPLERS.values())
def test_scikit_learn_checks(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(kind(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


X_BAD, Y_BAD = blobs(30, 10)
BAD = [
    (X_BAD, Y_BAD * 0, "only one class"),
    (X_BAD[:0], Y_BAD[:0], "no rows"),
    (X_BAD, Y_BAD[1:], "40 rows and 39 labels"),
    (X_BAD, [None, *Y_BAD[1:]], "missing .* in 1 of 40 rows"),
    (X_BAD, X_BAD[:, 0], "looks continuous"),
    (X_BAD[:, 0], Y_BAD, "one dimension"),
    (pl.DataFrame({"fee": [np.inf, *range(39)]}, strict=False), Y_BAD, "'fee' holds infinity"),
    (X_BAD, np.ones((40, 2)), "not one-hot"),
]


@every_sampler
def test_bad_input_names_its_cause(name):
    for X, y, message in BAD:
        with pytest.raises(InputError, match=message):
            sampler(name).fit_resample(X, y)
    with pytest.raises(InputError, match="Class 7 is not present"):
        sampler(name, ratio=[7]).fit_resample(X_BAD, Y_BAD)
