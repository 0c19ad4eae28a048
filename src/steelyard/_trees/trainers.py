"""Fitting one tree on some rows of a shared table, in whichever way is quickest."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from steelyard._arrays import Array, Floats, Rows
from steelyard._table import Labels
from steelyard._trees.columns import Columns
from steelyard._trees.stump import grow_stump
from steelyard._trees.tree import Tree
from steelyard.exceptions import InputError

MOST_SEED = np.iinfo(np.int32).max
_THREADED_CELLS = 4000


class Trainer(ABC):
    """Fits copies of `template` on rows of `X`."""

    threaded = False
    """Whether a fit spends enough of its time without the GIL to gain from threads."""

    def __init__(self, template: Any, X: Any, labels: Labels) -> None:
        self.template = template
        self.X = X
        self.labels = labels

    @abstractmethod
    def fit(self, rows: Rows, weights: Floats | None, seed: int) -> Any:
        """Fit on `rows`, which may repeat. `weights` has an entry for each of them."""

    def _targets(self, rows: Rows) -> Array:
        return self.labels.classes[self.labels.codes[rows]]


class TreeTrainer(Trainer):
    """Fits scikit-learn's trees, checking their parameters and the float32 table only once."""

    def __init__(self, template: Any, X: Any, labels: Labels) -> None:
        super().__init__(template, X, labels)
        self._needs_checks = sparse.issparse(X) or bool(np.isnan(X.min()))

    def fit(self, rows: Rows, weights: Floats | None, seed: int) -> Any:
        tree = copy.copy(self.template)
        tree.random_state = seed
        with config_context(skip_parameter_validation=True):
            return tree.fit(self.X[rows], self._targets(rows), weights, self._needs_checks)


class OwnTreeTrainer(Trainer):
    """Grows two-class trees itself, and hands them out as copies of a fitted scikit-learn tree."""

    def fit(self, rows: Rows, weights: Floats | None, seed: int) -> Any:
        if weights is None:
            weights = np.ones(len(rows))
        rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            raise InputError(
                "sample_weight is zero for every row that a tree drew. Drop such rows."
            )
        tree = copy.copy(self.template)
        tree.random_state = seed
        tree.tree_ = self._grow(rows, np.where(self.labels.codes[rows], weights, -weights), seed)
        return tree

    @abstractmethod
    def _grow(self, rows: Rows, signed: Floats, seed: int) -> Tree: ...


class StumpTrainer(OwnTreeTrainer):
    def _grow(self, rows: Rows, signed: Floats, seed: int) -> Tree:
        return grow_stump(self.X[rows], signed)


class CompiledTrainer(OwnTreeTrainer):
    def __init__(self, blank: Any, X: Array, labels: Labels) -> None:
        self._columns = Columns.of(X, blank.max_features_)
        super().__init__(blank, self._columns.values.T, labels)

    def _grow(self, rows: Rows, signed: Floats, seed: int) -> Tree:
        from steelyard._trees.grow import grow_tree

        return grow_tree(self._columns, rows, signed, self.template, seed)


def tree_trainer(template: Any, X: Any, labels: Labels, size: int, compiled_from: int) -> Trainer:
    """Choose the quickest way to grow trees on about `size` rows.

    Trees that search fewer than `compiled_from` cells at a node do not repay loading numba.
    """
    # A trial fit checks the parameters, and sets every attribute that a fitted tree should have.
    blank = clone(template).fit(
        np.zeros((len(labels.classes), X.shape[1]), np.float32), labels.classes
    )
    cells = size * blank.max_features_
    own = _kernel_can_grow(blank) and not sparse.issparse(X)
    trainer: Trainer
    if own and cells >= compiled_from:
        trainer = CompiledTrainer(blank, X, labels)
    elif own and _is_plain_stump(template) and not np.isnan(X.min()):
        trainer = StumpTrainer(blank, X, labels)
    else:
        trainer = TreeTrainer(clone(template), X, labels)
    trainer.threaded = cells >= _THREADED_CELLS
    return trainer


def _kernel_can_grow(tree: Any) -> bool:
    options = (tree.max_leaf_nodes, tree.monotonic_cst, tree.class_weight)
    plain = tree.splitter == "best" and not tree.ccp_alpha and all(o is None for o in options)
    return plain and tree.n_classes_ == 2


def _is_plain_stump(tree: Any) -> bool:
    plain = DecisionTreeClassifier(max_depth=1, random_state=tree.random_state)
    return tree.get_params() == plain.get_params()


def is_tree(estimator: Any) -> bool:
    return type(estimator) is DecisionTreeClassifier  # A subclass may fit in its own way.
