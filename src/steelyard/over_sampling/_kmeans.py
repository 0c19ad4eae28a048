"""k-means SMOTE."""

from collections.abc import Iterator
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Matrix, Rows
from steelyard._checks import check_number
from steelyard._plan import Block
from steelyard._table import Labels, Table
from steelyard.base import seeded
from steelyard.neighbors import Space, as_matrix, space_of
from steelyard.over_sampling._smote import SMOTE
from steelyard.over_sampling.base import Planner, Shortfall, apportion

_PAIRS = 20_000
_FITTED_ROWS = 20_000


class KMeansSMOTE(SMOTE):
    """SMOTE within the clusters that a class dominates, most in the sparsest (Douzas et al. 2018).

    Parameters
    ----------
    kmeans_estimator : int or estimator, optional
        A number of clusters, or a clusterer. By default `MiniBatchKMeans()`, fitted on a sample
        of 20,000 rows if there are more.
    cluster_balance_threshold : "auto" or float
        The least share of a cluster that the class must hold. "auto" is half, split among the
        classes that grow.
    density_exponent : "auto" or float
        The power of a cluster's mean distance in its sparsity. "auto" is the number of columns.
    sampling_strategy, random_state, k_neighbors, scale, n_jobs
        As in `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 2,
        n_jobs: int | None = None,
        kmeans_estimator: Any = None,
        cluster_balance_threshold: float | str = "auto",
        density_exponent: float | str = "auto",
        scale: bool = False,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            random_state=random_state,
            k_neighbors=k_neighbors,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.kmeans_estimator = kmeans_estimator
        self.cluster_balance_threshold = cluster_balance_threshold
        self.density_exponent = density_exponent

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        near, space = self._own_class(), space_of(table, scale=self.scale)
        threshold = self._number("cluster_balance_threshold")
        if (exponent := self._number("density_exponent")) is None:
            exponent = len(table.numeric + table.categorical)
        self.kmeans_estimator_ = self._clusterer(len(table))
        self.cluster_balance_threshold_ = self.cluster_balance_threshold
        clusters = cache(lambda: self._cluster(as_matrix(space)))

        def make(need: Shortfall) -> Iterator[Block]:
            k = need.notes.neighbours(need.code, near.k, len(need.rows) - 1)
            if not k:
                yield need.interpolate(need.rows, need.rows[:, None])
                return
            share = need.wanted / sum(self.sampling_strategy_.values()) / 2
            groups = _usable(need, clusters(), share if threshold is None else threshold, k)
            spreads = np.array([_mean_distance(space, rows, need.random) for rows in groups])
            relative = spreads / spreads.max() if spreads.any() else spreads + 1
            sparsity = relative**exponent / [len(rows) for rows in groups]
            counts = apportion(need.wanted, sparsity, need.random)
            for rows, count in zip(groups, counts, strict=True):
                if count:
                    neighbours = near.search(space).neighbours(rows, rows, k)[1]
                    yield need.interpolate(rows, neighbours, count)

        return make

    def _number(self, name: str) -> float | None:
        value = getattr(self, name)
        return None if value == "auto" else check_number(f"{name}, unless it is 'auto',", value)

    def _cluster(self, points: Matrix) -> Array:
        model, rows = self.kmeans_estimator_, points.shape[0]
        if self.kmeans_estimator is not None or rows <= _FITTED_ROWS:
            return model.fit_predict(points)
        # Each mini-batch step costs time in proportion to all the rows that it draws from.
        sample = check_random_state(self.random_state).randint(0, rows, _FITTED_ROWS)
        return model.fit(points[sample]).predict(points)

    def _clusterer(self, rows: int) -> Any:
        given = self.kmeans_estimator
        if given is None or isinstance(given, Integral):
            count = min(8, rows) if given is None else given
            return MiniBatchKMeans(n_clusters=count, random_state=self.random_state)
        return seeded(given, self.random_state)


def _usable(need: Shortfall, clusters: Array, threshold: float, k: int) -> list[Rows]:
    """The class's rows in each cluster that has more than k of them, and a large enough share."""
    _, clusters, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    own = clusters[need.rows]
    counts = np.bincount(own, minlength=len(sizes))
    if not (chosen := (counts > k) & (counts >= threshold * sizes)).any():
        chosen = (counts > k) & (counts * len(clusters) >= sizes * len(own))
        instead = "those where it is commoner than in the table" if chosen.any() else "all its rows"
        need.note(f"holds {threshold:.0%} of no cluster, so {instead} were used")
    return [need.rows[own == cluster] for cluster in np.flatnonzero(chosen)] or [need.rows]


def _mean_distance(space: Space, rows: Rows, random: np.random.RandomState) -> float:
    """Over all pairs of rows, or a large sample of them."""
    if (count := len(rows)) ** 2 <= 2 * _PAIRS:
        first, second = np.triu_indices(count, 1)
    else:
        first = random.randint(0, count, _PAIRS)
        second = (first + random.randint(1, count, _PAIRS)) % count
    return float(np.sqrt(space.squared(rows[first], rows[second])).mean())
