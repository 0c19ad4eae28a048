"""Resampling a file that fits in memory, so that the rows it keeps stay as they were typed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from steelyard._arrays import Rows
from steelyard._provenance import Provenance
from steelyard._table import Labels, as_labels, as_table
from steelyard._threads import spans
from steelyard.base import BaseSampler
from steelyard.files._plan import BATCH_ROWS
from steelyard.files._read import TableFile
from steelyard.files._write import TableWriter


@dataclass
class Resampled:
    """`values` is the sampler's output for the `training` rows. Positions are `table`'s."""

    table: TableFile
    labels: Labels
    training: Rows
    held_out: Rows
    values: pl.DataFrame
    provenance: Provenance
    identifiers: list[Hashable]
    notices: list[str]

    def counts(self) -> dict[str, dict[object, int]]:
        stages = {"Before": np.arange(len(self.labels))}
        stages |= {"Held out": self.held_out} if len(self.held_out) else {}
        stages["After"] = self.training[self.provenance.source]
        names = [self.labels.name(code) for code in range(len(self.labels.classes))]
        tallies = (np.bincount(self.labels.codes[r], minlength=len(names)) for r in stages.values())
        return {
            stage: dict(zip(names, tally.tolist(), strict=True))
            for stage, tally in zip(stages, tallies, strict=True)
        }

    def write(self, path: Path, mark: bool, advance: Callable[[int, int], None]) -> None:
        """Write the input's rows in their own order, then any copies, then the rows made."""
        made, source = self.provenance.synthetic, self.training[self.provenance.source]
        real = np.flatnonzero(~made)
        originals = real[np.unique(source[real], return_index=True)[1]]
        copies = np.setdiff1d(real, originals, assume_unique=True)
        groups = {"original": originals, "copy": copies, "synthetic": np.flatnonzero(made)}
        neighbor = self.provenance.neighbor
        neighbor = np.where(neighbor < 0, -1, self.training[neighbor])
        done = 0
        with TableWriter(path, self.table.plan) as writer:
            for origin, group in groups.items():
                for rows in (group[span] for span in spans(len(group), BATCH_ROWS)):
                    marks = self._marks(origin, source[rows], neighbor[rows]) if mark else None
                    if origin == "synthetic":
                        writer.add(self.values[rows], marks)
                    else:
                        writer.keep(self.table.cells[source[rows]], marks)
                    advance(done := done + len(rows), len(source))

    def write_held_out(self, path: Path) -> None:
        with TableWriter(path, self.table.plan) as writer:
            writer.keep(self.table.cells[self.held_out])

    def _marks(self, origin: str, source: Rows, neighbor: Rows) -> pl.DataFrame:
        numbers = self.table.row_numbers
        toward = numbers.gather(pl.Series(neighbor).replace(-1, None))
        return marks(origin, numbers.gather(source), toward)


def marks(origin: str, source: pl.Series, neighbor: pl.Series) -> pl.DataFrame:
    """The columns that `--mark` adds."""
    origins = pl.repeat(origin, len(source), eager=True)
    return pl.DataFrame({"row_origin": origins, "source_row": source, "neighbor_row": neighbor})


def resample_table(
    table: TableFile, sampler: BaseSampler, holdout: float | None, seed: int
) -> Resampled:
    X, labels = as_table(table.X), as_labels(table.y)
    X.refuse_infinity()
    X, y = X.with_identifiers(), labels
    names = X.identifiers
    training, held_out, notices = np.arange(len(X)), np.arange(0), []
    if holdout is not None:
        from steelyard._folds import hold_out, subtable

        folds = hold_out(X, labels, holdout, random_state=seed)
        training, held_out = folds.splits[0]
        notices = [each.message for each in folds.notices if each.code != "identifier_columns"]
        X, y = subtable(X, training), as_labels(labels.take(training))
    features, target = sampler.fit_resample(X, y)
    values = features.insert_column(table.frame.get_column_index(table.y.name), target)
    return Resampled(table, labels, training, held_out, values, sampler.provenance_, names, notices)
