"""Choosing the score from which rows are flagged."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelyard._arrays import Floats
from steelyard.exceptions import InputError
from steelyard.metrics._confusion import Confusion
from steelyard.metrics._costs import mistake_costs
from steelyard.metrics._ranking import ratio

_GOAL = re.compile(r"(gmean|cost)|(f|recall=|precision=|alerts=)(-?\d*\.?\d+(?:e-?\d+)?)")
_SLACK = 1e-12  # A rate that misses its goal by rounding alone has met it.
# Factors to try on a threshold. The gentlest come first, and so win a tie.
_MOVES = [2 ** (half / 2) for half in sorted(range(-20, 21), key=abs)]


class Sweep(NamedTuple):
    """The weight of positive and negative rows at or above each distinct score, highest first."""

    scores: NDArray[Any]
    hits: Floats
    false_alarms: Floats

    @property
    def recall(self) -> Floats:
        return ratio(self.hits, self.hits[-1])

    @property
    def precision(self) -> Floats:
        return ratio(self.hits, self.hits + self.false_alarms, 0)

    @property
    def specificity(self) -> Floats:
        return 1 - ratio(self.false_alarms, self.false_alarms[-1])

    @property
    def gmean(self) -> Floats:
        return np.sqrt(self.recall * self.specificity)

    @property
    def alerts(self) -> Floats:
        flagged = self.hits + self.false_alarms
        return flagged / flagged[-1]

    def f_score(self, beta: float = 1) -> Floats:
        flagged = self.hits + self.false_alarms
        return ratio((1 + beta**2) * self.hits, beta**2 * self.hits[-1] + flagged, 0)


def sweep(positive: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Sweep:
    positive, scores = np.asarray(positive, dtype=bool), np.asarray(scores)
    weights = np.ones(len(scores)) if weights is None else np.asarray(weights, dtype=float)
    if scores.dtype.kind != "f":
        scores = scores.astype(float)
    order = np.argsort(scores)[::-1]
    order = order[weights[order] > 0]
    positive, scores, weights = positive[order], scores[order], weights[order]
    last = np.append(scores[1:] != scores[:-1], True)
    return Sweep(
        scores[last], (weights * positive).cumsum()[last], (weights * ~positive).cumsum()[last]
    )


def check_goal(goal: Any) -> tuple[str, float]:
    """Split a goal into its name and its number.

    >>> check_goal("f2"), check_goal("recall=0.9")
    (('f', 2.0), ('recall', 0.9))
    """
    found = _GOAL.fullmatch(goal.replace(" ", "").lower()) if isinstance(goal, str) else None
    if not found:
        raise InputError(
            "The threshold's goal must be 'f1' (or 'f2', 'f0.5', ...), 'gmean', 'cost', or a "
            f"requirement such as 'recall=0.9', 'precision=0.8' or 'alerts=0.01'; got {goal!r}."
        )
    if found[1]:
        return found[1], np.nan
    name, value = found[2].rstrip("="), float(found[3])
    if name == "f" and value <= 0:
        raise InputError(f"The beta of an F-score must be above 0; got {goal!r}.")
    if name != "f" and not 0 < value <= 1:
        hint = " For 50 alerts in 10,000 rows, use 'alerts=0.005'." if name == "alerts" else ""
        raise InputError(f"{goal!r} cannot be met: {name} is a share above 0 and up to 1.{hint}")
    return name, value


def choose_threshold(
    codes: ArrayLike,
    scores: ArrayLike,
    goal: str = "f1",
    *,
    positive: int = 1,
    weights: ArrayLike | None = None,
    costs: Floats | None = None,
) -> float:
    """Return the threshold that best serves `goal` when rows with `score >= threshold` are flagged.

    `scores` are for the class whose code is `positive`. `costs` comes from `check_costs`.
    Every distinct score is tried, and the threshold lies midway between two of them.

    >>> choose_threshold([0, 0, 1, 1], [0.0, 0.25, 0.75, 1.0])
    0.5
    """
    name, value = check_goal(goal)
    if not np.isfinite(scores).all():
        raise InputError("A threshold cannot be chosen from scores that are missing or infinite.")
    curve = sweep(np.asarray(codes) == positive, scores, weights)
    if not (curve.hits[-1] and curve.false_alarms[-1]):
        raise InputError("Choosing a threshold needs rows of the positive class and of another.")
    if name == "cost":
        last = _least_cost(curve, costs, positive)
    elif name == "recall":
        last = _required_recall(curve, value)
    elif name == "precision":
        last = _required_precision(curve, value)
    elif name == "alerts":
        last = _within_budget(curve, value)
    else:
        last = int(np.argmax(curve.gmean if name == "gmean" else curve.f_score(value)))
    return _just_below(curve.scores, last)


def costs_for_goal(goal: Any, costs: Floats | None, n_classes: int) -> Floats | None:
    """Check a goal for deciding among all the classes. Return the costs, if it is about them."""
    name = check_goal(goal)[0]
    if name == "cost" and costs is None:
        raise InputError("The goal 'cost' needs costs, such as costs={'fraud': 5}.")
    if n_classes > 2 and name not in ("f", "gmean", "cost"):
        raise InputError(
            f"The goal {goal!r} needs two classes, and there are {n_classes}. Use 'f1', 'f2', "
            "'gmean' or costs."
        )
    return costs if name == "cost" else None


def choose_class_thresholds(
    codes: NDArray[Any], probabilities: Floats, goal: str = "f1", weights: Floats | None = None
) -> Floats:
    """Return a threshold for each class, for predicting `(probabilities / thresholds).argmax(1)`.

    They serve the macro F-score or the G-mean of all classes. Tuning each class for its own
    score would let one that cannot be learnt take the rows of the rest.
    """
    name, beta = check_goal(goal)
    classes = list(range(probabilities.shape[1]))

    def merit(predicted: NDArray[Any]) -> float:
        hits, actual, guessed = Confusion(classes, codes, predicted, weights).outcomes
        if name == "gmean":  # The floor lets one class gain while another still has no hit.
            return np.nansum(np.log(np.maximum(ratio(hits, actual), 1e-6)))
        return ratio(hits, beta**2 * actual + guessed, 0).sum()

    thresholds = np.ones(len(classes))
    for code in classes * 2:
        scaled = probabilities / thresholds
        own, scaled[:, code] = scaled[:, code].copy(), -1
        rival, to_beat = scaled.argmax(axis=1), scaled.max(axis=1)
        thresholds[code] *= max(
            _MOVES, key=lambda move: merit(np.where(own > move * to_beat, code, rival))
        )
    return thresholds / thresholds.sum()


def _least_cost(curve: Sweep, costs: Floats | None, positive: int) -> int:
    if costs is None or costs.shape != (2, 2):
        raise InputError("The goal 'cost' needs two classes and their costs, as in costs={1: 5}.")
    false_alarm, miss = mistake_costs(costs, positive)
    saved = miss * curve.hits - false_alarm * curve.false_alarms
    return int(saved.argmax()) if saved.max() > 0 else -1


def _required_recall(curve: Sweep, recall: float) -> int:
    """Return the most precise of the thresholds that reach `recall`."""
    recalls = curve.recall[:-1]
    met = np.flatnonzero(recalls >= recall - _SLACK)
    if not len(met):
        raise InputError(
            f"A recall of {recall:g} cannot be met without flagging every row. Short of that, "
            f"these scores reach {recalls.max(initial=0):.3g}."
        )
    return int(met[curve.precision[met].argmax()])


def _required_precision(curve: Sweep, precision: float) -> int:
    """Return the threshold that finds the most while keeping `precision`."""
    met = np.flatnonzero(curve.precision >= precision - _SLACK)
    if not len(met):
        raise InputError(
            f"A precision of {precision:g} cannot be met: the best that any threshold gives on "
            f"these scores is {curve.precision.max():.3g}."
        )
    return int(met[curve.hits[met].argmax()])


def _within_budget(curve: Sweep, share: float) -> int:
    last = int(np.count_nonzero(curve.alerts <= share + _SLACK)) - 1
    if last < 0:
        raise InputError(
            f"A budget of {share:g} of the rows cannot be met without flagging none: "
            f"{curve.alerts[0]:.3g} of them have the highest score."
        )
    return last


def _just_below(scores: NDArray[Any], last: int) -> float:
    """Return a threshold that flags `scores[: last + 1]`, also in the scores' own precision."""
    if last < 0:
        return float(np.nextafter(scores[0], np.inf))
    lower = scores[min(last + 1, len(scores) - 1)]
    middle = scores[last] / 2 + lower / 2
    return float(middle if middle > lower else scores[last])
