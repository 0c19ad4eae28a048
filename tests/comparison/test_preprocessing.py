import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from steelyard.exceptions import InputError
from steelyard.preprocessing import DropColumns, TableEncoder

ENCODINGS = ["onehot", "ordinal", "hashed"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "customer_id": [f"c{row}" for row in range(60)],
            "spend": [None if row % 7 == 0 else random.normal() for row in range(60)],
            "plan": [["basic", "gold", None][row % 3] for row in range(60)],
            "joined": [dt.date(2024, 1, 1) + dt.timedelta(days=row) for row in range(60)],
            "active": random.random(60) < 0.5,
        }
    )


@parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_numbers_match_imputing_and_scaling():
    X = np.random.default_rng(0).normal(5, 3, (50, 2))
    X[:9, 0] = np.nan
    filled = SimpleImputer(strategy="median").fit_transform(X)
    expected = np.insert(StandardScaler().fit(X).transform(filled), 1, np.isnan(X[:, 0]), axis=1)
    np.testing.assert_allclose(TableEncoder().fit_transform(X), expected, atol=1e-6)
    assert np.isnan(TableEncoder(impute=False).fit_transform(X)).sum() == 9


def test_each_kind_of_column(frame):
    encoder = TableEncoder(scale=False).fit(frame)
    cells = dict(zip(encoder.get_feature_names_out(), encoder.transform(frame).T, strict=True))
    assert "customer_id" not in encoder.sources_
    assert "joined hour" not in cells
    assert cells["joined month"].tolist() == (frame["joined"].dt.month() - 1).to_list()
    assert cells["joined weekday"].tolist() == (frame["joined"].dt.weekday() - 1).to_list()
    assert set(np.diff(cells["joined"])) == {86_400}
    assert cells["plan=(missing)"].tolist() == frame["plan"].is_null().to_list()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_containers_column_order_and_json_change_nothing(frame, encoding):
    encoder = TableEncoder(encoding).fit(frame)
    expected = encoder.transform(frame)
    stored = TableEncoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))
    shuffled = frame.select("active", "joined", "plan", "spend", extra=1)
    for other in (shuffled, shuffled.to_pandas(), shuffled.to_arrow()):
        np.testing.assert_array_equal(stored.transform(other), expected)
    for row in (0, 2):  # One row alone, whose missing cell leaves its column without a type.
        alone = pl.DataFrame([frame.row(row, named=True)])
        np.testing.assert_array_equal(stored.transform(alone)[0], expected[row])


def test_unseen_and_infrequent_levels():
    train, new = pl.DataFrame({"a": list("xxxyyzxy")}), pl.DataFrame({"a": list("xyzw")})
    assert TableEncoder(max_levels=2).fit(train).transform(new).sum(1).tolist() == [1, 1, 0, 0]
    ordinal = TableEncoder("ordinal", max_levels=2).fit(train)
    assert ordinal.transform(new)[:, 0].tolist() == [0, 1, 2, 2]
    assert ordinal.categorical_ == [0]
    hashed = TableEncoder("hashed", max_levels=2).fit(train).transform(new)
    assert hashed.shape == (4, 2)
    assert hashed.sum(1).tolist() == [1, 1, 1, 1]


def test_a_code_is_the_same_level_as_text_or_number():
    encoder = TableEncoder().fit(pl.DataFrame({"zip": ["90210", "10001", "90210"]}))
    assert encoder.transform(pl.DataFrame({"zip": [90210.0]})).tolist() == [[0, 1]]


def test_bad_columns_are_named(frame):
    encoder = TableEncoder().fit(frame)
    with pytest.raises(InputError, match=r"lacks .*'plan'"):
        encoder.transform(frame.drop("plan"))
    with pytest.raises(InputError, match=r"'spend' .* 'lots'"):
        encoder.transform(frame.with_columns(spend=pl.lit("lots")))
    with pytest.raises(InputError, match="'spend' holds infinity"):
        encoder.transform(frame.with_columns(spend=np.inf))


def test_sparse_stays_sparse():
    X = sparse.random_array((30, 500), density=0.01, random_state=0)
    assert TableEncoder().fit_transform(X).nnz == X.nnz


def test_drop_columns(frame):
    step = DropColumns(["customer_id"])
    for table in (frame, frame.drop("customer_id"), frame.to_pandas()):
        assert list(step.fit_transform(table).columns) == frame.columns[1:]
    assert DropColumns([0]).transform([[1, "a", 2.5]]).tolist() == [["a", 2.5]]
