"""Each query's best points so far.

An entry starts as an upper bound from float32. It is measured exactly only at the end, or when
bounds alone cannot say which entry to drop. So most points that pass through are never measured.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats, Rows
from steelyard._jit import inlined, lean_kernel, subroutine
from steelyard.neighbors._compiled.leaves import Leaves
from steelyard.neighbors._compiled.metric import TO_TILE, Metric, exact, expect

_TINY = 2.0**-100


class Shortlists(NamedTuple):
    """The state of one search, with a row for each query's slot."""

    metric: Metric
    queries: Leaves
    points: Leaves
    k: int
    bounds: Floats
    """Ascending squared distances: k of them, and a few spare."""
    slots: Array
    """The points' slots, with all bits flipped while the distance is only a bound."""
    limits: Array
    """What a tile's lower bound must be under to matter."""
    enough: Floats
    """The search for a query ends once its k-th distance is under this."""


class Answers(NamedTuple):
    squared: Floats
    rows: Rows


def start(
    metric: Metric, queries: Leaves, points: Leaves, k: int, radii: Floats | None
) -> Shortlists:
    count = len(queries.rows)
    limits = np.full(len(queries.margins), -np.inf, np.float32)
    limits[:count] = np.inf if radii is None else radii * (TO_TILE * (1 + metric.error)) + _TINY
    enough = np.full(count, -np.inf) if radii is None else radii
    shape = count, k + (4 if metric.step else 2)  # Looser bounds leave more entries in doubt.
    bounds, slots = np.full(shape, np.inf), np.zeros(shape, np.int32)
    return Shortlists(metric, queries, points, k, bounds, slots, limits, enough)


@inlined
def offer(lists: Shortlists, query: int, point: int, lower: float) -> None:
    """Add a point, given a tile's lower bound on its distance."""
    bounds, slots = lists.bounds, lists.slots
    place = bounds.shape[1] - 1
    if bounds[query, place] < np.inf and _may_stay(lists, query, place):
        _settle(lists, query)
    bound = (lower / TO_TILE + _doubt(lists, query, point)) * lists.metric.group
    while place and bounds[query, place - 1] > bound:
        bounds[query, place], slots[query, place] = (
            bounds[query, place - 1],
            slots[query, place - 1],
        )
        place -= 1
    bounds[query, place], slots[query, place] = bound, ~point
    kth = bounds[query, lists.k - 1]
    limit = (kth + abs(kth) * lists.metric.error) * TO_TILE + _TINY
    if kth < lists.enough[query]:
        lists.limits[query] = -np.inf
    elif limit < lists.limits[query]:
        lists.limits[query] = limit


@inlined
def _doubt(lists: Shortlists, query: int, point: int) -> float:
    """The gap between a pair's lower and upper bounds."""
    return (lists.queries.margins[query] + lists.points.margins[point]) * (2.01 / TO_TILE)


@inlined
def _may_stay(lists: Shortlists, query: int, place: int) -> bool:
    slot, lower = lists.slots[query, place], lists.bounds[query, place]
    if slot < 0:
        lower = lower / lists.metric.group - _doubt(lists, query, ~slot)
    return lower <= lists.bounds[query, lists.k - 1]


@subroutine
def _settle(lists: Shortlists, query: int) -> None:
    """Measure the entries that may be among the best k, sort them, and drop the others."""
    bounds, slots, rows = lists.bounds, lists.slots, lists.points.rows
    size = bounds.shape[1]
    for place in range(lists.k, size):
        if not _may_stay(lists, query, place):
            bounds[query, place], slots[query, place] = np.inf, 0
    for entry in range(size):
        slot, squared, place = slots[query, entry], bounds[query, entry], entry
        if slot < 0:
            slot = ~slot
            squared = exact(lists.metric, lists.queries.rows[query], rows[slot])
        while place and (
            bounds[query, place - 1] > squared
            or (bounds[query, place - 1] == squared and rows[slots[query, place - 1]] > rows[slot])
        ):
            bounds[query, place] = bounds[query, place - 1]
            slots[query, place] = slots[query, place - 1]
            place -= 1
        bounds[query, place], slots[query, place] = squared, slot
    for place in range(lists.k, size):
        bounds[query, place], slots[query, place] = np.inf, 0


@lean_kernel
def finish(lists: Shortlists, first: int, stop: int, places: Rows, answers: Answers) -> None:
    """Write each query's answer to its place."""
    squared, found = answers
    for query in range(first, stop):
        soon = min(query + 3, stop - 1)
        expect(lists.metric, lists.queries.rows[soon])
        for rank in range(squared.shape[1]):
            expect(lists.metric, lists.points.rows[max(0, ~lists.slots[soon, rank])])
        _settle(lists, query)
        for rank in range(squared.shape[1]):
            squared[places[query], rank] = lists.metric.sign * lists.bounds[query, rank]
            found[places[query], rank] = lists.points.rows[lists.slots[query, rank]]
