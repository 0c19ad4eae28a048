"""Costs of mistakes, and decisions made from probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelyard._arrays import Floats
from steelyard._checks import check_number
from steelyard.exceptions import InputError
from steelyard.metrics._ranking import ratio


def check_costs(costs: Any, classes: ArrayLike) -> Floats:
    """Return `costs` as a matrix laid out like a confusion matrix: `[true, predicted]`.

    A mapping gives the cost of getting a row of each class wrong; classes left out cost 1.

    >>> check_costs({"fraud": 5}, ["fraud", "ok"]).tolist()
    [[0.0, 5.0], [1.0, 0.0]]
    """
    labels = np.asarray(classes).tolist()
    if isinstance(costs, Mapping):
        if unknown := [label for label in costs if label not in labels]:
            raise InputError(f"costs names {unknown[0]!r}, but the classes are {labels}.")
        each = [check_number(f"The cost of {label!r}", costs.get(label, 1)) for label in labels]
        costs = np.array(each)[:, None] * (1 - np.eye(len(labels)))
    expected = (
        f"costs must be a {len(labels)} x {len(labels)} matrix, with a row for each true class and "
        f"a column for each predicted class in the order {labels}, or a dict from class to cost"
    )
    try:
        matrix = np.array(costs, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{expected}; got {costs!r}.") from None
    if matrix.shape != (len(labels), len(labels)):
        raise InputError(f"{expected}; got shape {matrix.shape}.")
    if not np.isfinite(matrix).all() or (matrix < 0).any():
        raise InputError(f"costs must be finite and not negative; got {matrix.tolist()}.")
    regret = matrix - matrix.diagonal()[:, None]
    if (regret < 0).any():
        label = labels[np.argwhere(regret < 0)[0, 0]]
        raise InputError(
            f"costs makes a mistake on class {label!r} cheaper than the right answer. Rows are "
            f"true classes and columns are predictions, in the order {labels}."
        )
    if not regret.any():
        raise InputError("costs makes no mistake dearer than the right answer.")
    return matrix


def cheapest(probabilities: Floats, costs: Floats) -> NDArray[np.intp]:
    """Return the code of the prediction with the least expected cost for each row."""
    return (probabilities @ costs).argmin(axis=1)


def cost_threshold(costs: Floats, positive: int = 1) -> float:
    """Return the probability of class `positive`, of two, above which it is the cheaper guess."""
    false_alarm, miss = mistake_costs(costs, positive)
    return false_alarm / (false_alarm + miss)


def mistake_costs(costs: Floats, positive: int) -> tuple[float, float]:
    """Return what a false alarm and a miss cost beyond the right answer, for two classes."""
    negative = 1 - positive
    return (
        float(costs[negative, positive] - costs[negative, negative]),
        float(costs[positive, negative] - costs[positive, positive]),
    )


def correct_probabilities(probabilities: ArrayLike, trained: ArrayLike, real: ArrayLike) -> Floats:
    """Move probabilities from the class shares a model was trained on to the real ones.

    `trained` and `real` are counts, total weights or shares, one for each column.

    >>> correct_probabilities([[0.5, 0.5]], trained=[10, 10], real=[90, 10]).round(2).tolist()
    [[0.9, 0.1]]
    """
    odds = np.asarray(probabilities) * ratio(real, trained, 0)
    return ratio(odds, odds.sum(axis=-1, keepdims=True), 1 / odds.shape[-1])
