"""A sampler's neighbours parameter, which is a count or an estimator."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from steelyard._checks import check_count
from steelyard._table import Labels, Table
from steelyard._threads import thread_count
from steelyard.exceptions import InputError
from steelyard.neighbors._crowd import Crowd
from steelyard.neighbors._index import Search
from steelyard.neighbors._space import Space, space_of


@dataclass(frozen=True)
class Neighbourhood:
    k: int
    scale: bool
    n_jobs: int | None
    estimator: Any
    """What a fitted sampler shows as `nn_`."""
    is_euclidean: bool

    def search(self, space: Space) -> Search:
        return Search(space, self.n_jobs, None if self.is_euclidean else self.estimator)

    def crowd(self, table: Table, labels: Labels, *, merge_all: bool = False) -> Crowd:
        search = self.search(space_of(table, scale=self.scale))
        return Crowd(table, labels, search, merge_all=merge_all)


def neighbourhood(
    sampler: Any, parameter: str, *, counts_self: bool = True, default: int | None = None
) -> Neighbourhood:
    """Read one of a sampler's parameters, with its `scale` and `n_jobs`.

    As in imbalanced-learn, an estimator's `n_neighbors` mostly counts the row itself.
    """
    value = getattr(sampler, parameter)
    given: Any = default if value is None else value
    if hasattr(given, "kneighbors") and hasattr(given, "n_neighbors"):
        size = check_count(f"{parameter}.n_neighbors", given.n_neighbors, 1 + counts_self)
        estimator, is_euclidean = clone(given), _is_euclidean(given)
    elif hasattr(given, "fit"):
        raise InputError(f"{parameter} must be a number, or an estimator with a kneighbors method.")
    else:
        size = check_count(parameter, given) + counts_self
        estimator, is_euclidean = NearestNeighbors(n_neighbors=size, n_jobs=sampler.n_jobs), True
    thread_count(sampler.n_jobs)
    return Neighbourhood(size - counts_self, sampler.scale, sampler.n_jobs, estimator, is_euclidean)


def _is_euclidean(estimator: Any) -> bool:
    if type(estimator) not in (NearestNeighbors, KNeighborsClassifier) or estimator.metric_params:
        return False
    metric = estimator.metric
    return metric in ("euclidean", "l2") or (metric == "minkowski" and estimator.p == 2)
