"""The instance hardness threshold."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from steelyard._arrays import Floats, Matrix, Rows
from steelyard._checks import check_count
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard._threads import map_threads
from steelyard._trees import MOST_SEED, tree_trainer
from steelyard.base import BaseUnderSampler, seeded
from steelyard.exceptions import InputError
from steelyard.neighbors import as_matrix, space_of
from steelyard.under_sampling.base import choose_by_class, has_surplus, lowest

_TREES_PER_TASK = 25
_COMPILED_FROM = 4000
_LARGEST = float(np.finfo(np.float32).max)


class InstanceHardnessThreshold(BaseUnderSampler):
    """Keep the rows that a classifier finds easiest, out of fold (Smith et al. 2014).

    Parameters
    ----------
    estimator : classifier, optional
        One with `predict_proba`. By default a random forest of 100 trees.
    sampling_strategy : str, float, dict, list or callable
        Which classes to cut, and to what size.
    random_state : int or RandomState, optional
    cv : int
        The number of folds.
    scale : bool
        Whether to standardise the columns that the classifier sees.
    n_jobs : int, optional
        Threads for the fits. By default, the free cores.
    """

    def __init__(
        self,
        *,
        estimator: Any = None,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        cv: int = 5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.estimator = estimator
        self.random_state = random_state
        self.cv = cv
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        targets = self._targets(labels)
        model = RandomForestClassifier() if self.estimator is None else self.estimator
        if not hasattr(model, "predict_proba"):
            raise InputError(f"estimator must be a classifier with predict_proba; got {model!r}.")
        self.estimator_ = seeded(model, self.random_state, overrule=self.random_state is not None)
        if not has_surplus(labels, targets):
            return Plan()
        ease = self._ease(table, labels)

        def choose(code: int, rows: Rows, count: int) -> Rows:
            return np.sort(lowest(table, rows, -ease[rows], count))

        return choose_by_class(labels, targets, choose)

    def _ease(self, table: Table, labels: Labels) -> Floats:
        """The probability of each row's own class, from a model that has not seen the row."""
        count, ranks = min(check_count("cv", self.cv, 2), len(table)), labels.ranks[labels.codes]
        random = check_random_state(self.random_state)
        # Dealing each class out in turn stratifies the folds, even for a class of one row.
        shuffled, folds = random.permutation(len(table)), np.empty(len(table), np.intp)
        folds[shuffled[np.argsort(ranks[shuffled], kind="stable")]] = np.arange(len(table)) % count
        space = space_of(table, scale=self.scale)
        if self.estimator is None:
            points = as_matrix(space.dense_if_quicker())
            seeds = random.randint(MOST_SEED, size=(count, self.estimator_.n_estimators))
            return _ease_in_forests(points, ranks, folds, seeds)
        points, y = as_matrix(space), labels.targets_for(self.estimator_)
        ease = np.empty(len(table))

        def score(fold: int) -> None:
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            model = clone(self.estimator_).fit(points[train], y[train])
            own = y[test, None] == model.classes_
            ease[test] = (model.predict_proba(points[test]) * own).sum(axis=1)

        map_threads(score, range(count), self.n_jobs)
        return ease


def _ease_in_forests(points: Matrix, codes: Rows, folds: Rows, seeds: Rows) -> Floats:
    """Each fold's forest has a tree for each of its `seeds`."""
    if max(points.max(), -points.min()) > _LARGEST:
        raise InputError(f"Trees take no number beyond {_LARGEST:.1e}. Use scale=True.")
    points, labels = points.astype(np.float32), Labels(None, codes, np.arange(codes.max() + 1))
    template = DecisionTreeClassifier(max_features="sqrt")
    trainer = tree_trainer(template, points, labels, len(codes), _COMPILED_FROM)

    def votes(task: tuple[int, Rows]) -> Floats:
        train, test = np.flatnonzero(folds != task[0]), np.flatnonzero(folds == task[0])
        unseen, total = points[test], np.zeros(len(test))
        for seed in task[1].tolist():
            repeats = np.bincount(np.random.default_rng(seed).integers(len(train), size=len(train)))
            drawn = np.flatnonzero(repeats)
            tree = trainer.fit(train[drawn], repeats[drawn].astype(float), seed)
            shares = tree.tree_.value[:, 0].take(tree.tree_.apply(unseen), axis=0)
            total += np.einsum("ij,ij->i", shares, codes[test, None] == tree.classes_)
        return total

    tasks = [
        (fold, some) for fold, own in enumerate(seeds) for some in own.reshape(-1, _TREES_PER_TASK)
    ]
    ease = np.zeros(len(codes))
    for (fold, _), total in zip(tasks, map_threads(votes, tasks), strict=True):
        ease[folds == fold] += total
    return ease / seeds.shape[1]
