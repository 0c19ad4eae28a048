"""How the members' log odds become probabilities, and those become decisions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, softmax

from steelyard._arrays import Array, Floats, Rows
from steelyard._threads import map_threads, spans
from steelyard.auto._model.parts import Curves, Part, Scorer

_BATCH = 2048


def with_rates(features: Array, rates: Curves, encoded: Array) -> Array:
    return np.hstack([features, rates.trace(encoded)]) if len(rates) else features


@dataclass(frozen=True, eq=False)
class FoldModel(Part):
    """What one fold's training rows gave: each level's rate of the class, and the members."""

    rates: Curves
    members: tuple[Scorer, ...]

    def score(self, encoded: Array, features: Array, weights: Floats) -> Floats:
        X, total = with_rates(features, self.rates, encoded), np.zeros(len(features))
        for member, weight in zip(self.members, weights, strict=True):
            total += weight * member.score(X)
        return total

    def check(self, width: int) -> None:
        for member in self.members:
            self._require(isinstance(member, Scorer))
            member.check(width + len(self.rates))


@dataclass(frozen=True, eq=False)
class Blend(Part):
    """The log odds of one class against the rest: members weighted, and folds averaged."""

    folds: tuple[FoldModel, ...]
    weights: Floats
    offset: float

    def score(self, encoded: Array, features: Array) -> Floats:
        scores = [fold.score(encoded, features, self.weights) for fold in self.folds]
        return np.mean(scores, axis=0) + self.offset

    def check(self, width: int) -> None:
        self._require(len(self.folds))
        for fold in self.folds:
            self._expect(np.float64, (len(fold.members),), self.weights)
            fold.check(width)


def to_probabilities(log_odds: Floats, positive: int) -> Floats:
    """One column of log odds is class `positive`'s, of two. More are each one class's."""
    if log_odds.shape[1] > 1:
        return softmax(log_expit(log_odds), axis=1)
    return expit(log_odds * ([-1, 1] if positive else [1, -1]))


@dataclass(frozen=True, eq=False)
class Model(Part):
    features: Curves
    blends: tuple[Blend, ...]
    positive: int

    def probabilities(self, encoded: Array, n_jobs: int | None) -> Floats:
        log_odds = np.empty((len(encoded), len(self.blends)))

        def fill(span: slice) -> None:
            rows = np.ascontiguousarray(encoded[span])
            features = self.features.trace(rows)
            for column, blend in enumerate(self.blends):
                log_odds[span, column] = blend.score(rows, features)

        map_threads(fill, spans(len(encoded), _BATCH), n_jobs)
        return to_probabilities(log_odds, self.positive)

    def check(self, width: int) -> None:
        self.features.check(width)
        self._require(len(self.features), 0 <= self.positive < max(2, len(self.blends)))
        for blend in self.blends:
            blend.check(len(self.features))
            for fold in blend.folds:
                fold.rates.check(width)


@dataclass(frozen=True, eq=False)
class Threshold(Part):
    """Of two classes, `positive` is predicted from this probability up."""

    positive: int
    value: float

    def decide(self, probabilities: Floats) -> Rows:
        flagged = probabilities[:, self.positive] >= self.value
        return np.where(flagged, self.positive, 1 - self.positive)

    def check(self, width: int) -> None:
        self._require(width == 2, self.positive in (0, 1))


@dataclass(frozen=True, eq=False)
class Payoffs(Part):
    """The class predicted is the one with the highest expected payoff, `[true, predicted]`."""

    matrix: Floats

    def decide(self, probabilities: Floats) -> Rows:
        return (probabilities @ self.matrix).argmax(axis=1)

    def check(self, width: int) -> None:
        self._expect(np.float64, (width, width), self.matrix)


Rule = Threshold | Payoffs
