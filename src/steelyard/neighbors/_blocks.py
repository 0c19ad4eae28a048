"""The search in plain numpy and scipy: for small input, which should not wait for numba to load,
and for very sparse input.

A matrix product gives every distance to within a known margin. The few pairs that this cannot
rule out are then measured exactly.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Floats, Matrix, Rows, row_spans
from steelyard._threads import map_threads
from steelyard.neighbors._space import Space

_BLOCK_PAIRS = 1 << 17
_UNTHREADED_PRODUCT = 1 << 18
_BUNDLES_PER_NEIGHBOUR = 8


def search_blocks(
    space: Space, queries: Rows, among: Rows, k: int, sign: int, n_jobs: int | None, compiled: bool
) -> tuple[Floats, Rows]:
    is_sparse = sparse.issparse(space.numbers)
    centre = None if is_sparse else space.numbers[among[len(among) // 2]].astype(np.float64)
    points, norms = _embed(space, among, centre)
    asking, asking_norms = (points, norms) if queries is among else _embed(space, queries, centre)
    error = 4 * (space.numbers.shape[1] + space.codes.shape[1] + 4) * np.finfo(np.float64).eps
    margins = error * (asking_norms + norms.max() + space.penalty * space.codes.shape[1])
    # Each query's own norm is left out of its scores, since it does not change their order.
    factors = asking * (-2.0 * sign), points, sign * norms
    product = _sparse_product(*factors, compiled) if is_sparse else _dense_product(*factors)
    levels = np.ascontiguousarray(space.codes[among].T)

    def shortlist(span: slice) -> Rows:
        scores = product(span)
        if len(levels):
            scores += sign * space.penalty * _mismatches(space.codes[queries[span]], levels)
        limits = _kth_or_more(scores, k) + margins[span]
        if space.group > 1:  # The true distance is up to `group` times the Euclidean one.
            limits += (space.group - 1) * (limits + asking_norms[span])
        return np.flatnonzero(scores <= (limits + margins[span])[:, None]) + span.start * len(among)

    def search(spans: list[slice]) -> tuple[Floats, Rows]:
        asker, found = np.divmod(np.concatenate([shortlist(span) for span in spans]), len(among))
        squared = space.squared(queries[asker], among[found])
        sizes = np.bincount(asker - spans[0].start)
        lists = np.full((len(sizes), sizes.max()), np.inf)
        lists[np.arange(lists.shape[1]) < sizes[:, None]] = sign * squared
        # A stable sort leaves ties in the rows' order.
        best = np.argsort(lists, kind="stable")[:, :k] + (np.cumsum(sizes) - sizes)[:, None]
        return squared[best], among[found[best]]

    spans, step = row_spans((len(queries), len(among)), _BLOCK_PAIRS), 16 if is_sparse else 8
    batches = [spans[start : start + step] for start in range(0, len(spans), step)]
    # The dense product has threads of its own.
    squared, rows = zip(*map_threads(search, batches, n_jobs if is_sparse else 1), strict=True)
    return np.concatenate(squared), np.concatenate(rows)


def _embed(space: Space, rows: Rows, centre: Floats | None) -> tuple[Matrix, Floats]:
    """The weighted points, and their squared norms."""
    if centre is None:
        points = space.numbers[rows].astype(np.float64, copy=False)
        points.data *= space.weights[points.indices]
        return points, points.multiply(points).sum(axis=1)
    points = space.numbers[rows] - centre
    points *= space.weights
    return points, np.einsum("ij,ij->i", points, points)


def _dense_product(asking: Floats, points: Floats, offsets: Floats) -> Callable[[slice], Floats]:
    """A function that gives `asking[span] @ points.T + offsets`."""
    right = np.empty((points.shape[1] + 1, len(points)))
    right[:-1], right[-1] = points.T, offsets
    # BLAS would wake its threads for a larger product, which costs more here than they save.
    height = _UNTHREADED_PRODUCT // right.size
    left = np.ones((len(asking) + min(height, len(asking)), len(right)))
    left[: len(asking), :-1] = asking

    def product(span: slice) -> Floats:
        count = span.stop - span.start
        if not 4 <= height < count:
            return left[span] @ right
        stack = left[span.start : span.stop + -count % height].reshape(-1, height, len(right))
        return (stack @ right).reshape(-1, len(points))[:count]

    return product


def _sparse_product(
    asking: Matrix, points: Matrix, offsets: Floats, compiled: bool
) -> Callable[[slice], Floats]:
    right = points.T.tocsr()
    if compiled:
        from steelyard.neighbors._compiled.sparse import dense_product

        return dense_product(asking, right, offsets)

    def product(span: slice) -> Floats:
        scores = (asking[span] @ right).toarray()
        scores += offsets
        return scores

    return product


def _mismatches(codes: Array, levels: Array) -> Array:
    counts = np.zeros((len(codes), levels.shape[1]), np.min_scalar_type(len(levels)))
    for own, others in zip(codes.T, levels, strict=True):
        counts += own[:, None] != others
    return counts


def _kth_or_more(scores: Floats, k: int) -> Floats:
    """A close upper bound on each row's k-th least score: the k-th least of bundles' minima."""
    bundles = max(64, _BUNDLES_PER_NEIGHBOUR * k)
    if (depth := scores.shape[1] // bundles) > 1:
        scores = scores[:, : depth * bundles].reshape(-1, depth, bundles).min(axis=1)
    return np.partition(scores, k - 1, axis=1)[:, k - 1]
