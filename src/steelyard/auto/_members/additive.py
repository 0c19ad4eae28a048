"""Logistic regression on the features and on smooth steps in each: a curve for every column."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from steelyard.auto._fold import Fold
from steelyard.auto._logistic import fit_logistic
from steelyard.auto._members.stage import Stage
from steelyard.auto._model import Additive
from steelyard.auto._model.parts import with_steps

_PLACES = np.linspace(-1.2, 1.2, 5)
_MOST_CURVED = 300  # A wider table gets straight lines.
_PENALTIES = (300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03)


def additive(fold: Fold) -> Iterator[Stage]:
    sample = fold.sample(10_000)
    curved = fold.graded if len(fold.graded) <= _MOST_CURVED else fold.graded[:0]
    features = np.repeat(curved, len(_PLACES)).astype(np.int32)
    places = np.tile(_PLACES, len(curved))
    X, held_out = (
        with_steps(rows, features, places.astype(np.float32)) for rows in (sample.X, fold.held_out)
    )
    theta = np.append(np.zeros(X.shape[1]), sample.log_odds)
    for penalty in _PENALTIES:
        theta = fit_logistic(X, sample.y, sample.weights, penalty, theta)
        weights, offset = theta[:-1], float(theta[-1] + sample.offset)
        yield Stage(
            held_out @ weights + offset, partial(Additive, features, places, weights, offset)
        )
