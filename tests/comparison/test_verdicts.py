import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.compare_verdicts import World, verdicts
from steelyard.comparison._intervals import Blocks, Estimate, joint_intervals


def test_equal_remedies_are_seldom_named():
    named = [each.code == "winner" for each in verdicts(World("", 100, 4), runs=60)]
    assert np.mean(named) <= 0.1


def test_a_true_gain_is_usually_found():
    found = [each.best == "1" for each in verdicts(World("", 1000, 3, 0.05, shared=0.8), runs=15)]
    assert np.mean(found) >= 0.8


def test_a_remedy_that_helps_wins(compare, blobs):
    X, y = blobs(4000, 300, apart=2, columns=2)
    result = compare(
        X, y, models={"knn": KNeighborsClassifier(1)}, remedies="smote", metric="roc_auc"
    )
    assert result["smote + knn"].gain_over_own_model == pytest.approx(
        result["smote + knn"].gain.estimate
    )
    assert (result.verdict.code, result.verdict.best) == ("winner", "smote + knn")


def test_a_remedy_gets_no_credit_for_a_better_model(compare, blobs):
    result = compare(*blobs(500, 100), models=[DummyClassifier(), "logistic"])
    assert result.strategies[0].name == result.verdict.baseline == "logistic"
    assert result.verdict.headline == "Nothing beats the baseline."


def test_the_jackknife_of_a_mean_is_its_standard_error():
    values = np.random.default_rng(0).normal(size=(5, 12))
    values -= values.mean(axis=1, keepdims=True)  # The folds agree.
    blocks = Blocks(np.zeros(12, int), np.arange(12), np.ones(12), seed=0)
    scores = [np.array([fold[kept].mean() for kept in blocks.masks()]) for fold in values]
    steady, unknown = joint_intervals([Estimate.of(scores, scores)], 60) + joint_intervals(
        [Estimate.of(scores)], 60
    )
    error = np.sqrt(values.var(axis=1, ddof=1).mean() / 60)
    assert steady.high - steady.estimate == pytest.approx(1.673 * error, rel=0.01)  # Student's t
    assert unknown.high - unknown.estimate == pytest.approx(1.673 * error * 2**0.5, rel=0.01)


def test_more_strategies_widen_intervals_unless_they_are_the_same():
    random = np.random.default_rng(0)
    gains = [Estimate(np.zeros(5), random.normal(size=(5, 12))) for _ in range(10)]
    alone, repeated, varied = (
        joint_intervals(g, 99)[0].high for g in (gains[:1], gains[:1] * 10, gains)
    )
    assert repeated == pytest.approx(alone, rel=0.03)
    assert varied > 1.4 * alone
    assert joint_intervals(gains[:1], 99, tried=9)[0].high >= 0.98 * varied


def test_the_learning_curve_tells_hunger_from_plenty(compare, blobs):
    options = {"remedies": [], "learning_curve": True}
    plenty = compare(*blobs(2000, 800), **options).learning_curve
    assert [point.rare_rows for point in plenty.points] == [80, 160, 320, 640]
    assert not plenty.more_would_help
    assert "unlikely" in plenty.advice

    random = np.random.default_rng(0)
    X = random.random((3000, 2))
    y = (random.random((20, 20)) < 0.1)[tuple((X * 20).astype(int).T)]
    assert compare(X, y, models=DecisionTreeClassifier(), **options).learning_curve.more_would_help
