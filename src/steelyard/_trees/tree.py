"""A grown tree, with the attributes of a scikit-learn tree's `tree_`."""

from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Floats, Matrix, Rows, row_spans

# Named as scikit-learn documents them for `tree_`.
NODE = np.dtype(
    [
        *[("children_left", "i4"), ("children_right", "i4")],
        *[("feature", "i4"), ("missing_go_to_left", "u1"), ("threshold", "f8")],
        *[("impurity", "f8"), ("n_node_samples", "i8"), ("weighted_n_node_samples", "f8")],
        ("second_share", "f8"),
    ],
    align=True,
)
LEAF, UNDEFINED = -1, -2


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
        if self.max_depth < 2:
            return self._apply_stump(X)
        from steelyard._trees.descend import find_leaves

        return find_leaves(self.nodes, X)

    def _apply_stump(self, X: Array) -> Rows:
        if not self.max_depth:
            return np.zeros(len(X), np.intp)
        root = self.nodes[0]
        values, threshold = X[:, root["feature"]], root["threshold"]
        right = values > threshold if root["missing_go_to_left"] else ~(values <= threshold)
        return np.add(right, 1, dtype=np.intp)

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
