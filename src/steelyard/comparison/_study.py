"""The rows and splits that every strategy shares.

A threshold must be tuned on predictions for training rows, by a model that saw no test row. An
inner cross-validation in each fold would multiply the work by five. But a model fitted to two of
five folds serves each of the other three: it saw none of that fold's rows, and it can predict the
remaining two. Two such rehearsals cover every fold, for a fifth more work.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from steelyard._arrays import Floats, Rows
from steelyard._folds import Folds, Notice
from steelyard._table import Kind, Labels, Table, as_table
from steelyard._targets import fair_size
from steelyard._wording import count
from steelyard.comparison._intervals import Blocks
from steelyard.exceptions import InputError
from steelyard.preprocessing import DropColumns

_LEAST_IMBALANCE = 3  # A sample keeps this many common rows to each rare one, or nothing is tested.


class Split(NamedTuple):
    """Input positions to fit on and to predict, with views that strategies share."""

    train: Rows
    test: Rows
    train_table: Table
    test_table: Table


@dataclass(frozen=True, eq=False)
class Study:
    folds: Folds
    weights: Floats  # For each input row: how many rows of the population it stands for.
    given_weights: Floats | None
    left_out: list[Any]  # The columns that no strategy sees.
    grouped: bool
    sampled: bool
    rare: int
    seed: int
    notices: tuple[Notice, ...]

    @property
    def labels(self) -> Labels:
        return self.folds.labels

    @property
    def n_classes(self) -> int:
        return len(self.labels.classes)

    @property
    def n_folds(self) -> int:
        return len(self.folds.splits)

    @cached_property
    def class_weights(self) -> Floats:
        rows = self.folds.rows
        return np.bincount(self.labels.codes[rows], self.weights[rows], self.n_classes).astype(
            float
        )

    @cached_property
    def tested(self) -> Rows:
        """The rows of every test fold, a fold at a time."""
        return np.concatenate([test for _, test in self.folds.splits])

    @cached_property
    def rare_units(self) -> int:
        rare_rows = self.tested[self.labels.codes[self.tested] == self.rare]
        return len(np.unique(self.folds.units[rare_rows]))

    @cached_property
    def blocks(self) -> list[Blocks]:
        rarity = np.argsort(np.argsort(self.class_weights))[self.labels.codes]
        return [
            Blocks(rarity[test], self.folds.units[test], self.weights[test], self.seed)
            for _, test in self.folds.splits
        ]

    @cached_property
    def splits(self) -> list[Split]:
        """The folds, then the rehearsals."""
        return [self.split(*rows) for rows in (*self.folds.splits, *self._rehearsals())]

    @cached_property
    def tuning(self) -> list[dict[int, Rows]]:
        """For each fold: the splits that may tune its threshold, and which of their predictions."""
        pairs = [(split.train, split.test) for split in self.splits]
        return [self._usable(pairs, train) for train, _ in self.folds.splits]

    @cached_property
    def understudies(self) -> dict[int, tuple[int, Rows]]:
        """For each fold that has one: a rehearsal that predicts its test rows too, and where."""
        found = {}
        for fold, (_, test) in enumerate(self.folds.splits):
            for index in self.tuning[fold]:
                places = np.flatnonzero(np.isin(self.splits[index].test, test))
                if len(places) == len(test):
                    found[fold] = index, places
        return found

    def split(self, train: Rows, test: Rows) -> Split:
        return Split(train, test, self.view(train), self.view(test))

    def view(self, rows: Rows) -> Table:
        table = self.folds.table
        cells = table.take(rows)
        if self.left_out:
            cells = DropColumns(self.left_out).transform(cells)
        columns = zip(table.names, table.kinds, strict=True)
        kinds = [kind for name, kind in columns if name not in self.left_out]
        # A few rows of a column of mixed objects may all be numbers.
        return as_table(cells).with_categories([kind is Kind.CATEGORY for kind in kinds])

    def _rehearsals(self) -> list[tuple[Rows, Rows]]:
        folds, half = self.folds, self.n_folds // 2
        rehearsals = []
        if folds.time is None and self.n_folds > 2:
            tests = [test for _, test in folds.splits]
            for start in (0, half):
                unseen = np.sort(np.concatenate(tests[:start] + tests[start + half :]))
                rehearsals.append((np.setdiff1d(folds.rows, unseen, assume_unique=True), unseen))
        for train, _ in folds.splits:
            if not self._usable([*folds.splits, *rehearsals], train):
                with suppress(InputError):  # Too few rare rows to split again: nothing is tuned.
                    rehearsals.append(folds.within(train, 2, self.seed).splits[-1])
        return rehearsals

    def _usable(self, pairs: list[tuple[Rows, Rows]], train: Rows) -> dict[int, Rows]:
        allowed = np.zeros(len(self.labels), bool)
        allowed[train] = True
        return {
            index: np.flatnonzero(allowed[predicted])
            for index, (fitted, predicted) in enumerate(pairs)
            if allowed[fitted].all() and allowed[predicted].any()
        }


def make_study(
    folds: Folds,
    *,
    n_folds: int,
    weights: Floats | None,
    max_rows: int | None,
    left_out: list[Any],
    grouped: bool,
    seed: int,
) -> Study:
    real, codes = folds.rows, folds.labels.codes
    stands_for = np.ones(len(codes)) if weights is None else weights.copy()
    rare = _rare_class(folds, stands_for)
    rows = _sample(real, codes, rare, max_rows or len(real), np.random.default_rng(seed))
    notices = []
    if sampled := len(rows) < len(real):
        whole, kept = (np.bincount(codes[each], stands_for[each]) for each in (real, rows))
        stands_for[rows] *= whole[codes[rows]] / kept[codes[rows]]
        folds = folds.within(rows, n_folds, seed)
        message = (
            f"Compared on a sample of {len(rows):,} of the {count(len(real), 'row')}. It keeps "
            "every rare row, and the scores are weighted back to the whole table."
        )
        notices.append(Notice("sampled", message))
    left_out = list(dict.fromkeys([*folds.screening.identifiers, *left_out]))
    if len(left_out) == folds.table.shape[1]:
        raise InputError("No column is left to learn from, once identifiers and splits are out.")
    told = (*folds.notices, *notices)
    return Study(folds, stands_for, weights, left_out, grouped, sampled, rare, seed, told)


def _rare_class(folds: Folds, weights: Floats) -> int:
    """The lightest scored class, not counting copies that an over-sampler made. Ties go last."""
    sizes = np.bincount(folds.labels.codes[folds.rows], weights[folds.rows])
    repeated = folds.screening.copies.repeated
    return min(reversed(folds.scored), key=lambda code: (code not in repeated, sizes[code]))


def _sample(rows: Rows, codes: Rows, rare: int, most: int, random: np.random.Generator) -> Rows:
    """Cut the largest classes down to one size, so that about `most` rows remain."""
    if len(rows) <= most:
        return rows
    counts = np.bincount(codes[rows])
    # Whatever is rare beside the largest class stays whole, however much there is of it.
    rare_sizes = counts[counts * 10 <= counts.max()]
    size = max(fair_size(counts, most), _LEAST_IMBALANCE * counts[rare], rare_sizes.max(initial=0))
    kept = [random.permutation(rows[codes[rows] == code])[:size] for code in range(len(counts))]
    return np.sort(np.concatenate(kept))
