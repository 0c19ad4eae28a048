"""ADASYN."""

from typing import Any

from steelyard._plan import Block, Interpolated
from steelyard._table import Labels, Table
from steelyard.neighbors import neighbourhood
from steelyard.over_sampling.base import Planner, Shortfall, SyntheticSampler, apportion


class ADASYN(SyntheticSampler):
    """SMOTE in which a row seeds in proportion to its neighbours of other classes (He et al. 2008).

    Parameters
    ----------
    n_neighbors : int or neighbours estimator
        How many neighbours measure a row's difficulty, and how many it may move toward.
    sampling_strategy, random_state, scale, n_jobs
        As in `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        n_neighbors: Any = 5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, scale, n_jobs)
        self.n_neighbors = n_neighbors

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        near = neighbourhood(self, "n_neighbors")
        self.nn_ = near.estimator

        def make(need: Shortfall) -> list[Block]:
            difficulty, neighbours = need.enemy_shares(near), need.neighbours(near)
            if not difficulty.any():
                need.note("has no neighbour of another class, so its rows were used equally")
                difficulty = difficulty + 1
            seeds = need.repeated(apportion(need.wanted, difficulty, need.random))
            toward = neighbours[seeds, need.random.randint(0, neighbours.shape[1], need.wanted)]
            return [Interpolated(need.rows[seeds], toward, need.random.uniform(size=need.wanted))]

        return make
