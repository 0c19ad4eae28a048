"""The SMOTEs whose new categories are put to a vote."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from steelyard._arrays import Rows
from steelyard._plan import Block, Shifted
from steelyard._table import Labels, Moments, Table
from steelyard.neighbors import space_of, value_difference_space
from steelyard.over_sampling._smote import SMOTE
from steelyard.over_sampling.base import Planner, Shortfall


class _VotingSMOTE(SMOTE):
    _default_encoder: Any

    def __init__(
        self,
        categorical_encoder: Any = None,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            random_state=random_state,
            k_neighbors=k_neighbors,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.categorical_encoder = categorical_encoder

    def _view(self, table: Table, columns: Any) -> Table:
        view = table.with_categories(columns)
        self.categorical_features_ = np.array(view.categorical, np.intp)
        self._levels = [view.levels(column).values for column in view.categorical]
        return view

    @property
    def categorical_encoder_(self) -> Any:
        """An encoder fitted to the levels that were seen. The sampler itself needs none."""
        most = max(map(len, self._levels), default=0)
        levels = [values + values[:1] * (most - len(values)) for values in self._levels]
        encoder = clone(self.categorical_encoder or self._default_encoder)
        return encoder.fit(np.array(levels, object).T)


class SMOTENC(_VotingSMOTE):
    """SMOTE for numbers beside categories (Chawla et al. 2002).

    A differing level costs the median deviation of the class's numeric columns. A new row takes
    the commonest level among its seed's neighbours.

    Parameters
    ----------
    categorical_features : "auto", or names, positions or a mask
        Columns to treat as categories, besides those whose dtype says so.
    categorical_encoder : estimator, optional
        Shown, fitted, as `categorical_encoder_`. It has no effect on the rows.
    sampling_strategy, random_state, k_neighbors, scale, n_jobs
        As in `SMOTE`.
    """

    _default_encoder = OneHotEncoder(handle_unknown="ignore")

    def __init__(
        self,
        categorical_features: Any = "auto",
        *,
        categorical_encoder: Any = None,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            categorical_encoder,
            sampling_strategy=sampling_strategy,
            random_state=random_state,
            k_neighbors=k_neighbors,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.categorical_features = categorical_features

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        named, near = self.categorical_features, self._own_class()
        view = self._view(table, [] if isinstance(named, str) and named == "auto" else named)
        self.continuous_features_ = np.array(view.numeric, np.intp)
        self.n_features_ = table.shape[1]
        self.median_std_: dict[Any, float] = {}

        def make(need: Shortfall) -> list[Block]:
            space = space_of(view, need.rows, scale=self.scale, own_cost=True)
            deviations = Moments.of(space.numbers).exact_deviation if view.numeric else [0]
            self.median_std_[labels.name(need.code)] = float(np.median(deviations))
            voters = need.neighbours(near, space)
            block = need.interpolate(np.arange(len(need.rows)), voters)
            donors = _elect(view, voters, block.source, need.random)
            return [replace(block, source=need.rows[block.source], donors=donors)]

        return make


class SMOTEN(_VotingSMOTE):
    """SMOTE for categories alone (Chawla et al. 2002). Every column counts as one.

    Neighbours are found by the value difference metric. A new row takes, in each column, the
    commonest level among its seed and the seed's neighbours.

    Parameters
    ----------
    categorical_encoder : estimator, optional
        Shown, fitted, as `categorical_encoder_`. It has no effect on the rows.
    sampling_strategy, random_state, k_neighbors, n_jobs
        As in `SMOTE`.
    scale : bool
        Has no effect, since there are no numbers to scale.
    """

    _default_encoder = OrdinalEncoder(dtype=np.int32)

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        near, view = self._own_class(), self._view(table, range(table.shape[1]))

        def make(need: Shortfall) -> list[Block]:
            neighbours = need.neighbours(near, value_difference_space(view, labels, need.rows))
            seeds = need.random.randint(0, len(need.rows), need.wanted)
            donors = _elect(view, np.c_[need.rows, neighbours], seeds, need.random)
            return [Shifted(need.rows[seeds], np.empty((need.wanted, 0)), need.rows, donors)]

        return make


def _elect(
    table: Table, voters: Rows, seeds: Rows, random: np.random.RandomState
) -> dict[int, Rows]:
    """For each categorical column and each seed, a row with its voters' commonest level."""
    donors = {}
    for column in table.categorical:
        levels = table.levels(column).codes[voters.T]
        support = sum(levels == level for level in levels)
        wins = (support == np.max(support, axis=0)).T
        # Tied levels have equally many voters, so a random winning voter is a random winner.
        winners, counts = voters[wins], wins.sum(axis=1)
        chance = random.randint(0, 1 << 30, len(seeds), np.int32)
        first = np.cumsum(counts) - counts
        donors[column] = winners[first[seeds] + (chance * counts[seeds] >> 30)]
    return donors
