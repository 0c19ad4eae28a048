"""A balanced k-d tree whose leaves are the packed ones. Node n has the children 2n and 2n + 1."""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._jit import inlined, lean_kernel, subroutine
from steelyard._threads import map_threads, spans
from steelyard.neighbors._compiled.leaves import Leaves, pack
from steelyard.neighbors._compiled.metric import (
    NEGLIGIBLE,
    ROUNDING,
    Metric,
    coordinate,
    tile_shape,
)
from steelyard.neighbors._compiled.tile import LANES

_CACHED_LEVELS = 8
_SAMPLE = 24


class Tree(NamedTuple):
    """Each node's range of leaves, where it splits them, and the box around them."""

    firsts: Array
    stops: Array
    columns: Array
    cuts: Array
    lows: Array
    highs: Array


def build_tree(metric: Metric, rows: Rows, n_jobs: int | None) -> tuple[Tree, Leaves]:
    count = -(-len(rows) // LANES)
    depth = (count - 1).bit_length()
    nodes, width = 2 << depth, metric.numbers.shape[1] + metric.codes.shape[1]
    firsts, stops, columns = np.zeros((3, nodes), np.intp)
    lows, highs = np.empty((2, nodes, width), np.float32)
    tree = Tree(firsts, stops, columns, np.zeros(nodes, np.float32), lows, highs)
    stops[1] = count
    rows, keys = rows.copy(), np.empty(len(rows), np.float32)

    def grow(level: int, levels: int) -> None:
        roots = range(1 << level, 2 << level)
        map_threads(lambda root: _grow(metric, tree, rows, keys, root, levels), roots, n_jobs)

    # The top goes a level at a time. Below it, a subtree's rows fit in the cache.
    top = max(0, depth - _CACHED_LEVELS)
    for level in range(top):
        grow(level, 1)
    grow(top, depth - top)
    leaves = pack(metric, rows, 1, n_jobs)
    _enclose(tree, leaves, metric.numbers.shape[1])
    return tree, leaves


def homes_of(metric: Metric, tree: Tree, rows: Rows, n_jobs: int | None) -> Rows:
    """The leaf in whose cell each row lies."""
    homes = np.empty(len(rows), np.intp)
    parts = spans(len(rows), 1 << 14)
    map_threads(lambda part: _find_homes(metric, tree, rows[part], homes[part]), parts, n_jobs)
    return homes


@lean_kernel
def _grow(metric: Metric, tree: Tree, rows: Rows, keys: Array, root: int, levels: int) -> None:
    for level in range(levels):
        for node in range(root << level, (root + 1) << level):
            first, stop = tree.firsts[node], tree.stops[node]
            if stop - first < 2:
                continue
            middle = (first + stop) // 2
            start, end = first * LANES, min(stop * LANES, len(rows))
            column = _widest(metric, rows, start, end)
            for slot in range(start, end):
                keys[slot] = coordinate(metric, rows[slot], column)
            _select(keys, rows, start, end, middle * LANES)
            tree.columns[node], tree.cuts[node] = column, keys[middle * LANES]
            tree.firsts[2 * node], tree.stops[2 * node] = first, middle
            tree.firsts[2 * node + 1], tree.stops[2 * node + 1] = middle, stop


@subroutine
def _widest(metric: Metric, rows: Rows, start: int, end: int) -> int:
    """The column that adds most to the distances between some sampled pairs."""
    numeric, width, penalty, _ = tile_shape(metric)
    half = (end - start) // 2
    widest, most = 0, -1.0
    for column in range(width):
        spread = 0.0
        for slot in range(start, start + half, 1 + half // _SAMPLE):
            gap = coordinate(metric, rows[slot], column)
            gap -= coordinate(metric, rows[slot + half], column)
            spread += gap * gap if column < numeric else 2 * penalty * (gap != 0)
        if spread > most:
            widest, most = column, spread
    return widest


@subroutine
def _select(keys: Array, rows: Rows, start: int, end: int, place: int) -> None:
    """Rearrange until no key before `place` is above its key, and none after it is below."""
    chance = start + 1
    while end - start > 1:
        chance = chance * 48271 % 2147483647
        a, b, c = keys[start + chance % (end - start)], keys[place], keys[(start + end) // 2]
        pivot = max(min(a, b), min(max(a, b), c))
        cut = _partition(keys, rows, start, end, pivot, False)
        if cut == start:  # The pivot is the least key, and may have many equals.
            cut = _partition(keys, rows, start, end, pivot, True)
            if place < cut:
                return
        start, end = (start, cut) if place < cut else (cut, end)


@inlined
def _partition(keys: Array, rows: Rows, start: int, end: int, pivot: float, equal: bool) -> int:
    cut = np.uint64(start)
    for slot in range(np.uint64(start), np.uint64(end)):  # No branch, so none to mispredict.
        key, row = keys[slot], rows[slot]
        keys[slot], rows[slot] = keys[cut], rows[cut]
        keys[cut], rows[cut] = key, row
        cut += np.uint64(key <= pivot if equal else key < pivot)
    return np.int64(cut)  # type: ignore[return-value]


@lean_kernel
def _enclose(tree: Tree, leaves: Leaves, numeric: int) -> None:
    for node in range(len(tree.firsts) - 1, 0, -1):
        leaf, size = tree.firsts[node], tree.stops[node] - tree.firsts[node]
        for column in range(tree.lows.shape[1] if size else 0):
            if size > 1:
                low = min(tree.lows[2 * node, column], tree.lows[2 * node + 1, column])
                high = max(tree.highs[2 * node, column], tree.highs[2 * node + 1, column])
            else:
                low = high = leaves.cells[leaf, column, 0]
                for lane in range(min(LANES, len(leaves.rows) - leaf * LANES)):
                    value = leaves.cells[leaf, column, lane]
                    low, high = value if value < low else low, value if value > high else high
                if column < numeric:  # Allow for rounding, here and in a query just outside.
                    slack = np.float32(4 * (ROUNDING * max(-low, high) + NEGLIGIBLE))
                    low, high = low - slack, high + slack
            tree.lows[node, column], tree.highs[node, column] = low, high


@lean_kernel
def _find_homes(metric: Metric, tree: Tree, rows: Rows, homes: Rows) -> None:
    for place in range(len(rows)):
        node = 1
        while tree.stops[node] - tree.firsts[node] > 1:
            beyond = coordinate(metric, rows[place], tree.columns[node]) >= tree.cuts[node]
            node = 2 * node + beyond
        homes[place] = tree.firsts[node]
