"""Average precision and ROC AUC, for any number of weightings of one ranking.

Neither figure depends on the order of the negative rows that lie between two positive ones. So
only the positives' scores are sorted, every row is put on a level among them, and a weighting
costs one pass that sums the weights on each level.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelyard._arrays import Floats

# Takes the weight of positive and of negative rows on each level (the first axis, best first).
Area = Callable[[Floats, Floats], Any]


def ratio(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> Floats:
    """Divide, giving `otherwise` where the denominator is zero."""
    result = np.full(np.broadcast(numerator, denominator).shape, otherwise, dtype=float)
    return np.divide(numerator, denominator, out=result, where=np.not_equal(denominator, 0))


def precision_area(positives: Floats, negatives: Floats) -> Floats:
    found = positives.cumsum(axis=0)
    precision = ratio(found, found + negatives.cumsum(axis=0), 0)
    return ratio((positives * precision).sum(axis=0), found[-1])


def roc_area(positives: Floats, negatives: Floats) -> Floats:
    found = positives.cumsum(axis=0)
    ordered_pairs = (negatives * (found - positives / 2)).sum(axis=0)
    return ratio(ordered_pairs, found[-1] * negatives.sum(axis=0))


def mean_of_defined(values: ArrayLike) -> Floats:
    """Average over the first axis, leaving NaN out."""
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


class Ladder:
    """One class's ranking. A row's cell is twice its level, plus one if it is negative."""

    def __init__(self, positive: NDArray[np.bool_], scores: NDArray[Any]) -> None:
        rungs = np.unique(scores[positive])
        below = np.searchsorted(rungs, scores)
        tied = np.append(rungs, np.nan)[below] == scores
        self.levels = 2 * len(rungs) + 1
        self.cells = 2 * (self.levels - 1 - 2 * below - tied) + ~positive

    def area(self, area: Area, weights: ArrayLike | None = None) -> float:
        totals = np.bincount(self.cells, weights, 2 * self.levels).astype(float)
        return float(area(totals[0::2], totals[1::2]))


class Ranking:
    """Scores ranked once, to be judged under many weightings or masks of the rows.

    One column of scores goes with a truth of booleans or 0 and 1. A column for each class goes
    with class codes, and gives the mean over the classes that have rows. What is undefined, for
    want of positive or negative rows, is NaN.

    >>> Ranking([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.9]).roc_auc()
    0.75
    """

    def __init__(self, truth: ArrayLike, scores: ArrayLike) -> None:
        truth, scores = np.asarray(truth), np.asarray(scores)
        if scores.ndim == 1:
            self.ladders = [Ladder(truth.astype(bool), scores)]
        else:
            self.ladders = [Ladder(truth == code, column) for code, column in enumerate(scores.T)]

    def average_precision(self, weights: ArrayLike | None = None) -> float:
        return self.area(precision_area, weights)

    def roc_auc(self, weights: ArrayLike | None = None) -> float:
        return self.area(roc_area, weights)

    def area(self, area: Area, weights: ArrayLike | None = None) -> float:
        return float(mean_of_defined([ladder.area(area, weights) for ladder in self.ladders]))
