"""Two ways to bring queries and leaves together: down the tree, or past every leaf."""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._jit import lean_kernel, subroutine
from steelyard.neighbors._compiled.metric import tile_shape
from steelyard.neighbors._compiled.shortlists import Shortlists, offer
from steelyard.neighbors._compiled.tile import LANES, QUERIES, lowest_bit, reach, tile
from steelyard.neighbors._compiled.tree import Tree

MOST_QUERIES = 8 * LANES
"""How many queries one sweep can take."""


class Scratch(NamedTuple):
    """One thread's working memory."""

    asking: Rows
    stack: Rows
    sums: Array
    hits: Array
    no_limits: Array


def scratch() -> Scratch:
    return Scratch(
        np.empty(MOST_QUERIES + QUERIES, np.intp),
        np.empty(64, np.intp),
        np.empty((QUERIES, LANES), np.float32),
        np.empty(QUERIES, np.int64),
        np.full(LANES, -np.inf, np.float32),
    )


@subroutine
def _visit(lists: Shortlists, work: Scratch, count: int, leaf: int, mutual: bool) -> None:
    """Offer a leaf's points to the first `count` queries asking, and if `mutual`, the reverse."""
    for spare in range(count, count + QUERIES - 1):
        work.asking[spare] = work.asking[0]
    cells, limits, shape = lists.points.cells[leaf], lists.limits, tile_shape(lists.metric)
    theirs = limits[leaf * LANES :] if mutual else work.no_limits
    for first in range(0, count, QUERIES):
        asking = work.asking[first:]
        hit = tile(lists.queries.cells, asking, limits, cells, theirs, shape, work.sums, work.hits)
        hit &= (1 << min(QUERIES, count - first)) - 1
        while hit:
            place = lowest_bit(hit)
            hit &= hit - 1
            lanes = work.hits[place]
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                query, point, lower = asking[place], leaf * LANES + lane, work.sums[place, lane]
                for _ in range(1 + mutual):
                    if lower < limits[query]:
                        offer(lists, query, point, lower)
                    query, point = point, query


@lean_kernel
def sweep(
    lists: Shortlists,
    work: Scratch,
    queries: tuple[int, int],
    leaves: tuple[int, int],
    home: int,
    mutual: bool,
) -> None:
    """Compare a range of queries with a range of leaves, working outward from the leaf `home`."""
    first, size = leaves[0], leaves[1] - leaves[0]
    count, step, visited = 0, 0, 0
    while visited < size:
        leaf = (home - first) ^ step
        step += 1
        if leaf >= size:
            continue
        if visited % 16 == 0:
            count = 0
            for query in range(queries[0], queries[1]):
                work.asking[count] = query
                count += lists.limits[query] > -np.inf
            if not count:
                return
        _visit(lists, work, count, first + leaf, mutual)
        visited += 1


@lean_kernel
def descend(lists: Shortlists, work: Scratch, tree: Tree, homes: Rows) -> float:
    """Take each packet, a leaf of queries, down the tree together. Returns the cost, in tiles."""
    # A literal False would make numba compile `_visit` a second time.
    shape, mutual, cost = tile_shape(lists.metric), np.bool_(False), 0.0
    for packet in range(len(lists.queries.cells)):
        base, cells = packet * LANES, lists.queries.cells[packet]
        end, limits = min(base + LANES, len(homes)), lists.limits[base:]
        # A query's own cell gives it a tight limit before the walk begins.
        count = 0
        for query in range(base, end):
            work.asking[count] = query
            count += 1
            if query + 1 == end or homes[query + 1] != homes[query]:
                _visit(lists, work, count, homes[query], mutual)
                count = 0
        work.stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = work.stack[depth]
            lanes = reach(cells, limits, tree.lows[node], tree.highs[node], shape)
            cost += 1
            leaf = tree.firsts[node]
            if lanes and tree.stops[node] - leaf > 1:
                nearer = 2 * node + (
                    cells[tree.columns[node], (end - base) // 2] >= tree.cuts[node]
                )
                work.stack[depth], work.stack[depth + 1] = nearer ^ 1, nearer
                depth += 2
                continue
            count = 0
            while lanes:
                work.asking[count] = query = base + lowest_bit(lanes)
                count += homes[query] != leaf
                lanes &= lanes - 1
            if count:
                _visit(lists, work, count, leaf, mutual)
                cost += -(-count // QUERIES)
    return cost
