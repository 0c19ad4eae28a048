"""The compiled search.

Points are packed as float32 or int16, and a vector kernel bounds a tile of distances at a time
from below. Only a pair whose bound beats a query's k-th best goes further, and float64 has the
last word. So the answer is exact, and the same on every route, processor and number of threads.

Where it can pay, the points are put in k-d order, and a few queries try the tree. If it prunes
well, all use it. If not, they sweep every leaf; a search of points among themselves then computes
each pair once, for both.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from steelyard._arrays import Floats, Rows
from steelyard._threads import map_threads, spans, thread_count
from steelyard.neighbors._compiled import shortlists
from steelyard.neighbors._compiled.leaves import Leaves, pack
from steelyard.neighbors._compiled.metric import Metric, metric_of, on_grid
from steelyard.neighbors._compiled.shortlists import Shortlists
from steelyard.neighbors._compiled.tile import LANES, QUERIES
from steelyard.neighbors._compiled.tree import Tree, build_tree, homes_of
from steelyard.neighbors._compiled.walks import MOST_QUERIES, descend, scratch, sweep
from steelyard.neighbors._space import Space

_CACHED_FLOATS = 1 << 16
_THREADED_PRODUCTS = 4e7
_QUERIES_PER_TREE = 400
"""Building a tree takes about as long as sweeping for this many queries."""
_PAIRS_PER_GRID = 200
"""Fitting a grid takes about as long as it saves on this many pairs for each point."""
_PROBES = 6

Range = tuple[int, int]


class CompiledSpace:
    """What all the indexes of one space share."""

    def __init__(self, space: Space, n_jobs: int | None) -> None:
        self.space, self.n_jobs = space, n_jobs
        self.width = space.numbers.shape[1] + space.codes.shape[1]
        self.fine = metric_of(space)
        self._pairs = 0

    @cached_property
    def _coarse(self) -> Metric:
        return on_grid(self.fine, self.space, self.n_jobs)

    def for_sweeping(self, pairs: int) -> Metric:
        self._pairs += pairs
        return (
            self._coarse
            if self._pairs > _PAIRS_PER_GRID * (len(self.space) + 20_000)
            else self.fine
        )


class CompiledIndex:
    def __init__(self, space: CompiledSpace, rows: Rows) -> None:
        self._space = space
        self._rows = self._order = rows
        self._tree: Tree | None = None
        self._packed: dict[tuple[int, float], Leaves] = {}

    def find(self, rows: Rows, k: int, sign: int, radii: Floats | None) -> tuple[Floats, Rows]:
        pairs, fine = len(rows) * len(self._rows), self._space.fine
        is_long = (pairs + 5000 * len(rows)) * (self._space.width + 8) > _THREADED_PRODUCTS
        threads = thread_count(self._space.n_jobs) if is_long else 1
        tree = self._tree_for(len(rows), threads) if sign > 0 else None
        is_self = sign > 0 and np.array_equal(rows, self._rows)
        places, homes = self._arrange(rows, tree, is_self, threads)
        mutual = is_self and radii is None and len(rows) > 4 * MOST_QUERIES
        if tree is not None and not self._tree_pays(tree, rows[places], homes, k, mutual):
            tree = None
        metric = fine if tree else self._space.for_sweeping(pairs)._replace(sign=sign)
        points = self._points(metric, threads)
        squared, found = np.empty((len(rows), k)), np.empty((len(rows), k), np.intp)

        def solve(part: slice) -> None:
            own = places[part]
            queries, own_radii = (
                pack(metric, rows[own], sign, 1),
                radii if radii is None else radii[own],
            )
            lists = shortlists.start(metric, queries, points, k, own_radii)
            if tree is None:
                _sweep(lists, homes[part])
            else:
                descend(lists, scratch(), tree, homes[part])
            shortlists.finish(lists, 0, len(own), own, squared, found)

        parts = _parts(len(rows), threads, 4096 if tree else (1 << 27) // len(self._rows))
        if mutual and tree is None:
            lists = shortlists.start(metric, points, points, k, None)
            _sweep_mutually(lists, threads)
            map_threads(
                lambda s: shortlists.finish(lists, s.start, s.stop, places, squared, found),
                parts,
                threads,
            )
        else:
            map_threads(solve, parts, threads)
        return squared, found

    def _tree_for(self, queries: int, threads: int) -> Tree | None:
        # The more columns, the less likely a tree is to prune, so the cheaper it has to be.
        worth_trying = queries > _QUERIES_PER_TREE * min(1 + (self._space.width / 10) ** 2, 32)
        if self._tree is None and worth_trying and len(self._rows) > 8 * LANES:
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
    """Cut the queries into whole packets, a few parts for each thread, and none over `most`."""
    size = min(
        max(most, MOST_QUERIES), 8192, -(-queries // (4 * threads)) if threads > 1 else queries
    )
    return spans(queries, -(-size // LANES) * LANES)


def _sweep(lists: Shortlists, homes: Rows) -> None:
    work, everything = scratch(), (0, len(lists.points.cells))
    for group in _groups(lists, (0, len(lists.queries.cells))):
        home = homes[min((group[0] + group[1]) * LANES // 2, len(homes) - 1)]
        sweep(lists, work, _slots(group), everything, int(home), False)


def _sweep_mutually(lists: Shortlists, threads: int) -> None:
    """Cut the points into parts, and have each part meet each other in a round of its own."""
    edges = np.linspace(0, len(lists.points.cells), 4 * threads + 1).astype(int).tolist()
    parts = list(pairwise(edges))

    def within(part: Range) -> None:
        work, groups = scratch(), _groups(lists, part)
        for group in groups:
            sweep(lists, work, _slots(group), group, group[0], False)
        for group in groups:
            sweep(lists, work, _slots(group), (group[1], part[1]), group[1], True)

    def between(pair: Range) -> None:
        work, other = scratch(), parts[pair[1]]
        for group in _groups(lists, parts[pair[0]]):
            sweep(lists, work, _slots(group), other, other[0], True)

    map_threads(within, parts, threads)
    for pairs in _rounds(len(parts)):
        map_threads(between, pairs, threads)


def _rounds(players: int) -> Iterator[list[Range]]:
    """A round-robin tournament. No player is in two of a round's games, so threads never clash."""
    last = players - 1
    for turn in range(last):
        others = [((turn + gap) % last, (turn - gap) % last) for gap in range(1, players // 2)]
        yield [(turn, last), *others]


def _groups(lists: Shortlists, packets: Range) -> list[Range]:
    """Cut a range of packets into groups that stay in the cache while the leaves go by."""
    size = max(1, min(MOST_QUERIES // LANES, _CACHED_FLOATS // lists.queries.cells[0].size))
    return [(first, min(first + size, packets[1])) for first in range(*packets, size)]


def _slots(packets: Range) -> Range:
    return packets[0] * LANES, packets[1] * LANES
