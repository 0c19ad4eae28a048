"""Displays of one class's scores. They take the rare class as the positive one."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import calibration, metrics
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Floats, Mask
from steelyard._checks import check_choice
from steelyard._wording import plain
from steelyard.exceptions import InputError
from steelyard.metrics._axes import axes, keep_text_literal
from steelyard.metrics._inputs import (
    check_direction,
    check_lengths,
    check_scores,
    check_weights,
    positive_code,
    read_labels,
)
from steelyard.metrics._ranking import Ranking
from steelyard.metrics._thresholds import sweep

_RATES = ("precision", "recall", "f1", "specificity", "gmean", "alerts")


class _FromEstimator:
    from_predictions: Any

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        pos_label: Any = None,
        response_method: str = "auto",
        **kwargs: Any,
    ) -> Self:
        """Plot a fitted classifier's scores for `X`. Other arguments go to `from_predictions`."""
        check_is_fitted(estimator)
        methods = ("auto", "predict_proba", "decision_function")
        check_choice("response_method", response_method, methods)
        if response_method == "auto":
            response_method = methods[1] if hasattr(estimator, methods[1]) else methods[2]
        if pos_label is None:
            codes, classes = read_labels("y", y)
            pos_label = classes[positive_code(classes, np.bincount(codes))]
        column = positive_code(estimator.classes_, np.empty(0), pos_label)
        scores = np.asarray(getattr(estimator, response_method)(X))
        scores = scores[:, column] if scores.ndim == 2 else scores if column else -scores
        kwargs.setdefault("name", type(estimator).__name__)
        return cls.from_predictions(y, scores, pos_label=pos_label, **kwargs)


class _RareClassCurve(_FromEstimator):
    """Goes in front of one of scikit-learn's displays, and changes its defaults."""

    _defaults: ClassVar[dict[str, Any]] = {"plot_chance_level": True}
    ax_: Any

    @classmethod
    def from_predictions(
        cls, y_true: Any, y_score: Any, *, pos_label: Any = None, **kwargs: Any
    ) -> Self:
        """Plot the positive class's scores, or its column of `predict_proba`.

        Other arguments go to scikit-learn's method of the same name.
        """
        truth, scores, label = _one_against_rest(y_true, y_score, pos_label)
        shown = plain(label)
        named_truth = np.where(truth, shown, f"not {shown}")
        draw = super().from_predictions
        display = draw(named_truth, scores, pos_label=shown, **cls._defaults | kwargs)
        display.pos_label = label
        return display

    def plot(self, *args: Any, **kwargs: Any) -> Self:
        """Draw the curve. The arguments are scikit-learn's."""
        super().plot(*args, **kwargs)  # type: ignore[misc]
        keep_text_literal(self.ax_)
        return self


class PrecisionRecallDisplay(_RareClassCurve, metrics.PrecisionRecallDisplay):
    """scikit-learn's precision-recall curve, for the rare class and with the no-skill line."""


class RocCurveDisplay(_RareClassCurve, metrics.RocCurveDisplay):
    """scikit-learn's ROC curve, for the rare class and with the no-skill line."""


class CalibrationDisplay(_RareClassCurve, calibration.CalibrationDisplay):
    """scikit-learn's calibration curve, for the rare class and with ten bins."""

    _defaults: ClassVar[dict[str, Any]] = {"n_bins": 10}


class ThresholdDisplay(_FromEstimator):
    """Metrics against the threshold. Make one with `from_estimator` or `from_predictions`.

    Attributes
    ----------
    thresholds : ndarray
        Every distinct score, highest first.
    curves : dict of str to ndarray
        Each metric, when the rows at or above each threshold are flagged.
    pos_label : label
    ax_, figure_, lines_
        What `plot` drew.
    """

    def __init__(self, thresholds: Floats, curves: dict[str, Floats], *, pos_label: Any) -> None:
        self.thresholds = thresholds
        self.curves = curves
        self.pos_label = pos_label

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any,
        *,
        metrics: str | Sequence[str] = _RATES[:3],
        pos_label: Any = None,
        sample_weight: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Plot `metrics`, out of precision, recall, f1, specificity, gmean and alerts.

        "alerts" is the share of rows flagged. Other arguments go to `plot`.
        """
        names = [metrics] if isinstance(metrics, str) else metrics
        for name in names:
            check_choice("Each of metrics", name, _RATES)
        truth, scores, label = _one_against_rest(y_true, y_score, pos_label)
        swept = sweep(truth, scores, check_weights(sample_weight, len(truth)))
        curves = {name: swept.f_score() if name == "f1" else getattr(swept, name) for name in names}
        return cls(swept.scores, curves, pos_label=label).plot(**kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        threshold: float | None = None,
        name: str | None = None,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the curves, with a vertical line at `threshold` and `name` over the legend."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        style = {"drawstyle": "steps-post"} | line_kwargs
        self.lines_ = [
            ax.plot(self.thresholds, values, **{"label": metric} | style)[0]
            for metric, values in self.curves.items()
        ]
        if threshold is not None:
            ax.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.3g}")
        ax.set(xlabel=f"Threshold (Positive label: {plain(self.pos_label)})", ylim=(0, 1.02))
        ax.legend(title=name, loc="lower center").get_title().set_parse_math(False)
        keep_text_literal(ax)
        return self


def _one_against_rest(y_true: Any, y_score: Any, pos_label: Any) -> tuple[Mask, Floats, Any]:
    codes, classes = read_labels("y_true", y_true)
    if len(classes) < 2:
        raise InputError(f"y_true has only the class {classes[0]!r}, and a curve needs two.")
    counts = np.bincount(codes)
    positive = positive_code(classes, counts, pos_label)
    scores = np.asarray(y_score)
    # One column is taken as the named class's, however many others there are.
    one_named = scores.ndim == 1 and pos_label is not None
    scores = check_scores(scores, classes[:2] if one_named else classes)
    check_lengths(len(codes), len(scores), "scores")
    if scores.ndim == 1 and pos_label is None and positive == 0:
        check_direction(Ranking(codes == 0, scores).roc_auc(), counts, classes)
    return codes == positive, scores if scores.ndim == 1 else scores[:, positive], classes[positive]
