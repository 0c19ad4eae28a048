"""The features, and the members that turn them into log odds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard._arrays import Array, Floats, row_spans
from steelyard.auto._model import compiled

_DEEPEST = 8  # An oblivious tree's leaf is a byte.


class Part(ABC):
    @abstractmethod
    def check(self, width: int) -> None:
        """Raise ValueError unless this can safely be given rows of `width` cells."""

    def _require(self, *conditions: Any) -> None:
        if not all(np.all(condition) for condition in conditions):
            raise ValueError(f"the arrays of {type(self).__name__} do not fit together")

    def _expect(self, dtype: type, shape: tuple[int, ...], *arrays: Array) -> None:
        self._require(*(a.dtype == dtype and a.shape == shape for a in arrays))
        self._require(*map(np.isfinite, arrays))

    def _expect_indices(self, indices: Array, shape: tuple[int, ...], size: int) -> None:
        self._expect(np.int32, shape, indices)
        self._require(indices >= 0, indices < size)


class Scorer(Part):
    @abstractmethod
    def score(self, X: Array) -> Floats:
        """Return the log odds of each row of float32 features."""


@dataclass(frozen=True, eq=False)
class Curves(Part):
    """Features, each a piecewise linear function of one encoded column, flat beyond its ends.

    That one shape serves a rescaled number, a level's indicator, a flag for missing cells and a
    table of values by level. Curve `j` has the knots from `starts[j]` up to `starts[j + 1]`.
    """

    sources: Array
    starts: Array
    knots: Floats
    values: Floats
    missing: Floats

    def __len__(self) -> int:
        return len(self.sources)

    def trace(self, encoded: Array) -> Array:
        out = np.empty((len(encoded), len(self)), np.float32)
        arrays = self.sources, self.starts, self.knots, self.values, self.missing
        compiled.trace_curves(encoded, *arrays, out)
        return out

    def check(self, width: int) -> None:
        self._expect_indices(self.sources, (len(self),), width)
        self._expect_indices(self.starts, (len(self) + 1,), len(self.knots) + 1)
        self._expect(np.float64, (len(self.knots),), self.knots, self.values)
        self._expect(np.float64, (len(self),), self.missing)
        self._require(np.diff(self.starts) > 0)


def with_directions(X: Array, directions: Floats) -> Array:
    """Append projections of the rows, along which a tree can cut at a slant."""
    return np.hstack([X, (X @ directions).astype(np.float32)]) if directions.size else X


@dataclass(frozen=True, eq=False)
class Trees(Scorer):
    """The sum of the leaves that a row reaches. It takes a node's second child if above the cut."""

    directions: Floats
    roots: Array
    features: Array
    cuts: Array
    children: Array
    values: Array
    offset: float

    def score(self, X: Array) -> Floats:
        return self._total(X) + self.offset

    def _total(self, X: Array) -> Floats:
        total = np.zeros(len(X))
        nodes = self.features, self.cuts, self.children, self.values
        compiled.add_trees(with_directions(X, self.directions), self.roots, *nodes, total)
        return total

    def check(self, width: int) -> None:
        size, added = len(self.values), self.directions.shape[-1]
        self._expect(np.float64, (width, added), self.directions)
        self._expect(np.float32, (size,), self.cuts, self.values)
        self._expect_indices(self.roots, (len(self.roots),), size)
        self._expect_indices(self.features, (size,), width + added)
        self._expect_indices(self.children, (size, 2), size)
        self._require(self.children >= np.arange(size)[:, None])  # So that every descent ends.


@dataclass(frozen=True, eq=False)
class Forest(Trees):
    """Trees whose leaves hold shares. Their mean is kept off 0 and 1, and made log odds."""

    def score(self, X: Array) -> Floats:
        share = self._total(X) / len(self.roots)
        return np.log((share + 0.005) / (1.005 - share)) + self.offset

    def check(self, width: int) -> None:
        super().check(width)
        self._require(len(self.roots), self.values >= 0, self.values <= 1)


@dataclass(frozen=True, eq=False)
class Oblivious(Scorer):
    """Trees that put one test to all the nodes of a level. Each array has a row for each tree."""

    features: Array
    cuts: Array
    values: Array
    offset: float

    def score(self, X: Array) -> Floats:
        total = np.full(len(X), self.offset)
        for span in row_spans(X.shape):
            columns = np.ascontiguousarray(X[span].T)
            compiled.add_oblivious(columns, self.features, self.cuts, self.values, total[span])
        return total

    def check(self, width: int) -> None:
        trees, depth = self.features.shape
        self._require(depth <= _DEEPEST)
        self._expect_indices(self.features, (trees, depth), width)
        self._expect(np.float32, (trees, depth), self.cuts)
        self._expect(np.float32, (trees, 1 << depth), self.values)


def likeness(rows: Array, centres: Array) -> Array:
    """The Cauchy kernel, 1 / (1 + squared distance), of every row with every centre."""
    return _likeness(rows, _prepared(centres))


def _prepared(centres: Array) -> Array:
    squares = (centres * centres).sum(axis=1, keepdims=True)
    return np.hstack([-2 * centres, np.ones_like(squares), 1 + squares]).T


def _likeness(rows: Array, prepared: Array) -> Array:
    squares = (rows * rows).sum(axis=1, keepdims=True)
    product = np.hstack([rows, squares, np.ones_like(squares)]) @ prepared
    return np.reciprocal(product, out=product)


@dataclass(frozen=True, eq=False)
class Kernel(Scorer):
    """A weighted sum of a row's likeness to `centres`, which are training rows' features."""

    centres: Array
    scales: Floats
    weights: Floats
    offset: float

    def score(self, X: Array) -> Floats:
        prepared, total = _prepared(self.centres * self.scales), np.empty(len(X))
        for span in row_spans((len(X), len(self.centres)), 1 << 17):
            total[span] = _likeness(X[span] * self.scales, prepared) @ self.weights
        return total + self.offset

    def check(self, width: int) -> None:
        self._expect(np.float32, (len(self.weights), width), self.centres)
        self._expect(np.float64, (width,), self.scales)
        self._expect(np.float64, (len(self.weights),), self.weights)
