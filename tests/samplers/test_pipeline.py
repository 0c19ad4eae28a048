import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.preprocessing import StandardScaler

from steelyard.base import FunctionSampler
from steelyard.exceptions import InputError
from steelyard.over_sampling import SMOTE
from steelyard.pipeline import Pipeline, make_pipeline
from steelyard.under_sampling import RandomUnderSampler, TomekLinks
from tests.samplers.helpers import blobs

X, y = blobs(120, 30)


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None, X_val=None):
        self.seen_ = {"X": X, "y": y, "weights": sample_weight, "groups": groups, "X_val": X_val}
        return self


def smote():
    return SMOTE(random_state=0)


def by_hand():
    scaler = StandardScaler().fit(X)
    model = LogisticRegression().fit(*smote().fit_resample(scaler.transform(X), y))
    return model.predict_proba(scaler.transform(X))


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(), smote(), LogisticRegression()],
        [None, StandardScaler(), "passthrough", smote(), LogisticRegression()],
        [make_pipeline(StandardScaler(), smote()), LogisticRegression()],
        [make_pipeline(StandardScaler(), smote(), "passthrough"), LogisticRegression()],
        [StandardScaler(), make_pipeline(smote(), LogisticRegression())],
        [sklearn.pipeline.make_pipeline(StandardScaler(), smote()), LogisticRegression()],
    ],
)
@pytest.mark.parametrize("cached", [False, True])
def test_resamples_while_fitting_and_never_while_predicting(steps, cached, tmp_path):
    pipeline = make_pipeline(*steps, memory=str(tmp_path) if cached else None)
    for _ in range(2):
        np.testing.assert_array_equal(clone(pipeline).fit(X, y).predict_proba(X), by_hand())


def test_memory_spares_the_second_fit(tmp_path):
    pipeline = make_pipeline(SMOTE(), Recorder(), memory=str(tmp_path))
    first, second = (clone(pipeline).fit(X, y)[-1].seen_["X"] for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_searches_and_cross_validation():
    pipeline = make_pipeline(smote(), LogisticRegression())
    search = GridSearchCV(pipeline, {"smote": [smote(), "passthrough"]}, scoring="recall").fit(X, y)
    assert isinstance(search.best_params_["smote"], SMOTE)
    assert cross_val_score(pipeline, X, y, scoring="roc_auc").mean() > 0.6


@pytest.mark.parametrize("nested", [False, True])
def test_weights_and_groups_follow_their_rows(nested):
    samplers = [TomekLinks(), smote(), RandomUnderSampler(sampling_strategy={0: 50})]
    pipeline = make_pipeline(*([make_pipeline(*samplers)] if nested else samplers), Recorder())
    pipeline.fit(
        X, y, recorder__sample_weight=X[:, 0], recorder__groups=pd.Series(y), recorder__X_val=X
    )
    seen = pipeline[-1].seen_
    assert seen["groups"].tolist() == seen["y"].tolist() and seen["X_val"] is X
    np.testing.assert_array_equal(seen["weights"][:80], seen["X"][:80, 0])


def test_weights_are_refused_where_they_cannot_follow():
    pipeline = make_pipeline(FunctionSampler(func=lambda X, y: (X[::-1], y[::-1])), Recorder())
    with pytest.raises(InputError, match="sample_weight cannot follow its rows"):
        pipeline.fit(X, y, recorder__sample_weight=X[:, 0])


def test_other_peoples_samplers():
    peer = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler()
    seen = make_pipeline(peer, Recorder()).fit(X, y, recorder__sample_weight=X[:, 0])[-1].seen_
    np.testing.assert_array_equal(seen["weights"], seen["X"][:, 0])


def test_feature_names_pass_any_sampler():
    class Bare(BaseEstimator):
        def fit_resample(self, X, y):
            return X, y

    model = make_pipeline(Bare(), StandardScaler()).fit(np.eye(3), [0, 0, 1])
    assert model.get_feature_names_out(list("abc")).tolist() == list("abc")


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        recorder = Recorder().set_fit_request(sample_weight="amount", X_val=True)
        halve = FunctionSampler(func=lambda X, y, step: (X[::step], y[::step]))
        steps = StandardScaler(), RandomUnderSampler(), recorder
        pipeline = make_pipeline(*steps, transform_input=["X_val"])
        seen = pipeline.fit(X, y, amount=y + 1, X_val=X[:5])[-1].seen_
        np.testing.assert_array_equal(seen["weights"], seen["y"] + 1)
        np.testing.assert_array_equal(seen["X_val"], pipeline[0].transform(X[:5]))
        asking = clone(make_pipeline(halve.set_fit_resample_request(step=True)))
        assert len(asking.fit_resample(X, y, step=2)[1]) == 75
        model = LogisticRegression().set_fit_request(sample_weight="amount")
        params = {"groups": np.arange(150) % 7, "amount": y + 1}
        pipeline = make_pipeline(smote(), model.set_score_request(sample_weight=True))
        assert cross_val_score(pipeline, X, y, cv=GroupKFold(3), params=params).min() > 0


def test_frames_feature_names_and_slices():
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = make_pipeline(smote(), StandardScaler(), LogisticRegression())
    pipeline.set_output(transform="pandas").fit(frame, y)
    assert pipeline[-1].feature_names_in_.tolist() == ["a", "b"]
    assert pipeline[:-1].get_feature_names_out().tolist() == ["a", "b"]
    assert isinstance(pipeline[:2], Pipeline) and len(pipeline[:2].transform(frame)) == 150


def test_methods_follow_the_last_step():
    assert len(make_pipeline(StandardScaler(), smote()).fit_resample(X, y)[1]) == 240
    assert len(make_pipeline(smote(), StandardScaler()).fit_transform(X, y)) == 240
    assert len(make_pipeline(smote(), KMeans(2)).fit_predict(X, y)) == 240
    assert not hasattr(make_pipeline(smote(), KMeans(2)), "predict_proba")
    with pytest.raises(NotFittedError):
        make_pipeline(smote(), LogisticRegression()).predict(X)


def test_bad_steps_and_parameters():
    with pytest.raises(TypeError, match="'logisticregression' comes before the last"):
        make_pipeline(LogisticRegression(), Recorder()).fit(X, y)
    with pytest.raises(InputError, match="as in recorder__sample_weight"):
        make_pipeline(smote(), Recorder()).fit(X, y, sample_weight=y)


def test_weights_follow_through_one_sampler_used_twice():
    tomek, rows = TomekLinks(), range(len(y))
    seen = make_pipeline(tomek, tomek, Recorder()).fit(X, y, recorder__sample_weight=rows)[-1].seen_
    np.testing.assert_array_equal(X[seen["weights"]], seen["X"])
