"""Bootstrap intervals whose cost hardly grows with the number of rows.

Every metric here is a function of weights summed over a few cells, so a resample is one product
of "how often each unit was drawn" with "what each unit adds to each cell". A unit is a row or a
group. Where there are many, they are dealt at random into blocks that are drawn whole: blocks are
as independent as their units, so the spread is the same.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_random_state

from steelyard._arrays import Floats
from steelyard.metrics._ranking import Area, Ladder, Ranking, mean_of_defined, ratio

_MOST_BLOCKS = 1000
_MOST_LEVELS = 1000


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Bootstrap:
    """One set of resamples of `rows` rows, shared by every metric asked of it.

    `groups` are integer codes; rows with the same code are drawn together.
    """

    def __init__(
        self,
        rows: int,
        *,
        weights: Floats | None = None,
        groups: NDArray[np.intp] | None = None,
        n_resamples: int = 1000,
        confidence: float = 0.95,
        random_state: Any = 0,
    ) -> None:
        self._random = random = check_random_state(random_state)
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self._groups = None if groups is None else units
        count = int(units.max()) + 1
        blocks = min(count, _MOST_BLOCKS)
        self._block = random.permutation(count)[units] % blocks
        drawn = random.randint(blocks, size=(blocks, n_resamples)) * n_resamples
        drawn += np.arange(n_resamples)
        times_drawn = np.bincount(drawn.ravel(), minlength=drawn.size)
        self._times_drawn = times_drawn.reshape(drawn.shape).astype(float)
        self._weights = np.ones(rows) if weights is None else np.asarray(weights, dtype=float)
        self._tails = (1 - confidence) / 2, (1 + confidence) / 2

    def totals(self, cells: NDArray[np.intp], size: int) -> Floats:
        """Return the weight in each of `size` cells (first axis) in each resample."""
        shape = size, len(self._times_drawn)
        return sparse.csr_array((self._weights, (cells, self._block)), shape) @ self._times_drawn

    def doubt(self, classes: NDArray[np.intp], size: int, scored: int) -> Floats:
        """Return two half rows of random weight for each of `size` classes and each resample.

        Five hits out of five resample to nothing but hits. Half a right and half a wrong row, as
        in Jeffreys' interval, restore the doubt, and vanish among many rows. A mean over `scored`
        classes shares the two rows out, or their pull would outgrow its spread.
        """
        # The rows of a class in one group are one observation, and a half row is half of that.
        weighty = self._weights > 0
        observed = classes[weighty]
        if self._groups is not None:
            observed = np.unique(self._groups[weighty] * size + observed) % size
        totals = np.bincount(classes, self._weights, size)
        each = ratio(totals, np.bincount(observed, minlength=size), 0)
        shape = 2, size, self._times_drawn.shape[1]
        return self._random.gamma(1 / max(scored, 2), size=shape) * each[:, None]

    def interval(self, value: float, resampled: Floats) -> Interval:
        """Return the percentile interval, over the resamples in which the metric is defined."""
        defined = resampled[~np.isnan(resampled)]
        if np.isnan(value) or not len(defined):
            return Interval(float(value), np.nan, np.nan)
        low, high = np.quantile(defined, self._tails)
        return Interval(float(value), float(min(low, value)), float(max(high, value)))

    def mean(self, values: Floats) -> Interval:
        """Return the interval for the weighted mean of one value for each row."""
        total, weight = (
            np.bincount(self._block, part) @ self._times_drawn
            for part in (values * self._weights, self._weights)
        )
        resampled = total[weight > 0] / weight[weight > 0]
        return self.interval(np.average(values, weights=self._weights), resampled)

    def areas(self, ranking: Ranking, *areas: Area) -> list[Interval]:
        """Return an interval for each of `areas`: `precision_area`, `roc_area`."""
        by_class = [
            self._resample(ladder, areas, len(ranking.ladders)) for ladder in ranking.ladders
        ]
        return [
            self.interval(ranking.area(area, self._weights), resampled)
            for area, resampled in zip(areas, mean_of_defined(by_class), strict=True)
        ]

    def _resample(self, ladder: Ladder, areas: tuple[Area, ...], scored: int) -> list[Floats]:
        # Merging neighbouring levels leaves the spread as it is; the slight shift is taken back.
        merged = -(-ladder.levels // _MOST_LEVELS)
        cells = ladder.cells // (2 * merged) * 2 + ladder.cells % 2
        size = 2 * -(-ladder.levels // merged)
        whole = np.bincount(cells, self._weights, size).astype(float)
        totals = self.totals(cells, size)
        # One doubtful positive row goes on the best level, and one on the worst.
        totals[[0, -2]] += self.doubt(cells % 2, 2, scored)[:, 0]
        resampled = []
        for area in areas:
            shift = ladder.area(area, self._weights) - area(whole[0::2], whole[1::2])
            resampled.append(np.clip(area(totals[0::2], totals[1::2]) + shift, 0, 1))
        return resampled
