"""The members whose trees LightGBM and scikit-learn grow. Their nodes are copied out as arrays."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard.auto._fold import Fold, Sample
from steelyard.auto._logistic import fit_logistic
from steelyard.auto._members.stage import Stage, batches_of_rounds
from steelyard.auto._model import Forest, Trees
from steelyard.auto._model.parts import with_directions

_LIGHTGBM = {
    "objective": "binary",
    "num_threads": 1,  # The folds run side by side.
    "force_col_wise": True,
    "min_data_in_bin": 1,
    "verbose": -1,
}
_LEAFWISE = {
    "learning_rate": 0.06,
    "num_leaves": 24,
    "min_sum_hessian_in_leaf": 1e-4,
    "feature_fraction_bynode": 0.4,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 0.5,
    "max_delta_step": 4,  # Unbounded, a leaf of rare rows takes an enormous first step.
}
_FIELDS = ("split_feature", "threshold", "left_child", "right_child", "leaf_value")
_TREES = 16  # Of each of the forest's two kinds.


class Nodes(NamedTuple):
    """One tree, root first. A leaf is its own child."""

    features: Array
    cuts: Floats
    children: Array
    values: Floats


def start_booster(fold: Fold, sample: Sample, parameters: dict[str, Any]) -> Any:
    import lightgbm

    smallest_leaf = int(np.clip(len(sample.y) // 20, 1, 10))
    own = {"seed": int(fold.random.integers(2**30)), "min_data_in_leaf": smallest_leaf}
    parameters = _LIGHTGBM | own | {"feature_pre_filter": False} | parameters
    rows = lightgbm.Dataset(sample.X, sample.y, weight=sample.weights, params=parameters)
    return lightgbm.Booster(parameters, rows)


def leafwise_boosting(fold: Fold) -> Iterator[Stage]:
    sample = fold.sample(400_000)
    # More rows bear larger trees, and longer steps keep their number down.
    scale = max(1.0, len(sample.y) / 50_000) ** 0.5
    larger = {"num_leaves": int(24 * scale**1.5), "learning_rate": 0.06 * scale**0.5}
    bins = {"max_bin": 63 if len(fold.graded) > 100 else 255}  # A wide table's time goes on bins.
    booster, offset = start_booster(fold, sample, _LEAFWISE | larger | bins), sample.offset
    del sample
    straight = np.empty((fold.width, 0))
    trees: list[Nodes] = []
    held_out = np.full(len(fold.test), offset)
    for rounds in batches_of_rounds(600):
        # LightGBM keeps its verbosity by thread, and each stage may be on a new one.
        booster.reset_parameter({"verbose": -1})
        for _ in range(rounds):
            booster.update()
        grown = read_booster(booster, len(trees))
        trees = trees + grown
        if grown:
            held_out = held_out + Trees(straight, *pack(grown), 0.0).score(fold.held_out)
        yield Stage(held_out, partial(_boosted, straight, trees, offset), patience=2)


def _boosted(directions: Floats, trees: list[Nodes], offset: float) -> Trees:
    return Trees(directions, *pack(trees), offset)


def read_booster(booster: Any, first: int) -> list[Nodes]:
    """Read LightGBM's text, from tree `first` on. There, a child `~i` is leaf `i`."""
    if first >= booster.num_trees():
        return []
    text = booster.model_to_string(start_iteration=first)
    lines = [re.findall(rf"\n{field}=(.*)", text) for field in _FIELDS]
    trees = []
    for tree in zip(*lines, strict=True):
        features, cuts, left, right, values = (np.array(line.split(), float) for line in tree)
        splits, leaves = len(features), np.zeros(len(values))
        children = np.column_stack([left, right]).astype(np.intp)
        children = np.where(children < 0, splits + ~children, children)
        themselves = (splits + np.arange(len(values))).repeat(2).reshape(-1, 2)
        trees.append(
            Nodes(
                np.append(features, leaves),
                np.append(cuts, leaves),
                np.vstack([children, themselves]),
                np.append(np.zeros(splits), values),
            )
        )
    return trees


def extra_trees(fold: Fold) -> Iterator[Stage]:
    """Extremely randomised trees (Geurts et al. 2006). Half of them may also cut at a slant."""
    from sklearn.tree import ExtraTreeClassifier

    sample = fold.sample(8000)
    directions = _directions(fold, sample)
    seeds = np.random.RandomState(fold.random.integers(2**32))
    trees = []
    for X in (sample.X, with_directions(sample.X, directions)):
        X, width = np.asfortranarray(X), X.shape[1]
        tried = min(width, max(2, int(min(width / 3, 2 * width**0.5))))
        grower = ExtraTreeClassifier(criterion="entropy", max_features=tried, random_state=seeds)
        for _ in range(_TREES):
            grower.fit(X, sample.y.astype(np.intp), sample.weights, check_input=False)
            trees.append(read_tree(grower.tree_))
    forest = Forest(directions, *pack(trees), sample.offset)
    yield Stage(forest.score(fold.held_out), lambda: forest)


def _directions(fold: Fold, sample: Sample) -> Floats:
    """The directions of three linear models, and the leading principal components."""
    from sklearn.utils.extmath import randomized_svd

    found = []
    start = np.append(np.zeros(fold.width), sample.log_odds)
    for share in (1, 0.7, 0.7):
        used = fold.random.random(fold.width) < share
        weights = sample.weights * (1 if share == 1 else fold.random.poisson(size=len(sample.y)))
        found.append(fit_logistic(sample.X * used, sample.y, weights, 3, start)[:-1])
    if len(fold.graded) > 1:
        X = sample.X[:, fold.graded]
        axes = randomized_svd(X - X.mean(axis=0), min(8, *X.shape), n_iter=2, random_state=0)[2]
        components = np.zeros((len(axes), fold.width))
        components[:, fold.graded] = axes
        found.extend(components)
    return np.column_stack(found)


def read_tree(tree: Any) -> Nodes:
    is_leaf = tree.children_left < 0
    children = np.column_stack([tree.children_left, tree.children_right])
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    shares = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
    return Nodes(tree.feature * ~is_leaf, tree.threshold * ~is_leaf, children, shares * is_leaf)


def pack(trees: Sequence[Nodes]) -> tuple[Array, Array, Array, Array, Array]:
    """Lay trees end to end, as the arrays of `Trees`."""
    sizes = [len(tree.values) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    features, exact, children, values = map(np.concatenate, zip(*trees, strict=True))
    # Rounded down, a cut parts float32 cells just as it did.
    cuts = exact.astype(np.float32)
    cuts = np.where(cuts > exact, np.nextafter(cuts, np.float32(-np.inf)), cuts)
    children = (children + roots.repeat(sizes)[:, None]).astype(np.int32)
    return roots, features.astype(np.int32), cuts, children, values.astype(np.float32)
