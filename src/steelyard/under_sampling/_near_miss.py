"""NearMiss."""

from typing import Any

import numpy as np

from steelyard._arrays import Floats, Mask, Rows
from steelyard._checks import check_choice
from steelyard._notes import taking_notes
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard.base import BaseUnderSampler
from steelyard.neighbors import Crowd, Neighbourhood, Search, neighbourhood, space_of
from steelyard.under_sampling.base import choose_by_class, has_surplus, lowest


class NearMiss(BaseUnderSampler):
    """Keep rows by their distance from the minority class (Mani and Zhang 2003).

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable
        Which classes to cut, and to what size.
    version : {1, 2, 3}
        1 keeps the rows closest to their nearest minority rows, and 2 those closest to their
        farthest. 3 takes each minority row's nearest, and of those keeps the farthest.
    n_neighbors : int or neighbours estimator
        How many minority rows a distance is averaged over.
    n_neighbors_ver3 : int or neighbours estimator
        How many rows each minority row puts forward in version 3.
    scale : bool
        Whether to standardise the columns, for the search only.
    n_jobs : int, optional
        Threads for the search. By default, the free cores.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        version: int = 1,
        n_neighbors: Any = 3,
        n_neighbors_ver3: Any = 3,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.version = version
        self.n_neighbors = n_neighbors
        self.n_neighbors_ver3 = n_neighbors_ver3
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        check_choice("version", self.version, (1, 2, 3))
        targets, near = self._targets(labels), neighbourhood(self, "n_neighbors", counts_self=False)
        self.nn_ = near.estimator
        if self.version == 3:
            around = neighbourhood(self, "n_neighbors_ver3", counts_self=False)
            self.nn_ver3_ = around.estimator
        if not has_surplus(labels, targets):
            return Plan()
        search, rare = near.search(space_of(table, scale=self.scale)), labels.rows(labels.minority)

        def distances(rows: Rows) -> Floats:
            k = notes.neighbours(labels.minority, near.k, len(rare))
            return _total_distance(search, rows, rare, k, farthest=self.version == 2)

        def choose(code: int, rows: Rows, count: int) -> Rows:
            if self.version != 3:
                return lowest(table, rows, distances(rows), count)
            named = _put_forward(Crowd(table, labels, around.search(search.space)), code, around)
            first, rest = rows[named], rows[~named]
            kept = lowest(table, first, -distances(first), min(count, len(first)))
            if len(kept) == count:
                return kept
            notes.add(code, f"has only {len(kept)} rows put forward, so the nearest were added")
            return np.r_[kept, lowest(table, rest, distances(rest), count - len(kept))]

        with taking_notes(labels) as notes:
            return choose_by_class(labels, targets, choose)


def _total_distance(search: Search, rows: Rows, rare: Rows, k: int, *, farthest: bool) -> Floats:
    if not farthest and k < len(rare) and rows[0] in rare:
        squared, _ = search.neighbours(rows, rare, k)
    else:
        squared, _ = search.nearest(rows, rare, k, farthest=farthest)
    return search.lengths(squared).sum(axis=1)


def _put_forward(crowd: Crowd, code: int, around: Neighbourhood) -> Mask:
    """Mark the class's rows that are among the nearest to a minority row."""
    named = crowd.voters(crowd.points(crowd.labels.minority), around.k, crowd.points(code))
    return named[crowd.point_of[crowd.labels.rows(code)]]
