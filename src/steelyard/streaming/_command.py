"""The work of `steelyard resample` on a large file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steelyard._arrays import Array, Mask
from steelyard._wording import percent
from steelyard.exceptions import InputError
from steelyard.files import TablePlan, TableWriter
from steelyard.files._resample import marks
from steelyard.streaming._batch import Batch, Census
from steelyard.streaming._changes import plan_changes
from steelyard.streaming._engine import Local
from steelyard.streaming._file import FileReading, Working, file_engine
from steelyard.streaming._output import kept_rows, new_rows
from steelyard.streaming._survey import survey


@dataclass
class Streamed:
    """What was written. `stages` has each class's rows, by the stage's name."""

    census: Census
    stages: dict[str, Array]
    identifiers: list[str]
    notices: list[str]

    def counts(self) -> dict[str, dict[object, int]]:
        names = [self.census.name(code) for code in range(len(self.census.classes))]
        return {s: dict(zip(names, n.tolist(), strict=True)) for s, n in self.stages.items()}


def resample_file(
    plan: TablePlan,
    sampler: Any,
    paths: list[Path],
    *,
    holdout: float | None,
    mark: bool,
    seed: int,
    working: Working,
) -> Streamed:
    """Write the resampled rows to the first path, and any held-out rows to the second."""
    engine = file_engine(plan, working)
    census, stages, notices = engine.census, {"Before": engine.census.counts}, []
    if holdout is not None:
        engine = _hold_out(engine, plan, paths[1], holdout, seed)
        stages["Held out"] = census.counts - engine.census.counts
        notices.append("A streamed table is not checked for rows from an earlier over-sampling.")
    changes = plan_changes(engine, sampler)
    makers, done = list(changes.makers), 0
    with TableWriter(paths[0], plan) as writer:
        for batch in kept_rows(engine.batches("Writing"), changes):
            none = np.full(len(batch), -1)
            writer.keep(batch.cells, _marks("original", batch.order, none) if mark else None)
        with working("Writing new rows") as advance:
            for new in new_rows(makers):
                origin, write = (
                    ("copy", writer.keep) if new.are_copies else ("synthetic", writer.add)
                )
                write(new.rows, _marks(origin, new.source, new.neighbor) if mark else None)
                advance(done := done + len(new.rows), sum(maker.wanted for maker in makers))
    return Streamed(census, stages | {"After": changes.counts}, changes.identifiers, notices)


def _marks(origin: str, source: Array, neighbor: Array) -> pl.DataFrame:
    return marks(origin, pl.Series(source + 1), pl.Series(neighbor + 1).replace(0, None))


def _hold_out(engine: Local, plan: TablePlan, path: Path, share: float, seed: int) -> Local:
    """Write about `share` of the rows to `path`, and return the rest.

    A hash of its features decides each row's side, so copies of a row are never on both.
    """
    identifiers, counts = survey(engine)[0].identifiers, engine.census.counts

    def is_held(batch: Batch) -> Mask:
        described = pl.DataFrame([c for c in batch.features if c.name not in identifiers])
        return described.hash_rows(seed).to_numpy() < share * 2.0**64

    held = np.zeros_like(counts)
    with TableWriter(path, plan) as writer:
        for batch in engine.batches("Setting rows aside"):
            chosen = is_held(batch)
            held += np.bincount(batch.codes[chosen], minlength=len(held))
            writer.keep(batch.cells.filter(chosen))
    _check_split(engine.census, held, share)
    reading = FileReading(plan, pl.DataFrame({"label": engine.reading.classes, "n": counts - held}))

    def batches(purpose: str) -> Iterator[Batch]:
        for batch in engine.batches(purpose):
            rest = batch.where(~is_held(batch))
            yield Batch(rest.cells, rest.order, reading)

    return Local(reading, batches, engine.batch_rows)


def _check_split(census: Census, held: Array, share: float) -> None:
    counts = census.counts
    allowed = min(share, 1 - share) / 2 + 5 * np.sqrt(share * (1 - share) / counts)
    lumpy = (held == counts) | (abs(held / counts - share) > allowed)
    for code in np.flatnonzero(lumpy).tolist():
        raise InputError(
            f"--holdout would set aside {percent(held[code] / counts[code])} of class "
            f"{census.name(code)!r}: it has too few different rows, and copies stay together. "
            "Try another --seed, or --no-stream if the table fits in memory."
        )
