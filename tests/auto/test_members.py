"""Each part against its library or its slow definition."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import ExtraTreeClassifier

from steelyard.auto._features import Curve, joined, learn_features
from steelyard.auto._fold import Data, Fold, sample_classes
from steelyard.auto._logistic import fit_logistic
from steelyard.auto._members import MEMBERS
from steelyard.auto._members.kernel import _newton
from steelyard.auto._members.trees import pack, read_booster, read_tree, start_booster
from steelyard.auto._model import Forest, Kernel, Oblivious, Trees
from steelyard.auto._model.parts import likeness
from steelyard.auto._training import weigh


@pytest.fixture
def random():
    return np.random.default_rng(0)


def fold_of(X, y, random, categorical=(), effort=1.0):
    X, rows = X.astype(np.float32), np.arange(len(y))
    data = Data(X, learn_features(X, categorical), y.astype(np.intp), np.ones(len(y)), rows // 2)
    return Fold(data, 1, rows[::2], rows[1::2], effort, random)


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_learns_real_odds_from_a_sample_and_ships_what_it_showed(name, random):
    X = random.normal(size=(6000, 3))
    y = random.random(6000) < expit(2 * X[:, 0] - 4)
    fold = fold_of(X, y, random, effort=0.001)
    stages = [stage for _, stage in zip(range(3), MEMBERS[name](fold), strict=False)]
    for stage in stages:
        np.testing.assert_allclose(stage.finish().score(fold.held_out), stage.held_out, atol=1e-3)
        stage.finish().check(fold.width)
    assert roc_auc_score(y[fold.test], stages[-1].held_out) > 0.8
    assert expit(stages[-1].held_out).mean() == pytest.approx(y.mean(), rel=0.5)


def test_copied_trees_are_lightgbms(random):
    X = random.normal(size=(601, 4)).round(1)
    fold = fold_of(X, X[:, 0] * X[:, 1] > 0.5, random)
    booster = start_booster(fold, fold.sample(1000), {})
    for _ in range(10):
        booster.update()
    trees = Trees(np.empty((4, 0)), *pack(read_booster(booster, 0)), 0.0)
    expected = booster.predict(fold.held_out, raw_score=True)
    np.testing.assert_allclose(trees.score(fold.held_out), expected, atol=1e-5)


def test_copied_trees_are_scikit_learns_even_on_a_cut(random):
    X = random.normal(size=(200, 1)).astype(np.float32)
    tree = ExtraTreeClassifier(random_state=0).fit(X, random.random(200) < 0.3)
    edges = tree.tree_.threshold.astype(np.float32)[:, None]
    forest = Forest(np.empty((1, 0)), *pack([read_tree(tree.tree_)]), 0.0)
    expected = logit((tree.predict_proba(edges)[:, 1] + 0.005) / 1.01)
    np.testing.assert_allclose(forest.score(edges), expected)


def test_oblivious_trees_by_definition(random):
    X, cuts, values = (random.normal(size=s).astype(np.float32) for s in [(9, 4), (5, 3), (5, 8)])
    features = random.integers(4, size=(5, 3), dtype=np.int32)
    leaves = (X[:, features] > cuts) @ [1, 2, 4]
    expected = 1 + values[np.arange(5), leaves].sum(axis=1, dtype=float)
    np.testing.assert_allclose(Oblivious(features, cuts, values, 1.0).score(X), expected)


def test_kernel_by_definition(random):
    X, centres = random.normal(size=(2, 7, 3)).astype(np.float32)
    scales, weights = random.random(3), random.normal(size=7)
    squares = (((X[:, None].astype(float) - centres) * scales) ** 2).sum(axis=2)
    found = Kernel(centres, scales, weights, 1.0).score(X)
    np.testing.assert_allclose(found, 1 + (weights / (1 + squares)).sum(axis=1))


def test_newton_finds_the_posterior_mode(random):
    X = random.normal(size=(80, 2)).astype(np.float32)
    y, gram, dual = (X[:, 0] > 0.7).astype(float), likeness(X, X), np.zeros(80)
    for _ in range(5):
        dual = _newton(gram, y, np.ones(80), np.full(80, -1.0), 5, dual)
    np.testing.assert_allclose(dual, 5 * (y - expit((gram + 1) @ dual - 1)), atol=1e-3)


def test_curves_interpolate(random):
    knots, values = np.sort(random.normal(size=9)), random.normal(size=9)
    cells = np.r_[np.nan, random.normal(0, 2, 50)].astype(np.float32)
    found = joined([Curve(0, knots, values, 7.0)]).trace(cells[:, None])[:, 0]
    np.testing.assert_allclose(found, np.r_[7, np.interp(cells[1:], knots, values)], rtol=1e-6)


def test_logistic_regression_is_scikit_learns(random):
    X, weights = random.normal(size=(200, 3)), random.random(200)
    y = (random.logistic(size=200) < X[:, 0]).astype(float)
    peer = LogisticRegression(C=0.5, tol=1e-8).fit(X, y, sample_weight=weights)
    found = fit_logistic(X, y, weights, 2, np.zeros(4))
    np.testing.assert_allclose(found, np.append(peer.coef_, peer.intercept_), atol=0.01)


def test_rates_do_not_show_a_rows_own_label(random):
    levels, y = random.integers(500, size=(4000, 1)), random.random(4000) < 0.2
    sample = fold_of(levels, y, random, categorical=[0]).sample(4000)
    assert roc_auc_score(sample.y, sample.X[:, -1]) == pytest.approx(0.5, abs=0.06)
    fold = fold_of(levels, levels[:, 0] % 5 == 0, random, categorical=[0])
    assert roc_auc_score(levels[fold.test, 0] % 5 == 0, fold.held_out[:, -1]) > 0.95


def test_only_large_classes_are_thinned(random):
    codes = np.repeat([0, 1, 2], [1000, 10, 200])
    assert np.bincount(codes[sample_classes(codes, 110, random)]).tolist() == [50, 10, 50]


def test_the_blend_drops_noise_and_calibrates(random):
    truth = random.normal(-3, 2, 20_000)
    y = (random.random(20_000) < expit(truth)).astype(float)
    members = np.column_stack([truth / 2 + 1, random.normal(size=20_000)])
    weights, offset = weigh(members, y, np.ones(20_000))
    assert weights[1] == 0
    assert (weights[0], offset) == pytest.approx((2, -2), abs=0.15)
