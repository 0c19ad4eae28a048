"""ProWSyn."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from steelyard._arrays import Rows
from steelyard._checks import check_count, check_number
from steelyard._plan import Block, Interpolated
from steelyard._table import Labels, Table
from steelyard.neighbors import Neighbourhood, neighbourhood
from steelyard.over_sampling.base import Planner, Shortfall, SyntheticSampler, apportion


class ProWSyn(SyntheticSampler):
    """Proximity-weighted over-sampling, which favours rows near the boundary (Barua et al. 2013).

    The class's rows that are among the nearest to any row of another class form the first level.
    They are set aside to find the second, and so on. New rows lie between two rows of one level.

    Parameters
    ----------
    n_neighbors : int or neighbours estimator
        How many rows each row of another class draws into a level.
    n_levels : int
        The most levels. The last takes all rows that are left.
    theta : float
        Each level's rows weigh `exp(-theta)` times those of the level before.
    sampling_strategy, random_state, scale, n_jobs
        As in `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        n_neighbors: Any = 5,
        n_levels: int = 5,
        theta: float = 1.0,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, scale, n_jobs)
        self.n_neighbors = n_neighbors
        self.n_levels = n_levels
        self.theta = theta

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        near = neighbourhood(self, "n_neighbors", counts_self=False)
        most, theta = check_count("n_levels", self.n_levels), check_number("theta", self.theta)
        self.nn_ = near.estimator

        def make(need: Shortfall) -> Iterator[Block]:
            need.notes.neighbours(need.code, 1, len(need.rows) - 1)
            levels = _levels(need, near, most)
            counts = apportion(need.wanted, np.exp(-theta * levels), need.random)
            for level in np.unique(levels):
                rows = need.rows[levels == level]
                seeds = need.repeated(counts[levels == level])
                others = (seeds + need.random.randint(1, max(2, len(rows)), len(seeds))) % len(rows)
                yield Interpolated(rows[seeds], rows[others], need.random.uniform(size=len(seeds)))

        return make


def _levels(need: Shortfall, near: Neighbourhood, most: int) -> Rows:
    """Each of the class's rows' level, from 0."""
    crowd = near.crowd(need.table, need.labels)
    others, left = np.setdiff1d(crowd.points(), need.rows, True), crowd.points(need.code)
    levels = np.full(len(need.table), most - 1)
    for level in range(most - 1):
        levels[crowd.voters(others, near.k, left)] = level
        if not len(left := left[levels[left] > level]):
            break
    return levels[crowd.point_of[need.rows]]
