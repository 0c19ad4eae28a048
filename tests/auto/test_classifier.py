import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn import config_context
from sklearn.metrics import average_precision_score, f1_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from steelyard.auto import AutoClassifier
from steelyard.auto._members import extra_trees, leafwise_boosting
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.over_sampling import SMOTE


def logistic_table(rows, seed=0, intercept=-4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    chance = expit(2 * X[:, 0] + intercept)
    return X, (random.random(rows) < chance).astype(int), chance


def test_scores_foretell_fresh_rows(fitted, claims):
    X, y = claims(4000, seed=1)
    found = {
        "average_precision": average_precision_score(y == "fraud", fitted.predict_proba(X)[:, 0]),
        "f1": f1_score(y, fitted.predict(X), pos_label="fraud"),
    }
    for name, value in found.items():
        assert fitted.scores_[name].low < value < fitted.scores_[name].high
    assert found["average_precision"] > 0.5


def test_it_tells_what_it_chose(fitted):
    assert fitted.pos_label_ == "fraud"
    assert sum(member["weight"] for member in fitted.members_.values()) == pytest.approx(1)
    assert next(iter(fitted.importances_)) == "amount"
    assert fitted.feature_importances_[:2].tolist() == [0, fitted.importances_["amount"]]
    assert f"Threshold: {fitted.threshold_:.4g}" in fitted.summary()
    assert "identifier_columns" in [notice.code for notice in fitted.notices_]


def test_predict_follows_the_threshold(fitted, claims):
    X, _ = claims(seed=1)
    flagged = fitted.predict_proba(X)[:, 0] >= fitted.threshold_
    assert ((fitted.predict(X) == "fraud") == flagged).all()
    assert fitted.threshold_ != 0.5


def test_threads_and_containers_change_nothing(fitted, claims):
    X, y = claims()
    again = AutoClassifier(n_jobs=3).fit(X.to_pandas(), y)
    np.testing.assert_array_equal(again.predict_proba(X.to_arrow()), fitted.predict_proba(X))


def test_a_row_is_predicted_alike_alone_and_after_pickling(fitted, claims):
    X, _ = claims(11, seed=1)
    copy = pickle.loads(pickle.dumps(fitted))
    alone = np.vstack([copy.predict_proba(X[row]) for row in range(len(X))])
    np.testing.assert_allclose(alone, fitted.predict_proba(X), rtol=1e-9)


def test_columns_are_matched_by_name(fitted, claims):
    X, _ = claims(20, seed=1)
    other = X.drop("claim_id").with_columns(note=pl.lit("x"), ratio=np.inf)
    expected = fitted.predict_proba(X)
    np.testing.assert_array_equal(fitted.predict_proba(other[other.columns[::-1]]), expected)
    strange = X.with_columns(plan=pl.lit("new"), shop=None, amount=None, filed=None)
    assert np.isfinite(fitted.predict_proba(strange)).all()
    with pytest.raises(InputError, match="'plan'"):
        fitted.predict(X.drop("plan"))


def test_a_weighted_sample_gives_the_real_shares():
    X, y, _ = logistic_table(6000)
    kept = (y == 1) | (np.arange(len(y)) % 20 == 0)
    model = AutoClassifier().fit(X[kept], y[kept], sample_weight=np.where(y[kept], 1, 20))
    fresh, _, chance = logistic_table(3000, seed=1)
    said = model.predict_proba(fresh)[:, 1]
    assert said.mean() == pytest.approx(chance.mean(), rel=0.2)
    assert np.abs(said - chance).mean() < 0.025
    assert model.scores_["average_precision"].no_skill == pytest.approx(y.mean(), rel=0.1)


def test_sampled_rows_give_the_real_shares(quick, monkeypatch):
    monkeypatch.setattr("steelyard.auto._fitting._MOST_HELD_OUT", 4000)
    X, y, chance = logistic_table(30_000, intercept=-5)
    model = AutoClassifier().fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)
    best = average_precision_score(y, chance)
    assert model.scores_["average_precision"].value == pytest.approx(best, abs=0.05)


def test_ten_rare_rows_are_enough():
    X = np.random.default_rng(0).normal(size=(300, 3))
    X[:10] += 2.5
    model = AutoClassifier().fit(X, np.arange(300) < 10)
    assert model.predict([[2.5, 2.5, 2.5], [0, 0, 0]]).tolist() == [True, False]


@pytest.mark.parametrize("leak", ["copies", "groups", "interpolated"])
def test_noise_scores_as_noise(leak, quick, monkeypatch):
    monkeypatch.setattr(AutoClassifier, "_members", {"forest": extra_trees})
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 5)), np.arange(300) < 60
    model, groups = AutoClassifier(), np.tile(np.arange(300), 3)
    if leak == "copies":
        model.fit(X[groups], y[groups])
    elif leak == "groups":
        visits = np.hstack([X[groups], random.normal(size=(900, 3))])
        model.fit(visits, y[groups], groups=groups)
    else:
        with pytest.warns(SteelyardWarning, match="interpolated"):
            model.fit(*SMOTE(random_state=0).fit_resample(X, y))
    assert model.scores_["roc_auc"].value < 0.62


def test_in_time_it_is_scored_forward_but_learns_the_latest_rows(quick):
    random = np.random.default_rng(0)
    day, y = np.arange(800), random.random(800) < 0.15
    late_sign = np.where(y & (day >= 700), "new trick", "none")
    X = pl.DataFrame({"day": day, "sign": late_sign, "noise": random.normal(size=800)})
    model = AutoClassifier(time="day").fit(X, y)
    assert model.scores_["roc_auc"].value < 0.6
    new = model.predict_proba(pl.DataFrame({"sign": ["new trick", "none"], "noise": [0.0, 0.0]}))
    assert new[0, 1] > new[1, 1]


def test_goals_and_costs(quick):
    (X, y, _), (fresh, truth, _) = logistic_table(3000), logistic_table(5000, seed=1)
    assert AutoClassifier(costs={1: 5}).fit(X, y).threshold_ == pytest.approx(1 / 6)
    assert AutoClassifier(threshold=0.3, pos_label=0).fit(X, y).threshold_ == 0.3
    found = AutoClassifier(threshold="recall=0.9").fit(X, y).predict(fresh)[truth == 1]
    assert 0.85 < found.mean() < 0.98


def test_many_classes_with_one_too_small_to_score(quick):
    y = np.repeat(["a", "b", "c", "d"], [200, 40, 15, 1])
    centres = {"a": [0, 0], "b": [4, 0], "c": [0, 4], "d": [4, 4]}
    X = np.random.default_rng(0).normal([centres[label] for label in y])
    model = AutoClassifier().fit(X, y)
    assert model.predict([[0, 0], [4, 0], [0, 4]]).tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(
        model.predict_proba(X).mean(axis=0), [0.78, 0.16, 0.06, 0], atol=0.02
    )
    assert model.threshold_ is None
    assert (AutoClassifier(costs={"c": 1e9}).fit(X, y).predict(X) == "c").mean() > 0.9


def test_a_class_that_comes_too_late_to_learn_keeps_its_share(quick):
    y = np.r_[np.tile([0, 0, 1], 50), 2]
    X = np.random.default_rng(0).normal(y[:, None], size=(151, 2))
    model = AutoClassifier().fit(X, y, time=np.arange(151))
    assert model.predict_proba(X)[:, 2].mean() == pytest.approx(1 / 151, rel=0.2)


def test_rows_of_no_weight_are_not_learnt(quick):
    X, y, _ = logistic_table(1000, intercept=-2)
    real = np.arange(1000) < 300
    model = AutoClassifier().fit(X, np.where(real, y, 1 - y), sample_weight=real)
    assert average_precision_score(y, model.predict_proba(X)[:, 1]) > 0.6


def test_a_wild_cell_or_a_large_offset_hides_nothing(quick):
    X, y, _ = logistic_table(1000, intercept=-2)
    X += 1e9
    X[0, 0] = 1e18
    assert AutoClassifier().fit(X, y).scores_["roc_auc"].value > 0.8


def test_a_sparse_matrix_is_as_its_dense_twin(quick):
    X, y, _ = logistic_table(300, intercept=-2)
    model = AutoClassifier().fit(sparse.csr_array(X), y)
    expected = AutoClassifier().fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(sparse.coo_matrix(X)), expected)


def test_lightgbm_is_silent_on_every_thread(capfd, monkeypatch, quick):
    monkeypatch.setattr(AutoClassifier, "_members", {"boosting": leafwise_boosting})
    X = np.random.default_rng(0).normal(size=(100, 2))
    AutoClassifier(n_jobs=3).fit(X, X[:, 0] > 1)
    assert capfd.readouterr().out == ""


def test_no_time_still_gives_a_model():
    X, y, _ = logistic_table(300, intercept=-2)
    model = AutoClassifier(time_limit=0).fit(X, y)
    assert list(model.members_) == ["leaf-wise boosting"]
    assert model.notices_[-1].code == "time_limit"
    assert model.scores_["roc_auc"].value > 0.7


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"threshold": "best"}, "goal must be"),
        ({"threshold": "cost"}, "needs costs"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"costs": {"x": 1}}, "costs names 'x'"),
        ({"pos_label": 7}, "not a valid label"),
        ({"time_limit": -1}, "time_limit"),
        ({"groups": "patient"}, "no column names"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        AutoClassifier(**parameters).fit(*logistic_table(200, intercept=-2)[:2])


EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "folds differ when rows are repeated",
    "check_sample_weight_equivalence_on_sparse_data": "folds differ when rows are repeated",
    "check_classifiers_train": "predict follows a tuned threshold, not the likeliest class",
    "check_supervised_y_2d": "labels in a one-column frame are taken without a warning",
}


@parametrize_with_checks([AutoClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learn_conventions(estimator, check, quick):
    check(estimator)


def test_works_where_scikit_learn_is_set_to_give_frames():
    X, y, _ = logistic_table(200, intercept=-2)
    expected = AutoClassifier().fit(X, y).predict_proba(X)
    with config_context(transform_output="pandas"):
        np.testing.assert_array_equal(AutoClassifier().fit(X, y).predict_proba(X), expected)
