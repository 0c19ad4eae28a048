"""SMOTE."""

from typing import Any

from steelyard._table import Labels, Table
from steelyard.neighbors import Neighbourhood, neighbourhood
from steelyard.over_sampling.base import Planner, SyntheticSampler


class SMOTE(SyntheticSampler):
    """Make rows on the segments between a class's rows and their neighbours (Chawla et al. 2002).

    Integers and dates are rounded. A category, or a number that either parent lacks, comes from
    the nearer parent.

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable
        Which classes to grow, and to what size.
    random_state : int or RandomState, optional
    k_neighbors : int or neighbours estimator
        How many neighbours a row may move toward. An estimator's count includes the row itself.
    scale : bool
        Whether to standardise the columns, for the search only.
    n_jobs : int, optional
        Threads for the search. By default, the free cores.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [100], [200]], [0, 0, 0, 1, 1]
    >>> smote = SMOTE(k_neighbors=1, random_state=0)
    >>> smote.fit_resample(X, y)[0][-1], smote.provenance_.source[-1].item()
    ([159], 3)
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, scale, n_jobs)
        self.k_neighbors = k_neighbors

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        near = self._own_class()
        return lambda need: [need.interpolate(need.rows, need.neighbours(near))]

    def _own_class(self) -> Neighbourhood:
        near = neighbourhood(self, "k_neighbors")
        self.nn_k_ = near.estimator
        return near
