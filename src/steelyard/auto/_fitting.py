"""From folds of a table to a blended model, and what its members said of the held-out rows."""

import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from steelyard._arrays import Floats, Rows
from steelyard._folds import Folds
from steelyard._progress import Advance
from steelyard.auto._fold import Data, Fold, sample_classes
from steelyard.auto._members import Member
from steelyard.auto._model import Blend, FoldModel
from steelyard.auto._training import Trained, train_members, weigh

_MOST_HELD_OUT = 120_000
_FULL_EFFORT_CLASSES = 4


def count_folds(rows: int, n_classes: int) -> int:
    """More folds give each model more rows, and the average more models. Small tables need both."""
    work = rows * (1 if n_classes == 2 else n_classes)
    return 8 if work <= 5000 else 6 if work <= 60_000 else 4


class HeldOut(NamedTuple):
    """The rows that are predicted out of fold, fold after fold, weighted to stand for them all."""

    rows: Rows
    folds: Rows
    codes: Rows
    weights: Floats

    @classmethod
    def of(cls, folds: Folds, data: Data, random: np.random.Generator) -> Self:
        tests = [test for _, test in folds.splits]
        rows = np.concatenate(tests)
        numbers = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        codes, weights = data.codes[rows], data.weights[rows]
        kept = sample_classes(codes, _MOST_HELD_OUT, random)
        totals, kept_totals = np.bincount(codes, weights), np.bincount(codes[kept], weights[kept])
        stood_for = totals[codes[kept]] / kept_totals[codes[kept]]
        return cls(rows[kept], numbers[kept], codes[kept], weights[kept] * stood_for)


@dataclass(frozen=True, eq=False)
class Contest:
    """The members for one class against the rest, and their blend."""

    code: int
    names: list[str]
    log_odds: Floats  # A row for each held-out row, and a column for each member.
    weights: Floats
    offset: float
    folds: list[FoldModel]  # Only of the members with some weight.

    @classmethod
    def of(cls, folds: list[Fold], trained: dict[str, Trained], held: HeldOut) -> Self:
        code = folds[0].code
        log_odds = np.column_stack([each.held_out for each in trained.values()])
        weights, offset = weigh(log_odds, (held.codes == code).astype(float), held.weights)
        used = list(itertools.compress(trained.values(), weights))
        models = [
            FoldModel(fold.rates, tuple(each.models[number] for each in used))
            for number, fold in enumerate(folds)
        ]
        return cls(code, list(trained), log_odds, weights, offset, models)

    def blend(self, folds: slice) -> Blend:
        return Blend(tuple(self.folds[folds]), self.weights[self.weights > 0], self.offset)


def hold_contests(
    members: Mapping[str, Member],
    folds: Folds,
    data: Data,
    held: HeldOut,
    codes: list[int],
    random: np.random.Generator,
    deadline: float,
    n_jobs: int | None,
    progress: Advance,
) -> list[Contest]:
    """Train for each of `codes`. Split by time, a last fold trains on every row and tests none."""
    splits = [(train, held.rows[held.folds == i]) for i, (train, _) in enumerate(folds.splits)]
    if folds.time is not None:
        splits.append((folds.rows, folds.rows[:0]))
    effort = min(1, _FULL_EFFORT_CLASSES / len(codes))
    done = itertools.count(1)
    contests = []
    for place, code in enumerate(codes):
        own = [Fold(data, code, *split, effort, random.spawn(1)[0]) for split in splits]
        now = time.monotonic()
        trained = train_members(
            members,
            own,
            (held.codes == code).astype(float),
            held.weights,
            now + (deadline - now) / (len(codes) - place),
            n_jobs,
            lambda: progress(next(done), len(codes) * len(members)),
        )
        contests.append(Contest.of(own, trained, held))
    return contests
