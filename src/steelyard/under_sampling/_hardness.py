"""The instance hardness threshold."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import check_random_state

from steelyard._arrays import Floats, Rows
from steelyard._checks import check_count
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard._threads import map_threads
from steelyard.base import BaseUnderSampler, seeded
from steelyard.exceptions import InputError
from steelyard.neighbors import as_matrix, space_of
from steelyard.under_sampling.base import choose_by_class, has_surplus, lowest, without_checks


class InstanceHardnessThreshold(BaseUnderSampler):
    """Keep the rows that a classifier finds easiest, out of fold (Smith et al. 2014).

    Parameters
    ----------
    estimator : classifier, optional
        One with `predict_proba`. By default a random forest.
    sampling_strategy : str, float, dict, list or callable
        Which classes to cut, and to what size.
    random_state : int or RandomState, optional
    cv : int
        The number of folds.
    scale : bool
        Whether to standardise the columns that the classifier sees.
    n_jobs : int, optional
        How many folds to fit at once. By default, one on each free core.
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
        points = as_matrix(space_of(table, scale=self.scale))
        y = labels.targets_for(self.estimator_)
        count, ranks = min(check_count("cv", self.cv, 2), len(table)), labels.ranks[labels.codes]
        # Dealing each class out in turn stratifies the folds, even for a class of one row.
        shuffled = check_random_state(self.random_state).permutation(len(table))
        folds, ease = np.empty(len(table), np.intp), np.empty(len(table))
        folds[shuffled[np.argsort(ranks[shuffled], kind="stable")]] = np.arange(len(table)) % count

        def score(fold: int) -> None:
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            with without_checks(self.estimator is None):
                model = clone(self.estimator_).fit(points[train], y[train])
                own = y[test, None] == model.classes_
                ease[test] = (model.predict_proba(points[test]) * own).sum(axis=1)

        map_threads(score, range(count), self.n_jobs)
        return ease
