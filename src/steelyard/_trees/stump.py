"""A tree of depth 1 in plain numpy, for samples too small to wait for numba."""

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard._trees.tree import LEAF, NODE, UNDEFINED, Tree


def grow_stump(X: Array, weights: Floats) -> Tree:
    """Take the cut of least Gini impurity. `weights` are signed by class, and `X` has no NaN."""
    order = X.argsort(axis=0, kind="stable")
    values, signed = np.take_along_axis(X, order, 0), weights[order]
    cuts = values[:-1] < values[1:]
    if not cuts.any() or weights.min() > 0 or weights.max() < 0:
        return Tree(np.array([_leaf(weights)], NODE), 0, X.shape[1])
    purity = _purity(signed)[:-1] + _purity(signed[::-1])[-2::-1]
    last, feature = divmod(int(np.where(cuts, purity, -1).argmax()), X.shape[1])
    left, right = signed[: last + 1, feature], signed[last + 1 :, feature]
    threshold = (float(values[last, feature]) + float(values[last + 1, feature])) / 2
    root = (1, 2, feature, len(left) > len(right), threshold, *_leaf(weights)[5:])
    return Tree(np.array([root, _leaf(left), _leaf(right)], NODE), 1, X.shape[1])


def _purity(signed: Floats) -> Floats:
    """For the rows up to each: their mass, less twice their impurity times their mass."""
    return signed.cumsum(axis=0) ** 2 / np.abs(signed).cumsum(axis=0)


def _leaf(weights: Floats) -> tuple[float, ...]:
    mass = float(np.abs(weights).sum())
    share = min(1.0, max(0.0, (1 + float(weights.sum()) / mass) / 2))
    return LEAF, LEAF, UNDEFINED, 0, UNDEFINED, 2 * share * (1 - share), len(weights), mass, share
