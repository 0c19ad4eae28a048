"""New rows, made a piece at a time by the sampler's own planner, from a small table."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from steelyard._arrays import Array, Floats, Rows
from steelyard._notes import Notes
from steelyard._plan import Interpolated, Plan
from steelyard._table import Table
from steelyard._threads import spans
from steelyard.neighbors import Neighbourhood, Space
from steelyard.over_sampling.base import Shortfall, SyntheticSampler
from steelyard.streaming._batch import Batch
from steelyard.streaming._replay import Draws, Piece, Rehearsal, Replay
from steelyard.streaming._survey import View


class Answers(NamedTuple):
    """What the whole table says to a planner's questions about a block. See `Shortfall`."""

    neighbours: Rows | None = None
    enemy_shares: Floats | None = None
    anyone: Rows | None = None


class NewRows(NamedTuple):
    """Copies, as cells, or else made rows, as values; and the `order` of their parents, or -1."""

    rows: pl.DataFrame
    are_copies: bool
    source: Array
    neighbor: Array


@dataclass
class AnsweredShortfall(Shortfall):
    """A block of a class, which is the table's first `size` rows, and needs no search."""

    size: int
    answers: Answers

    @cached_property
    def rows(self) -> Rows:
        return np.arange(self.size)

    def neighbours(self, near: Neighbourhood, space: Space | None = None) -> Rows:
        assert self.answers.neighbours is not None
        return self.answers.neighbours

    def enemy_shares(self, near: Neighbourhood) -> Floats:
        assert self.answers.enemy_shares is not None
        return self.answers.enemy_shares

    def anyone(self, seeds: Rows, near: Neighbourhood) -> Rows:
        assert self.answers.anyone is not None
        return self.answers.anyone

    def repeated(self, counts: Rows) -> Rows:
        assert isinstance(self.random, Draws)
        span = self.random.span
        return np.searchsorted(np.cumsum(counts), np.arange(span.start, span.stop), "right")


@dataclass
class Maker:
    """All that it takes to make `wanted` rows from one block of one class.

    `rows` are the block's `size` rows, and then any of their neighbours that lie outside it.
    """

    sampler: Any
    view: View
    rows: Batch
    size: int
    answers: Answers
    wanted: int
    pieces: list[Piece] = field(default_factory=list)

    def rehearse(self, random: np.random.RandomState, piece_rows: int, notes: Notes) -> None:
        # Each piece plans over the whole block, which a piece of that size pays for.
        rehearsal = Rehearsal(random, spans(self.wanted, max(piece_rows, len(self.rows))))
        self._plan(self.view.table(self.rows.features), rehearsal, notes)
        self.pieces = rehearsal.pieces

    def make(self, number: int) -> NewRows:
        rows, table = self.rows, self.view.table(self.rows.features)
        plan = self._plan(table, Replay(self.pieces[number]), Notes(rows.reading.census))
        if not plan.blocks:
            assert plan.kept is not None
            copied = plan.kept[len(table) :]
            return NewRows(rows.cells[copied], True, rows.order[copied], np.full(len(copied), -1))
        (block,) = plan.blocks
        made, target = table.build(Plan(block.source[:0], [block])), rows.reading.target
        labels = rows.values[target].new_from_index(0, len(made))
        made.insert_column(rows.values.get_column_index(target), labels)
        is_between = isinstance(block, Interpolated)
        toward = rows.order[block.neighbor] if is_between else np.full(len(made), -1)  # type: ignore[union-attr]
        return NewRows(made, False, rows.order[block.source], toward)

    def _plan(self, table: Table, random: Draws, notes: Notes) -> Plan:
        sampler, code = copy(self.sampler), int(self.rows.codes[0])
        labels = self.rows.reading.census.of(self.rows.codes)
        if isinstance(sampler, SyntheticSampler):
            given = table, labels, code, self.wanted, random, notes, self.size, self.answers
            return Plan(blocks=list(sampler._prepare(table, labels)(AnsweredShortfall(*given))))
        size = int(labels.counts[code]) + self.wanted
        sampler.set_params(sampling_strategy={labels.name(code): size}, random_state=random)
        return sampler._plan(table, labels)
