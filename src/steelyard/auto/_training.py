"""Training the members for one class against the rest.

A member advances on all folds together, and stops when its loss over all their held-out rows no
longer falls. One choice made on every rare row is far steadier than one for each fold made on a
few, and it hardly flatters the out-of-fold scores. The folds' models are kept, and averaged.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Mask
from steelyard._threads import map_threads
from steelyard.auto._fold import Fold
from steelyard.auto._logistic import fit_logistic, log_loss
from steelyard.auto._members import Member
from steelyard.auto._members.stage import Stage
from steelyard.auto._model import Oblivious, Scorer

_WORTHWHILE = 0.0004  # What a stage must gain, as a share of the loss of knowing nothing.
_TOWARD_EQUAL = 6.0
_TOWARD_UNIT_SUM = 1.0
_LEAST_WEIGHT = 0.03  # Of the total. A lighter member is not worth its time in prediction.


class Trained(NamedTuple):
    models: list[Scorer]  # One for each fold.
    held_out: Floats  # The folds' log odds, end to end.


def train_members(
    members: Mapping[str, Member],
    folds: list[Fold],
    y: Floats,
    weights: Floats,
    deadline: float,
    n_jobs: int | None,
    advance: Callable[[], None],
) -> dict[str, Trained]:
    """`y` and `weights` belong to the held-out rows. The first member is trained however late."""
    if not all(fold.y.any() for fold in folds):
        return {"class share": _constant(folds)}
    trained: dict[str, Trained] = {}
    for name, member in members.items():
        if not trained or time.monotonic() < deadline:
            trained[name] = train_member(member, folds, y, weights, deadline, n_jobs)
        advance()
    return trained


def train_member(
    member: Member,
    folds: list[Fold],
    y: Floats,
    weights: Floats,
    deadline: float,
    n_jobs: int | None,
) -> Trained:
    runs = [member(fold) for fold in folds]
    share = np.clip(np.average(y, weights=weights), 1e-9, 1 - 1e-9)
    ignorant = log_loss(np.full(len(y), np.log(share / (1 - share))), y, weights)
    least, failures = math.inf, 0
    while len(stages := _advance(runs, n_jobs)) == len(runs):
        held_out = np.concatenate([stage.held_out for stage in stages])
        loss = log_loss(held_out, y, weights)
        failures = 0 if loss < least - _WORTHWHILE * ignorant else failures + 1
        if loss < least:
            least, best, best_held_out = loss, stages, held_out
        if failures >= stages[0].patience or time.monotonic() > deadline:
            break
    return Trained([stage.finish() for stage in best], best_held_out)


def _advance(runs: list[Iterator[Stage]], n_jobs: int | None) -> list[Stage]:
    return [stage for stage in map_threads(lambda run: next(run, None), runs, n_jobs) if stage]


def _constant(folds: list[Fold]) -> Trained:
    """For a class so small that some fold has none of it to train on."""
    whole = folds[-1]
    sides = np.bincount(whole.y, whole.data.weights[whole.train], minlength=2)
    offset = float(np.log(max(sides[1] / sides[0], 1e-12)))
    no_trees = (
        np.empty((0, 0), np.int32),
        np.empty((0, 0), np.float32),
        np.empty((0, 1), np.float32),
    )
    model = Oblivious(*no_trees, offset)
    return Trained([model] * len(folds), np.full(sum(len(fold.test) for fold in folds), offset))


def weigh(log_odds: Floats, y: Floats, weights: Floats) -> tuple[Floats, float]:
    """Return a weight for each column of held-out log odds, and an offset.

    This is logistic regression, so it calibrates as it blends. Weights are not negative, and are
    drawn toward each other, which decides the matter when rare rows are few.
    """
    count = log_odds.shape[1]
    if not 0 < y.sum() < len(y):
        return np.full(count, 1 / count), 0.0
    # The evidence is in the number of rare rows, whatever they are said to weigh.
    weights = weights / weights[y == (y.mean() < 0.5)].mean()
    centres = log_odds.mean(axis=0)

    def fit(used: Mask) -> Floats:
        size = int(used.sum())
        prior = _TOWARD_EQUAL * (np.eye(size) - 1 / size) + _TOWARD_UNIT_SUM
        start = np.append(np.full(size, 1 / size), centres[used].mean())
        X = (log_odds - centres)[:, used]
        # The floor keeps a ranking even where no member shows any skill.
        return fit_logistic(X, y, weights, prior, start, centre=1 / size, lowest=1e-3)

    first = fit(np.ones(count, bool))[:-1]
    used, blend = first >= _LEAST_WEIGHT * first.sum(), np.zeros(count)
    *blend[used], intercept = fit(used)
    return blend, float(intercept - centres @ blend)
