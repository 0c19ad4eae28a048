"""Fitting one member on some rows of a shared table, and asking it for predictions."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import clone

from steelyard._arrays import Array, Floats, Rows
from steelyard._table import Labels, take_rows
from steelyard._table.containers import is_frame
from steelyard._trees import MOST_SEED, Trainer, is_tree, tree_trainer
from steelyard.classifiers._base import class_scores, fit_copy


class CloningTrainer(Trainer):
    """Fits copies of any classifier."""

    def fit(self, rows: Rows, weights: Floats | None, seed: int) -> Any:
        member = _reseeded(self.template, seed)
        return fit_copy(member, take_rows(self.X, rows), self._targets(rows), weights)


def make_trainer(template: Any, X: Any, labels: Labels, size: int, compiled_from: int) -> Trainer:
    if is_tree(template):
        return tree_trainer(template, X, labels, size, compiled_from)
    return CloningTrainer(template, X, labels)


def _reseeded(template: Any, seed: int) -> Any:
    """A clone whose every `random_state`, even one that the user set, follows from `seed`."""
    estimator = clone(template)
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return estimator.set_params(**{name: (seed + i) % MOST_SEED for i, name in enumerate(names)})


def take_columns(X: Any, columns: Rows) -> Any:
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[:, columns.tolist()].to_native()
    return X[:, columns]


def member_proba(member: Any, X: Any, classes: Array) -> Floats:
    """A column for each class. A member without probabilities gives all to its choice."""
    if _knows_all(member, classes):
        return member.tree_.value[:, 0].take(member.tree_.apply(X), axis=0)
    if hasattr(member, "predict_proba"):
        return class_scores(member, X, classes)
    return np.eye(len(classes))[member_codes(member, X, classes)]


def member_codes(member: Any, X: Any, classes: Array) -> Array:
    """The position in `classes` of each prediction."""
    if _knows_all(member, classes):
        return member.tree_.value[:, 0].argmax(axis=1).astype(np.int32).take(member.tree_.apply(X))
    return np.searchsorted(classes, np.ravel(member.predict(X)))


def _knows_all(member: Any, classes: Array) -> bool:
    return is_tree(member) and member.n_classes_ == len(classes)
