"""A sampler's distance, fixed by the whole table, so that any two batches measure alike."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from steelyard._arrays import Floats
from steelyard._table import Moments, Table
from steelyard.neighbors import Search, space_like
from steelyard.neighbors._value_difference import shares_space
from steelyard.streaming._batch import Batch, Census
from steelyard.streaming._engine import Engine
from steelyard.streaming._survey import View


@dataclass(frozen=True)
class Metric:
    view: View
    census: Census
    scale: bool
    n_jobs: int | None
    own: Moments | None = None
    """The moments that give a differing level its cost, if not the table's."""
    tallies: dict[int, pl.DataFrame] | None = None
    """For the value difference metric: each column's levels, and their rows in each class."""

    def search(self, table: Table) -> Search:
        if self.tallies is None:
            numbers, codes = table.numbers(), table.codes()
            space = space_like(table, numbers, codes, scale=self.scale, own=self.own)
        else:
            shares = (_shares(table.native.to_series(c), t) for c, t in self.tallies.items())
            space = shares_space(shares, self.census.ranks)
        return Search(space, self.n_jobs)

    def with_own_cost(self, rare: Engine, code: int) -> Self:
        """SMOTENC's metric for one class."""
        view = self.view

        def read(batch: Batch, _: Moments | None) -> Moments:
            if not len(own := batch.where(batch.codes == code)):
                return Moments(*map(np.zeros_like, view.moments))
            table = view.table(own.features)
            return Moments.of(table.numbers())

        return replace(self, own=rare.fold(read, Moments.merge, "Measuring the small classes"))

    def by_value_difference(self, engine: Engine) -> Self:
        """SMOTEN's metric."""
        view, classes = self.view, range(len(self.census.classes))

        def read(batch: Batch, _: object) -> dict[int, pl.DataFrame]:
            counts = [(pl.col("code") == code).sum().cast(int).alias(str(code)) for code in classes]
            return {
                column: _levels(batch.features.to_series(column))
                .with_columns(code=batch.codes)
                .group_by("level")
                .agg(counts)
                for column in view.table(batch.features).categorical
            }

        def merge(*both: dict[int, pl.DataFrame]) -> dict[int, pl.DataFrame]:
            return {c: pl.concat([t[c] for t in both]).group_by("level").sum() for c in both[0]}

        return replace(self, tallies=engine.fold(read, merge, "Counting the levels"))


def _levels(cells: pl.Series) -> pl.DataFrame:
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).to_frame("level")


def _shares(cells: pl.Series, tally: pl.DataFrame) -> Floats:
    found = _levels(cells).join(tally, "level", "left", nulls_equal=True, maintain_order="left")
    counts = found.drop("level").to_numpy()
    return counts / counts.sum(axis=1, keepdims=True)
