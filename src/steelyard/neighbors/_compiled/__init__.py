"""The compiled search.

Points are packed as float32, and a vector kernel bounds a tile of distances at a time from below.
Only a pair whose bound beats a query's k-th best goes further, and float64 has the last word. So
the answer is exact, and the same on every route, processor and number of threads.

Where it can pay, the points are put in k-d order, and a few queries try the tree. If it prunes
well, all use it. If not, they sweep every leaf; a search of points among themselves then computes
each pair once, for both.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from steelyard._arrays import Floats, Rows
from steelyard._threads import map_threads, spans, thread_count
from steelyard.neighbors._compiled import shortlists
from steelyard.neighbors._compiled.leaves import Leaves, metric_of, pack
from steelyard.neighbors._compiled.shortlists import Shortlists
from steelyard.neighbors._compiled.tile import LANES, QUERIES
from steelyard.neighbors._compiled.tree import Tree, build_tree, homes_of
from steelyard.neighbors._compiled.walks import MOST_QUERIES, descend, scratch, sweep
from steelyard.neighbors._space import Space

_CACHED_FLOATS = 1 << 16
_THREADED_PRODUCTS = 4e7
_QUERIES_PER_TREE = 400
"""Building a tree takes about as long as sweeping for this many queries."""
_PROBES = 6

Range = tuple[int, int]


class CompiledIndex:
    def __init__(self, space: Space, rows: Rows, sign: int, n_jobs: int | None) -> None:
        self.sign = sign
        self._rows = rows
        self._metric = metric_of(space, rows, sign)
        self._width = space.numbers.shape[1] + space.codes.shape[1]
        self._n_jobs = n_jobs
        self._tree: Tree | None = None
        self._points: Leaves | None = None

    def find(self, rows: Rows, k: int, radii: Floats | None) -> tuple[Floats, Rows]:
        products = len(rows) * (len(self._rows) + 5000) * (self._width + 8)
        threads = thread_count(self._n_jobs) if products > _THREADED_PRODUCTS else 1
        points = self._prepare(len(rows), threads)
        queries, places, homes = self._arrange(rows, points, threads)
        radii = None if radii is None else radii[places]
        lists = shortlists.start(self._metric, queries, points, k, radii)
        mutual = queries is points and radii is None and len(rows) > 4 * MOST_QUERIES
        if self._tree is not None and self._tree_pays(lists, self._tree, homes, k, mutual):
            _descend(lists, self._tree, homes, threads)
        elif mutual:
            _sweep_mutually(lists, threads)
        else:
            _sweep(lists, homes, threads)
        squared, found = np.empty((len(rows), k)), np.empty((len(rows), k), np.intp)
        map_threads(
            lambda part: shortlists.finish(lists, part.start, part.stop, places, squared, found),
            spans(len(rows), max(1024, -(-len(rows) // (4 * threads)))),
            threads,
        )
        return squared, found

    def _prepare(self, queries: int, threads: int) -> Leaves:
        # The more columns, the less likely a tree is to prune, so the cheaper it has to be.
        worth_trying = queries > _QUERIES_PER_TREE * min(1 + (self._width / 10) ** 2, 16)
        if self._tree is None and worth_trying and self.sign > 0 and len(self._rows) > 8 * LANES:
            self._tree, self._points = build_tree(self._metric, self._rows, threads)
        elif self._points is None:
            self._points = pack(self._metric, self._rows, 1, threads)
        return self._points

    def _arrange(self, rows: Rows, points: Leaves, threads: int) -> tuple[Leaves, Rows, Rows]:
        """Pack the queries by home leaf. Returns them, their places in `rows`, and their homes."""
        if self.sign > 0 and np.array_equal(rows, self._rows):
            place = np.empty(rows[-1] + 1, np.intp)
            place[rows] = np.arange(len(rows))
            return points, place[points.rows], np.arange(len(rows)) // LANES
        if self._tree is None:
            places, homes = np.arange(len(rows)), np.zeros(len(rows), np.intp)
        else:
            homes = homes_of(self._metric, self._tree, np.ascontiguousarray(rows), threads)
            homes, places = np.divmod(np.sort(homes << 32 | np.arange(len(rows))), 1 << 32)
        return pack(self._metric, rows[places], self.sign, threads), places, homes

    def _tree_pays(self, lists: Shortlists, tree: Tree, homes: Rows, k: int, mutual: bool) -> bool:
        """Try a few packets of queries, and compare their cost with a sweep's."""
        packets = len(lists.queries.cells)
        probes = min(_PROBES, 1 + packets // 64)
        budget = probes * len(lists.points.cells) * LANES / QUERIES * (0.45 if mutual else 0.8)
        for probe in range(probes):
            packet = (2 * probe + 1) * packets // (2 * probes)
            part = slice(packet * LANES, (packet + 1) * LANES)
            cells, rows, margins = lists.queries
            few = Leaves(cells[packet : packet + 1], rows[part], margins[part])
            trial = shortlists.start(self._metric, few, lists.points, k, None)
            budget -= descend(trial, scratch(), tree, homes[part], 0, 1)
            if budget < 0:
                return False
        return True


def _descend(lists: Shortlists, tree: Tree, homes: Rows, threads: int) -> None:
    packets = len(lists.queries.cells)
    parts = spans(packets, min(256, -(-packets // (8 * threads))))
    map_threads(lambda s: descend(lists, scratch(), tree, homes, s.start, s.stop), parts, threads)


def _sweep(lists: Shortlists, homes: Rows, threads: int) -> None:
    everything = (0, len(lists.points.cells))

    def run(group: Range) -> None:
        home = homes[min((group[0] + group[1]) * LANES // 2, len(homes) - 1)]
        sweep(lists, scratch(), _slots(group), everything, int(home), False)

    packets = len(lists.queries.cells)
    map_threads(run, _groups(lists, (0, packets), -(-packets // (4 * threads))), threads)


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


def _groups(lists: Shortlists, packets: Range, most: int = MOST_QUERIES) -> list[Range]:
    """Cut a range of packets into groups that stay in the cache while the leaves go by."""
    size = max(1, min(most, MOST_QUERIES // LANES, _CACHED_FLOATS // lists.queries.cells[0].size))
    return [(first, min(first + size, packets[1])) for first in range(*packets, size)]


def _slots(packets: Range) -> Range:
    return packets[0] * LANES, packets[1] * LANES
