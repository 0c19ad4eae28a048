"""Growing a tree.

Flags are never searched: each node knows the tally of the rows marked for each. A cut counts
those of its smaller side and gets the other's by subtraction, which is nearly free for the
lopsided cuts that dummies make.
"""

import math
from numbers import Integral
from typing import Any

import numpy as np

from steelyard._arrays import Array
from steelyard._jit import inlined, lean_kernel
from steelyard._trees.columns import Columns
from steelyard._trees.cut import (
    CONSTANT,
    Limits,
    Records,
    Rows,
    Tally,
    Values,
    Weights,
    best_cut,
    cost_of,
    impurity,
    make_scratch,
)
from steelyard._trees.tree import LEAF, NODE, UNDEFINED, Tree

MOST_PENDING = (
    34  # The smaller side is grown first, so each entry has at most half the last's rows.
)
TASK = np.dtype([(name, "i8") for name in ("node", "start", "stop", "depth", "n_constant")])


def grow_tree(columns: Columns, rows: Array, weights: Weights, settings: Any, seed: int) -> Tree:
    """Grow on `rows`, whose `weights` are negative for the first class, and never zero.

    `settings` is a fitted `DecisionTreeClassifier`, whose parameters are followed.
    """
    in_order = np.argsort(rows)  # Reads that go one way are quicker.
    n_features, nodes = len(columns.values), np.zeros(2 * len(rows), NODE)
    count, depth = _grow(
        columns,
        rows[in_order].astype(np.uint32),
        weights[in_order],
        _limits(settings, len(rows), float(np.abs(weights).sum())),
        np.uint64(seed),
        nodes,
        np.arange(n_features),
        np.empty(MOST_PENDING, TASK),
        np.empty((MOST_PENDING, 3 * len(columns.lower))),
        *make_scratch(len(rows)),
    )
    return Tree(nodes[:count].copy(), depth, n_features)


def _limits(settings: Any, n_rows: int, mass: float) -> Limits:
    def rows(amount: Any) -> int:
        return int(amount) if isinstance(amount, Integral) else math.ceil(amount * n_rows)

    return Limits(
        entropy=settings.criterion != "gini",
        max_features=int(settings.max_features_),
        max_depth=int(settings.max_depth or n_rows),
        min_split=max(rows(settings.min_samples_split), 2 * rows(settings.min_samples_leaf)),
        min_leaf=rows(settings.min_samples_leaf),
        min_leaf_mass=float(settings.min_weight_fraction_leaf * mass),
        min_decrease=float(settings.min_impurity_decrease * mass),
    )


@lean_kernel
def _grow(
    columns: Columns,
    order: Rows,
    weights: Weights,
    limits: Limits,
    random: np.uint64,
    nodes: Records,
    features: Array,
    pending: Records,
    marked: Array,
    items: Records,
    buckets: Records,
) -> tuple[int, int]:
    """Fill `nodes`, and return their number and depth. `order` and `weights` get shuffled.

    `pending` is a stack of the nodes still to grow, and `marked` holds the tallies of each.
    """
    _push(pending[0], 0, 0, len(order), 0, 0)
    top, count, deepest = 0, 1, 0
    _tally_marks(columns, order, weights, marked[top])
    while top >= 0:
        task = pending[top]
        start, stop, depth = task["start"], task["stop"], task["depth"]
        rows, signed, node = order[start:stop], weights[start:stop], nodes[task["node"]]
        tally, deepest = _describe_leaf(signed, limits.entropy, node), max(deepest, depth)
        if depth == limits.max_depth or tally.size < limits.min_split or node["impurity"] == 0:
            top -= 1
            continue
        random, cost, feature, cut, missing_left = _search(
            columns,
            rows,
            signed,
            tally,
            limits,
            random,
            features,
            task,
            marked[top],
            items,
            buckets,
        )
        if (node["impurity"] + 1e-12) * tally.mass - cost < limits.min_decrease:
            top -= 1
            continue

        middle = start + _partition(columns.values[feature], rows, signed, cut, missing_left, node)
        node["feature"], node["children_left"], node["children_right"] = feature, count, count + 1
        left_on_top = int(middle - start < stop - middle)
        n_constant = task["n_constant"]
        _push(pending[top + left_on_top], count, start, middle, depth + 1, n_constant)
        _push(pending[top + 1 - left_on_top], count + 1, middle, stop, depth + 1, n_constant)
        top, count = top + 1, count + 2
        start, stop = pending[top]["start"], pending[top]["stop"]
        _tally_marks(columns, order[start:stop], weights[start:stop], marked[top])
        larger, smaller = marked[top - 1], marked[top]
        for i in range(len(larger)):
            larger[i] -= smaller[i]
    return count, deepest


@inlined
def _push(task: Any, node: int, start: int, stop: int, depth: int, n_constant: int) -> None:
    task["node"], task["start"], task["stop"] = node, start, stop
    task["depth"], task["n_constant"] = depth, n_constant


@inlined
def _search(
    columns: Columns,
    rows: Rows,
    weights: Weights,
    node: Tally,
    limits: Limits,
    random: np.uint64,
    features: Array,
    task: Any,
    marked: Array,
    items: Records,
    buckets: Records,
) -> tuple[np.uint64, float, int, np.float32, bool]:
    """Search `max_features` columns at random, and more until one varies.

    The first `n_constant` of `features` were constant higher up: they can be drawn, but not read.
    """
    best, chosen, cut, missing_left = np.inf, 0, np.float32(0), False
    n_constant = undrawn_constants = task["n_constant"]
    end, drawn = len(features), 0
    while n_constant < end and (drawn < limits.max_features or end == len(features)):
        drawn += 1
        random, at = _draw(random, n_constant - undrawn_constants, end)
        if at < n_constant:
            undrawn_constants -= 1
            continue
        feature = features[at]
        column, flag = columns.values[feature], columns.flag_of[feature]
        for side in range(2):
            if flag < 0:
                cost, value, n_missing = best_cut(
                    column, rows, weights, node, limits, side == 1, best, items, buckets
                )
            else:
                part = Tally(int(marked[3 * flag]), marked[3 * flag + 1], marked[3 * flag + 2])
                cost, value = cost_of(part, node, limits), columns.lower[flag]
                n_missing = 0 if 0 < part.size < node.size else CONSTANT
            if cost < best:
                best, chosen, cut, missing_left = cost, feature, value, side == 1
            if n_missing <= 0:
                break
        if n_missing == CONSTANT:
            place, n_constant = n_constant, n_constant + 1
        else:
            place = end = end - 1
        features[at], features[place] = features[place], feature
    task["n_constant"] = n_constant
    return random, best, chosen, cut, missing_left


@inlined
def _tally_marks(columns: Columns, rows: Rows, weights: Weights, marked: Array) -> None:
    """Write the size, mass and lean of the rows marked for each flag, end to end."""
    for i in range(len(marked)):
        marked[i] = 0
    for i in range(len(rows) if len(marked) else 0):
        for at in range(columns.starts[rows[i]], columns.starts[rows[i] + 1]):
            place = 3 * columns.marks[at]
            marked[place] += 1
            marked[place + 1] += abs(weights[i])
            marked[place + 2] += weights[i]


@inlined
def _describe_leaf(weights: Weights, entropy: bool, node: Any) -> Tally:
    mass = lean = 0.0
    for weight in weights:
        mass, lean = mass + abs(weight), lean + weight
    node["children_left"] = node["children_right"] = LEAF
    node["feature"], node["threshold"], node["missing_go_to_left"] = UNDEFINED, UNDEFINED, 0
    node["n_node_samples"], node["weighted_n_node_samples"] = len(weights), mass
    node["impurity"] = impurity(mass, lean, entropy) / mass
    node["second_share"] = (mass + lean) / (2 * mass)
    return Tally(len(weights), mass, lean)


@inlined
def _draw(state: np.uint64, start: int, stop: int) -> tuple[np.uint64, int]:
    """Step Knuth's 64-bit linear congruential generator, and pick from `range(start, stop)`."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, start + (int(np.int64(state >> np.uint64(33))) * (stop - start) >> 31)


@inlined
def _partition(
    column: Values, rows: Rows, weights: Weights, cut: np.float32, missing_left: bool, node: Any
) -> int:
    """Move the rows that go left to the front, count them, and write the test into `node`."""
    n_left, above, any_missing = 0, np.inf, False
    for i in range(len(rows)):
        value, front = column[rows[i]], np.uintp(n_left)
        missing = value != value
        any_missing |= missing
        if (value > cut) & (value < above):
            above = value
        rows[i], rows[front] = rows[front], rows[i]
        weights[i], weights[front] = weights[front], weights[i]
        n_left += (value <= cut) | (missing & missing_left)
    node["threshold"] = (cut + above) / 2
    node["missing_go_to_left"] = missing_left if any_missing else 2 * n_left > len(rows)
    return n_left
