"""Growing a tree, breadth first, by gain ratio."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats, Mask, Rows, run_starts
from steelyard.classifiers._c45 import kernels
from steelyard.classifiers._c45.kernels import CONSTANT, ROUNDING
from steelyard.classifiers._c45.tree import LEAF, Tree

_MANY_LEVELS = 0.3


class Fork(NamedTuple):
    """A node's rows in the order of each of `columns`, grouped by branch.

    Branches begin at `starts`. After them come the rows that lack the tested value.
    """

    columns: Rows
    orders: Array
    weights: Floats  # In the first order.
    starts: list[int]
    shares: Floats  # What each branch gets of the rows that lack the value.


class Family(NamedTuple):
    """A node's test, and for each of its branches the outcome and the weight of each class."""

    node: int
    column: int
    middle: float
    outcomes: Array
    counts: Floats


class Grower:
    """`values` has a row for each column, with infinity where a value is missing."""

    def __init__(
        self, values: Floats, categorical: Mask, codes: Array, n_classes: int, min_cases: float
    ) -> None:
        self.values, self.categorical, self.min_cases = values, categorical, min_cases
        self.codes, self.n_classes = codes.astype(np.uint32), n_classes
        self.orders = np.argsort(values).astype(np.uint32)
        # The weight and the branch of each row, in the node that is being split.
        self.weight_of, self.branch_of = np.empty(len(codes)), np.empty(len(codes), np.uint32)
        self.room = np.empty((4, n_classes))

    def grow(self, weights: Floats, max_depth: float) -> Tree:
        self.ordinary = self._ordinary_columns(weights.sum())
        counts = np.bincount(self.codes, weights, self.n_classes).astype(float)
        families, size = [Family(LEAF, LEAF, np.nan, np.zeros(1), counts[None])], 1
        columns, starts = np.arange(len(self.values)), [0, len(weights)]
        root = Fork(columns, self.orders, weights[self.orders[0]], starts, np.ones(1))
        pending = deque([(0, 0, root, families[0].counts)])
        while pending:
            first, depth, fork, counts = pending.popleft()
            for branch in self._worth_splitting(counts) if depth < max_depth else ():
                orders = self._enter(fork, branch)
                if split := self._split(first + branch, fork.columns, orders, counts[branch]):
                    family, child = split
                    families.append(family)
                    pending.append((size, depth + 1, child, family.counts))
                    size += len(family.counts)
        return self._assemble(families, size)

    def _ordinary_columns(self, total: float) -> Mask:
        """The columns whose gains make the average: not categories with very many levels."""
        ordinary = ~self.categorical
        for j in np.flatnonzero(self.categorical):
            column = self.values[j, self.orders[j]]
            ordinary[j] = run_starts(column[column < np.inf]).sum() < _MANY_LEVELS * total
        return ordinary if ordinary.any() else ~ordinary

    def _worth_splitting(self, counts: Floats) -> list[int]:
        totals = counts.sum(axis=1)
        mixed = totals - counts.max(axis=1) > ROUNDING
        return (mixed & (totals >= 2 * self.min_cases - ROUNDING)).nonzero()[0].tolist()

    def _enter(self, fork: Fork, branch: int) -> Array:
        """Set the weights of a branch's rows, and return their orders."""
        (start, stop), missing = fork.starts[branch : branch + 2], fork.starts[-1]
        self.weight_of[fork.orders[0, start:stop]] = fork.weights[start:stop]
        if missing == len(fork.weights):
            return np.ascontiguousarray(fork.orders[:, start:stop])
        self.weight_of[fork.orders[0, missing:]] = fork.weights[missing:] * fork.shares[branch]
        size = stop - start + len(fork.weights) - missing
        orders = np.empty((len(fork.columns), size), np.uint32)
        kernels.merge(self.values, fork.columns, fork.orders, start, stop, missing, orders)
        return orders

    def _split(
        self, node: int, columns: Rows, orders: Array, counts: Floats
    ) -> tuple[Family, Fork] | None:
        scores = np.zeros((len(columns), 3))
        table = self.values, self.categorical, self.codes, self.weight_of
        kernels.score_tests(*table, columns, orders, counts, self.min_cases, scores, self.room)
        best = kernels.choose_test(scores, columns, self.categorical, self.ordinary)
        if best < 0:
            return None
        column, middle = columns[best], scores[best, kernels.MIDDLE]
        rows = orders[best]
        outcomes, starts = self._branches(column, middle, rows)
        by_branch = np.zeros((len(starts), self.n_classes))
        kernels.tally(rows, starts, self.codes, self.weight_of, self.branch_of, by_branch)
        shares = by_branch[:-1].sum(axis=1)
        shares /= shares.sum()

        varying = (scores[:, kernels.GAIN] != CONSTANT).nonzero()[0]
        dealt = np.empty((len(varying), len(rows)), np.uint32)
        kernels.deal(orders, varying, self.branch_of, starts, np.empty_like(starts), dealt)
        family = Family(
            node, column, middle, outcomes, by_branch[:-1] + shares[:, None] * by_branch[-1]
        )
        return family, Fork(
            columns[varying], dealt, self.weight_of[dealt[0]], starts.tolist(), shares
        )

    def _branches(self, column: int, middle: float, rows: Array) -> tuple[Array, Rows]:
        """The outcomes of a test, and where in `rows` each begins, and then the missing values."""
        ordered = self.values[column].take(rows)
        if self.categorical[column]:
            outcomes = ordered[run_starts(ordered) & (ordered < np.inf)]
            return outcomes, ordered.searchsorted(np.append(outcomes, np.inf))
        return np.arange(2), ordered.searchsorted([-np.inf, math.nextafter(middle, np.inf), np.inf])

    def _assemble(self, families: list[Family], size: int) -> Tree:
        nodes, columns, middles, outcomes, counts = zip(*families, strict=True)
        column, threshold = np.full(size, LEAF), np.full(size, np.nan)
        column[list(nodes[1:])], threshold[list(nodes[1:])] = columns[1:], middles[1:]
        # A threshold is the table's largest value not above the middle of the gap.
        for j in set(columns[1:]):
            ordered, cuts = self.values[j, self.orders[j]], column == j
            below = ordered[ordered.searchsorted(threshold[cuts], side="right") - 1]
            threshold[cuts] = np.nan if self.categorical[j] else below
        parent = np.repeat(nodes, [len(family) for family in counts])
        outcome = np.concatenate(outcomes).astype(np.intp)
        return Tree(parent, outcome, column, threshold, np.concatenate(counts))
