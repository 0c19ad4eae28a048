"""The loss that every member and the blend are judged by, and a linear model that minimises it."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from steelyard._arrays import Array, Floats


def log_loss(log_odds: Floats, y: Array, weights: Floats) -> float:
    """The weighted total. `y` may lie between 0 and 1."""
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    return float(weights @ (softplus - y * log_odds))


def fit_logistic(
    X: Array,
    y: Floats,
    weights: Floats,
    penalty: Any,
    start: Floats,
    *,
    centre: Any = 0.0,
    lowest: float | None = None,
) -> Floats:
    """Return the coefficients, and last the intercept.

    `penalty`, a number or a matrix, is the precision of a Gaussian prior around `centre`.
    """

    def objective(theta: Floats) -> tuple[float, Floats]:
        log_odds = X @ theta[:-1].astype(X.dtype) + theta[-1]
        errors = weights * (expit(log_odds) - y)
        away = theta[:-1] - centre
        pull = np.dot(penalty, away)
        gradient = np.append(errors.astype(X.dtype) @ X + pull, errors.sum())
        return log_loss(log_odds, y, weights) + away @ pull / 2, gradient

    bounds = None if lowest is None else [(lowest, None)] * X.shape[1] + [(None, None)]
    options = {"maxiter": 60, "ftol": 1e-5 if lowest is None else 1e-8}
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
