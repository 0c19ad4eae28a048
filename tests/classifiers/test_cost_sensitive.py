import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from steelyard.classifiers import CostSensitiveClassifier
from steelyard.exceptions import InputError

LOGISTIC = LogisticRegression()


@pytest.mark.parametrize("costs", [{1: 5}, [[0, 1], [5, 0]], [[1, 2], [7, 2]]])
def test_a_miss_costing_five_flags_from_one_sixth(costs, blobs):
    X, y, _ = blobs(2000)
    model = CostSensitiveClassifier(LOGISTIC, costs).fit(X, y)
    assert np.array_equal(model.predict(X), model.predict_proba(X)[:, 1] > 1 / 6)


@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("estimator", [LogisticRegression(class_weight="balanced"), LinearSVC()])
def test_a_distorted_model_is_calibrated_first(estimator, calibration, blobs):
    X, y, truth = blobs(8000)
    model = CostSensitiveClassifier(estimator, {1: 5}, calibration=calibration).fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.012


def test_weights_are_class_weights_whatever_the_unit(blobs):
    X, y, _ = blobs(500)
    expected = LogisticRegression(class_weight="balanced").fit(X, y).predict_proba(X)
    for costs in (None, {0: 1000 * y.sum(), 1: 1000 * (1 - y).sum()}):
        model = CostSensitiveClassifier(LOGISTIC, costs, method="weights").fit(X, y)
        assert model.predict_proba(X) == pytest.approx(expected)


def test_many_classes_take_the_least_expected_cost(blobs):
    X, y, _ = blobs(600)
    y, costs = np.where(y, 2, X[:, 1] > 0), np.array([[0, 1, 2], [3, 0, 1], [20, 4, 0]])
    model = CostSensitiveClassifier(LOGISTIC, costs).fit(X, y)
    expected = [
        np.argmin([p @ costs[:, guess] for guess in range(3)]) for p in model.predict_proba(X)
    ]
    assert model.predict(X).tolist() == expected


@pytest.mark.parametrize("method", ["decision", "weights"])
def test_an_amount_column_saves_money(method, blobs):
    X, y, _ = blobs(6000)
    amount = np.random.default_rng(1).lognormal(3, 1, 6000)
    frame = pd.DataFrame({"signal": X[:, 0], "amount": amount, "log": np.log(amount)})

    def spent(costs):
        model = CostSensitiveClassifier(LogisticRegression(max_iter=500), costs, method=method)
        flagged = cross_val_predict(model, frame, y, cv=2)
        return amount[y > flagged].sum() + 5 * (y < flagged).sum()

    assert spent({1: "amount", 0: 5}) < 0.93 * spent({1: amount.mean(), 0: 5})


def test_row_costs_may_be_given_beside_the_table(blobs):
    X, y, _ = blobs(500)
    amount = np.random.default_rng(1).uniform(0, 100, 500)
    model = CostSensitiveClassifier(LOGISTIC, {0: 5}).fit(X, y, row_costs=amount)
    p = model.predict_proba(X)[:, 1]
    assert np.array_equal(model.predict(X, amount), p * amount > (1 - p) * 5)
    assert np.array_equal(model.predict(X, np.c_[amount, amount]), p > (1 - p) * 5)
    with pytest.raises(InputError, match="needs the new rows' costs"):
        model.predict(X)


@pytest.mark.parametrize(
    ("options", "row_costs", "message"),
    [
        ({"costs": np.ones((3, 3))}, None, "2 x 2 matrix"),
        ({"costs": {1: -5}}, None, "cost of 1"),
        ({"costs": {"fraud": 5}}, None, "names 'fraud'"),
        ({"costs": {1: "amount"}}, None, "no column 'amount'"),
        ({}, [1] * 99, r"shape \(100,\) or \(100, 2\)"),
        ({}, [1] * 99 + [-1], "not negative; found -1.0 at position 99"),
        (
            {"estimator": KNeighborsClassifier(), "method": "weights"},
            None,
            "takes no sample_weight",
        ),
        ({"estimator": LinearSVC(), "calibration": None}, None, "needs predict_proba"),
    ],
)
def test_bad_costs_are_named(options, row_costs, message, blobs):
    model = CostSensitiveClassifier(LOGISTIC).set_params(**options)
    with pytest.raises(InputError, match=message):
        model.fit(*blobs(100)[:2], row_costs=row_costs)
