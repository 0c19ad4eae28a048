import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor

from steelyard.classifiers import AnomalyClassifier
from steelyard.exceptions import InputError


def ring(rows, rare, seed=0):
    """Rare rows lie far out in any direction, so a few of them teach a supervised model little."""
    X, y = np.random.default_rng(seed).normal(size=(rows, 4)), np.arange(rows) < rare
    X[y] *= 7 / np.linalg.norm(X[y], axis=1, keepdims=True)
    return X, y


class DistanceFromMean:
    """Not a scikit-learn estimator, and its scores are higher for anomalies."""

    def fit(self, X):
        self.rows, self.mean = len(X), X.mean(axis=0)

    def decision_function(self, X):
        return np.linalg.norm(X - self.mean, axis=1)


@pytest.mark.parametrize(
    "detector",
    [
        "isolation_forest",
        "one_class_svm",
        "local_outlier_factor",
        GaussianMixture(),
        DistanceFromMean(),
    ],
)
def test_ten_labels_find_anomalies_in_new_directions(detector):
    (X, y), (X_new, y_new) = ring(500, 10), ring(2500, 50, seed=1)
    model = AnomalyClassifier(detector, cv=3).fit(X, y)
    assert f1_score(y_new, model.predict(X_new)) > 0.7
    assert model.predict_proba(X_new)[:, 1].mean() == pytest.approx(0.02, abs=0.01)


def test_the_detector_sees_the_majority_alone_and_one_label_is_enough():
    X, y = ring(200, 1)
    model = AnomalyClassifier(DistanceFromMean()).fit(X, np.where(y, "fault", "ok"))
    assert model.detector_.rows == 199
    assert model.predict(X[:2]).tolist() == ["fault", "ok"]


@pytest.mark.parametrize("detector", ["isolation_forest", "one_class_svm", "local_outlier_factor"])
def test_a_budget_of_alerts_holds_on_new_rows(detector):
    model = AnomalyClassifier(detector, "alerts=0.1").fit(*ring(1000, 20))
    assert model.predict(ring(4000, 80, seed=1)[0]).mean() == pytest.approx(0.1, abs=0.03)


def test_identical_rows_do_not_upset_the_local_outlier_factor():
    X, y = ring(2000, 20)
    X = (X / 2).round()
    assert f1_score(y, AnomalyClassifier("local_outlier_factor").fit(X, y).predict(X)) > 0.7


@pytest.mark.parametrize(
    ("detector", "message"), [("forest", "must be one of"), (LocalOutlierFactor(), "novelty=True")]
)
def test_bad_detectors_are_named(detector, message):
    with pytest.raises(InputError, match=message):
        AnomalyClassifier(detector).fit(*ring(100, 5))
