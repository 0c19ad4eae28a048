"""The compiled tree, against trying every cut."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import xlogy
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier, export_text

from steelyard._trees.stump import grow_stump
from steelyard.ensemble import RandomForestClassifier


def single_tree(X, y, weights=None, **params):
    forest = RandomForestClassifier(1, bootstrap=False, max_features=None, random_state=0, **params)
    return forest.fit(X, y, weights)[0]


def awkward_table(seed, rows):
    random = np.random.default_rng(seed)
    columns = [
        random.normal(size=rows),
        random.integers(4, size=rows),
        random.random(rows) < 0.1,
        np.where(random.random(rows) < 0.8, 7, -2),
        10 ** random.uniform(-30, 30, rows),
        np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows).round(1)),
        np.where(random.random(rows) < 0.5, np.nan, 1),
        np.zeros(rows),
    ]
    y = np.append([0, 1], random.random(rows - 2) < 0.3)
    return np.column_stack(columns).astype(np.float32), y, random.uniform(0.1, 3, rows)


def cost(y, weights, criterion):
    counts = np.bincount(y, weights, 2)
    if criterion == "gini":
        return counts.sum() - (counts**2).sum() / counts.sum()
    return -xlogy(counts, counts / counts.sum()).sum() / np.log(2)


def lowest_cost(X, y, weights, criterion, min_leaf):
    sides = [
        (column <= value) | (np.isnan(column) & missing_left)
        for column in X.T
        for value in np.unique(column)
        for missing_left in (False, True)
    ]
    costs = [
        cost(y[left], weights[left], criterion) + cost(y[~left], weights[~left], criterion)
        for left in sides
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    return min(costs, default=None)


@given(
    st.integers(0, 1000),
    st.integers(2, 70),
    st.sampled_from(["gini", "entropy"]),
    st.integers(1, 4),
)
def test_every_node_takes_the_best_cut(seed, rows, criterion, min_leaf):
    X, y, weights = awkward_table(seed, rows)
    tree = single_tree(X, y, weights, criterion=criterion, min_samples_leaf=min_leaf).tree_
    costs = tree.impurity * tree.weighted_n_node_samples
    for node, here in enumerate(tree.decision_path(X).toarray().T.astype(bool)):
        assert tree.n_node_samples[node] == here.sum()
        assert tree.value[node, 0, 1] == pytest.approx(np.average(y[here], weights=weights[here]))
        best = lowest_cost(X[here], y[here], weights[here], criterion, min_leaf)
        children = [tree.children_left[node], tree.children_right[node]]
        if children[0] < 0:
            assert best is None or len(set(y[here])) == 1
        else:
            assert costs[children].sum() == pytest.approx(best, abs=1e-9)


@given(st.integers(0, 1000), st.integers(2, 70))
def test_the_numpy_stump_takes_the_best_cut(seed, rows):
    X, y, weights = awkward_table(seed, rows)
    X = np.nan_to_num(X)
    stump = grow_stump(X, np.where(y, weights, -weights))
    left = stump.apply(X) == 1
    found = [cost(y[side], weights[side], "gini") for side in (left, ~left)]
    assert sum(found) == pytest.approx(lowest_cost(X, y, weights, "gini", 1), abs=1e-9)
    assert (stump.impurity * stump.weighted_n_node_samples)[1:] == pytest.approx(found, abs=1e-9)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.02},
        {"min_samples_split": 600, "max_depth": 5},
        {"min_weight_fraction_leaf": 0.05},
        {"min_impurity_decrease": 0.002, "criterion": "log_loss"},
    ],
    ids=str,
)
def test_limits_give_scikit_learns_tree(limit):
    X, y = make_classification(4000, 6, n_informative=4, n_redundant=0, flip_y=0.3, random_state=0)
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * np.linspace(1, 2, len(y))
    if "min_samples_leaf" in limit:
        weights += 1  # A share of the rows counts only those with weight.
    ours, theirs = single_tree(X, y, weights, **limit), DecisionTreeClassifier(**limit)
    theirs.fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert export_text(ours) == export_text(theirs)


def test_a_tree_reads_any_layout_and_survives_pickling():
    X, y = make_classification(3000, 6, random_state=0)
    tree = pickle.loads(pickle.dumps(single_tree(X, y)))
    for layout in (np.asarray, np.asfortranarray, sparse.csr_matrix):
        np.testing.assert_array_equal(tree.predict(layout(X)), y)


def test_a_chain_of_dummies_does_not_overflow_the_stack():
    X, y = np.eye(400), np.arange(400) % 2
    tree = single_tree(X, y)
    assert tree.get_depth() == 200
    np.testing.assert_array_equal(tree.predict(X), y)


def test_each_column_is_searched_equally_often():
    X, y = np.tile(np.arange(20.0), (5, 1)).T, np.arange(20) // 10
    forest = RandomForestClassifier(500, max_features=1, random_state=0).fit(X, y)
    np.testing.assert_allclose(forest.feature_importances_, 0.2, atol=0.06)


def test_a_forest_pickled_by_the_first_release_opens():
    X, y = np.arange(40.0)[:, None], np.arange(40) % 8 == 0
    forest = RandomForestClassifier(3, random_state=0).fit(X, y)
    saved = pickle.dumps(forest, protocol=0)
    earlier = saved.replace(b"steelyard._trees.tree", b"steelyard.ensemble._cart.tree")
    assert earlier != saved
    np.testing.assert_array_equal(pickle.loads(earlier).predict_proba(X), forest.predict_proba(X))
