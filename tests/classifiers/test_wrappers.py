"""What all the wrapping classifiers must do alike."""

import datetime

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from steelyard.classifiers import (
    AnomalyClassifier,
    CostSensitiveClassifier,
    ResampledClassifier,
    ThresholdClassifier,
)
from steelyard.exceptions import InputError
from steelyard.over_sampling import RandomOverSampler
from steelyard.preprocessing import TableEncoder

LOGISTIC = LogisticRegression()
FOLDED = [
    ThresholdClassifier(LOGISTIC),
    CostSensitiveClassifier(LOGISTIC),
    ResampledClassifier(LOGISTIC, RandomOverSampler()),
    AnomalyClassifier("one_class_svm"),
]
MODELS = [
    *FOLDED,
    CostSensitiveClassifier(LOGISTIC, method="weights"),
    ResampledClassifier(LOGISTIC),
]


def by_design(model):
    """The checks that scikit-learn's own threshold tuner and random ensembles also declare."""
    if isinstance(getattr(model, "threshold", None), str):
        return {"check_classifiers_train": "predict is not the likeliest class"}
    if isinstance(model, ResampledClassifier):
        reason = "a row of weight 2 is drawn as one row"
        return {
            f"check_sample_weight_equivalence_on_{kind}_data": reason
            for kind in ("dense", "sparse")
        }
    return {}


@parametrize_with_checks(
    [clone(model).set_params(cv=2) for model in [*MODELS, AnomalyClassifier("one_class_svm", 0.5)]],
    expected_failed_checks=by_design,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_raw_tables_give_one_answer_in_every_container(model, blobs):
    X, y, _ = blobs(400, gap=4)
    columns = {
        "size": [None if row % 9 == 0 else value for row, value in enumerate(X[:, 0].tolist())],
        "plan": [["basic", "gold", None][row % 3] for row in range(400)],
        "since": [datetime.datetime(2020, 1, 1 + row % 2) for row in range(400)],
    }
    labels = np.array(["ok", "fraud"])[y]
    found = []
    for frame, column in [
        (pd.DataFrame, pd.Series),
        (pl.DataFrame, pl.Series),
        (pa.table, pa.array),
    ]:
        fitted = clone(model).fit(frame(columns), column(labels))
        found.append(fitted.predict_proba(frame(columns))[:, 0])
        assert set(fitted.predict(frame(columns))) == {"ok", "fraud"}
    assert found[0] == pytest.approx(found[1]) and found[0] == pytest.approx(found[2])
    assert roc_auc_score(y, found[0]) > 0.8


@pytest.mark.parametrize("model", FOLDED)
def test_searches_splitters_and_workers(model, blobs):
    X, y, _ = blobs(400, gap=4)
    grid = {"model__cv": [2, TimeSeriesSplit(2)]}
    pipeline = sklearn.pipeline.Pipeline([("encode", TableEncoder()), ("model", model)])
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2, error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.85
    with joblib.parallel_config("threading"):
        threaded = clone(model).set_params(n_jobs=2).fit(X, y)
    assert np.array_equal(threaded.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("model", [model for model in MODELS if hasattr(model, "estimator")])
def test_weights_reach_the_end_of_a_pipeline(model, blobs):
    X, y, _ = blobs(300)
    weights = np.random.default_rng(0).random(300)
    bare = clone(model).fit(X, y, weights).predict_proba(X)
    piped = clone(model).set_params(estimator=make_pipeline("passthrough", LOGISTIC))
    assert piped.fit(X, y, weights).predict_proba(X) == pytest.approx(bare)
    with sklearn.config_context(enable_metadata_routing=True):
        piped.estimator[-1].set_fit_request(sample_weight=True)
        assert piped.fit(X, y, weights).predict_proba(X) == pytest.approx(bare)


@pytest.mark.parametrize("model", FOLDED[:3])
def test_one_rare_row_cannot_be_held_out(model, blobs):
    with pytest.raises(InputError, match=r"Class 1 .* at least 2 rows"):
        clone(model).fit(blobs(50)[0], [1] + [0] * 49)


@pytest.mark.parametrize("model", FOLDED[:3])
def test_a_third_class_of_one_row_is_no_obstacle(model, blobs):
    X, y, _ = blobs(200)
    model = clone(model)
    if hasattr(model, "pos_label"):
        model.set_params(pos_label=1)
    probabilities = model.fit(X, np.r_[-1, y[1:]]).predict_proba(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert roc_auc_score(y, probabilities[:, 2]) > 0.75
