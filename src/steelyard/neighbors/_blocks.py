"""The search in plain numpy and scipy: for input that should not wait for numba to load, and for
very sparse input.

A matrix product gives every distance to within a known margin. In few dimensions, scipy's k-d tree
gives the least of them sooner. The few pairs that are not ruled out are then measured exactly.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from steelyard._arrays import Array, Floats, Mask, Matrix, Rows, row_spans
from steelyard._threads import map_threads, thread_count
from steelyard.neighbors._space import Space

_BLOCK_PAIRS = 1 << 17
_BLOCKS_PER_BATCH = 12
_UNTHREADED_PRODUCT = 1 << 18
_NARROWEST_TILE = 16
_BUNDLES_PER_NEIGHBOUR = 8

_QUERIES_PER_TREE = 400
_PAIRS_PER_DESCENT = 4000
_SPARE = 2
_TREE_MARGINS = 100
"""A tree's bounds gather rounding at every level, so they are trusted this much less."""

Product = Callable[[slice], Floats]


class BlockIndex:
    def __init__(self, space: Space, rows: Rows, n_jobs: int | None) -> None:
        self._space, self._rows, self._n_jobs = space, rows, n_jobs
        self._is_sparse = sparse.issparse(space.numbers)
        self._points, self._norms = self._embed(rows)

    def find(
        self, queries: Rows, k: int, sign: int, radii: Floats | None, compiled: bool
    ) -> tuple[Floats, Rows]:
        """Past a query's squared radius, an answer may be any row, at an infinite distance."""
        radii = np.full(len(queries), np.inf) if radii is None else radii
        if sign < 0 or not _suits_a_tree(self._space, len(queries), len(self._rows), k):
            return self._by_product(queries, k, sign, radii, compiled)
        squared, found, tied = self._by_tree(queries, k)
        if tied.any():
            squared[tied], found[tied] = self._by_product(queries[tied], k, 1, radii[tied], False)
        return squared, found

    def _by_tree(self, queries: Rows, k: int) -> tuple[Floats, Rows, Mask]:
        """The best of a few candidates, and whether some other row may be as near."""
        asking, norms = self._embed_queries(queries)
        workers = min(thread_count(self._n_jobs), 1 + len(queries) // (2 * _QUERIES_PER_TREE))
        lengths, found = self._tree.query(asking, k + _SPARE, workers=workers)
        lead = lengths[:, -1] ** 2 - lengths[:, k - 1] ** 2
        asker = np.arange(len(queries)).repeat(k + _SPARE)
        best = self._best(queries, asker, np.sort(found).ravel(), k, 1)
        return *best, lead <= _TREE_MARGINS * self._margins(norms)

    def _by_product(
        self, queries: Rows, k: int, sign: int, radii: Floats, compiled: bool
    ) -> tuple[Floats, Rows]:
        space, count = self._space, len(self._rows)
        asking, norms = self._embed_queries(queries)
        # Each query's own norm is left out of its scores, since it does not change their order.
        if self._is_sparse:
            factors = asking * (-2.0 * sign), self._by_column, sign * self._norms
            product = _sparse_product(*factors, compiled)
        else:
            product = _tiled_product(asking, sign, self._tiles, count)
        margins, levels = self._margins(norms), np.ascontiguousarray(space.codes[self._rows].T)

        def shortlist(span: slice) -> Rows:
            scores = product(span)
            if len(levels):
                scores += sign * space.penalty * _mismatches(space.codes[queries[span]], levels)
            limits = _kth_or_more(scores, k) + margins[span]
            if space.group > 1:  # The true distance is up to `group` times the Euclidean one.
                limits += (space.group - 1) * (limits + norms[span])
            limits = np.minimum(limits, radii[span] - norms[span] + margins[span]) + margins[span]
            return np.flatnonzero(scores <= limits[:, None]) + span.start * count

        def search(spans: list[slice]) -> tuple[Floats, Rows]:
            first, stop = spans[0].start, spans[-1].stop
            asker, found = np.divmod(np.concatenate([shortlist(span) for span in spans]), count)
            return self._best(queries[first:stop], asker - first, found, k, sign)

        spans = row_spans((len(queries), count), _BLOCK_PAIRS)
        step = min(_BLOCKS_PER_BATCH, max(4, len(spans) // 2))
        batches = [spans[start : start + step] for start in range(0, len(spans), step)]
        squared, rows = zip(*map_threads(search, batches, self._n_jobs), strict=True)
        return np.concatenate(squared), np.concatenate(rows)

    def _best(
        self, queries: Rows, asker: Rows, found: Rows, k: int, sign: int
    ) -> tuple[Floats, Rows]:
        """Measure ascending pairs of places, and keep each query's k best."""
        sizes = np.bincount(asker, minlength=len(queries))
        listed = np.arange(max(k, sizes.max())) < sizes[:, None]
        lists, rows = np.full(listed.shape, np.inf), np.full(listed.shape, self._rows[0])
        rows[listed] = found = self._rows[found]
        lists[listed] = sign * self._space.squared(queries[asker], found)
        # A stable sort leaves ties in the rows' order.
        best = np.arange(len(lists))[:, None], np.argsort(lists, kind="stable")[:, :k]
        return sign * lists[best], rows[best]

    def _embed_queries(self, queries: Rows) -> tuple[Matrix, Floats]:
        return (self._points, self._norms) if queries is self._rows else self._embed(queries)

    def _embed(self, rows: Rows) -> tuple[Matrix, Floats]:
        """The weighted points, and their squared norms."""
        numbers, weights = self._space.numbers, self._space.weights
        if self._is_sparse:
            points = numbers[rows].astype(np.float64, copy=False)
            points.data *= weights[points.indices]
            return points, points.multiply(points).sum(axis=1)
        points = numbers.take(rows, axis=0).astype(np.float64, copy=False)
        points -= numbers[self._rows[len(self._rows) // 2]]
        points *= weights
        return points, np.einsum("ij,ij->i", points, points)

    def _margins(self, norms: Floats) -> Floats:
        space, levels = self._space, self._space.codes.shape[1]
        error = 4 * (space.numbers.shape[1] + levels + 4) * np.finfo(np.float64).eps
        return error * (norms + self._norms.max() + space.penalty * levels)

    @cached_property
    def _tree(self) -> Any:
        return cKDTree(self._points, balanced_tree=False)

    @cached_property
    def _by_column(self) -> Matrix:
        return self._points.T.tocsr()

    @cached_property
    def _tiles(self) -> Floats:
        """The points and their norms as columns, in tiles.

        A tile is too small for BLAS to wake its threads, which would only compete with ours.
        """
        count, width = self._points.shape
        height = 1 + _BLOCK_PAIRS // count
        tiles = -(-count // max(_NARROWEST_TILE, _UNTHREADED_PRODUCT // (height * (width + 1))))
        padded = np.zeros((tiles * -(-count // tiles), width + 1))
        padded[:count, :-1], padded[:count, -1] = self._points, self._norms
        return padded.reshape(tiles, -1, width + 1).transpose(0, 2, 1).copy()


def pairs_for(space: Space, queries: int, points: int, k: int) -> int:
    """What a search costs here, as a number of pairs compared."""
    is_pruned = _suits_a_tree(space, queries, points, k)
    return queries * (min(points, _PAIRS_PER_DESCENT) if is_pruned else points)


def _suits_a_tree(space: Space, queries: int, points: int, k: int) -> bool:
    """Each further column needs about twice the points for a tree to prune."""
    is_plain = not (sparse.issparse(space.numbers) or space.codes.shape[1] or space.group > 1)
    enough = max(1000, 50 * k, 20 * 2 ** min(space.numbers.shape[1], 40))
    return is_plain and queries >= _QUERIES_PER_TREE and points >= enough


def _tiled_product(asking: Floats, sign: int, tiles: Floats, count: int) -> Product:
    left = np.empty((len(asking), asking.shape[1] + 1))
    np.multiply(asking, -2.0 * sign, out=left[:, :-1])
    left[:, -1] = sign

    def product(span: slice) -> Floats:
        scores = np.empty((span.stop - span.start, *tiles.shape[::2]))
        np.matmul(left[span], tiles, out=scores.transpose(1, 0, 2))
        return scores.reshape(len(scores), -1)[:, :count]

    return product


def _sparse_product(left: Matrix, right: Matrix, offsets: Floats, compiled: bool) -> Product:
    if compiled:
        from steelyard.neighbors._compiled.sparse import dense_product

        return dense_product(left, right, offsets)

    def product(span: slice) -> Floats:
        scores = (left[span] @ right).toarray()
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
    fewest = max(64, _BUNDLES_PER_NEIGHBOUR * k)
    for bundles in (8 * fewest, fewest):  # numpy is slow to reduce many short rows.
        if (depth := scores.shape[1] // bundles) > 1:
            bundles = scores.shape[1] // depth
            scores = scores[:, : depth * bundles].reshape(-1, depth, bundles).min(axis=1)
    return np.partition(scores, k - 1, axis=1)[:, k - 1]
