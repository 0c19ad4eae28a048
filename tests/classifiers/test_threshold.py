from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from steelyard.classifiers import ThresholdClassifier
from steelyard.exceptions import InputError
from steelyard.metrics import geometric_mean_score


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize(
    ("goal", "measure"),
    [
        ("recall=0.8", recall_score),
        ("precision=0.5", precision_score),
        ("alerts=0.03", lambda _, flagged: flagged.mean()),
    ],
)
def test_a_requirement_holds_on_new_rows(estimator, goal, measure, blobs):
    (X, y, _), (X_new, y_new, _) = blobs(10_000), blobs(30_000, seed=1)
    names = np.array(["ok", "fraud"])
    flagged = ThresholdClassifier(estimator, goal).fit(X, names[y]).predict(X_new) == "fraud"
    assert measure(y_new, flagged) == pytest.approx(float(goal.split("=")[1]), rel=0.1)


def test_a_model_that_memorises_is_tuned_on_rows_it_never_saw(blobs):
    (X, y, _), (X_new, y_new, _) = blobs(1500, share=0.2), blobs(5000, seed=1, share=0.2)
    forest = RandomForestClassifier(20, random_state=0)
    model = ThresholdClassifier(forest, "recall=0.7", cv=3).fit(X, y)
    assert recall_score(y_new, model.predict(X_new)) > 0.65


def test_copies_in_one_group_do_not_vouch_for_each_other(blobs):
    X, y, _ = blobs(300, gap=0)
    rows = np.tile(np.arange(300), 5)
    model = ThresholdClassifier(KNeighborsClassifier(1), "precision=0.9")
    assert model.fit(X[rows], y[rows]).threshold_ == 0.5
    with pytest.raises(InputError, match=r"precision of 0\.9 cannot be met"):
        model.fit(X[rows], y[rows], groups=rows)


def test_least_cost_is_near_the_theory_and_f1_beats_a_half(blobs):
    X, y, _ = blobs(20_000)
    cheap = ThresholdClassifier(LogisticRegression(), "cost", costs={1: 5}).fit(X, y)
    assert cheap.threshold_ == pytest.approx(1 / 6, abs=0.04)
    tuned = ThresholdClassifier(LogisticRegression()).fit(X, y)
    assert f1_score(y, tuned.predict(X)) > f1_score(y, tuned.estimator_.predict(X)) + 0.05


def test_a_frozen_model_is_tuned_and_not_refitted(blobs):
    fitted, (X, y, _) = LogisticRegression().fit(*blobs(200)[:2]), blobs(1000, seed=1)
    model = ThresholdClassifier(FrozenEstimator(fitted), "alerts=0.05").fit(X, y)
    assert np.array_equal(model.predict_proba(X), fitted.predict_proba(X))
    assert model.predict(X).sum() == 50
    with pytest.raises(InputError, match="labels do not match"):
        model.fit(X, y + 1)


def test_a_frozen_pipeline_gets_the_table_it_was_fitted_on():
    X, y = [["a"]] * 20 + [["b"]] * 5, [0] * 20 + [1] * 5
    frozen = FrozenEstimator(make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X, y))
    assert ThresholdClassifier(frozen).fit(X, y, np.ones(25)).predict(X).tolist() == y


def test_many_classes(blobs):
    X, y, _ = blobs(500)
    y = np.where(y, 0, 1 + (X[:, 1] > 0))
    model = ThresholdClassifier(LogisticRegression(), 0.1).fit(X, y)
    scores = model.predict_proba(X)
    expected = np.where(scores[:, 0] >= 0.1, 0, 1 + scores[:, 1:].argmax(axis=1))
    assert np.array_equal(model.predict(X), expected)
    model.set_params(threshold={2: 0.5, 1: 0.4, 0: 0.1}).fit(X, y)
    assert np.array_equal(model.predict(X), (scores / [0.1, 0.4, 0.5]).argmax(axis=1))


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize(
    ("goal", "measure"),
    [("f1", partial(f1_score, average="macro")), ("gmean", geometric_mean_score)],
)
def test_a_class_that_cannot_be_learnt_does_not_spoil_the_rest(estimator, goal, measure, blobs):
    (X, y, _), (X_new, y_new, _) = blobs(3000, share=0.04), blobs(9000, seed=1, share=0.04)
    y[::70] = y_new[::70] = 2
    model = ThresholdClassifier(estimator, goal).fit(X, y)
    untuned = measure(y_new, model.estimator_.predict(X_new))
    assert measure(y_new, model.predict(X_new)) > untuned + 0.03


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": "recall=1.1"}, "cannot be met"),
        ({"threshold": "cost"}, "needs two classes and their costs"),
        ({"costs": {1: 5}}, "would be ignored"),
        ({"threshold": {1: 0.2}}, "for each of"),
        ({"threshold": 30}, "from 0 to 1"),
        ({"pos_label": "fraud"}, "not a valid label"),
        ({"cv": 1}, "cv must be"),
        ({"estimator": "forest"}, "must be a classifier"),
    ],
)
def test_bad_settings_are_named(options, message, blobs):
    with pytest.raises(InputError, match=message):
        ThresholdClassifier(LogisticRegression()).set_params(**options).fit(*blobs(100)[:2])
