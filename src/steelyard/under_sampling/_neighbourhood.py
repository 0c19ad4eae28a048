"""The neighbourhood cleaning rule."""

from typing import Any

import numpy as np
from sklearn.base import clone

from steelyard._arrays import Rows
from steelyard._checks import check_number
from steelyard._notes import taking_notes
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard.base import BaseCleaningSampler, kept_by
from steelyard.neighbors import TOLERANCE, Crowd, neighbourhood
from steelyard.under_sampling._edited import EditedNearestNeighbours, usable_k
from steelyard.under_sampling._editing import condemned, judge
from steelyard.under_sampling.base import remove


class NeighbourhoodCleaningRule(BaseCleaningSampler):
    """Edit, and also remove the neighbours that outvote a minority row (Laurikkala 2001).

    Parameters
    ----------
    edited_nearest_neighbours : sampler, optional
        The editing step. By default `EditedNearestNeighbours(kind_sel="mode")`.
    n_neighbors : int or neighbours estimator
        How many neighbours vote.
    threshold_cleaning : float
        Only classes larger than this share of the minority lose rows for outvoting it.
    sampling_strategy, scale, n_jobs
        As in `EditedNearestNeighbours`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        edited_nearest_neighbours: Any = None,
        n_neighbors: Any = 3,
        threshold_cleaning: float = 0.5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.edited_nearest_neighbours = edited_nearest_neighbours
        self.n_neighbors = n_neighbors
        self.threshold_cleaning = threshold_cleaning
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        least = check_number("threshold_cleaning", self.threshold_cleaning) * labels.counts.min()
        classes = list(self._targets(labels))
        large = [code for code in classes if labels.counts[code] > least]
        near = neighbourhood(self, "n_neighbors", counts_self=False)
        self.nn_, self.classes_to_clean_ = near.estimator, [labels.name(code) for code in large]
        crowd = near.crowd(table, labels)
        with taking_notes(labels) as notes:
            k = usable_k(labels, classes, near.k, notes)
            going = np.union1d(self._edited(crowd, classes, k), _outvoting(crowd, large, k))
            remove(crowd, going, notes)
        return Plan(crowd.remaining_rows())

    def _edited(self, crowd: Crowd, classes: list[int], k: int) -> Rows:
        if self.edited_nearest_neighbours is None:
            self.edited_nearest_neighbours_ = EditedNearestNeighbours(
                sampling_strategy=self.sampling_strategy,
                n_neighbors=k,
                kind_sel="mode",
                scale=self.scale,
                n_jobs=self.n_jobs,
            )
            return condemned(judge(crowd, crowd.points(classes), k, "mode"))
        self.edited_nearest_neighbours_ = clone(self.edited_nearest_neighbours)
        kept = kept_by(self.edited_nearest_neighbours_, crowd.table, crowd.labels)
        return np.setdiff1d(crowd.points(), crowd.point_of[kept])


def _outvoting(crowd: Crowd, classes: list[int], k: int) -> Rows:
    """The points of some classes whose rows hold half a vote each against an outvoted rare row."""
    rare, found = crowd.points(crowd.labels.minority), []
    for ballots in crowd.ballots(rare, k):
        lost = crowd.outvoted(rare, ballots)
        voters = ballots.voters[lost]
        found.append(voters[ballots.votes[lost] >= (0.5 - TOLERANCE) * crowd.copies[voters]])
    points = np.concatenate(found)
    return points[np.isin(crowd.classes[points], np.setdiff1d(classes, crowd.labels.minority))]
