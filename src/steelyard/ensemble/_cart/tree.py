"""A grown tree, with the attributes of a scikit-learn tree's `tree_`."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Floats, Matrix, Rows, row_spans
from steelyard.ensemble._cart.columns import Columns
from steelyard.ensemble._cart.cut import Limits, make_scratch
from steelyard.ensemble._cart.descend import find_leaves
from steelyard.ensemble._cart.grow import LEAF, MOST_PENDING, NODE, TASK, grow
from steelyard.exceptions import InputError


class Tree:
    """Nodes as records, each of whose fields is an attribute."""

    n_outputs = 1
    max_n_classes = 2

    def __init__(self, nodes: Array, max_depth: int, n_features: int) -> None:
        self.nodes = nodes
        self.max_depth = max_depth
        self.n_features = n_features
        self.node_count = self.capacity = len(nodes)
        self.n_leaves = (len(nodes) + 1) // 2
        self.n_classes = np.array([2])
        self.value = np.empty((len(nodes), 1, 2))
        self.value[:, 0, 0], self.value[:, 0, 1] = 1 - self.second_share, self.second_share

    def __getattr__(self, name: str) -> Array:
        if name not in (NODE.names or ()):
            raise AttributeError(f"A tree has no attribute {name!r}.")
        return self.nodes[name]

    def predict(self, X: Matrix) -> Floats:
        return self.value[:, 0].take(self.apply(X), axis=0)

    def apply(self, X: Matrix) -> Rows:
        """Each row's leaf. `X` is float32, with the columns that the tree was grown on."""
        if sparse.issparse(X):
            return np.concatenate([self.apply(X[span].toarray()) for span in row_spans(X.shape)])
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features; the tree has {self.n_features}.")
        return find_leaves(self.nodes, X)

    def decision_path(self, X: Matrix) -> Any:
        forks = self._forks()
        parents = np.zeros(self.node_count, np.intp)
        parents[self.children_left[forks]] = parents[self.children_right[forks]] = forks
        steps = [(np.arange(X.shape[0]), self.apply(X))]
        while (below_root := steps[-1][1] > 0).any():
            rows, nodes = steps[-1]
            steps.append((rows[below_root], parents[nodes[below_root]]))
        rows, nodes = np.concatenate(steps[::-1], axis=1)
        shape = (X.shape[0], self.node_count)
        return sparse.csr_matrix((np.ones(len(rows), np.intp), (rows, nodes)), shape)

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        forks, cost = self._forks(), self.impurity * self.weighted_n_node_samples
        gains = cost[forks] - cost[self.children_left[forks]] - cost[self.children_right[forks]]
        totals = np.bincount(self.feature[forks], gains, self.n_features)
        return totals / ((totals.sum() or 1.0) if normalize else self.weighted_n_node_samples[0])

    def _forks(self) -> Rows:
        return np.flatnonzero(self.children_left != LEAF)


def grow_tree(columns: Columns, rows: Rows, weights: Floats, settings: Any, seed: int) -> Tree:
    """Grow on `rows`, whose `weights` are negative for the first class.

    `settings` is a fitted `DecisionTreeClassifier`, whose parameters are followed.
    """
    rows, weights = rows[weights != 0], weights[weights != 0]
    if not len(rows):
        raise InputError("sample_weight is zero for every row that a tree drew. Drop such rows.")
    n_features, nodes = len(columns.values), np.zeros(2 * len(rows), NODE)
    count, depth = grow(
        columns,
        rows.astype(np.uint32),
        weights,
        _limits(settings, len(rows), float(np.abs(weights).sum())),
        np.uint64(seed),
        nodes,
        np.arange(n_features),
        np.empty(MOST_PENDING, TASK),
        np.empty((MOST_PENDING, 3 * len(columns.lower))),
        *make_scratch(len(rows)),
    )
    return Tree(nodes[:count].copy(), depth, n_features)


def _limits(settings: Any, n_rows: int, mass: float) -> Limits:
    def rows(amount: Any) -> int:
        return int(amount) if isinstance(amount, Integral) else math.ceil(amount * n_rows)

    return Limits(
        entropy=settings.criterion != "gini",
        max_features=int(settings.max_features_),
        max_depth=int(settings.max_depth or n_rows),
        min_split=max(rows(settings.min_samples_split), 2 * rows(settings.min_samples_leaf)),
        min_leaf=rows(settings.min_samples_leaf),
        min_leaf_mass=float(settings.min_weight_fraction_leaf * mass),
        min_decrease=float(settings.min_impurity_decrease * mass),
    )
