"""A file as a source of batches, and a weighted sample of one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import numpy as np
import polars as pl

from steelyard._arrays import Array
from steelyard._progress import Advance
from steelyard._targets import fair_size
from steelyard.files import TableFile, TablePlan, _limits
from steelyard.streaming._batch import Batch, Reading
from steelyard.streaming._changes import Changes
from steelyard.streaming._draw import Draw
from steelyard.streaming._engine import Local
from steelyard.streaming._output import kept_rows

Working = Callable[[str], AbstractContextManager[Advance]]
"""Shows the progress of one pass, given its purpose."""

_ENOUGH_COMMON_ROWS = 250_000


class FileReading(Reading):
    def __init__(self, plan: TablePlan, tally: pl.DataFrame) -> None:
        assert plan.target is not None and plan.target_place is not None
        super().__init__(plan.target, tally)
        self._plan, self._place = plan, plan.target_place

    def parse(self, cells: pl.DataFrame) -> pl.DataFrame:
        return self._plan.parse(cells)

    def labels(self, cells: pl.DataFrame) -> pl.Series:
        return self._plan.columns[self._place].parse(cells.to_series(self._place))


def file_engine(plan: TablePlan, working: Working) -> Local:
    """A row's `order` is its place among the file's rows of data, unlabelled ones included."""
    reading, size = FileReading(plan, plan.class_counts()), plan.grid.batch_rows

    def batches(purpose: str) -> Iterator[Batch]:
        done = 0
        with working(purpose) as advance:
            for cells in plan.all_cells(size):
                batch = Batch(cells, np.arange(done, done := done + len(cells)), reading)
                yield batch.where(plan.has_label(cells).to_numpy()) if plan.unlabelled else batch
                advance(done, plan.rows + plan.unlabelled)

    return Local(reading, batches, size)


def sample_file(plan: TablePlan, seed: int, working: Working) -> TableFile:
    """In one pass, keep the small classes whole and draw from the others, in the file's order."""
    engine, random = file_engine(plan, working), np.random.RandomState(seed)
    counts = engine.census.counts
    sizes = sample_sizes(counts, _limits.MOST_CELLS_IN_MEMORY // len(plan.columns))
    cut = np.flatnonzero(sizes < counts).tolist()
    draws = {code: Draw(int(counts[code]), int(sizes[code]), False, random) for code in cut}
    kept = kept_rows(engine.batches("Sampling"), Changes(sizes, draws=draws))
    values, codes = zip(*((batch.values, batch.codes) for batch in kept if len(batch)), strict=True)
    weights = (counts / sizes)[np.concatenate(codes)] if cut else None
    return TableFile(pl.concat(values, rechunk=True), plan, weights)


def sample_sizes(counts: Array, room: int) -> Array:
    """Cut the largest class to a size that is enough, and others only if there is no room.

    >>> sample_sizes(np.array([9_000_000, 2_000, 300_000]), 1_000_000).tolist()
    [300000, 2000, 300000]
    >>> sample_sizes(np.array([9_000_000, 2_000, 800_000]), 1_000_000).tolist()
    [499000, 2000, 499000]
    """
    enough = max(_ENOUGH_COMMON_ROWS, np.sort(counts)[-2])
    return np.minimum(counts, min(fair_size(counts, room), enough))
