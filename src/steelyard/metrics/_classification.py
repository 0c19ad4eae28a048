"""Scores of predicted labels, under imbalanced-learn's names."""

import functools
import inspect
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from steelyard._arrays import Array, Floats
from steelyard._checks import check_choice, check_number
from steelyard._wording import named
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.metrics._confusion import Confusion
from steelyard.metrics._inputs import positive_code
from steelyard.metrics._ranking import ratio

_AVERAGES = (None, "binary", "micro", "macro", "weighted")
_BOTH = ("sensitivity", "specificity")


def sensitivity_specificity_support(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = _BOTH,
    sample_weight: Any = None,
) -> tuple[Any, Any, Array | None]:
    """Return sensitivity, specificity and support, for each class or averaged.

    Sensitivity is the share of a class's rows that were found. Specificity is the share of the
    other rows that were not given to it. A rate with no rows to count is 0, with a warning.

    Parameters
    ----------
    y_true, y_pred : column of labels
        A list, an array, or a pandas, polars or Arrow column.
    labels : list, optional
        The classes to score, in order. By default, all that occur, sorted.
    pos_label : label
        The class that `average="binary"` scores.
    average : None, "binary", "micro", "macro" or "weighted"
        None scores each class. "micro" pools the classes' counts, "macro" takes the mean of
        their scores, and "weighted" weighs that mean by support.
    warn_for : collection of str
        The rates to warn about when they are undefined.
    sample_weight : column of float, optional
        A row of weight 2 counts as two rows.

    Returns
    -------
    sensitivity, specificity : float or ndarray
    support : ndarray, or None if averaged
        The rows, or the weight, of each class in `y_true`.

    Examples
    --------
    >>> sensitivity_specificity_support([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    (array([0.75, 0.5 ]), array([0.5 , 0.75]), array([4, 2]))
    """
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    sensitivity, specificity, support = _rates(confusion, labels, pos_label, average, warn_for)
    if average is None:
        return sensitivity, specificity, support
    return _mean(sensitivity, support, average), _mean(specificity, support, average), None


def sensitivity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """Return the share of the positive rows that were found, also called recall.

    The parameters are those of `sensitivity_specificity_support`.

    Examples
    --------
    >>> sensitivity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    0.5
    """
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    sensitivity, _, support = _rates(confusion, labels, pos_label, average, ["sensitivity"])
    return _mean(sensitivity, support, average)


def specificity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """Return the share of the negative rows that were not flagged.

    The parameters are those of `sensitivity_specificity_support`.

    Examples
    --------
    >>> specificity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    0.75
    """
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    _, specificity, support = _rates(confusion, labels, pos_label, average, ["specificity"])
    return _mean(specificity, support, average)


def geometric_mean_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "multiclass",
    sample_weight: Any = None,
    correction: float = 0.0,
) -> Any:
    """Return the G-mean, which is high only if every class is recognised.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, sample_weight
        As in `sensitivity_specificity_support`.
    average : "multiclass", None, "binary", "micro", "macro" or "weighted"
        "multiclass" is the geometric mean of the classes' recalls. Otherwise a class scores
        the root of its sensitivity times its specificity, and those scores are averaged.
    correction : float
        With "multiclass", stands in for a recall of 0, which would make the whole score 0.

    Examples
    --------
    >>> geometric_mean_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    0.5
    """
    check_choice("average", average, ("multiclass", *_AVERAGES))
    correction = check_number("correction", correction)
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    if average != "multiclass":
        sensitivity, specificity, support = _rates(confusion, labels, pos_label, average, _BOTH)
        return _mean(np.sqrt(sensitivity * specificity), support, average)
    recall = defined("Recall", confusion.outcomes.recall[confusion.places(labels)])
    recall[recall == 0] = correction
    return float(np.exp(np.log(recall).mean())) if recall.all() else 0.0


def make_index_balanced_accuracy(
    *, alpha: float = 0.1, squared: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a decorator that tilts a score toward models that find the positive class.

    The score is multiplied by `1 + alpha * (sensitivity - specificity)` (García, Mollineda and
    Sánchez 2009). The two rates are averaged as the score is. A score of the whole matrix, such
    as accuracy or the default G-mean, takes the positive class's rates if there are two classes
    and their macro average otherwise. The positive class is `pos_label`; where that is left at
    1 and there is no class 1, it is the rarer class.

    Parameters
    ----------
    alpha : float
        The weight of the tilt.
    squared : bool
        Square the score first.

    Examples
    --------
    >>> balanced = make_index_balanced_accuracy()(geometric_mean_score)
    >>> round(balanced([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0]), 5)
    0.23125
    """
    alpha = check_number("alpha", alpha, -np.inf)

    def decorate(score: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(score)

        @functools.wraps(score)
        def balanced(*args: Any, **kwargs: Any) -> Any:
            if not {"y_true", "y_pred"} <= signature.parameters.keys():
                raise AttributeError(
                    "Index-balanced accuracy needs a score of predicted labels, which takes y_true "
                    f"and y_pred; this one takes {', '.join(signature.parameters)}."
                )
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            value = score(*args, **kwargs)
            return (1 + alpha * _dominance(call.arguments)) * (value**2 if squared else value)

        return balanced

    return decorate


def macro_averaged_mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the mean absolute error of ordered classes, with each true class counting equally.

    Parameters
    ----------
    y_true, y_pred : column of whole numbers
    sample_weight : column of float, optional

    Examples
    --------
    >>> macro_averaged_mean_absolute_error([1, 1, 1, 3], [1, 1, 1, 1])
    1.0
    """
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    try:
        grades = np.array(confusion.classes, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"An absolute error needs classes that are numbers; found "
            f"{named('class', confusion.classes)}. Map them to their ranks first."
        ) from None
    errors = np.abs(grades[confusion.true] - grades[confusion.predicted]) * confusion.weights
    support = np.bincount(confusion.true, confusion.weights)
    return float(np.nanmean(ratio(np.bincount(confusion.true, errors), support)))


def defined(name: str, rates: Floats, otherwise: float = 0, *, warn: bool = True) -> Floats:
    """Replace the rates that had no rows to count."""
    undefined = np.isnan(rates)
    if warn and undefined.any():
        warnings.warn(
            f"{name} is ill-defined for a class with no rows to count, and was set to {otherwise}.",
            UndefinedMetricWarning,
            stacklevel=3,
        )
    return np.where(undefined, otherwise, rates)


def _rates(
    confusion: Confusion,
    labels: Any,
    pos_label: Any,
    average: str | None,
    warn_for: Collection[str],
) -> tuple[Floats, Floats, Array]:
    """Return the sensitivity, specificity and support that are then to be averaged."""
    check_choice("average", average, _AVERAGES)
    outcomes = confusion.outcomes
    if average == "binary":
        places = [_binary_place(confusion, pos_label)]
    else:
        places = confusion.places(labels)
        if pos_label not in (None, 1):
            warnings.warn(
                f"pos_label={pos_label!r} is ignored with average={average!r}: use "
                "labels=[pos_label] to specify a single positive class.",
                SteelyardWarning,
                stacklevel=3,
            )
    parts = outcomes.hits, outcomes.actual, outcomes.rejections, outcomes.others
    counts = np.array(parts)[:, places]
    if average == "micro":
        counts = counts.sum(axis=1, keepdims=True)
    hits, actual, rejections, others = counts
    return (
        defined("Sensitivity", ratio(hits, actual), warn="sensitivity" in warn_for),
        defined("Specificity", ratio(rejections, others), warn="specificity" in warn_for),
        actual,
    )


def _binary_place(confusion: Confusion, pos_label: Any) -> int:
    if len(confusion.classes) > 2:
        raise InputError(
            f"Target is multiclass but average='binary': found {named('class', confusion.classes)}."
            " Choose average=None, 'micro', 'macro' or 'weighted'."
        )
    if len(confusion.classes) == 1 and pos_label not in confusion.classes:
        return 1  # Every row is a true negative. After the classes comes one that never occurs.
    return positive_code(confusion.classes, confusion.outcomes.actual[:-1], pos_label)


def _mean(scores: Floats, support: Array, average: str | None) -> Any:
    if average is None:
        return scores
    if average == "weighted":
        return float(ratio(scores @ support, support.sum(), 0))
    return float(scores.mean())


def _dominance(call: dict[str, Any]) -> Any:
    """Return sensitivity less specificity, for the arguments that a score was called with."""
    confusion = Confusion.of(call["y_true"], call["y_pred"], call.get("sample_weight"))
    average, pos_label = call.get("average", "multiclass"), call.get("pos_label", 1)
    if average == "multiclass":
        average = "binary" if len(confusion.classes) == 2 else "macro"
        if pos_label == 1 and 1 not in confusion.classes:
            pos_label = None
    pos_label = pos_label if average == "binary" else None
    labels = call.get("labels")
    sensitivity, specificity, support = _rates(confusion, labels, pos_label, average, ())
    return _mean(sensitivity - specificity, support, average)
