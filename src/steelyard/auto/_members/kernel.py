"""Kernel logistic regression, on the rows that are hard to tell apart.

Its cost grows with the square of the rows, so a small booster, the pilot, says which rows are
worth keeping and which features distances should heed. Each row is kept with a known chance, and
the log ratio of its chances as either class is an offset in the fit. That leaves the odds unbiased
(local case-control sampling: Fithian and Hastie 2014).
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from steelyard._arrays import Array, Floats, Rows
from steelyard.auto._fold import Fold, Sample
from steelyard.auto._logistic import log_loss
from steelyard.auto._members.stage import Stage
from steelyard.auto._members.trees import pack, read_booster, start_booster
from steelyard.auto._model import Kernel, Trees
from steelyard.auto._model.parts import likeness

_PILOT = {
    "learning_rate": 0.2,
    "num_leaves": 10,
    "feature_fraction_bynode": 0.3,
    "lambda_l2": 3,
    "max_bin": 63,
}
_AMPLITUDES = (0.6, 2, 6, 20, 60, 200, 600)  # The prior variance of the log odds.


def kernel_machine(fold: Fold, sharpness: float, focus: float, most: int) -> Iterator[Stage]:
    """`sharpness` is the mean squared distance between rows. With a `focus` of 0, every feature
    counts alike; with 0.5, each adds to that distance in proportion to its use to the pilot."""
    pool = fold.sample(40_000)
    pilot, gains = fold.pilot = fold.pilot or _fit_pilot(fold)
    kept, offsets = _hard_rows(fold, pool, pilot, fold.room(most))
    centres, y, weights = pool.X[kept], pool.y[kept], pool.weights[kept]
    use = gains / (pool.X.var(axis=0) + 0.05)
    scales = (use / (use.mean() or 1) + 0.02) ** focus
    scales *= np.sqrt(sharpness / (2 * (centres * scales).var(axis=0).sum() or 1))
    scaled, held_out = ((X * scales).astype(np.float32) for X in (centres, fold.held_out))
    offsets, base = offsets + pool.log_odds, pool.log_odds + pool.offset
    del pool
    gram, across = likeness(scaled, scaled), likeness(held_out, scaled)
    dual = np.zeros(len(y))
    for amplitude in _AMPLITUDES:
        dual = _newton(gram, y, weights, offsets, amplitude, dual)
        finish = partial(Kernel, centres, scales, dual, float(base + dual.sum()))
        yield Stage(_times(across, dual) + base, finish)


def _fit_pilot(fold: Fold) -> tuple[Trees, Floats]:
    """Return a quick, rough model, and how much it gained by each feature."""
    sample = fold.sample(6000)
    booster = start_booster(fold, sample, _PILOT)
    for _ in range(30):
        booster.update()
    trees = Trees(np.empty((fold.width, 0)), *pack(read_booster(booster, 0)), sample.offset)
    return trees, booster.feature_importance("gain")


def _hard_rows(fold: Fold, pool: Sample, pilot: Trees, most: int) -> tuple[Rows, Floats]:
    """Choose about `most` rows, favouring those that surprise the pilot. Give their offsets."""
    if len(pool.y) <= most:
        return np.arange(len(pool.y)), np.zeros(len(pool.y))
    log_odds = np.clip(pilot.score(pool.X) - pool.offset, -20, 20)
    chances = np.sqrt(expit([log_odds, -log_odds]))  # If negative, and if positive.
    own = pool.y.astype(np.intp), np.arange(len(pool.y))
    chances /= np.bincount(own[0], chances[own])[:, None]
    for _ in range(20):
        chances *= most / np.minimum(chances[own], 1).sum()
    chances = np.minimum(chances, 1)
    kept = np.flatnonzero(fold.random.random(len(pool.y)) < chances[own])
    return kept, np.log(chances[1, kept] / chances[0, kept])


def _times(kernel: Array, dual: Floats) -> Floats:
    """The kernel has 1 added to it, which gives the model an intercept."""
    return kernel @ dual.astype(np.float32) + dual.sum()


def _newton(
    gram: Array, y: Floats, weights: Floats, offsets: Floats, amplitude: float, dual: Floats
) -> Floats:
    """Take damped Newton steps toward the posterior mode. Its log odds are `gram @ dual`."""

    def objective(dual: Floats, fitted: Floats) -> float:
        return log_loss(fitted + offsets, y, weights) + float(dual @ fitted) / (2 * amplitude)

    fitted = _times(gram, dual)
    for _ in range(4):
        before, p = objective(dual, fitted), expit(fitted + offsets)
        step = _direction(
            gram, weights * (y - p) - dual / amplitude, weights * p * (1 - p), amplitude
        )
        change, length = _times(gram, step), 1.0
        while objective(dual + length * step, fitted + length * change) > before:
            length /= 2
            if length < 0.01:
                return dual
        dual, fitted = dual + length * step, fitted + length * change
        if objective(dual, fitted) > 0.99 * before:
            break
    return dual


def _direction(gram: Array, slope: Floats, curvature: Floats, amplitude: float) -> Floats:
    """Solve (I / amplitude + curvature * gram) step = slope, in its well-conditioned form."""
    root = np.sqrt(curvature)
    system = LinearOperator(
        gram.shape, lambda v: v + amplitude * root * _times(gram, root * v), dtype=float
    )
    target = amplitude * root * _times(gram, slope)
    enough = 0.03 * np.sqrt(min(target @ target, (slope**2 / (curvature + 1e-3)).sum()))
    return amplitude * (slope - root * cg(system, target, rtol=0, atol=enough, maxiter=30)[0])
