"""The compiled search.

Points are packed as float32 or int16, and a vector kernel bounds a tile of distances at a time
from below. Only a pair whose bound beats a query's k-th best goes further, and float64 has the
last word. So the answer is exact, and the same on every route, processor and number of threads.

Where it can pay, the points are put in k-d order, and a few queries try the tree. If it prunes
well, all use it. If not, they sweep every leaf; a search of points among themselves then computes
each pair once, for both.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Rows
from steelyard._threads import map_threads, spans, thread_count
from steelyard.neighbors._compiled import shortlists
from steelyard.neighbors._compiled.leaves import Leaves, pack
from steelyard.neighbors._compiled.metric import Metric, metric_of, on_grid, sampled_distances
from steelyard.neighbors._compiled.shortlists import Answers
from steelyard.neighbors._compiled.sweeps import sweep_all, sweep_mutually
from steelyard.neighbors._compiled.tile import LANES, QUERIES
from steelyard.neighbors._compiled.tree import Tree, build_tree, homes_of
from steelyard.neighbors._compiled.walks import MOST_QUERIES, descend, scratch
from steelyard.neighbors._space import Space

_PRODUCTS_PER_THREAD = 4e7
"""Starting a thread takes about as long as this many multiplications."""
_QUERIES_PER_TREE = 400
"""Building a tree takes about as long as sweeping for this many queries."""
_PAIRS_PER_GRID = 200
"""Fitting a grid takes about as long as it saves on this many pairs for each point."""
_DIFFUSE = 0.02
_PROBES = 6
_PART_QUERIES, _PART_PAIRS = 4096, 1 << 27
"""Parts this small need little memory, and soon notice an interrupt."""


class CompiledSpace:
    """What all the indexes of one space share."""

    def __init__(self, space: Space, n_jobs: int | None) -> None:
        self.space, self.n_jobs = space, n_jobs
        self.width = space.numbers.shape[1] + space.codes.shape[1]
        self.fine = metric_of(space)
        self._pairs = 0

    @cached_property
    def _sampled(self) -> Floats:
        return sampled_distances(self.space)

    @cached_property
    def _coarse(self) -> Metric:
        return on_grid(self.fine, self.space, self._sampled, self.n_jobs)

    def deserves_a_tree(self, queries: int, points: int) -> bool:
        """The less likely a tree is to prune, the cheaper it has to be beside the sweep."""
        trees = queries / _QUERIES_PER_TREE
        if points <= 8 * LANES or trees < min(1 + (self.width / 10) ** 2, 3):
            return False
        if trees > 64 or self.width < 10 or len(self._sampled) < 1000:
            return True
        # The sample's closest pair foretells how near a nearest neighbour is, beside any row.
        closeness = self._sampled[0] / np.median(self._sampled)
        return bool(closeness ** (np.log(points) / np.log(1000)) < _DIFFUSE * min(1, trees / 32))

    def for_sweeping(self, pairs: int) -> Metric:
        self._pairs += pairs
        worth_a_grid = self._pairs > _PAIRS_PER_GRID * (len(self.space) + 20_000)
        return self._coarse if worth_a_grid else self.fine

    def threads(self, queries: int, points: int) -> int:
        """As many as gain more than they cost, though a mutual sweep starts each many times."""
        work = queries * (points + 5000) * (self.width + 8) / _PRODUCTS_PER_THREAD
        return min(thread_count(self.n_jobs), 1 + int(work**0.4))


class _Queries(NamedTuple):
    """Queries in the order of their `homes`, with their `places` in the order that was asked."""

    rows: Rows
    places: Rows
    homes: Rows
    radii: Floats | None


class CompiledIndex:
    def __init__(self, space: CompiledSpace, rows: Rows) -> None:
        self._space = space
        self._rows = self._order = rows
        self._tree: Tree | None = None
        self._packed: dict[tuple[int, float], Leaves] = {}

    def find(self, rows: Rows, k: int, sign: int, radii: Floats | None) -> Answers:
        threads = self._space.threads(len(rows), len(self._rows))
        tree = self._tree_for(len(rows), threads) if sign > 0 else None
        is_self = sign > 0 and np.array_equal(rows, self._rows)
        places, homes = self._arrange(rows, tree, is_self, threads)
        queries = _Queries(rows[places], places, homes, None if radii is None else radii[places])
        answers = Answers(np.empty((len(rows), k)), np.empty((len(rows), k), np.intp))
        mutual = is_self and radii is None and len(rows) > 4 * MOST_QUERIES
        if tree is not None and self._tree_pays(tree, queries.rows, homes, k, mutual):
            self._solve(self._space.fine, tree, queries, answers, threads)
            return answers
        metric = self._space.for_sweeping(len(rows) * len(self._rows))._replace(sign=sign)
        if mutual:
            self._solve_mutually(metric, places, answers, threads)
        else:
            self._solve(metric, None, queries, answers, threads)
        return answers

    def _solve(
        self, metric: Metric, tree: Tree | None, queries: _Queries, answers: Answers, threads: int
    ) -> None:
        points, k = self._points(metric, threads), answers.rows.shape[1]

        def solve(part: slice) -> None:
            packed = pack(metric, queries.rows[part], metric.sign, 1)
            radii = None if queries.radii is None else queries.radii[part]
            lists = shortlists.start(metric, packed, points, k, radii)
            if tree is None:
                sweep_all(lists, queries.homes[part])
            else:
                descend(lists, scratch(), tree, queries.homes[part])
            shortlists.finish(lists, 0, len(packed.rows), queries.places[part], answers)

        most = _PART_QUERIES if tree else max(MOST_QUERIES, _PART_PAIRS // len(self._rows))
        map_threads(solve, _parts(len(queries.rows), threads, most), threads)

    def _solve_mutually(self, metric: Metric, places: Rows, answers: Answers, threads: int) -> None:
        points = self._points(metric, threads)
        lists = shortlists.start(metric, points, points, answers.rows.shape[1], None)
        sweep_mutually(lists, threads)
        parts = _parts(len(places), threads, _PART_QUERIES)
        map_threads(
            lambda s: shortlists.finish(lists, s.start, s.stop, places, answers), parts, threads
        )

    def _tree_for(self, queries: int, threads: int) -> Tree | None:
        if self._tree is None and self._space.deserves_a_tree(queries, len(self._rows)):
            self._tree, points = build_tree(self._space.fine, self._rows, threads)
            self._order, self._packed = points.rows, {(1, 0.0): points}
        return self._tree

    def _points(self, metric: Metric, threads: int) -> Leaves:
        if (form := (metric.sign, metric.step)) not in self._packed:
            self._packed = {}  # First, to free the memory.
            self._packed[form] = pack(metric, self._order, 1, threads)
        return self._packed[form]

    def _arrange(
        self, rows: Rows, tree: Tree | None, is_self: bool, threads: int
    ) -> tuple[Rows, Rows]:
        """Order the queries by home leaf. Returns their places in `rows`, and their homes."""
        places = np.arange(len(rows))
        if tree is None:
            return places, places // LANES * is_self
        if is_self:
            place_of = np.empty(rows[-1] + 1, np.intp)
            place_of[rows] = places
            return place_of[self._order], places // LANES
        homes = homes_of(self._space.fine, tree, np.ascontiguousarray(rows), threads)
        keys = np.sort(homes << 32 | places)
        return keys & 0xFFFFFFFF, keys >> 32

    def _tree_pays(self, tree: Tree, rows: Rows, homes: Rows, k: int, mutual: bool) -> bool:
        """Try a few packets of queries, and compare their cost with a sweep's."""
        metric, packets = self._space.fine, -(-len(rows) // LANES)
        points, probes = self._points(metric, 1), min(_PROBES, 1 + packets // 64)
        sweeping = len(points.cells) * LANES / QUERIES / (1 + mutual)
        budget = probes * sweeping * (0.85 if self._space.width < 20 else 0.55)
        for probe in range(probes):
            first = (2 * probe + 1) * packets // (2 * probes) * LANES
            part = slice(first, first + LANES)
            trial = shortlists.start(metric, pack(metric, rows[part], 1, 1), points, k, None)
            budget -= descend(trial, scratch(), tree, homes[part])
            if budget < 0:
                return False
        return True


def _parts(queries: int, threads: int, most: int) -> list[slice]:
    """Cut the queries into whole packets, with a few parts for each thread."""
    share = -(-queries // (4 * threads)) if threads > 1 else queries
    return spans(queries, -(-min(share, most, _PART_QUERIES) // LANES) * LANES)
