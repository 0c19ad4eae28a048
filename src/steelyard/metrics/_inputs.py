"""The columns that metrics and classifiers are given, read and checked."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard._table import Levels
from steelyard._table.labels import read_levels
from steelyard._wording import named
from steelyard.exceptions import InputError

_SAMPLED = 1000
_FEW_WORDS = 64


def read_labels(name: str, column: Any) -> Levels:
    """Code a column of labels. Unlike a training target, it may hold a single class."""
    column = list(column) if isinstance(column, range) else column
    if isinstance(column, str | Set | Mapping) or not hasattr(column, "__len__") or not len(column):
        raise InputError(f"{name} must be a column with at least one label; got {column!r}.")
    levels = _few_words(column) or read_levels(column)
    if levels.values[-1] is None:
        first = int(levels.codes.argmax())
        raise InputError(f"{name} has missing labels (NaN or None), first at position {first}.")
    return levels


def _few_words(column: Any) -> Levels | None:
    """Code fixed-width text by looking it up in a sample's words, which spares sorting it."""
    if not (isinstance(column, np.ndarray) and column.dtype.kind == "U" and column.ndim == 1):
        return None
    words = np.unique(column[:: 1 + len(column) // _SAMPLED])
    if len(words) > _FEW_WORDS:
        return None
    codes = words[:-1].searchsorted(column)
    if (unsampled := words[codes] != column).any():
        everything = np.union1d(words, column[unsampled])
        codes = everything.searchsorted(words)[codes]
        codes[unsampled] = everything.searchsorted(column[unsampled])
        words = everything
    return Levels(codes, words.tolist())


def check_lengths(labels: int, other: int, what: str) -> None:
    if labels != other:
        raise InputError(
            f"Found inconsistent numbers of samples: {labels} true labels and {other} {what}."
        )


def check_amounts(name: str, values: Any, *shapes: tuple[int, ...]) -> Floats:
    """Return weights or costs as floats, in one of `shapes`."""
    try:
        amounts = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    if amounts.shape not in shapes:
        raise InputError(
            f"{name} needs an entry for each row, in shape {' or '.join(map(str, shapes))}; "
            f"got shape {amounts.shape}."
        )
    if not (amounts.min() >= 0 and amounts.max() < np.inf):
        place = np.argwhere(~np.isfinite(amounts) | (amounts < 0))[0]
        raise InputError(
            f"{name} must be finite and not negative; found {amounts[tuple(place)]} at position "
            f"{place[0]}."
        )
    return amounts


def check_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = check_amounts("sample_weight", sample_weight, (rows,))
    if not weights.any():
        raise InputError("sample_weight is zero for every row.")
    return weights


def check_scores(values: Array, classes: list[Any]) -> Floats:
    if values.shape[1:] != (len(classes),) and (values.ndim != 1 or len(classes) > 2):
        raise InputError(
            f"Expected a column of scores for each of {named('class', classes)}; "
            f"got shape {values.shape}. If the model knows others, pass labels=model.classes_."
        )
    try:
        scores = values if values.dtype.kind == "f" else values.astype(float)
    except (TypeError, ValueError):
        raise InputError("Scores must be numbers.") from None
    if not np.isfinite(scores).all():
        first = np.argwhere(~np.isfinite(scores))[0, 0]
        raise InputError(f"Some scores are missing or infinite, first at position {first}.")
    return scores


def check_direction(roc_auc: float, counts: Array, classes: list[Any]) -> None:
    """Catch `predict_proba(X)[:, 1]` given for a rare class that is in column 0."""
    deviation_by_chance = np.sqrt((counts.sum() + 1) / 12 / counts[0] / counts[1])
    if roc_auc < 0.5 - 3 * deviation_by_chance:
        raise InputError(
            f"The rare class {classes[0]!r} is the positive one, but these scores are lower for it "
            f"(ROC AUC {roc_auc:.2f}), so they seem to be for {classes[1]!r}. Pass both columns "
            "of predict_proba, or say whose scores they are with pos_label."
        )


def positive_code(classes: Any, counts: Array, pos_label: Any = None) -> int:
    """Return the place of `pos_label`, or else of the rarest class: of equals, the last."""
    if pos_label is None:
        return len(counts) - 1 - int(counts[::-1].argmin())
    labels = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
    if pos_label not in labels:
        raise InputError(
            f"pos_label={pos_label!r} is not a valid label: found {named('class', labels)}."
        )
    return labels.index(pos_label)
