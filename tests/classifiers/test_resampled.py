import imblearn
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from steelyard.classifiers import ResampledClassifier
from steelyard.exceptions import InputError
from steelyard.over_sampling import RandomOverSampler
from steelyard.pipeline import make_pipeline
from steelyard.under_sampling import RandomUnderSampler


def test_under_sampling_is_corrected_by_the_formula(blobs):
    X, y, _ = blobs(2000)
    model = ResampledClassifier(
        LogisticRegression(), RandomUnderSampler(sampling_strategy={0: 300})
    )
    p, b = model.fit(X, y).estimator_.predict_proba(X)[:, 1], 300 / (y == 0).sum()
    assert model.predict_proba(X)[:, 1] == pytest.approx(b * p / (b * p - p + 1))


@pytest.mark.parametrize("sampler", [None, RandomOverSampler(), imblearn.over_sampling.SMOTE()])
def test_corrected_probabilities_are_the_true_ones(sampler, blobs):
    X, y, truth = blobs(8000)
    model = ResampledClassifier(LogisticRegression(), sampler).fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.01


def test_the_default_holds_where_the_formula_does_not(blobs):
    (X, y, _), (X_new, _, truth) = blobs(3000), blobs(3000, seed=1)
    model = ResampledClassifier(KNeighborsClassifier(), RandomOverSampler())
    default, formula = (
        model.set_params(correction=correction).fit(X, y).predict_proba(X_new)[:, 1]
        for correction in ("auto", "prior")
    )
    assert default.mean() == pytest.approx(y.mean(), abs=0.01)
    assert np.square(default - truth).mean() < np.square(formula - truth).mean() / 2


def test_weighted_shares_of_many_classes_are_restored():
    y = np.repeat([0, 1, 2], [600, 300, 100])
    model = ResampledClassifier(LogisticRegression()).fit(np.zeros((1000, 1)), y, 1 + 2 * (y == 2))
    assert model.predict_proba([[0]])[0] == pytest.approx([0.5, 0.25, 0.25], abs=1e-3)


def test_weights_are_never_matched_to_the_wrong_rows(blobs):
    model = ResampledClassifier(LogisticRegression(), imblearn.over_sampling.SMOTE())
    with pytest.raises(InputError, match="cannot follow its rows through SMOTE"):
        model.fit(*blobs(300)[:2], sample_weight=np.ones(300))


def test_a_chain_of_samplers_is_seeded_and_may_hold_no_transformer(blobs):
    X, y, _ = blobs(500)
    model = ResampledClassifier(LogisticRegression(), make_pipeline(RandomUnderSampler()), cv=2)
    assert np.array_equal(model.fit(X, y).predict_proba(X), model.fit(X, y).predict_proba(X))
    model.set_params(sampler=make_pipeline(StandardScaler(), RandomUnderSampler()))
    with pytest.raises(InputError, match="sampler holds a transformer"):
        model.fit(X, y)
