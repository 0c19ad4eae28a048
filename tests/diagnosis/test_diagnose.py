import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from scipy import sparse
from scipy.spatial.distance import cdist

from steelyard import diagnose
from steelyard.exceptions import InputError


def blobs(*sizes, gap=1.0, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(size=(len(y), columns)) + gap * y[:, None], y


def found(diagnosis, code):
    return [finding for finding in diagnosis.findings if finding.code == code]


def codes(diagnosis, *levels):
    return {finding.code for finding in diagnosis.findings if finding.level in levels}


def test_a_clean_table_has_only_its_imbalance():
    diagnosis = diagnose(*blobs(900, 100))
    assert diagnosis.classes == {0: 900, 1: 100}
    assert (diagnosis.imbalance_ratio, diagnosis.majority_accuracy) == (9, 0.9)
    assert codes(diagnosis, "problem", "warning") == {"imbalanced"}
    assert "9.0 times" in repr(diagnosis)


@pytest.mark.parametrize(
    ("sizes", "beyond"), [((70, 30), False), ((71, 29), True), ((9, 9), False)]
)
def test_70_30_is_the_last_balanced_split(sizes, beyond):
    diagnosis = diagnose(*blobs(*sizes))
    assert diagnosis.imbalanced is beyond
    assert found(diagnosis, "imbalanced" if beyond else "balanced")[0].classes == (0, 1)


@pytest.mark.parametrize("container", [lambda f: f, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_columns_are_described(container):
    X, y = blobs(180, 20)
    frame = pl.DataFrame(
        {
            "id": range(200),
            "amount": [None] * 50 + X[50:, 0].tolist(),
            "shop": ["a", "b", None, "a"] * 50,
            "day": np.datetime64("2024-01-01", "ms") + np.arange(200) % 7 * 86_400_000,
            "flag": [1.0, None] * 100,
            "same": "x",
            "zero": 0,
            "empty": pl.Series([None] * 200, dtype=float),
        }
    )
    diagnosis = diagnose(container(frame), y)
    kinds = "identifier number category date number category integer number"
    assert list(diagnosis.columns.values()) == kinds.split()
    assert list(diagnosis.missing.values()) == [0, 0.25, 0.25, 0, 0.5, 0, 0, 1]
    assert found(diagnosis, "identifier_columns")[0].columns == ("id",)
    assert found(diagnosis, "constant_columns")[0].columns == ("same", "zero", "empty")
    assert found(diagnosis, "missing_values")[0].columns == ("flag", "amount", "shop")


LEAKS = {
    "the label": lambda y, rng: y,
    "a blurred label": lambda y, rng: y ^ (rng.random(len(y)) < 0.01),
    "a threshold": lambda y, rng: rng.normal(size=len(y)) - 7 * y,
    "a band": lambda y, rng: rng.random(len(y)) + np.where(y, 1, rng.choice([0, 2], len(y))),
    "a refund": lambda y, rng: y * (rng.random(len(y)) < 0.93) * rng.lognormal(size=len(y)),
    "a gap": lambda y, rng: np.where(y, rng.random(len(y)), np.nan),
    "a code": lambda y, rng: 2 * rng.integers(10, size=len(y)) + y,
    "a status": lambda y, rng: np.where(y, "closed", rng.choice(["new", "open"], len(y))),
}


@pytest.mark.parametrize("sizes", [(950, 50), (20_000, 200)])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_answer_away_is_named(leak, sizes):
    X, y = blobs(*sizes)
    frame = pd.DataFrame(X).assign(culprit=LEAKS[leak](y, np.random.default_rng(1)))
    assert [each.columns for each in found(diagnose(frame, y), "leaking_column")] == [("culprit",)]


def test_a_leak_of_one_class_among_many_is_found_in_a_sparse_matrix():
    X, y = blobs(500, 100, 30, gap=0)
    (leak,) = found(diagnose(sparse.csr_array(np.c_[X, y == 2]), y), "leaking_column")
    assert (leak.columns, leak.classes) == ((3,), (2,))


@pytest.mark.parametrize("sizes", [(40, 8), (300, 10), (1000, 100)])
def test_strong_fine_or_many_columns_are_no_leak(sizes):
    X, y = blobs(*sizes, gap=0, columns=100)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X).assign(
        strong=rng.normal(size=len(y)) + 2 * y,
        town=rng.integers(len(y) // 3, size=len(y)).astype(str),
    )
    assert not found(diagnose(frame, y), "leaking_column")


def test_copies_do_not_make_a_column_look_like_a_leak():
    X, y = RandomOverSampler(random_state=0).fit_resample(*blobs(1000, 20))
    diagnosis = diagnose(X, y)
    assert codes(diagnosis, "problem") == {"oversampled_copies"}
    assert "980 of its 1,000 rows" in diagnosis.findings[0].message
    assert "try_anomaly_detection" in codes(diagnosis, "advice")


def test_identical_rows_and_their_labels_are_counted():
    X, y = blobs(200, 50)
    diagnosis = diagnose(np.vstack([X, X[[0, 0, 1, 2]]]), np.r_[y, 0, 1, 1, 0])
    assert "4 repeats" in found(diagnosis, "duplicate_rows")[0].message
    assert "5 rows, in 2 sets" in found(diagnosis, "conflicting_labels")[0].message


def test_interpolated_rows_are_counted_and_kept_out_of_the_neighbourhoods():
    X, y = blobs(1000, 100)
    diagnosis = diagnose(*SMOTE(random_state=0).fit_resample(X, y))
    assert "900 of its 1,000 rows" in found(diagnosis, "oversampled_interpolated")[0].message
    assert diagnosis.neighborhoods == diagnose(X, y).neighborhoods


def test_a_large_over_sampled_class_is_estimated_from_a_sample():
    X, y = SMOTE(random_state=0).fit_resample(*blobs(21_000, 4000))
    order = np.random.default_rng(0).permutation(len(y))
    diagnosis = diagnose(X[order], y[order])
    assert "about" in found(diagnosis, "oversampled_interpolated")[0].message


@pytest.mark.parametrize("seed", range(3))
def test_neighbourhoods_follow_their_definition(seed):
    X, y = blobs(300, 60, 30, seed=seed)
    X *= [1, 100, 0.01]
    distances = cdist(X, X, "seuclidean") + np.diag(np.full(len(y), np.inf))
    friends = (y[distances.argsort(axis=1)[:, :5]] == y[:, None]).sum(axis=1)
    neighborhoods = diagnose(X, y).neighborhoods
    assert set(neighborhoods) == {1, 2}
    for label, shares in neighborhoods.items():
        expected = [np.isin(friends[y == label], n).mean() for n in ([4, 5], [2, 3], 1, 0)]
        assert [shares.safe, shares.borderline, shares.isolated, shares.outlier] == expected


def test_a_tiny_class_is_named_with_the_class_that_it_lies_in():
    X, y = blobs(300, 60, 40, 4, gap=6)
    X[y == 3] -= 12
    diagnosis = diagnose(X, y)
    assert [each.classes for each in found(diagnosis, "small_class")] == [(3,)]
    assert [each.classes for each in found(diagnosis, "merge_classes")] == [(3, 1)]


@pytest.mark.parametrize(
    ("sizes", "advice"),
    [
        ((900, 100), "try_oversampling"),
        ((11_000, 500), "try_undersampling"),
        ((900, 6), "try_anomaly_detection"),
        ((500, 400), "no_remedy_needed"),
    ],
)
def test_advice_follows_the_sizes(sizes, advice):
    assert codes(diagnose(*blobs(*sizes, gap=3)), "advice") - {"compare_remedies"} == {advice}


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0], [1]], ["a", "b"]),
        ([["x"]] * 40, [0] * 30 + [1] * 10),
        ([[None, 1e100], [None, -1e100]] * 20, [0] * 30 + [1] * 10),
        (pl.DataFrame({"id": [f"row {i}" for i in range(40)]}), [True] * 39 + [False]),
        (sparse.csr_array((40, 5000)), [0] * 30 + [1] * 10),
    ],
)
def test_odd_tables_still_give_json(X, y):
    plain = json.loads(json.dumps(diagnose(X, y).to_dict(), allow_nan=False))
    assert plain["rows"] == sum(plain["classes"].values()) == len(y)


def test_bad_input_is_refused():
    X, y = blobs(50, 10)
    with pytest.raises(InputError, match="only one class"):
        diagnose(X, y * 0)
