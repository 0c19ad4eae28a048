"""Which rows of a table are real and independent, and what to tell the user about the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from steelyard._arrays import Rows
from steelyard._folds._copies import Copies, find_patterns, judge_copies, without_oversampled_copies
from steelyard._folds._doubts import Notice, doubt_of_adding, doubt_of_cleaning
from steelyard._folds._interpolated import Interpolated, find_interpolated
from steelyard._table import Labels, Table, as_labels, as_table
from steelyard._wording import count, named

_USE_ORIGINAL = "Use the original table if you have it."


@dataclass(frozen=True, eq=False)
class Screening:
    table: Table  # Every input row, with identifier columns marked.
    labels: Labels
    rows: Rows  # The real ones: those that no over-sampler was found to have added.
    interpolated: Interpolated
    copies: Copies
    sampled: bool  # Whether the table is a weighted sample of a larger one.

    @property
    def identifiers(self) -> list[Any]:
        return self.table.identifiers

    @cached_property
    def surplus(self) -> int:
        """The number of rows, interpolated ones aside, that repeat an earlier one."""
        patterns = self.copies.patterns[~self.interpolated.mask]
        return len(patterns) - int(np.count_nonzero(np.bincount(patterns)))

    @cached_property
    def doubt(self) -> Notice | None:
        """What to say of resampling that is neither found nor ruled out."""
        if self.interpolated.counts:
            return doubt_of_cleaning(self.labels, list(self.interpolated.counts))
        return None if self.copies.repeated else doubt_of_adding(self.labels, self.sampled)

    def notices(self) -> Iterator[Notice]:
        if self.identifiers:
            yield Notice(
                "identifier_columns",
                f"Left out the identifier {named('column', self.identifiers)}.",
            )
        yield from map(self._made_rows, self.interpolated.counts)
        yield from map(self._copied_rows, self.copies.repeated)
        if self.doubt:
            yield self.doubt
        if self.copies.natural:
            yield Notice(
                "natural_repeats",
                "Rows of this table repeat by nature, so identical rows count as separate "
                "observations.",
            )
        elif self.surplus and not self.copies.repeated:
            yield Notice(
                "copies_grouped",
                f"Identical rows stay on one side of every split: {count(self.surplus, 'repeat')} "
                "found.",
            )

    def _made_rows(self, code: int) -> Notice:
        found, name = self.interpolated.counts[code], self.labels.name(code)
        if code in self.interpolated.jittered:
            return Notice(
                "oversampled_copies",
                f"Left out {count(found, 'row')} of class {name!r}: they are copies with noise "
                f"added, so the table was already over-sampled. {_USE_ORIGINAL}",
            )
        if code in self.interpolated.crowded:
            return Notice(
                "oversampled_copies",
                f"Left out {count(found, 'row')} of class {name!r}: they are near copies of "
                "others, so the table looks already over-sampled. Some made rows may remain, so "
                f"scores may still be too high. {_USE_ORIGINAL}",
            )
        caveat = "Its values are too coarse to find them all, so scores may still be too high. "
        return Notice(
            "interpolated_rows",
            f"Left out {count(found, 'interpolated row')} of class {name!r}: they lie between two "
            "others, so the table was already over-sampled. "
            f"{caveat * (code in self.interpolated.blurred)}{_USE_ORIGINAL}",
        )

    def _copied_rows(self, code: int) -> Notice:
        fate = (
            "They stay with their originals, but inflate the class's share and its precision."
            if self.copies.coarse
            else "Each was kept once."
        )
        return Notice(
            "oversampled_copies",
            f"Class {self.labels.name(code)!r} looks already over-sampled: "
            f"{self.copies.repeated[code]:,} of its rows are copies. {fate} {_USE_ORIGINAL}",
        )


def screen(
    X: Any, y: Any, *, quick: bool = False, sampled: bool = False, n_jobs: int | None = None
) -> Screening:
    """Look for copied and interpolated rows. With `quick`, large classes are only sampled."""
    table = as_table(X)
    labels = as_labels(y, len(table))
    table.refuse_infinity()
    table = table.with_identifiers()
    patterns = find_patterns(table)
    interpolated = find_interpolated(table, labels, patterns, quick, sampled, n_jobs)
    rows = np.flatnonzero(~interpolated.mask)
    copies = judge_copies(table, labels, patterns, rows)
    rows = without_oversampled_copies(rows, labels, copies)
    return Screening(table, labels, rows, interpolated, copies, sampled)
