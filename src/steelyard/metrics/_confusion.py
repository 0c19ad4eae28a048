"""One confusion matrix, from which every metric of predicted labels is read.

The matrix is kept as a list of cells, so that many thousands of classes need no square array.
"""

from numbers import Number
from typing import Any, NamedTuple, Self

import numpy as np

from steelyard._arrays import Array, Floats, row_spans
from steelyard._table import Levels, take_rows
from steelyard._table.containers import is_series
from steelyard._table.levels import sorted_levels
from steelyard._wording import named
from steelyard.exceptions import InputError
from steelyard.metrics._inputs import check_lengths, check_weights, read_labels
from steelyard.metrics._ranking import ratio

_SQUARE_CLASSES = 256  # Up to here, rows are summed into a square whose cells a uint16 can number.
_CLOSE = 64  # Labels between this and its negative differ by no more than an int8 holds.


class Outcomes(NamedTuple):
    """The weight of each class's right guesses, rows and guesses. Undefined rates are NaN.

    Classes run along the first axis. Resamples may run along a second.
    """

    hits: Array
    actual: Array
    predicted: Array

    @property
    def others(self) -> Array:
        return self.actual.sum(axis=0) - self.actual

    @property
    def rejections(self) -> Array:
        """The weight of the other classes' rows that were not given to this one."""
        return np.maximum(self.others - (self.predicted - self.hits), 0)

    @property
    def recall(self) -> Floats:
        return ratio(self.hits, self.actual)

    @property
    def precision(self) -> Floats:
        return ratio(self.hits, self.predicted)

    @property
    def specificity(self) -> Floats:
        return ratio(self.rejections, self.others)

    @property
    def f1(self) -> Floats:
        return ratio(2 * self.hits, self.actual + self.predicted)

    @property
    def gmean(self) -> Floats:
        return np.sqrt(self.recall * self.specificity)

    @property
    def kappa(self) -> Floats:
        chance = self._agreement(self.actual, self.predicted)
        return ratio(self._accuracy - chance, 1 - chance)

    @property
    def mcc(self) -> Floats:
        """Matthews' correlation, which is 0 for a constant guess."""
        actual, predicted = (1 - self._agreement(side, side) for side in self[1:])
        chance = self._agreement(self.actual, self.predicted)
        return ratio(self._accuracy - chance, np.sqrt(actual * predicted), 0)

    def by_chance(self) -> "Outcomes":
        """What guessing each class as often, but blindly, would be expected to give."""
        return self._replace(hits=self.actual / self.actual.sum(axis=0) * self.predicted)

    @property
    def _accuracy(self) -> Floats:
        return ratio(self.hits.sum(axis=0), self.actual.sum(axis=0))

    @staticmethod
    def _agreement(first: Array, second: Array) -> Floats:
        return (ratio(first, first.sum(axis=0)) * ratio(second, second.sum(axis=0))).sum(axis=0)


class Confusion:
    """Cells of a confusion matrix: their `true` and `predicted` codes, and their `weights`."""

    def __init__(
        self, classes: list[Any], true: Array, predicted: Array, weights: Array | None = None
    ) -> None:
        self.classes = classes
        if len(classes) <= _SQUARE_CLASSES:
            true, predicted, weights = _sum_cells(true, predicted, weights, len(classes))
        self.true, self.predicted = true, predicted
        self.weights = np.ones(len(true), np.intp) if weights is None else weights

    @classmethod
    def of(cls, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Self:
        """Count labels as users give them. The classes are those found in either, sorted."""
        true, predicted = _read("y_true", y_true), _read("y_pred", y_pred)
        check_lengths(len(true.codes), len(predicted.codes), "predictions")
        weights = check_weights(sample_weight, len(true.codes))
        cells = true.codes, predicted.codes, weights
        if (size := max(len(true.values), len(predicted.values))) <= _SQUARE_CLASSES:
            cells = _sum_cells(*cells, size)
        true = sorted_levels(cells[0], true.values)
        predicted = sorted_levels(cells[1], predicted.values)
        _check_alike(true.values, predicted.values)
        found = list({*true.values, *predicted.values})
        codes = np.concatenate([true.codes_among(found), predicted.codes_among(found)])
        joint = sorted_levels(codes, found)
        true_codes, predicted_codes = joint.codes.reshape(2, -1)
        return cls(joint.values, true_codes, predicted_codes, cells[2])

    @property
    def matrix(self) -> Array:
        matrix = np.zeros((len(self.classes),) * 2, self.weights.dtype)
        np.add.at(matrix, (self.true, self.predicted), self.weights)
        return matrix

    @property
    def outcomes(self) -> Outcomes:
        """Each class's outcomes, followed by those of a class that never occurs."""
        right = self.weights * (self.true == self.predicted)
        sides = (self.true, right), (self.true, self.weights), (self.predicted, self.weights)
        size = len(self.classes) + 1
        return Outcomes(*(np.bincount(codes, w, size).astype(w.dtype) for codes, w in sides))

    def places(self, labels: Any = None) -> list[int]:
        """Find labels, or every class, in `outcomes`."""
        if labels is None:
            return list(range(len(self.classes)))
        if isinstance(labels, str) or not np.iterable(labels):
            raise InputError(f"labels must be a list of classes; got {labels!r}.")
        known = {label: code for code, label in enumerate(self.classes)}
        places = [known.get(label, len(known)) for label in labels]
        if not places or len({_is_number(label) for label in (self.classes[0], *labels)}) > 1:
            raise InputError(f"labels={labels!r} does not match {named('class', self.classes)}.")
        return places


def _read(name: str, column: Any) -> Levels:
    levels = _close_numbers(column) or read_labels(name, column)
    floats = np.array([value for value in levels.values if isinstance(value, float)])
    if len(fractions := floats[np.isinf(floats) | (floats != floats.round())]):
        raise InputError(
            f"{name} holds continuous values such as {fractions[0]}, not labels. Apply a "
            "threshold first, or give scores to steelyard.metrics.evaluate."
        )
    return levels


def _close_numbers(column: Any) -> Levels | None:
    """Whole numbers in a short range are their own codes, though some of them may not occur."""
    is_column = isinstance(column, np.ndarray | list) or is_series(column)
    if not is_column or getattr(column, "ndim", 1) != 1:
        return None
    # The first label tells whether converting them all is worth it.
    if not len(column) or np.asarray(take_rows(column, np.zeros(1, int))).dtype.kind not in "biuf":
        return None
    numbers = np.asarray(column)
    if numbers.ndim != 1 or numbers.dtype.kind not in "biuf":
        return None
    low, high = numbers.min().item(), numbers.max().item()
    if not -_CLOSE < low <= high < _CLOSE:
        return None
    codes = numbers.astype(np.int8)
    if numbers.dtype.kind == "f" and (codes != numbers).any():
        return None
    codes -= int(low)
    return Levels(codes, np.arange(low, high + 1).astype(numbers.dtype).tolist())


def _sum_cells(
    true: Array, predicted: Array, weights: Array | None, size: int
) -> tuple[Array, Array, Array]:
    counts = np.zeros(size * size, np.intp)
    totals = counts if weights is None else np.zeros(size * size, weights.dtype)
    for span in row_spans(true.shape):
        cells = true[span].astype(np.uint16) * size + predicted[span].astype(np.uint16)
        counts += _count(cells, len(counts))
        if weights is not None:
            totals += np.bincount(cells, weights[span], len(counts)).astype(totals.dtype)
    occupied = np.flatnonzero(counts)
    return occupied // size, occupied % size, totals[occupied]


def _count(cells: Array, size: int) -> Array:
    if size > 4:
        return np.bincount(cells, minlength=size)
    # bincount stalls when nearly every row adds to the same cell; comparisons do not.
    return np.array([np.count_nonzero(cells == cell) for cell in range(size)])


def _is_number(label: Any) -> bool:
    return isinstance(label, Number | np.bool_)


def _check_alike(true: list[Any], predicted: list[Any]) -> None:
    if not set(true).isdisjoint(predicted):
        return
    numeric = {_is_number(label) for label in (*true, *predicted)}
    # A few rows can all be given a class that none has, but several words on each side are a slip.
    if len(numeric) > 1 or (numeric == {False} and min(len(true), len(predicted)) > 1):
        raise InputError(
            f"The labels do not match: y_true has {named('class', true)}, and y_pred has "
            f"{named('class', predicted)}. Encode both in the same way."
        )
