"""One fold of one class against the rest: the rows that a member trains on, and is judged on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats, Mask, Rows
from steelyard._targets import fair_size
from steelyard.auto._features import Features, by_level, joined
from steelyard.auto._model import Curves, Trees
from steelyard.auto._model.blend import with_rates

_MOST_CELLS = 20_000_000  # In one sample.
_FEWEST_ROWS = 600
_RATE_PARTS = 5
_RATE_PRIOR = 2.0


class Data(NamedTuple):
    """Every row of the table. `units` numbers the rows that belong together, in random order."""

    encoded: Array
    features: Features
    codes: Rows
    weights: Floats
    units: Rows


class Sample(NamedTuple):
    """Rows to train on. Adding `offset` to log odds learnt from them gives the table's own."""

    X: Array
    y: Floats
    weights: Floats
    offset: float

    @property
    def log_odds(self) -> float:
        return float(np.log((self.weights @ self.y) / (self.weights @ (1 - self.y))))


def sample_classes(codes: Rows, most: int, random: np.random.Generator) -> Rows:
    """Choose at most `most` positions, thinning only the classes that hold over a fair share."""
    if len(codes) <= most:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    sizes = np.minimum(counts, fair_size(counts, most))
    chosen = [
        random.choice(np.flatnonzero(codes == code), sizes[code], replace=False)
        for code in np.argsort(counts, kind="stable")
    ]
    return np.sort(np.concatenate(chosen))


@dataclass(eq=False)
class Fold:
    """`effort`, up to 1, shrinks every sample. A fold is used by one thread at a time."""

    data: Data
    code: int
    train: Rows
    test: Rows
    effort: float
    random: np.random.Generator
    pilot: tuple[Trees, Floats] | None = None  # The kernel machines share one.

    @cached_property
    def y(self) -> Mask:
        return self.data.codes[self.train] == self.code

    @cached_property
    def held_out(self) -> Array:
        encoded = self.data.encoded[self.test]
        return with_rates(self.data.features.curves.trace(encoded), self.rates, encoded)

    @property
    def width(self) -> int:
        return len(self.data.features.curves) + len(self.data.features.rated)

    @property
    def graded(self) -> Rows:
        return np.r_[self.data.features.graded, len(self.data.features.curves) : self.width]

    @property
    def rates(self) -> Curves:
        return self._rates[0]

    def room(self, most: int) -> int:
        return max(_FEWEST_ROWS, min(int(most * self.effort), _MOST_CELLS // self.width))

    def sample(self, most: int) -> Sample:
        """Keep the rare side whole where it fits, and draw anew from the other on each call."""
        chosen = sample_classes(self.y.astype(np.intp), self.room(most), self.random)
        rows, y = self.train[chosen], self.y[chosen].astype(np.intp)
        encoded, weights = self.data.encoded[rows], self.data.weights[rows]
        X = np.hstack([self.data.features.curves.trace(encoded), self._rates[1][chosen]])
        # Weights between the two sides go into the offset. Only those within a side are kept.
        sizes = np.bincount(y)
        weights = weights * (sizes / np.bincount(y, weights))[y]
        stood_for = np.bincount(self.y, self.data.weights[self.train]) / sizes
        return Sample(X, y.astype(float), weights, float(np.log(stood_for[1] / stood_for[0])))

    @cached_property
    def _rates(self) -> tuple[Curves, Array]:
        """Rates for new rows, and for the training rows, whose own labels must not show in them."""
        rated = self.data.features.rated
        curves, crossed = [], np.empty((len(self.train), len(rated)), np.float32)
        parts = self.data.units[self.train] % _RATE_PARTS
        for place, (source, size) in enumerate(rated.items()):
            levels = self.data.encoded[self.train, source].astype(np.intp)
            cells = (parts * size + levels) * 2 + self.y
            counts = np.bincount(cells, minlength=_RATE_PARTS * size * 2).reshape(-1, size, 2)
            curves.append(by_level(source, _log_rates(counts.sum(axis=0))))
            crossed[:, place] = _log_rates(counts.sum(axis=0) - counts)[parts, levels]
        return joined(curves), crossed


def _log_rates(counts: Array) -> Floats:
    """From counts by level and side: each level's log odds beyond the usual, shrunk toward 0."""
    sides = counts.sum(axis=-2, keepdims=True)
    shares = sides / np.maximum(1, sides.sum(axis=-1, keepdims=True))
    expected = counts.sum(axis=-1, keepdims=True) * shares
    surprise = np.log((counts + _RATE_PRIOR) / (expected + _RATE_PRIOR))
    return surprise[..., 1] - surprise[..., 0]
