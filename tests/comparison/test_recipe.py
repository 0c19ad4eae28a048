from dataclasses import replace

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from steelyard.comparison import _compare


@pytest.fixture
def crown(monkeypatch):
    """Make the last strategy the winner, whatever it scored."""
    judge = _compare.judge

    def rigged(study, ranked, *rest):
        return replace(judge(study, ranked, *rest), best=ranked[-1].strategy.name)

    monkeypatch.setattr(_compare, "judge", rigged)


def rebuilt(result, **names):
    exec(result.code, names)
    return names["model"]


@pytest.mark.parametrize(
    ("remedy", "model", "weighted"),
    [
        ("smote:ratio=0.5", "logistic", True),
        ("random-under", "tree", False),
        ("class-weight", GaussianNB(), False),
        ("class-weight", GaussianNB(), True),
        (SMOTE(k_neighbors=3), LinearSVC(), False),
    ],
)
def test_the_code_rebuilds_the_best_pipeline(compare, customers, crown, remedy, model, weighted):
    X, y = customers.drop("status"), customers["status"].to_numpy()
    weights = np.random.default_rng(0).uniform(1, 3, len(y)) if weighted else None
    result = compare(X, y, remedies=remedy, models=model, sample_weight=weights, folds=3)
    again, best = rebuilt(result, X=X, y=y, sample_weight=weights), result.best_pipeline
    method = "predict_proba" if hasattr(best, "predict_proba") else "decision_function"
    np.testing.assert_allclose(getattr(again, method)(X), getattr(best, method)(X), atol=1e-9)
    assert (again.predict(X) == best.predict(X)).all()
    assert 0.05 < np.mean(best.predict(X.drop("customer_id")) == "gone") < 0.35


def test_the_pipeline_is_the_one_that_was_measured(compare, customers, crown):
    X, y = customers.drop("status"), customers["status"].to_numpy()
    result = compare(X, y)
    test = result.predictions.fold == 0
    model = clone(result.best_pipeline).fit(X.filter(~test), y[~test])
    measured = result.predictions.probabilities[result.verdict.best][test]
    np.testing.assert_allclose(model.predict_proba(X.filter(test)), measured, atol=1e-5)


def test_after_a_sample_the_refit_tunes_on_the_whole_table(compare, blobs):
    X, y = blobs(3000, 60)
    groups = np.arange(len(y)) // 2
    result = compare(X, y, remedies=[], max_rows=500, groups=groups, costs={1: 10})
    best, again = result.best_pipeline, rebuilt(result, X=X, y=y, groups=groups)
    assert best.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)
    assert best.threshold_ == again.threshold_ == pytest.approx(1 / 11, abs=0.06)


@pytest.mark.parametrize("by_name", [False, True])
def test_auto_is_rebuilt_with_its_groups(compare, customers, by_name, monkeypatch):
    judge = _compare.judge
    monkeypatch.setattr(_compare, "judge", lambda *given: replace(judge(*given), best="auto"))
    X, y = customers[:200].drop("status"), customers[:200]["status"]
    result = compare(X, y, remedies="auto", groups="shop" if by_name else X["shop"], folds=2)
    assert result["auto"].roc_auc > 0.7
    assert ("DropColumns" in result.code) == by_name
    again = rebuilt(result, X=X, y=y, groups=X["shop"])
    np.testing.assert_allclose(again.predict_proba(X), result.best_pipeline.predict_proba(X))


def test_the_refit_leaves_out_made_up_rows(compare, blobs):
    X, y = SMOTE(random_state=0).fit_resample(*blobs(600, 60, 40))
    result = compare(X, y, remedies=[])
    probabilities = result.best_pipeline.predict_proba(X)
    assert probabilities[:700, 0].mean() > 0.8
    np.testing.assert_allclose(rebuilt(result, X=X, y=y).predict_proba(X), probabilities)
