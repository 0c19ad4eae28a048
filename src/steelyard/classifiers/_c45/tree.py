"""A C4.5 tree as arrays: pruning it, and predicting with it."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, xlogy

from steelyard._arrays import Array, Floats, Rows, ranks_within

LEAF = -1


class Tree(NamedTuple):
    """Nodes in breadth-first order, so sorted by parent and then by outcome."""

    parent: Rows
    outcome: Rows
    """What leads here: a level's code, or 0 for at most the parent's threshold and 1 for above."""
    column: Rows
    """The column tested, or -1 at a leaf."""
    threshold: Floats
    """NaN, unless the test is of a number."""
    counts: Floats
    """The training weight of each class."""

    @property
    def weights(self) -> Floats:
        return self.counts.sum(axis=1)

    @property
    def errors(self) -> Floats:
        return self.weights - self.counts.max(axis=1)

    def children(self, nodes: Rows) -> tuple[Rows, Rows]:
        """Where the children of each node start and stop."""
        return self.parent.searchsorted(nodes), self.parent.searchsorted(nodes, side="right")

    def generations(self) -> list[slice]:
        """The nodes at each depth."""
        found = [slice(0, 1)]
        while (start := found[-1].stop) < len(self.parent):
            found.append(slice(start, int(self.parent.searchsorted(start))))
        return found


def prune(tree: Tree, errors: Floats, allowance: float) -> Tree:
    """Make a leaf of each node whose own `errors` are within `allowance` of its subtree's."""
    errors, column, below = errors.copy(), tree.column.copy(), np.zeros(len(errors) + 1)
    generations = tree.generations()
    for nodes in reversed(generations):
        stays = (column[nodes] != LEAF) & (errors[nodes] > below[nodes] + allowance)
        column[nodes] = np.where(stays, column[nodes], LEAF)
        np.add.at(below, tree.parent[nodes], np.where(stays, below[nodes], errors[nodes]))
    kept = np.ones(len(column), bool)
    for nodes in generations[1:]:
        kept[nodes] = kept[tree.parent[nodes]] & (column[tree.parent[nodes]] != LEAF)
    parent = np.append(LEAF, (np.cumsum(kept) - 1)[tree.parent[kept][1:]])
    threshold = np.where(column == LEAF, np.nan, tree.threshold)
    return Tree(parent, tree.outcome[kept], column[kept], threshold[kept], tree.counts[kept])


def pessimistic_errors(cases: Floats, errors: Floats, confidence: float) -> Floats:
    """The upper confidence limit on a leaf's errors.

    It is exact for no errors, Wilson's limit with a continuity correction from one error up, and
    a straight line between the two.

    >>> pessimistic_errors(np.array([6.0, 9.0, 1.0]), np.zeros(3), 0.25).round(3).tolist()
    [1.238, 1.285, 0.75]
    """
    none = cases * (1 - confidence ** (1 / cases))
    z, corrected = ndtri(1 - confidence), np.minimum(np.maximum(errors, 1) + 0.5, cases)
    spread = z * np.sqrt(corrected * (1 - corrected / cases) + z * z / 4)
    some = cases * (corrected + z * z / 2 + spread) / (cases + z * z)
    return none + np.minimum(errors, 1) * (some - none)


def class_shares(tree: Tree, values: Floats) -> Floats:
    """Send the columns of `values` down the tree. One that lacks a value takes every branch."""
    shares, weights = np.zeros((values.shape[1], tree.counts.shape[1])), tree.weights
    span = tree.outcome.max() + 1
    keys = tree.parent * span + tree.outcome
    rows, nodes, parts = (
        np.arange(len(shares)),
        np.zeros(len(shares), np.intp),
        np.ones(len(shares)),
    )
    while len(rows):
        value, threshold = values[tree.column[nodes], rows], tree.threshold[nodes]
        forks, missing = tree.column[nodes] != LEAF, value == np.inf
        outcome = np.where(np.isnan(threshold), value, value > threshold)
        key = nodes * span + np.where((outcome >= 0) & (outcome < span), outcome, np.nan)
        child = np.minimum(keys.searchsorted(key), len(keys) - 1)
        moves, spreads = forks & ~missing & (keys[child] == key), forks & missing

        # A level that no training row brought here ends the descent, as a leaf does.
        ends = ~(moves | spreads)
        votes = tree.counts[nodes[ends]] * (parts[ends] / weights[nodes[ends]])[:, None]
        np.add.at(shares, rows[ends], votes)

        starts, stops = tree.children(nodes[spreads])
        copies = np.repeat(np.flatnonzero(spreads), stops - starts)
        branches = np.repeat(starts, stops - starts) + ranks_within(stops - starts)
        fractions = parts[copies] * weights[branches] / weights[nodes[copies]]
        rows, nodes = np.append(rows[moves], rows[copies]), np.append(child[moves], branches)
        parts = np.append(parts[moves], fractions)
    return shares


def information_gains(tree: Tree, n_columns: int) -> Array:
    """The information that the tests of each column gain."""
    information = xlogy(tree.weights, tree.weights) - xlogy(tree.counts, tree.counts).sum(axis=1)
    forks = tree.column != LEAF
    before = np.bincount(tree.column[forks], information[forks], n_columns)
    return before - np.bincount(tree.column[tree.parent[1:]], information[1:], n_columns)
