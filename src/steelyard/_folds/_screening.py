"""Which rows of a table are real and independent, and what to tell the user about the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from steelyard._arrays import Rows
from steelyard._folds._copies import Copies, find_patterns, judge_copies, without_oversampled_copies
from steelyard._folds._interpolated import Interpolated, find_interpolated
from steelyard._table import Kind, Labels, Table, as_labels, as_table
from steelyard._wording import count, named


@dataclass(frozen=True)
class Notice:
    """Something that was done to the table, or to the run, that the user should know."""

    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Screening:
    table: Table  # Every input row, with identifier columns marked.
    labels: Labels
    rows: Rows  # The real ones: those that no over-sampler was found to have added.
    interpolated: Interpolated
    copies: Copies

    @property
    def identifiers(self) -> list[Any]:
        columns = zip(self.table.names, self.table.kinds, strict=True)
        return [name for name, kind in columns if kind is Kind.IDENTIFIER]

    @cached_property
    def surplus(self) -> int:
        """The number of rows, interpolated ones aside, that repeat an earlier one."""
        patterns = self.copies.patterns[~self.interpolated.mask]
        return len(patterns) - int(np.count_nonzero(np.bincount(patterns)))

    @property
    def doubt(self) -> Notice | None:
        """What to say when over-sampling is neither found nor ruled out."""
        if not self.interpolated.unprovable or self.copies.repeated:
            return None
        return Notice(
            "equal_classes",
            "The largest classes have exactly as many rows as each other. If they were made so by "
            "adding rows, those cannot be told from real ones here, and scores will be too high.",
        )

    def notices(self) -> Iterator[Notice]:
        if self.identifiers:
            yield Notice(
                "identifier_columns",
                f"Left out the identifier {named('column', self.identifiers)}.",
            )
        for code, found in self.interpolated.counts.items():
            caveat = "Its values are too coarse to find them all, so scores may still be too high. "
            yield Notice(
                "interpolated_rows",
                f"Left out {count(found, 'interpolated row')} of class {self.labels.name(code)!r}: "
                "they lie between two others, so the table was already over-sampled. "
                f"{caveat * (code in self.interpolated.blurred)}"
                "Use the original table if you have it.",
            )
        for code, surplus in self.copies.repeated.items():
            fate = (
                "They stay with their originals, but inflate the class's share and its precision."
                if self.copies.coarse
                else "Each was kept once."
            )
            yield Notice(
                "oversampled_copies",
                f"Class {self.labels.name(code)!r} looks already over-sampled: {surplus:,} of its "
                f"rows are copies. {fate} Use the original table if you have it.",
            )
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


def screen(X: Any, y: Any, *, quick: bool = False, n_jobs: int | None = None) -> Screening:
    """Look for copied and interpolated rows. With `quick`, large classes are only sampled."""
    table = as_table(X)
    labels = as_labels(y, len(table))
    table.refuse_infinity()
    table = table.with_identifiers()
    patterns = find_patterns(table)
    interpolated = find_interpolated(table, labels, patterns, quick, n_jobs)
    rows = np.flatnonzero(~interpolated.mask)
    copies = judge_copies(table, labels, patterns, rows)
    rows = without_oversampled_copies(rows, labels, copies)
    return Screening(table, labels, rows, interpolated, copies)
