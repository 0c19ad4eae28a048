"""The search through a user's own neighbours estimator, for metrics other than ours."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from steelyard._arrays import Floats, Matrix, Rows, with_narrow_indices
from steelyard.neighbors._space import Space


def search_with(
    estimator: Any, space: Space, queries: Rows, among: Rows, k: int, sign: int
) -> tuple[Floats, Rows]:
    points = as_matrix(space)
    # A classifier wants labels, though its neighbours do not depend on them.
    fitted = clone(estimator).fit(points[among], np.zeros(len(among)))
    wanted = k if sign > 0 else len(among)
    lengths, found = fitted.kneighbors(points[queries], n_neighbors=wanted)
    best = np.s_[:, :k] if sign > 0 else np.s_[:, : -k - 1 : -1]
    # Kept in true units, because another metric need not fit within the space's own.
    return np.square(lengths[best], dtype=np.float64), among[found[best]]


def as_matrix(space: Space, rows: Rows | slice = slice(None)) -> Matrix:
    """Points whose Euclidean distances are the space's, for a scikit-learn model.

    Levels become indicator columns, held sparse unless there are few.
    """
    weights, numbers, codes = space.weights * space.unit, space.numbers[rows], space.codes[rows]
    is_sparse = sparse.issparse(numbers)
    if (weights != 1).any():
        numbers = sparse.csr_array(numbers * weights) if is_sparse else numbers * weights
    if codes.shape[1]:
        ends = np.cumsum(space.codes.max(axis=0) + 1)
        columns = (codes + np.r_[0, ends[:-1]]).ravel()
        height = np.full(codes.size, np.sqrt(space.penalty / 2) * space.unit)
        starts = np.arange(0, codes.size + 1, codes.shape[1])
        levels = sparse.csr_array((height, columns, starts), shape=(len(codes), ends[-1]))
        if not is_sparse and ends[-1] <= 8 * codes.shape[1]:
            return np.hstack([numbers, levels.toarray()])
        numbers = sparse.hstack([sparse.csr_array(numbers), levels], format="csr")
    return with_narrow_indices(numbers) if sparse.issparse(numbers) else numbers
