import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from steelyard._table import as_labels
from steelyard.classifiers import C45Classifier
from steelyard.ensemble import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    RandomForestClassifier,
    RUSBoostClassifier,
    SelfPacedEnsembleClassifier,
)
from steelyard.ensemble._boosting import AdaBoost
from steelyard.ensemble._self_paced import draw_by_hardness
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.over_sampling import SMOTE, SMOTENC
from steelyard.pipeline import make_pipeline

BAGGED = [
    BalancedRandomForestClassifier(8, random_state=0),
    RandomForestClassifier(8, random_state=0),
    BalancedBaggingClassifier(n_estimators=4, random_state=0),
    EasyEnsembleClassifier(2, AdaBoostClassifier(n_estimators=5), random_state=0),
]
MODELS = [
    *BAGGED,
    RUSBoostClassifier(n_estimators=8, random_state=0),
    SelfPacedEnsembleClassifier(n_estimators=5, random_state=0),
]


def name(model):
    return type(model).__name__


@pytest.fixture(params=MODELS, ids=name)
def model(request):
    return clone(request.param)


def blobs(*sizes, apart=1.0, seed=0, columns=2):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), columns))
    X[:, 0] += apart * y
    return X, y


def customers(rows=300):
    random = np.random.default_rng(0)
    plan = random.choice(["basic", "gold", "trial"], rows, p=[0.6, 0.3, 0.1])
    columns = {
        "age": np.where(random.random(rows) < 0.1, np.nan, random.normal(40, 9, rows)),
        "plan": plan,
        "joined": np.datetime64("2020-01-01", "ms") + random.integers(99, size=rows) * 86_400_000,
    }
    return columns, np.where(plan == "trial", "left", "stayed")


class Recorder(DummyClassifier):
    def fit(self, X, y, sample_weight=None):
        self.seen_ = X, y, sample_weight
        return super().fit(X, y)


# What every ensemble does.


def test_scikit_learns_checks(model):
    reason = "A repeated row changes the random draws."
    random_rows = {
        f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")
    }
    with warnings.catch_warnings(action="ignore"):
        check_estimator(model, expected_failed_checks=random_rows)


@pytest.mark.parametrize("sizes", [(300, 30), (300, 40, 20)], ids=str)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pl.DataFrame])
def test_rare_classes_are_found(model, sizes, container):
    X, y = blobs(*sizes, apart=5)
    names = np.array(["ok", "fraud", "error"])
    fresh, truth = blobs(*sizes, apart=5, seed=1)
    predicted = model.fit(container(X), names[y]).predict(container(fresh))
    assert balanced_accuracy_score(names[truth], predicted) > 0.85


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_with_categories_dates_and_gaps(model, frame):
    columns, y = customers()
    model.fit(frame(columns), y)
    assert balanced_accuracy_score(y, model.predict(frame(columns))) > 0.95
    assert list(columns)[model.feature_importances_.argmax()] == "plan"
    assert model.feature_importances_.shape == (3,)


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist])
def test_arrays_with_words(model, container):
    X, y = blobs(90, 10, apart=0)
    X = container(np.column_stack([X.astype(object), np.where(y, "web", "shop")]))
    assert roc_auc_score(y, model.fit(X, y).predict_proba(X)[:, 1]) > 0.95


def test_numbers_as_text_and_wide_indices_change_nothing(model):
    X, y = blobs(90, 10)
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for usual, odd in [(X, X.astype(str)), (sparse.csr_array(X), wide)]:
        expected = model.fit(usual, y).predict_proba(usual)
        assert np.array_equal(model.fit(odd, y).predict_proba(odd), expected)


def test_threads_layout_and_pickling_change_nothing(model):
    X, y = blobs(2500, 700, columns=25)
    expected = clone(model).fit(X, y).predict_proba(X)
    for n_jobs in (1, 3):
        if "n_jobs" in model.get_params():
            model.set_params(n_jobs=n_jobs)
        restored = pickle.loads(pickle.dumps(model.fit(np.asfortranarray(X), y)))
        np.testing.assert_array_equal(restored.predict_proba(X), expected)


def test_two_rare_rows_are_enough(model):
    X, y = blobs(60, 2)
    for seed in range(5):
        shares = model.set_params(random_state=seed).fit(X, y).predict_proba(X)
        np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_searching_a_pipeline(model):
    search = GridSearchCV(
        make_pipeline(SMOTE(), model), {f"{name(model).lower()}__n_estimators": [1, 3]}, cv=2
    )
    assert search.fit(*blobs(60, 20, apart=6)).best_score_ > 0.9


def test_scikit_learns_global_settings(model):
    columns, y = customers()
    with config_context(transform_output="pandas", enable_metadata_routing=True):
        pipeline = make_pipeline(model.set_fit_request(sample_weight=True))
        pipeline.fit(pd.DataFrame(columns), y, sample_weight=1.0 + (y == "left"))
        assert balanced_accuracy_score(y, pipeline.predict(pd.DataFrame(columns))) > 0.95


def test_infinity_is_refused_by_name(model):
    with pytest.raises(InputError, match="'amount' holds infinity"):
        model.fit(pl.DataFrame({"amount": [1, 2, np.inf, 4]}, strict=False), [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (BalancedRandomForestClassifier(0), "n_estimators"),
        (BalancedRandomForestClassifier(max_depth=0), "max_depth"),
        (BalancedRandomForestClassifier(max_samples=0.5), "needs bootstrap=True"),
        (BalancedRandomForestClassifier(class_weight="even"), "class_weight"),
        (BalancedRandomForestClassifier(replacement=False, oob_score=True), "no out-of-bag"),
        (BalancedRandomForestClassifier(sampling_strategy={7: 1}), "Class 7"),
        (BalancedBaggingClassifier(max_features=3), "the table has 50 and 2"),
        (BalancedBaggingClassifier(max_samples=0.0), "max_samples"),
        (BalancedBaggingClassifier(sampler="smote"), "fit_resample"),
        (BalancedBaggingClassifier("tree"), "must be a classifier"),
        (RUSBoostClassifier(learning_rate=0), "learning_rate"),
        (RUSBoostClassifier(KNeighborsClassifier()), "cannot be trained with weights"),
        (SelfPacedEnsembleClassifier(k_bins=0), "k_bins"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_settings_name_their_cause(bad, cause):
    with pytest.raises(ValueError, match=cause):
        bad.fit(*blobs(40, 10))


# Bagging.


@pytest.mark.parametrize("model", BAGGED, ids=name)
def test_a_warm_start_adds_the_members_of_a_longer_fit(model):
    X, y = blobs(100, 20)
    warm = clone(model).set_params(n_estimators=1, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=model.n_estimators).fit(X, y)
    np.testing.assert_array_equal(warm.predict_proba(X), clone(model).fit(X, y).predict_proba(X))
    with pytest.raises(InputError, match="classes of the first fit"):
        warm.set_params(n_estimators=20).fit(X, y + 1)


def test_members_remember_their_rows_through_a_warm_start_with_other_settings():
    X, y = blobs(100, 20)
    forest = BalancedRandomForestClassifier(2, warm_start=True).fit(X, y)
    before = forest.estimators_samples_
    forest.set_params(n_estimators=3, sampling_strategy=0.5, bootstrap=True).fit(X[5:], y[5:])
    np.testing.assert_array_equal(forest.estimators_samples_[:2], before)
    assert len(forest.estimators_samples_[2]) == 60


@pytest.mark.parametrize("replacement", [True, False])
def test_a_forests_samplers_repeat_its_draws(replacement):
    X, y = blobs(100, 20, 10)
    forest = BalancedRandomForestClassifier(3, replacement=replacement, random_state=0).fit(X, y)
    for sampler, rows, tree in zip(
        forest.samplers_, forest.estimators_samples_, forest, strict=True
    ):
        np.testing.assert_array_equal(sampler.sample_indices_, rows)
        np.testing.assert_array_equal(sampler.fit_resample(X, y)[0], X[rows])
        np.testing.assert_array_equal(tree.predict(X[rows]), y[rows])
        assert np.bincount(y[rows]).tolist() == [10, 10, 10]


@pytest.mark.parametrize(
    ("class_weight", "share"),
    [(None, 0.25), ({"no": 1, "yes": 6}, 2 / 3), ("balanced", 0.75), ("balanced_subsample", 0.5)],
)
def test_class_weights_apply_on_top_of_the_sample(class_weight, share):
    y = ["no"] * 90 + ["yes"] * 10
    forest = BalancedRandomForestClassifier(
        2, sampling_strategy={"no": 30}, class_weight=class_weight
    )
    assert forest.fit(np.zeros((100, 1)), y).predict_proba([[0]])[0, 1] == pytest.approx(share)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_out_of_bag_votes_are_even_and_from_trees_that_never_saw_the_row(bootstrap):
    X, y = blobs(200, 20)
    forest = BalancedRandomForestClassifier(40, oob_score=True, bootstrap=bootstrap, random_state=0)
    forest.fit(X, y)
    voted = np.array([np.isin(range(220), rows) for rows in forest._out_of_bag_rows(as_labels(y))])
    seen = np.array([np.isin(range(220), rows) for rows in forest.estimators_samples_])
    assert not (voted & seen).any()
    assert voted[:, y == 0].mean() == pytest.approx(voted[:, y == 1].mean(), rel=0.1)
    expected = np.average([tree.predict(X) for tree in forest], axis=0, weights=voted)
    np.testing.assert_allclose(forest.oob_decision_function_[:, 1], expected)


@pytest.mark.parametrize(
    "model",
    [
        BalancedRandomForestClassifier(),
        BalancedRandomForestClassifier(bootstrap=True),
        BalancedBaggingClassifier(n_estimators=40),
        BalancedBaggingClassifier(n_estimators=30, sampler=SMOTE(), max_features=2),
    ],
    ids=str,
)
def test_out_of_bag_results_on_noise_are_like_fresh_rows(model):
    (X, y), (fresh, _) = (blobs(1800, 200, apart=0, seed=seed, columns=5) for seed in (0, 1))
    model.set_params(oob_score=True, random_state=0).fit(X, y)
    assert roc_auc_score(y, model.oob_decision_function_[:, 1]) == pytest.approx(0.5, abs=0.07)
    assert average_precision_score(y, model.oob_decision_function_[:, 1]) < 0.14
    assert model.oob_score_ == pytest.approx(model.score(fresh, y), abs=0.06)


def test_rows_that_every_member_saw_have_no_out_of_bag_score():
    forest = BalancedRandomForestClassifier(1, oob_score=True, random_state=0)
    with pytest.warns(SteelyardWarning, match="got no vote"):
        forest.fit(*blobs(60, 12))
    assert np.isnan(forest.oob_decision_function_[forest.estimators_samples_[0]]).all()
    assert 0 <= forest.oob_score_ <= 1


@pytest.mark.parametrize(("sampler", "each"), [(None, 10), (SMOTE(k_neighbors=2), 50)])
def test_bags_are_balanced_and_weights_follow_their_rows(sampler, each):
    X, y = blobs(100, 20)
    bagging = BalancedBaggingClassifier(Recorder(), 3, max_samples=0.5, sampler=sampler)
    for member in bagging.fit(X, y, sample_weight=np.exp(X[:, 0])):
        rows, labels, weights = member["classifier"].seen_
        assert np.bincount(labels).tolist() == [each, each]
        np.testing.assert_allclose(weights[labels == 0], np.exp(rows[labels == 0, 0]))


def test_a_member_can_be_refitted_from_its_bag_and_columns():
    X, y = blobs(100, 20, columns=5)
    bagging = BalancedBaggingClassifier(
        LogisticRegression(solver="newton-cg"), 2, max_features=3
    ).fit(X, y)
    rows, columns = bagging.estimators_samples_[1], bagging.estimators_features_[1]
    again = clone(bagging[1]).fit(X[rows][:, columns], y[rows])
    np.testing.assert_allclose(again[-1].coef_, bagging[1][-1].coef_)
    assert bagging.decision_function(X).shape == (120,)


@pytest.mark.parametrize(
    "model",
    [
        BalancedBaggingClassifier(LogisticRegression(solver="newton-cg"), 2),
        BalancedBaggingClassifier(C45Classifier(), 5, max_features=2),
        BalancedBaggingClassifier(n_estimators=2, sampler=SMOTENC(["plan"])),
        RUSBoostClassifier(C45Classifier(), n_estimators=2),
        SelfPacedEnsembleClassifier(C45Classifier(), 2),
    ],
    ids=str,
)
def test_other_members_and_samplers_take_mixed_frames(model):
    columns, y = customers()
    model.set_params(random_state=0).fit(pd.DataFrame(columns), y)
    assert roc_auc_score(y, model.predict_proba(pd.DataFrame(columns))[:, 1]) > 0.95


# Boosting.


@pytest.mark.parametrize(("rows", "classes"), [(200, 2), (200, 3), (2000, 2)])
def test_boosting_all_rows_is_scikit_learns_adaboost(rows, classes):
    X, y = make_classification(
        rows, 6, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )
    settings = {"n_estimators": 12, "learning_rate": 0.7, "random_state": 0}
    ours, theirs = AdaBoost(**settings).fit(X, y), AdaBoostClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    for method in ("decision_function", "predict_proba", "predict"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
        stages = [list(getattr(model, f"staged_{method}")(X)) for model in (ours, theirs)]
        np.testing.assert_allclose(*stages, atol=1e-9)
    assert list(ours.staged_score(X, y)) == list(theirs.staged_score(X, y))


@pytest.mark.parametrize("seed", range(5))
def test_a_bad_round_is_redrawn(seed):
    X, y = blobs(900, 100, seed=seed)
    boosted = RUSBoostClassifier(random_state=seed).fit(X, y)
    assert len(boosted.estimators_) == len(boosted.samplers_) == len(boosted.pipelines_) == 50
    assert boosted.estimator_errors_.max() < 0.5
    assert np.bincount(y[boosted.samplers_[-1].sample_indices_]).tolist() == [100, 100]


def test_a_rounds_error_weights_the_classes_as_its_sample_does():
    X, y = blobs(900, 100)
    boosted = RUSBoostClassifier(n_estimators=1).fit(X, y)
    error = 1 - balanced_accuracy_score(y, boosted[0].predict(X))
    assert boosted.estimator_errors_[0] == pytest.approx(error)


def test_boosting_with_nothing_to_learn_says_so():
    with pytest.warns(SteelyardWarning, match="better than chance"):
        boosted = RUSBoostClassifier().fit(np.zeros((30, 1)), [0] * 25 + [1] * 5)
    assert boosted.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


# Self-paced sampling.


@pytest.mark.parametrize(
    ("pace", "replacement", "expected"),
    [(0, True, [90, 10]), (0.7, True, [67, 33]), (1e9, True, [50, 50]), (1e9, False, [80, 20])],
)
def test_bins_are_drawn_by_inverse_hardness_plus_pace(pace, replacement, expected):
    hardness = np.repeat([0.1, 0.9], [500, 20])
    drawn = draw_by_hardness(hardness, 100, pace, 5, replacement, np.random.default_rng(0))
    assert np.bincount(drawn >= 500).tolist() == expected
    assert replacement or len(set(drawn)) == 100


def test_later_members_draw_harder_rows():
    X, y = blobs(3000, 100, apart=3)
    members = SelfPacedEnsembleClassifier(GaussianNB(), 20, random_state=0).fit(X, y)
    # The rare class lies to the right, so that is where the common class's hard rows are.
    assert members[-1].theta_[0, 0] > members[1].theta_[0, 0] + 0.5
