"""A fitted forest as plain arrays, for files that hold no pickle."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard._threads import map_threads, spans
from steelyard.ensemble._cart.tree import NODE
from steelyard.exceptions import InputError

_TEST = ("children_left", "children_right", "feature", "missing_go_to_left", "threshold")
_BLOCK_ROWS = 1 << 13


def pack(trees: Sequence[Any]) -> dict[str, Array]:
    """Lay the nodes of scikit-learn trees end to end. `sizes` counts those of each tree."""
    grown = [tree.tree_ for tree in trees]
    tests = {
        name: np.concatenate([getattr(tree, name) for tree in grown], dtype=NODE[name])
        for name in _TEST
    }
    sizes = np.array([tree.node_count for tree in grown])
    return tests | {"sizes": sizes, "value": np.concatenate([tree.value[:, 0] for tree in grown])}


def mean_proba(packed: Mapping[str, Array], X: Array, n_jobs: int | None = None) -> Floats:
    """What the forest that was packed predicts for a dense matrix."""
    from steelyard.ensemble._cart.descend import find_leaves

    X, nodes = np.asarray(X, np.float32), np.zeros(len(packed["value"]), NODE)
    for name in _TEST:
        nodes[name] = packed[name]
    starts = np.cumsum(packed["sizes"])[:-1]
    trees = list(zip(np.split(nodes, starts), np.split(packed["value"], starts), strict=True))
    if not all(_is_sound(tree, X.shape[1]) for tree, _ in trees):
        raise InputError("The stored forest is damaged: a node points outside its tree or table.")

    def total(block: slice) -> Floats:
        return reduce(np.add, (value.take(find_leaves(tree, X[block]), 0) for tree, value in trees))

    return np.concatenate(map_threads(total, spans(len(X), _BLOCK_ROWS), n_jobs)) / len(trees)


def _is_sound(nodes: Array, width: int) -> bool:
    """The kernel checks no bounds, and ends only if children come after their parents."""
    forks = np.flatnonzero(nodes["children_left"] > 0)
    children = np.stack([nodes["children_left"][forks], nodes["children_right"][forks]])
    features = nodes["feature"][forks]
    inside = (forks < children) & (children < len(nodes)) & (features >= 0) & (features < width)
    return bool(inside.all()) and (len(nodes) == 1 or 0 in forks[:1])
