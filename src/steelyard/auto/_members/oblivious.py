"""Boosted oblivious trees: one test serves a whole level, and tests are chosen with some noise.

Both restrain a tree, which pays when rare rows are few. Each tree's tests are chosen on a sample
drawn in proportion to the gradient, so rows that are already well fitted cost almost nothing.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard._jit import kernel
from steelyard.auto._fold import Fold
from steelyard.auto._members.stage import Stage, batches_of_rounds
from steelyard.auto._model import Oblivious
from steelyard.auto._model.compiled import find_leaves

_DEPTH = 6
_LEAVES = 1 << _DEPTH
_BINS = 64
_RATE = 0.12
_SHRINKAGE = 2.0
_LONGEST_STEP = 5.0
_MOST_SEARCHED_ROWS = 3000
_MOST_SEARCHED_FEATURES = 48

Batch = tuple[Array, Array, Array]  # The features, cuts and values of some trees.


def oblivious_boosting(fold: Fold) -> Iterator[Stage]:
    sample = fold.sample(50_000)
    edges, n_edges, binned = _bin(sample.X)
    y, weights = sample.y.astype(np.float32), sample.weights.astype(np.float32)
    fitted = np.full(len(y), sample.log_odds, np.float32)
    offset = sample.log_odds + sample.offset
    del sample
    batches: list[Batch] = []
    held_out = np.full(len(fold.test), offset)
    for rounds in batches_of_rounds(750):
        grown = [_boost(binned, n_edges, y, weights, fitted, fold.random) for _ in range(rounds)]
        features, bins, values = map(np.array, zip(*grown, strict=True))
        batches = [*batches, (features, edges[features, bins], values)]
        held_out = held_out + Oblivious(*batches[-1], 0.0).score(fold.held_out)
        yield Stage(held_out, partial(_joined, batches, offset), patience=2)


def _joined(batches: list[Batch], offset: float) -> Oblivious:
    features, cuts, values = map(np.concatenate, zip(*batches, strict=True))
    return Oblivious(features, cuts, values, offset)


def _bin(X: Array) -> tuple[Array, Array, Array]:
    """Return each feature's edges, their number, and a row of bins: `bin > i` iff `> edges[i]`."""
    edges = np.zeros((X.shape[1], _BINS), np.float32)
    n_edges, binned = np.empty(X.shape[1], np.intp), np.empty(X.shape[::-1], np.uint8)
    marks = np.arange(1, _BINS // 2) / (_BINS // 2)
    for feature, column in enumerate(np.ascontiguousarray(X.T)):
        ordered = np.sort(column)
        distinct = np.unique(ordered)
        gaps = np.arange(max(1, len(distinct) - 1))
        if len(distinct) > _BINS:  # Space half the edges by rows, and half by distinct values.
            by_rows = distinct.searchsorted(ordered[(marks * len(ordered)).astype(np.intp)])
            gaps = np.union1d(by_rows, (marks * len(distinct)).astype(np.intp))
        own = (distinct[gaps] + distinct[np.minimum(gaps + 1, len(distinct) - 1)]) / 2
        edges[feature, : len(own)], n_edges[feature] = own, len(own)
        binned[feature] = own.searchsorted(column)
    return edges, n_edges, binned


def _boost(
    binned: Array,
    n_edges: Array,
    y: Array,
    weights: Array,
    fitted: Array,
    random: np.random.Generator,
) -> Batch:
    """Grow one tree, and add it to `fitted`."""
    p = 0.5 + 0.5 * np.tanh(0.5 * fitted)
    return _grow(binned, n_edges, y, weights, p, fitted, random)


@kernel
def _grow(
    binned: Array,
    n_edges: Array,
    y: Array,
    weights: Array,
    p: Array,
    fitted: Array,
    random: np.random.Generator,
) -> Batch:
    rows, amounts = _draw_rows(y, weights, p, random)
    features, bins = _choose_tests(binned, n_edges, rows, amounts, random)
    leaves = np.empty(len(y), np.uint8)
    find_leaves(binned, features, bins, leaves)
    sums = np.zeros((_LEAVES, 2))
    for row in range(len(y)):
        sums[leaves[row], 0] += weights[row] * (y[row] - p[row])
        sums[leaves[row], 1] += weights[row] * p[row] * (1 - p[row])
    values = np.empty(_LEAVES, np.float32)
    for leaf in range(_LEAVES):
        step = sums[leaf, 0] / (sums[leaf, 1] + _SHRINKAGE)
        values[leaf] = _RATE * min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
    for row in range(len(y)):
        fitted[row] += values[leaves[row]]
    return features, bins, values


@kernel
def _draw_rows(
    y: Array, weights: Array, p: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return some rows, and the gradient and the weight of the rows that each stands for."""
    mean = 1e-12
    for row in range(len(y)):
        mean += weights[row] * abs(y[row] - p[row])
    mean /= len(y)
    scale = min(0.7, _MOST_SEARCHED_ROWS / 0.8 / len(y)) / (1.1 * mean)
    rows, amounts, count = np.empty(len(y), np.uint32), np.empty((len(y), 2), np.float32), 0
    for row in range(len(y)):
        gradient = weights[row] * (y[row] - p[row])
        chance = min(1.0, scale * (abs(gradient) + 0.1 * mean))
        if random.random() < 0.8 * chance:
            rows[count] = row
            amounts[count, 0], amounts[count, 1] = gradient / chance, weights[row] / chance
            count += 1
    return rows[:count], amounts[:count]


@kernel
def _choose_tests(
    binned: Array, n_edges: Array, rows: Array, amounts: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    features, bins = np.zeros(_DEPTH, np.int32), np.zeros(_DEPTH, np.uint8)
    leaves, order = np.zeros(len(rows), np.uint8), np.arange(len(binned))
    tried = min(len(binned), max(2, min(int(0.4 * len(binned)), _MOST_SEARCHED_FEATURES)))
    sums = np.empty((_BINS, 2, _LEAVES // 2), np.float32)
    squares = mass = 1e-30
    for i in range(len(rows)):
        squares, mass = squares + amounts[i, 0] ** 2, mass + amounts[i, 1]
    for level in range(_DEPTH):
        best = -np.inf
        for place in range(tried):
            other = place + int(random.random() * (len(order) - place))
            order[place], order[other] = order[other], order[place]
            feature = order[place]
            _sum_by_bin(binned[feature], n_edges[feature], rows, amounts, leaves, 1 << level, sums)
            merit, edge = _best_edge(sums, n_edges[feature], 1 << level, squares / mass, random)
            merit += 3.5 * random.random()
            if merit > best:
                best, features[level], bins[level] = merit, feature, edge
        column = binned[features[level]]
        for i in range(len(rows)):
            leaves[i] |= (column[rows[i]] > bins[level]) << level
    return features, bins


@kernel
def _sum_by_bin(
    column: Array,
    n_edges: int,
    rows: Array,
    amounts: Array,
    leaves: Array,
    n_leaves: int,
    sums: Array,
) -> None:
    """Fill `sums[bin, :, leaf]` with the amounts of that leaf's rows in that bin or below."""
    sums[: n_edges + 1].fill(0)
    for i in range(len(rows)):
        place, leaf = column[rows[i]], leaves[i]
        sums[place, 0, leaf] += amounts[i, 0]
        sums[place, 1, leaf] += amounts[i, 1]
    for edge in range(n_edges):
        for leaf in range(n_leaves):
            sums[edge + 1, 0, leaf] += sums[edge, 0, leaf]
            sums[edge + 1, 1, leaf] += sums[edge, 1, leaf]


@kernel
def _best_edge(
    sums: Floats, n_edges: int, n_leaves: int, variance: float, random: np.random.Generator
) -> tuple[float, int]:
    """Merit is the root of the squared gradient explained, in deviations, plus noise."""
    best, chosen, shrinkage = -np.inf, 0, np.float32(_SHRINKAGE)
    for edge in range(n_edges):
        explained = np.float32(0)
        for leaf in range(n_leaves):
            gradient, mass = sums[edge, 0, leaf], sums[edge, 1, leaf]
            above, mass_above = sums[n_edges, 0, leaf] - gradient, sums[n_edges, 1, leaf] - mass
            explained += gradient**2 / (mass + shrinkage) + above**2 / (mass_above + shrinkage)
        merit = np.sqrt(explained / variance) + 1.75 * random.random()
        if merit > best:
            best, chosen = merit, edge
    return best, chosen
