"""k-means with about as many clusters as a rare class has rows, which may be thousands.

Seeding and Lloyd's rounds both cost rows times clusters. So the seeds are chosen from a weighted
sample, and the rounds use the exact search. scikit-learn's `KMeans` takes it from there.
"""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy import sparse
from sklearn.cluster import KMeans

from steelyard._arrays import Array, Floats, Matrix, Rows
from steelyard.neighbors import nearest

_PAIRS_WORTH_SEARCHING = 1e7
_DRAWS = 6
_OVERSHOOT = 1.8
"""A centre that steps this far past its mean settles in fewer rounds. From 2 up it never would."""
_WORTH_A_ROUND = 5e-4
_MOST_ROUNDS = 300


def kmeans_for(points: Matrix, count: int, random_state: Any) -> Any:
    """An unfitted `KMeans` that is quick on these points. It may shift them by a rounding."""
    start: dict[str, Any] = {"init": settled_centres, "max_iter": 1, "copy_x": False}
    if sparse.issparse(points):
        start = {}
    elif len(points) * count < _PAIRS_WORTH_SEARCHING:
        start = {"init": greedy_seeds}
    return KMeans(count, n_init=1, random_state=random_state, **start)


def greedy_seeds(
    points: Array, count: int, random_state: RandomState, weights: Floats | None = None
) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007).

    Each seed is the best of a few rows, drawn in proportion to their squared distance from the
    seeds so far.
    """
    weights = np.ones(len(points)) if weights is None else weights
    norms, ones = np.einsum("ij,ij->i", points, points, dtype=float), np.ones(len(points))
    # A row of the first times the second is that row's weighted squared distance to every row.
    left, right = np.c_[-2 * points, norms, ones], np.vstack([points.T, ones, norms]) * weights
    seeds = [random_state.choice(len(points), p=weights / weights.sum())]
    costs = left[seeds[0]] @ right
    for draws in random_state.uniform(size=(count - 1, 2 + int(np.log(count)))):
        running = costs.cumsum()
        candidates = running[:-1].searchsorted(draws * running[-1])
        outcomes = left[candidates] @ right
        best = (np.minimum(outcomes, costs, out=outcomes) @ ones).argmin()
        seeds.append(candidates[best])
        costs = outcomes[best]
    return points[seeds]


def settled_centres(points: Array, count: int, random_state: RandomState) -> Array:
    """Lloyd's rounds (1982) from greedy seeds, until one gains next to nothing."""
    sample, weights = _weighted_sample(points, count, random_state)
    centres = greedy_seeds(points[sample], count, random_state, weights)
    before, starts = np.inf, np.arange(len(points) + 1)
    for _ in range(_MOST_ROUNDS):
        distances, owners = _nearest(centres, points)
        members = sparse.csc_array((np.ones(len(points)), owners, starts), (count, len(points)))
        sizes = np.bincount(owners, minlength=count)[:, None]
        steps = (members @ points - sizes * centres) / np.maximum(sizes, 1)
        if (cost := np.einsum("i,i", distances, distances)) >= before * (1 - _WORTH_A_ROUND):
            break
        centres, before = (centres + _OVERSHOOT * steps).astype(points.dtype), cost
    return centres + steps


def _weighted_sample(points: Array, count: int, random: RandomState) -> tuple[Rows, Floats]:
    """k-means|| (Bahmani et al. 2012): some rows, and how many rows each is the nearest to.

    Each draw favours the rows far from the sample so far, since they need centres of their own.
    """
    costs, owners = np.full(len(points), np.inf), np.empty(len(points), np.intp)
    drawn = random.choice(len(points), count, replace=False)
    for _ in range(_DRAWS):
        distances, found = _nearest(points[drawn], points)
        nearer = distances**2 < costs
        costs[nearer], owners[nearer] = distances[nearer] ** 2, drawn[found[nearer]]
        drawn = np.flatnonzero(random.uniform(size=len(points)) * costs.sum() < count * costs)
        if not len(drawn):
            break
    sample, sizes = np.unique(owners, return_counts=True)
    return sample, sizes.astype(float)


def _nearest(centres: Array, points: Array) -> tuple[Floats, Rows]:
    distances, found = nearest(centres, 1, points)
    return distances[:, 0], found[:, 0]
