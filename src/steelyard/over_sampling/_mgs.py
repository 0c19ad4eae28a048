"""Multivariate Gaussian SMOTE."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Floats, Rows, row_spans
from steelyard._plan import Block, Shifted
from steelyard._table import Labels, Table
from steelyard.neighbors import neighbourhood, space_of
from steelyard.over_sampling.base import Planner, Shortfall, SyntheticSampler

_MOST_BY_DEFAULT = 100


class MGS(SyntheticSampler):
    """Draw from the Gaussian fitted to a random row and its neighbours (Sakho et al. 2024).

    Unlike SMOTE's, the new rows leave the segments between real ones. Integers and dates stay
    within their class's range. Flags are the seed's, and categories one neighbour's.

    Parameters
    ----------
    k_neighbors : int or neighbours estimator, optional
        By default one more than the number of numeric columns, from 2 to 100.
    sampling_strategy, random_state, scale, n_jobs
        As in `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = None,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, scale, n_jobs)
        self.k_neighbors = k_neighbors

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        usual = min(max(len(table.numeric) + 1, 2), _MOST_BY_DEFAULT)
        near = neighbourhood(self, "k_neighbors", default=usual)
        self.nn_k_ = near.estimator

        def make(need: Shortfall) -> list[Block]:
            rows, random = need.rows, need.random
            # Nobody asked for the default, so a small class need not be told that it falls short.
            few = replace(near, k=max(1, min(near.k, len(rows) - 1)))
            groups: Rows = np.c_[rows, need.neighbours(few if self.k_neighbors is None else near)]
            seeds = random.randint(0, len(rows), need.wanted)
            numbers = space_of(table, rows).numbers
            numbers = numbers.toarray() if sparse.issparse(numbers) else numbers
            shifts = _draw(numbers, np.searchsorted(rows, groups), seeds, random)
            donor = groups[seeds, random.randint(0, groups.shape[1], need.wanted)]
            return [Shifted(rows[seeds], shifts, rows, dict.fromkeys(table.categorical, donor))]

        return make


def _draw(numbers: Array, groups: Rows, seeds: Rows, random: np.random.RandomState) -> Floats:
    """A draw from each seed's group's Gaussian, as an offset from the seed.

    The group's deviations, mixed by standard normal weights, have its covariance: none is formed.
    """
    size, shifts = groups.shape[1], np.empty((len(seeds), numbers.shape[1]))
    for span in row_spans((len(seeds), size * numbers.shape[1])):
        members = numbers[groups[seeds[span]]].astype(np.float64, copy=False)
        members -= members[:, :1].copy()
        noise = random.standard_normal((len(members), 1, size))
        weights = 1 / size + (noise - noise.mean(axis=2, keepdims=True)) / np.sqrt(size)
        shifts[span] = (weights @ members)[:, 0]
    return shifts
