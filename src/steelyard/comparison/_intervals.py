"""Intervals for gains measured on shared folds.

A gain varies for two reasons: which rows were scored, and which rows were trained on.

- The first is measured by a paired jackknife. Each fold is cut into blocks, and every strategy is
  scored again without each block in turn. This serves any metric and has many degrees of freedom.
- The second shows in two ways. Every pair of folds meets twice, each training for the other,
  which counts twice whatever part of the variance comes from an unsteady model. That part is
  measured by scoring the same rows with a model fitted to fewer rows, and is added again. Where
  there is no such model, the whole variance is. And where the folds disagree by more than the
  jackknife explains, the excess is added.

The widths are then set so that all intervals hold together, given how the gains are correlated.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from steelyard._arrays import Floats, Mask, Rows
from steelyard.comparison._result import Interval

CONFIDENCE = 0.9  # Half of the rest lies on each side: the chance of a false winner is 5%.
_BLOCKS = 12
_DRAWS = 10_000
_DISAGREEMENT = 1.5  # The variance of five folds is this much too high by chance one time in five.


@dataclass(frozen=True)
class Estimate:
    """A score on each fold, and on each fold without each of its blocks. NaN where undefined."""

    folds: Floats
    without_block: Floats
    rehearsed: Floats | None = None  # The same as `without_block`, from models given fewer rows.

    @classmethod
    def of(cls, scores: Sequence[Floats], rehearsed: Sequence[Floats] = ()) -> "Estimate":
        """Gather each fold's scores, which are in the order of `Blocks.totals`."""
        table = np.full((len(scores), 1 + _BLOCKS), np.nan)
        for row, values in zip(table, scores, strict=True):
            row[: len(values)] = values
        second = cls.of(rehearsed).without_block if len(rehearsed) == len(scores) else None
        return cls(table[:, 0], table[:, 1:], second)

    def __neg__(self) -> "Estimate":
        rehearsed = None if self.rehearsed is None else -self.rehearsed
        return Estimate(-self.folds, -self.without_block, rehearsed)

    def __sub__(self, other: "Estimate") -> "Estimate":
        mine, theirs = self.rehearsed, other.rehearsed
        rehearsed = None if mine is None or theirs is None else mine - theirs
        return Estimate(
            self.folds - other.folds, self.without_block - other.without_block, rehearsed
        )

    @property
    def mean(self) -> float:
        return float(np.nanmean(self.folds))


class Blocks:
    """One fold's rows dealt into blocks, with units whole and each class spread evenly.

    `rarity` orders the rows' classes, the rarest lowest.
    """

    def __init__(self, rarity: Rows, units: Rows, weights: Floats, seed: int) -> None:
        distinct, unit = np.unique(units, return_inverse=True)
        rarest = np.full(len(distinct), rarity.max())
        np.minimum.at(rarest, unit, rarity)
        shuffled = np.random.default_rng(seed).random(len(distinct))
        self._block = np.argsort(np.lexsort((shuffled, rarest)))[unit] % _BLOCKS
        self._count = min(len(distinct), _BLOCKS)
        self._weights = weights

    def totals(self, cells: Rows, size: int) -> Floats:
        """Return the weight in each cell (first axis): of all rows, then without each block."""
        each = np.bincount(cells * self._count + self._block, self._weights, size * self._count)
        each = each.reshape(size, self._count)
        whole = each.sum(axis=1, keepdims=True)
        return np.hstack([whole, whole - each])

    def masks(self) -> list[Mask]:
        """Return the same selections as `totals`, for a score that is no function of totals."""
        return [self._block != block for block in range(-1, self._count)]


def joint_intervals(gains: Sequence[Estimate], rare_units: int, tried: int = 0) -> list[Interval]:
    """Return intervals that all hold together.

    `rare_units` is how many independent rare rows were scored. `tried` counts gains that were
    looked at and left out, which widen the intervals of the rest.
    """
    if not gains:
        return []
    deviations = np.array([_deviations(gain.without_block) for gain in gains])
    tail = _tail_for_each(deviations) * len(gains) / (len(gains) + tried)
    intervals = []
    for gain, deviation in zip(gains, deviations, strict=True):
        folds = gain.folds[~np.isnan(gain.folds)]
        fold_freedom = max(1, len(folds) - 1)
        row_freedom = max(fold_freedom, min(len(folds) * _BLOCKS, rare_units) - len(folds))
        from_rows = deviation @ deviation
        unsteady = from_rows
        if gain.rehearsed is not None:
            unsteady = min(from_rows, (_deviations(gain.without_block - gain.rehearsed) ** 2).sum())
        excess = max(0.0, folds.var() / fold_freedom - _DISAGREEMENT * from_rows)
        variance = from_rows + unsteady + excess
        width = 0.0
        if variance > 0:  # Satterthwaite's degrees of freedom for a sum of two variances.
            share = excess / variance
            freedom = 1 / ((1 - share) ** 2 / row_freedom + share**2 / fold_freedom)
            width = float(special.stdtrit(freedom, 1 - tail) * np.sqrt(variance))
        intervals.append(Interval(gain.mean, gain.mean - width, gain.mean + width))
    return intervals


def _deviations(without_block: Floats) -> Floats:
    """Return terms whose squares add up to the jackknife variance of the mean over folds."""
    defined = ~np.isnan(without_block)
    scores = np.where(defined, without_block, 0)
    blocks = np.maximum(defined.sum(axis=1, keepdims=True), 1)
    deviations = (scores - scores.sum(axis=1, keepdims=True) / blocks) * np.sqrt(1 - 1 / blocks)
    return (deviations * defined).ravel() / len(without_block)


def _tail_for_each(deviations: Floats) -> float:
    """Return the chance each gain may have of erring upward, so that any does rarely enough."""
    alone = (1 - CONFIDENCE) / 2
    sizes = np.linalg.norm(deviations, axis=1, keepdims=True)
    varying = sizes[:, 0] > 0
    if varying.sum() < 2:
        return alone / len(deviations)
    noise = np.random.default_rng(0).standard_normal((deviations.shape[1], _DRAWS))
    largest = (deviations[varying] / sizes[varying] @ noise).max(axis=0)
    return min(alone, float(special.ndtr(-np.quantile(largest, 1 - alone))))
