"""A decision threshold, chosen out of fold."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.metaestimators import available_if

from steelyard._arrays import Array, Floats
from steelyard._checks import check_number
from steelyard._table import Labels
from steelyard.classifiers._base import Wrapper, class_scores, fit_copy
from steelyard.classifiers._out_of_fold import HeldOut, cross_score
from steelyard.exceptions import InputError
from steelyard.metrics._costs import check_costs
from steelyard.metrics._inputs import check_weights, positive_code
from steelyard.metrics._thresholds import check_goal, choose_class_thresholds, choose_threshold


class ThresholdClassifier(Wrapper):
    """Flag the rare class from a score chosen for a goal, on rows that the model never saw.

    Every distinct out-of-fold score is tried. The model is then fitted on all rows.

    With many classes and no `pos_label`, an F-score or the G-mean is taken over all of them, and
    each gets a threshold. Otherwise, rows that are not flagged get the likeliest other class.

    Parameters
    ----------
    estimator : classifier or pipeline
        It needs `predict_proba` or `decision_function`. To tune a model that is already fitted
        on rows kept for the purpose, wrap it in scikit-learn's `FrozenEstimator`.
    threshold : str, float or dict
        A goal: "f1" (or "f2", "f0.5", ...), "gmean", "cost", "recall=0.9", "precision=0.8", or
        "alerts=0.01" to flag at most that share of rows. A number is used as it is. A dict
        gives each class a number, and the class whose probability is the highest multiple of
        its own is predicted.
    costs : dict or matrix, optional
        For the goal "cost": each class's cost when wrong, or a matrix `[true, predicted]`.
    pos_label : label, optional
        The class to flag. By default, the rarest.
    cv : int, splitter or list of splits
        A number means stratified folds that keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds.
    n_jobs : int, optional
        Folds fitted at once.

    Attributes
    ----------
    threshold_ : float, or ndarray with one for each class
    pos_label_ : label
    estimator_ : the model fitted on all rows
    encoder_ : TableEncoder or None
        Set if a bare scikit-learn model was given text, dates or gaps that it cannot read.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[value] for value in range(20)], [0] * 16 + [1] * 4
    >>> model = ThresholdClassifier(LogisticRegression(), "recall=0.9").fit(X, y)
    >>> model.predict([[3], [18]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        estimator: Any,
        threshold: Any = "f1",
        *,
        costs: Any = None,
        pos_label: Any = None,
        cv: Any = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.costs = costs
        self.pos_label = pos_label
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the threshold and fit the model. The rows of a group share a fold."""
        X, labels = self._begin_fit(X, y)
        X, weights = self._encode(X), check_weights(sample_weight, len(labels))
        positive, costs = check_decision(self, labels)
        self.pos_label_ = labels.name(positive)
        if isinstance(self.threshold, str):
            fit = partial(fit_copy, self.estimator)
            held_out = cross_score(self, fit, X, labels, weights, groups)
            self.threshold_: Any = self._tuned(held_out, positive, costs)
        else:
            self.threshold_ = self._fixed(labels)
        self.estimator_ = fit_copy(self.estimator, X, labels.values, weights)
        return self

    def predict(self, X: Any) -> Array:
        """Return the class of each row, by the threshold."""
        X = self._encode(X)
        scores = class_scores(self.estimator_, X, self.classes_)
        if np.ndim(self.threshold_):
            return self.classes_[(self._shares(scores) / self.threshold_).argmax(axis=1)]
        return flag(scores, self.classes_, self.pos_label_, self.threshold_)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """Return the model's own probabilities, which the threshold does not change."""
        X = self._encode(X)
        return class_scores(self.estimator_, X, self.classes_)

    @available_if(lambda self: not hasattr(self.estimator, "predict_proba"))
    def decision_function(self, X: Any) -> Floats:
        """Return the model's own margins, which the threshold does not change."""
        X = self._encode(X)
        return self.estimator_.decision_function(X)

    def _shares(self, scores: Floats) -> Floats:
        return scores if hasattr(self.estimator, "predict_proba") else softmax(scores, axis=1)

    def _tuned(self, held_out: HeldOut, positive: int, costs: Floats | None) -> float | Floats:
        overall = check_goal(self.threshold)[0] in ("f", "gmean")
        if overall and len(self.classes_) > 2 and self.pos_label is None:
            scores, codes, weights = held_out
            return choose_class_thresholds(codes, self._shares(scores), self.threshold, weights)
        return tune(self.threshold, held_out, positive, costs)

    def _fixed(self, labels: Labels) -> float | Floats:
        probabilities = hasattr(self.estimator, "predict_proba")
        if not isinstance(self.threshold, Mapping):
            bounds = (0, 1) if probabilities else (-np.inf, np.inf)
            return check_number("threshold", self.threshold, *bounds)
        each = np.zeros(len(labels.classes))
        for label, value in self.threshold.items():
            each[labels.code(label)] = check_number(f"The threshold of {label!r}", value)
        if not (each.all() and probabilities):
            raise InputError(
                "A dict of thresholds needs a model with predict_proba, and a number above 0 for "
                f"each of {labels.classes.tolist()}."
            )
        return each


def check_decision(model: Any, labels: Labels) -> tuple[int, Floats | None]:
    """Return the positive class and the costs, and refuse a bad goal before anything is fitted."""
    goal = check_goal(model.threshold)[0] if isinstance(model.threshold, str) else None
    if goal != "cost" and model.costs is not None:
        raise InputError(f"costs would be ignored by threshold={model.threshold!r}. Use 'cost'.")
    if goal == "cost" and (model.costs is None or len(labels.classes) > 2):
        raise InputError(
            "The goal 'cost' needs two classes and their costs, as in costs={1: 5}. For more "
            "classes, use CostSensitiveClassifier."
        )
    positive = positive_code(labels.classes, labels.counts, model.pos_label)
    return positive, None if model.costs is None else check_costs(model.costs, labels.classes)


def tune(goal: str, held_out: HeldOut, positive: int, costs: Floats | None) -> float:
    scores, codes, weights = held_out
    return choose_threshold(
        codes, scores[:, positive], goal, positive=positive, weights=weights, costs=costs
    )


def flag(scores: Floats, classes: Array, pos_label: Any, threshold: float) -> Array:
    """Return `pos_label` where its score reaches the threshold, and elsewhere the best other."""
    positive = classes.tolist().index(pos_label)
    others = np.where(np.arange(len(classes)) == positive, -np.inf, scores).argmax(axis=1)
    return classes[np.where(scores[:, positive] >= threshold, positive, others)]
