"""From probabilities to decisions, by thresholds.

Of two classes, the rare one is chosen from its threshold up. Of many, each has a threshold, and
the class whose probability is the greatest multiple of its own is chosen.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from steelyard._arrays import Array, Floats, Rows
from steelyard.classifiers._base import class_scores
from steelyard.metrics._ranking import ratio
from steelyard.metrics._thresholds import choose_threshold

Thresholds = dict[int, float]  # By class code.

_MARGIN = 1e-9
_UNIT_COSTS = 1 - np.eye(2)


class Goal(NamedTuple):
    name: str
    costs: Floats | None


def untuned(n_classes: int, rare: int) -> Thresholds:
    return dict.fromkeys([rare] if n_classes == 2 else range(n_classes), 0.5)


def decide(probabilities: Floats, thresholds: Thresholds) -> Rows:
    if len(thresholds) == 1:
        [(code, threshold)] = thresholds.items()
        return np.where(probabilities[:, code] >= threshold, code, 1 - code)
    return (probabilities / [thresholds[code] for code in range(len(thresholds))]).argmax(axis=1)


def tune(probabilities: Floats, codes: Rows, weights: Floats, rare: int, goal: Goal) -> Thresholds:
    n_classes = probabilities.shape[1]
    if n_classes == 2:
        options: dict[str, Any] = {"positive": rare, "weights": weights, "costs": goal.costs}
        return {rare: choose_threshold(codes, probabilities[:, rare], goal.name, **options)}
    thresholds = np.ones(n_classes)
    sizes = np.bincount(codes, weights, n_classes)
    # From the largest class but one to the smallest, each is tuned against its strongest rival.
    for code in np.argsort(-sizes)[1 : np.count_nonzero(sizes)]:
        others = probabilities / thresholds
        others[:, code] = -1
        share = ratio(probabilities[:, code], probabilities[:, code] + others.max(axis=1))
        wanted, stakes = codes == code, weights
        if goal.name == "cost" and goal.costs is not None:
            saved = goal.costs[codes, others.argmax(axis=1)] - goal.costs[codes, code]
            wanted, stakes = saved > 0, weights * abs(saved)
        if stakes[wanted].any() and stakes[~wanted].any():
            cut = choose_threshold(wanted, share, goal.name, weights=stakes, costs=_UNIT_COSTS)
            cut = np.clip(cut, _MARGIN, 1 - _MARGIN)
            thresholds[code] = cut / (1 - cut)
    return dict(enumerate((thresholds / thresholds.sum()).tolist()))


def probabilities_of(model: Any, X: Any, classes: Array) -> Floats:
    """Return a column for each class. Margins are squeezed into 0 to 1, gently, so none tie."""
    scores = class_scores(model, X, classes)
    return (
        scores if hasattr(model, "predict_proba") else special.softmax(np.arcsinh(scores), axis=1)
    )


def margin_at(probability: float) -> float:
    """Undo `probabilities_of` for a model of two classes that gives only margins."""
    return float(np.sinh(special.logit(probability) / 2))
