"""Every usual metric at once, each with its interval and its no-skill value."""

from typing import Any, NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard._checks import check_count, check_number
from steelyard._table import Levels
from steelyard._wording import named
from steelyard.exceptions import InputError
from steelyard.metrics._bootstrap import Bootstrap
from steelyard.metrics._confusion import Confusion, Outcomes
from steelyard.metrics._evaluation import Evaluation, Score
from steelyard.metrics._inputs import (
    check_direction,
    check_lengths,
    check_scores,
    check_weights,
    positive_code,
    read_labels,
)
from steelyard.metrics._ranking import Ranking, mean_of_defined, precision_area, roc_area
from steelyard.model_selection import group_codes


class _Output(NamedTuple):
    """What a model said. `scores` has one column if there is a positive class."""

    predicted: Array
    scores: Floats | None = None
    threshold: float | None = None


def evaluate(
    y_true: Any,
    y_pred: Any,
    *,
    pos_label: Any = None,
    threshold: float | None = None,
    labels: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
) -> Evaluation:
    """Score predictions or scores, with bootstrap intervals, beside a model that knows nothing.

    Predictions give the confusion matrix, `precision`, `recall`, `f1`, `specificity`, `kappa`,
    `mcc` and `balanced_accuracy`. Scores add `roc_auc` and `average_precision`, and
    probabilities add `brier`.

    Parameters
    ----------
    y_true : column of labels
    y_pred : column of labels, column of floats, or matrix
        Predicted labels, the positive class's scores, or a column of scores for each class, as
        `predict_proba` gives.
    pos_label : label, optional
        Of two classes, the rarer by default. More classes are averaged, unless one is named.
    threshold : float, optional
        Rows with at least this score are flagged: by default 0.5 for probabilities and 0 for
        other scores. Of more than two classes, the one with the highest score is predicted.
    labels : list, optional
        Every class, in the order of the score columns. By default, those of `y_true`, sorted.
    sample_weight : column of float, optional
    groups : column, optional
        Rows that are not independent, such as one patient's, which are resampled together.
    confidence : float
    n_resamples : int
    random_state : int, RandomState or None

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = evaluate(["ok", "ok", "ok", "fraud"], [0.1, 0.2, 0.7, 0.9])
    >>> result.pos_label, result["precision"].value, result["precision"].no_skill
    ('fraud', 0.5, 0.25)
    """
    true, classes = _read_truth(y_true, labels)
    weights = check_weights(sample_weight, len(true))
    counts = np.bincount(true, minlength=len(classes))
    averaged = pos_label is None and len(classes) > 2
    positive = None if averaged else positive_code(classes, counts, pos_label)
    _check_support(classes, np.bincount(true, weights, len(classes)), positive)
    output = _read_output(y_pred, classes, positive, threshold)
    check_lengths(len(true), len(output.predicted), "predictions")

    bootstrap = Bootstrap(
        len(true),
        weights=weights,
        groups=group_codes(groups, len(true)),
        n_resamples=check_count("n_resamples", n_resamples),
        confidence=check_number("confidence", confidence, 0, 1),
        random_state=random_state,
    )
    scores = _label_scores(true, output.predicted, positive, weights, bootstrap)
    if output.scores is not None:
        truth = true if positive is None else true == positive
        scores |= _ranking_scores(truth, output.scores, weights, bootstrap)
        if pos_label is None and positive == 0 and np.ndim(y_pred) == 1:
            check_direction(scores["roc_auc"].value, counts, classes)
    return Evaluation(
        scores,
        Confusion(classes, true, output.predicted, weights).matrix,
        classes,
        None if positive is None else classes[positive],
        output.threshold,
        len(true),
        confidence,
    )


def _read_truth(y_true: Any, labels: Any) -> tuple[Array, list[Any]]:
    levels = read_labels("y_true", y_true)
    if labels is None:
        if len(levels.values) > 20 and 2 * len(levels.values) > len(levels.codes):
            raise InputError("y_true looks continuous. The true labels come first, not scores.")
        return levels.codes.astype(np.intp), levels.values
    classes = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(classes)) < len(classes):
        raise InputError(f"labels names a class twice: {classes}.")
    return _recode("y_true", levels, classes), classes


def _recode(name: str, levels: Levels, classes: list[Any]) -> Array:
    known = set(classes)
    if unknown := [label for label in levels.values if label not in known]:
        raise InputError(
            f"The labels do not match: {name} has {named('label', unknown)}, outside "
            f"{named('class', classes)}. Encode both columns alike, list every class in labels, "
            "or give scores as floats."
        )
    return levels.codes_among(classes)


def _check_support(classes: list[Any], support: Array, positive: int | None) -> None:
    present = [label for label, weight in zip(classes, support, strict=True) if weight]
    if len(present) < 2 or (positive is not None and not support[positive]):
        raise InputError(
            f"y_true has rows of {named('class', present)} only. Judging a model takes rows of the "
            "positive class and of another: use a stratified split."
        )


def _read_output(
    y_pred: Any, classes: list[Any], positive: int | None, threshold: float | None
) -> _Output:
    if threshold is not None:
        check_number("threshold", threshold, -np.inf)
        if len(classes) > 2:
            raise InputError(
                "A threshold needs two classes. To flag one of several, pass y_true == label and "
                "that class's scores."
            )
    values = np.asarray(y_pred)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    floats = values.dtype.kind == "f" and not _all_labels(values, classes)
    if values.ndim < 2 and threshold is None and not floats:
        return _Output(_recode("y_pred", read_labels("y_pred", y_pred), classes))
    scores = check_scores(values, classes)
    if len(classes) > 2 or positive is None:
        return _Output(scores.argmax(axis=1), scores if positive is None else scores[:, positive])
    scores = scores if scores.ndim == 1 else scores[:, positive]
    if threshold is None:
        threshold = 0.5 if _are_probabilities(scores) else 0.0
    return _Output(np.where(scores >= threshold, positive, 1 - positive), scores, float(threshold))


def _all_labels(values: Floats, classes: list[Any]) -> bool:
    numbers = [label for label in classes if isinstance(label, int | float)]
    return values.ndim == 1 and bool(np.isin(values, numbers).all())


def _are_probabilities(scores: Floats) -> bool:
    return bool(((scores >= 0) & (scores <= 1)).all())


def _label_scores(
    true: Array,
    predicted: Array,
    positive: int | None,
    weights: Floats | None,
    bootstrap: Bootstrap,
) -> dict[str, Score]:
    if positive is not None:
        true, predicted = ((side == positive).astype(np.intp) for side in (true, predicted))
    size = int(max(true.max(), predicted.max())) + 1
    confusion = Confusion(list(range(size)), true, predicted, weights)
    found = Outcomes(*(part[:-1] for part in confusion.outcomes))
    split = bootstrap.totals(true + size * (true != predicted), 2 * size)
    right, wrong = bootstrap.doubt(true, size, size)
    resampled = Outcomes(
        split[:size] + right,
        split[:size] + split[size:] + right + wrong,
        bootstrap.totals(predicted, size) + right + (wrong.sum(axis=0) - wrong) / (size - 1),
    )
    present = np.flatnonzero(found.actual)
    scored = present if positive is None else np.array([1])
    value, spread, blind = (
        _metrics(outcomes, scored, present) for outcomes in (found, resampled, found.by_chance())
    )
    # These hold however seldom the blind model flags a row, and owe nothing to rounding.
    blind |= {"precision": np.mean(found.actual[scored]) / found.actual.sum(), "kappa": 0, "mcc": 0}
    return {
        name: Score(*bootstrap.interval(value[name], spread[name]), float(blind[name]))
        for name in value
    }


def _metrics(outcomes: Outcomes, scored: Array, present: Array) -> dict[str, Any]:
    return {
        "precision": np.nan_to_num(outcomes.precision[scored]).mean(axis=0),
        "recall": mean_of_defined(outcomes.recall[scored]),
        "f1": mean_of_defined(outcomes.f1[scored]),
        "specificity": mean_of_defined(outcomes.specificity[scored]),
        "kappa": outcomes.kappa,
        "mcc": outcomes.mcc,
        "balanced_accuracy": mean_of_defined(outcomes.recall[present]),
    }


def _ranking_scores(
    truth: Array, scores: Floats, weights: Floats | None, bootstrap: Bootstrap
) -> dict[str, Score]:
    flags = truth[:, None] if scores.ndim == 1 else truth[:, None] == np.arange(scores.shape[1])
    shares = np.average(flags, axis=0, weights=weights)
    roc, precision = bootstrap.areas(Ranking(truth, scores), roc_area, precision_area)
    found = {
        "roc_auc": Score(*roc, 0.5),
        "average_precision": Score(*precision, float(shares[shares > 0].mean())),
    }
    if _are_probabilities(scores):
        errors = np.square(scores.reshape(flags.shape).astype(float) - flags).sum(axis=1)
        found["brier"] = Score(*bootstrap.mean(errors), float(shares @ (1 - shares)))
    return found
