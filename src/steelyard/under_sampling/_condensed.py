"""Condensing: keeping the rows that a nearest-neighbour classifier needs."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Rows
from steelyard._checks import check_count
from steelyard._notes import taking_notes
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard._table.summaries import scramble
from steelyard.base import BaseCleaningSampler
from steelyard.neighbors import TOLERANCE, Crowd, as_matrix, neighbourhood
from steelyard.under_sampling._tomek import remove_links
from steelyard.under_sampling.base import grouped_by_class

_GROWTH = 0.25
"""A batch is sized to add about this share to the rows kept so far. Less would be slower; more
would keep rows that others of the same batch make needless."""


class _Condenser(BaseCleaningSampler):
    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        n_neighbors: Any = None,
        n_seeds_S: int = 1,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.random_state = random_state
        self.n_neighbors = n_neighbors
        self.n_seeds_S = n_seeds_S
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        seeds, targets = check_count("n_seeds_S", self.n_seeds_S), list(self._targets(labels))
        classes = [code for code in targets if code != labels.minority]
        near = neighbourhood(self, "n_neighbors", counts_self=False, default=1)
        crowd = near.crowd(table, labels, merge_all=True)
        # The seed and the cells decide the order of the queue, and the table's order does not.
        queue, total = crowd.points(classes), crowd.copies.copy()
        salt = np.uint64(check_random_state(self.random_state).randint(1 << 31))
        keys = table.fingerprints(queue) + labels.ranks[crowd.classes[queue]].astype(np.uint64)
        queue = queue[np.argsort(scramble(scramble(keys ^ salt)))]
        crowd.copies[queue] = 0
        for code in classes:
            crowd.copies[queue[crowd.classes[queue] == code][:seeds]] = 1
        self._condense(crowd, queue, total, near.k, targets)
        plan = grouped_by_class(crowd)
        self.estimators_ = [self._classifier(crowd, code, near.k) for code in classes]
        return plan

    def _condense(
        self, crowd: Crowd, queue: Rows, total: Array, k: int, targets: list[int]
    ) -> None:
        """Raise `crowd.copies`, which holds the seeds and the other classes, toward `total`."""
        raise NotImplementedError

    def _classifier(self, crowd: Crowd, code: int, k: int) -> Any:
        given, points = self.n_neighbors, crowd.points([code, crowd.labels.minority])
        usual = KNeighborsClassifier(k, algorithm="brute")
        model = clone(given) if hasattr(given, "fit") else usual
        classes = crowd.labels.classes
        names = classes if classes.dtype.kind in "biuU" else np.array(list(map(str, classes)))
        return model.fit(as_matrix(crowd.search.space, points), names[crowd.classes[points]])


class CondensedNearestNeighbour(_Condenser):
    """Keep just enough rows for their nearest neighbours to classify the rest rightly (Hart 1968).

    Parameters
    ----------
    sampling_strategy : str, list or callable
        The classes that may lose rows. The smallest never does.
    random_state : int or RandomState, optional
    n_neighbors : int or neighbours estimator, optional
        How many neighbours vote. By default one.
    n_seeds_S : int
        How many rows of each class are kept to begin with.
    scale, n_jobs
        As in `EditedNearestNeighbours`.
    """

    def _condense(
        self, crowd: Crowd, queue: Rows, total: Array, k: int, targets: list[int]
    ) -> None:
        size, start, right_in_a_row, kept = 1, 0, 0, 0
        # If one neighbour decides and one class grows, a point that is right stays right.
        stays_right = k == 1 and len(np.unique(crowd.classes[queue])) == 1
        undecided = np.ones(len(total), bool)
        while right_in_a_row < len(queue):
            batch = queue[start : start + size]
            start = (start + len(batch)) % len(queue)
            asking = batch[undecided[batch] & (crowd.copies[batch] < total[batch])]
            wrong = _misclassified(crowd, asking, k)
            undecided[batch], undecided[wrong] = not stays_right, True
            # A point that shares its place with another class may need many copies to win.
            crowd.copies[wrong] = np.clip(2 * crowd.copies[wrong], 1, total[wrong])
            right_in_a_row = 0 if len(wrong) else right_in_a_row + len(batch)
            kept += len(wrong)
            ideal = 1 + int(size * (1 + _GROWTH * kept) / (0.5 + len(wrong)))
            size = min(ideal, 4 * size, len(queue))


class OneSidedSelection(_Condenser):
    """Keep the rows that a few seeds misclassify, then remove Tomek links (Kubat, Matwin 1997).

    Parameters
    ----------
    sampling_strategy, random_state, n_neighbors, n_seeds_S, scale, n_jobs
        As in `CondensedNearestNeighbour`.
    """

    def _condense(
        self, crowd: Crowd, queue: Rows, total: Array, k: int, targets: list[int]
    ) -> None:
        wrong = _misclassified(crowd, queue, k)
        crowd.copies[wrong] = total[wrong]
        with taking_notes(crowd.labels) as notes:
            remove_links(crowd, targets, notes)


def _misclassified(crowd: Crowd, asking: Rows, k: int) -> Rows:
    """The points whose own class does not win outright among the rows kept so far."""
    wrong = np.zeros(len(asking), bool)
    for ballots in crowd.ballots(asking, k, own_vote=True):
        tally = crowd.tally(ballots)
        own = tally[np.arange(len(tally)), crowd.classes[asking[ballots.places]]]
        wrong[ballots.places] = (tally > own[:, None] - TOLERANCE).sum(axis=1) > 1
    return asking[wrong]
