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
from steelyard.metrics._thresholds import choose_class_thresholds, choose_threshold

Thresholds = dict[int, float]  # By class code.

_MARGIN = 1e-9
_UNIT_COSTS = 1 - np.eye(2)


class Goal(NamedTuple):
    name: str
    costs: Floats | None  # Only for the goal "cost".


def untuned(n_classes: int, rare: int) -> Thresholds:
    return dict.fromkeys([rare] if n_classes == 2 else range(n_classes), 0.5)


def decide(probabilities: Floats, thresholds: Thresholds) -> Rows:
    if len(thresholds) == 1:
        [(code, threshold)] = thresholds.items()
        return np.where(probabilities[:, code] >= threshold, code, 1 - code)
    return (probabilities / [thresholds[code] for code in range(len(thresholds))]).argmax(axis=1)


def tune(probabilities: Floats, codes: Rows, weights: Floats, rare: int, goal: Goal) -> Thresholds:
    if probabilities.shape[1] == 2:
        options: dict[str, Any] = {"positive": rare, "weights": weights, "costs": goal.costs}
        return {rare: choose_threshold(codes, probabilities[:, rare], goal.name, **options)}
    if goal.costs is None:
        thresholds = choose_class_thresholds(codes, probabilities, goal.name, weights)
    else:
        thresholds = _cheapest(probabilities, codes, weights, goal.costs)
    return dict(enumerate(thresholds.tolist()))


def _cheapest(probabilities: Floats, codes: Rows, weights: Floats, costs: Floats) -> Floats:
    """Tune each class in turn against its strongest rival, which is a choice between two.

    The least expected cost would need true probabilities, and most remedies bend them.
    """
    thresholds = np.ones(len(costs))
    for code in np.argsort(-np.bincount(codes, weights, len(costs)))[1:]:
        rivals = probabilities / thresholds
        rivals[:, code] = -1
        share = ratio(probabilities[:, code], probabilities[:, code] + rivals.max(axis=1))
        saved = weights * (costs[codes, rivals.argmax(axis=1)] - costs[codes, code])
        if saved.min() < 0 < saved.max():
            cut = choose_threshold(saved > 0, share, "cost", weights=abs(saved), costs=_UNIT_COSTS)
            cut = np.clip(cut, _MARGIN, 1 - _MARGIN)
            thresholds[code] = cut / (1 - cut)
    return thresholds / thresholds.sum()


def probabilities_of(model: Any, X: Any, classes: Array) -> Floats:
    """Return a column for each class. Margins are squeezed into 0 to 1, gently, so none tie."""
    scores = class_scores(model, X, classes)
    return (
        scores if hasattr(model, "predict_proba") else special.softmax(np.arcsinh(scores), axis=1)
    )


def margin_at(probability: float) -> float:
    """Undo `probabilities_of` for a model of two classes that gives only margins."""
    return float(np.sinh(special.logit(probability) / 2))
