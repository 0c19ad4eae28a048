"""Scores for rows that the scoring model never saw."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.parallel import Parallel, delayed

from steelyard._arrays import Array, Floats, Rows
from steelyard._checks import check_count
from steelyard._table import Labels, take_rows
from steelyard.classifiers._base import class_scores
from steelyard.exceptions import InputError
from steelyard.model_selection import assign_folds, group_codes, splits_of

Split = tuple[Rows, Rows]


class HeldOut(NamedTuple):
    """The scores of held-out rows, with those rows' class codes and weights."""

    scores: Floats
    codes: Array
    weights: Floats | None


def make_splits(model: Any, X: Any, labels: Labels, groups: Any) -> list[Split]:
    """Split by the model's `cv`. A number means stratified folds that keep groups together."""
    if isinstance(model.cv, Integral):
        units = group_codes(groups, len(labels))
        available = len(labels) if units is None else len(np.unique(units))
        n_splits = max(2, min(check_count("cv", model.cv, 2), available))
        folds = assign_folds(labels.codes, units, n_splits, random_state=model.random_state)
        return list(splits_of(folds))
    splitter = check_cv(model.cv, labels.codes, classifier=True)
    return [
        (np.arange(len(labels))[train], np.arange(len(labels))[test])
        for train, test in splitter.split(X, labels.codes, groups)
    ]


def hold_out(
    score: Callable[[Rows, Rows], Floats],
    splits: list[Split],
    labels: Labels,
    weights: Floats | None,
    n_jobs: int | None,
) -> HeldOut:
    """Pool `score(train, test)` over the splits, which need not cover every row."""
    scores = np.concatenate(Parallel(n_jobs)(delayed(score)(*split) for split in splits))
    rows = np.concatenate([test for _, test in splits])
    if weights is None:
        return HeldOut(scores, labels.codes[rows], None)
    counted = weights[rows] > 0
    return HeldOut(scores[counted], labels.codes[rows[counted]], weights[rows[counted]])


def cross_score(
    model: Any,
    fit: Callable[[Any, Array, Floats | None], Any],
    X: Any,
    labels: Labels,
    weights: Floats | None,
    groups: Any,
    encode: Callable[[Any], Any] | None = None,
) -> HeldOut:
    """Score each row with the classifier that `fit` makes of the other folds."""
    splits = make_splits(model, X, labels, groups)
    for train, _ in splits:
        _check_trainable(labels, train)

    def score(train: Rows, test: Rows) -> Floats:
        y = labels.classes[labels.codes[train]]
        fitted = fit(take_rows(X, train), y, None if weights is None else weights[train])
        tested = take_rows(X, test)
        return class_scores(fitted, encode(tested) if encode else tested, labels.classes)

    return hold_out(score, splits, labels, weights, model.n_jobs)


def _check_trainable(labels: Labels, train: Rows) -> None:
    counts = np.bincount(labels.codes[train], minlength=len(labels.classes))
    if np.count_nonzero(counts) < 2:
        code = int(counts.argmin())
        raise InputError(
            f"Class {labels.name(code)!r} has all its {labels.counts[code]} row(s) outside one "
            "fold's training rows, which leaves only one class to learn from. It needs at least 2 "
            "rows, in different groups and folds."
        )
