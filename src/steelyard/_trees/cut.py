"""The best cut of one column between two classes, found exactly and without sorting.

One pass drops the values into buckets of equal width, which scores every cut between buckets.
Impurity is concave in the class weights, so no cut inside a bucket beats the best of four
corners: none of the bucket goes left, all of it, or just one of its two classes. The few buckets
with a corner better than the best cut so far are searched again in the same way.

A row's weight carries its class as a sign. A set of rows is then two sums: its `mass`, the
absolute weights, and its `lean`, the signed ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelyard._jit import inlined, subroutine

MOST_BUCKETS = 128
ROWS_PER_BUCKET = 8
CONSTANT = -1

Values = NDArray[np.float32]
Rows = NDArray[np.uint32]
Weights = NDArray[np.float64]
Records = NDArray[Any]


class Tally(NamedTuple):
    size: int
    mass: float
    lean: float


class Limits(NamedTuple):
    entropy: bool
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_mass: float
    min_decrease: float


ITEM = np.dtype([("weight", "f8"), ("value", "f4")], align=True)
BUCKET = np.dtype(
    [
        *[("low", "f4"), ("high", "f4"), ("size", "i8"), ("mass", "f8"), ("lean", "f8")],
        *[("size_before", "i8"), ("mass_before", "f8"), ("lean_before", "f8")],
        ("stop", "i8"),  # Where its items end, if they were set aside for another search.
    ]
)


def make_scratch(n_rows: int) -> tuple[Records, Records]:
    """Room for the items twice over, and for the buckets followed by a stack of them."""
    return np.empty(2 * n_rows, ITEM), np.empty(MOST_BUCKETS + n_rows // 2 + 1, BUCKET)


@inlined
def impurity(mass: float, lean: float, entropy: bool) -> float:
    """Gini impurity or entropy, times the mass."""
    first, second = (mass - lean) / 2, (mass + lean) / 2
    if entropy:
        if min(first, second) <= 0:
            return 0.0
        return first * math.log2(mass / first) + second * math.log2(mass / second)
    return 2 * max(first, 0.0) * max(second, 0.0) / max(mass, 1e-300)


@inlined
def _cost(mass: float, lean: float, node: Tally, entropy: bool) -> float:
    return impurity(mass, lean, entropy) + impurity(node.mass - mass, node.lean - lean, entropy)


@inlined
def _allowed(size: int, mass: float, node: Tally, limits: Limits) -> bool:
    enough_rows = min(size, node.size - size) >= limits.min_leaf
    return enough_rows & (min(mass, max(node.mass - mass, 0.0)) >= limits.min_leaf_mass)


@inlined
def cost_of(left: Tally, node: Tally, limits: Limits) -> float:
    """The impurity that remains when `left` is cut from `node`; infinite if that is not allowed."""
    if not _allowed(left.size, left.mass, node, limits):
        return np.inf
    return _cost(left.mass, left.lean, node, limits.entropy)


@subroutine
def best_cut(
    column: Values,
    rows: Rows,
    weights: Weights,
    node: Tally,
    limits: Limits,
    missing_left: bool,
    best: float,
    items: Records,
    buckets: Records,
) -> tuple[float, np.float32, int]:
    """Look for a cut that costs less than `best`.

    Return the lowest cost, the last value to go left, and the number missing (or `CONSTANT`).
    """
    low, high, known = np.float32(np.inf), np.float32(-np.inf), 0
    mass = lean = 0.0
    for i in range(len(rows)):
        value, weight = column[rows[i]], weights[i]
        if value == value:
            item = items[np.uintp(known)]
            item["value"], item["weight"] = value, weight
            low, high, known = min(low, value), max(high, value), known + 1
        elif missing_left:
            mass, lean = mass + abs(weight), lean + weight
    if known == 0 or (low == high and known == node.size):
        return best, low, CONSTANT

    cut, top = low, MOST_BUCKETS
    start, stop, size = 0, known, (node.size - known) * missing_left
    while True:
        n_buckets = min(MOST_BUCKETS, 3 + (stop - start) // ROWS_PER_BUCKET)
        origin = np.float64(low)
        scale = (n_buckets - 0.5) / max(high - origin, 1e-300)
        _fill(buckets[:n_buckets], items[start:stop], origin, scale)
        for b in range(n_buckets):
            bucket = buckets[b]
            bucket["size_before"], bucket["mass_before"], bucket["lean_before"] = size, mass, lean
            size, mass, lean = size + bucket["size"], mass + bucket["mass"], lean + bucket["lean"]
            cost = _cost(mass, lean, node, limits.entropy)
            if (cost < best) & (bucket["size"] > 0) and _allowed(size, mass, node, limits):
                best, cut = cost, bucket["high"]

        end = start
        for b in range(n_buckets):
            bucket = buckets[b]
            bucket["stop"] = -1
            if (bucket["low"] < bucket["high"]) & (_bound(bucket, node, limits.entropy) < best):
                bucket["stop"] = end
                end += bucket["size"]
                buckets[top] = bucket
                buckets[top]["stop"] = end
                top += 1
        if end > start:
            _set_aside(buckets, items[start:stop], origin, scale, items[known:])
            for i in range(start, end):
                items[i] = items[known + i]

        if top == MOST_BUCKETS:
            return best, cut, node.size - known
        top -= 1
        bucket = buckets[top]
        start, stop = bucket["stop"] - bucket["size"], bucket["stop"]
        size, mass, lean = bucket["size_before"], bucket["mass_before"], bucket["lean_before"]
        low, high = bucket["low"], bucket["high"]


@inlined
def _fill(buckets: Records, items: Records, origin: float, scale: float) -> None:
    for b in range(len(buckets)):
        bucket = buckets[b]
        bucket["low"], bucket["high"] = np.inf, -np.inf
        bucket["size"] = bucket["mass"] = bucket["lean"] = 0
    for i in range(len(items)):
        value, weight = items[i]["value"], items[i]["weight"]
        bucket = buckets[np.uint32((value - origin) * scale)]
        bucket["low"], bucket["high"] = min(bucket["low"], value), max(bucket["high"], value)
        bucket["size"] += 1
        bucket["mass"] += abs(weight)
        bucket["lean"] += weight


@inlined
def _set_aside(buckets: Records, items: Records, origin: float, scale: float, out: Records) -> None:
    """Copy the items of the buckets that need another search, bucket by bucket."""
    for i in range(len(items)):
        bucket = buckets[np.uint32((items[i]["value"] - origin) * scale)]
        if bucket["stop"] >= 0:
            out[bucket["stop"]] = items[i]
            bucket["stop"] += 1


@inlined
def _bound(bucket: Any, node: Tally, entropy: bool) -> float:
    mass, lean = bucket["mass_before"], bucket["lean_before"]
    first, second = (bucket["mass"] - bucket["lean"]) / 2, (bucket["mass"] + bucket["lean"]) / 2
    return min(
        _cost(mass, lean, node, entropy),
        _cost(mass + first, lean - first, node, entropy),
        _cost(mass + second, lean + second, node, entropy),
        _cost(mass + bucket["mass"], lean + bucket["lean"], node, entropy),
    )
