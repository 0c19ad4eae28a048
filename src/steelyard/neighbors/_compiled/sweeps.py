"""Sweeps, in groups that fit the cache and on threads that never clash."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from steelyard._arrays import Rows
from steelyard._threads import map_threads
from steelyard.neighbors._compiled.shortlists import Shortlists
from steelyard.neighbors._compiled.tile import LANES
from steelyard.neighbors._compiled.walks import MOST_QUERIES, scratch, sweep

_CACHED_FLOATS = 1 << 16

Range = tuple[int, int]


def sweep_all(lists: Shortlists, homes: Rows) -> None:
    """Take the queries past every leaf, a group at a time."""
    work, everything = scratch(), (0, len(lists.points.cells))
    for group in _groups(lists, (0, len(lists.queries.cells))):
        home = homes[min((group[0] + group[1]) * LANES // 2, len(homes) - 1)]
        sweep(lists, work, _slots(group), everything, int(home), False)


def sweep_mutually(lists: Shortlists, threads: int) -> None:
    """Cut the points into parts, and have each part meet each other in a round of its own."""
    # Smaller parts even out the threads' loads, and soon notice an interrupt.
    count = 2 * threads * (1 + len(lists.points.rows) // (threads << 14))
    edges = np.linspace(0, len(lists.points.cells), count + 1).astype(int).tolist()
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
