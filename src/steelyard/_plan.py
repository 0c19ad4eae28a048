"""What a sampler decides: which input rows to keep, and how to make new ones.

A plan holds row numbers and steps, never cells. The table that it was made for builds it, so kept
rows come straight from the user's container, and whatever is aligned with them can follow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from steelyard._arrays import Floats, Rows


@dataclass(frozen=True)
class Interpolated:
    """New rows, each `step` of the way from its `source` row to its `neighbor` row.

    `donors` maps a column to the rows whose levels the new rows take; in any other categorical
    column the nearer parent gives the level. A step outside 0 to 1 needs a `pool`: the rows
    whose range bounds the new integers and dates.
    """

    source: Rows
    neighbor: Rows
    step: Floats
    donors: Mapping[int, Rows] = field(default_factory=dict)
    pool: Rows | None = None

    @property
    def nearer(self) -> Rows:
        return np.where(self.step > 0.5, self.neighbor, self.source)


@dataclass(frozen=True)
class Shifted:
    """New rows, each its `source` row plus a row of `shift`, which spans the numeric columns.

    Integers and dates stay within the range of the rows in `pool`. Flags do not move, so dummy
    columns stay one-hot. Levels come from `donors`, or else from the source.
    """

    source: Rows
    shift: Floats
    pool: Rows
    donors: Mapping[int, Rows] = field(default_factory=dict)

    @property
    def nearer(self) -> Rows:
        return self.source


Block = Interpolated | Shifted


@dataclass(frozen=True)
class Plan:
    """The `kept` input rows (None for all; repeats allowed), then each block of new rows.

    `order`, if given, picks and arranges the output from those. A new row has its source's class.
    """

    kept: Rows | None = None
    blocks: Sequence[Block] = ()
    order: Rows | None = None

    def then_keep(self, rows: Rows | None) -> Self:
        """Chain a selection among this plan's output rows."""
        if rows is None:
            return self
        return replace(self, order=rows if self.order is None else self.order[rows])

    def adds_rows(self, input_rows: int) -> bool:
        return bool(self.blocks) or (self.kept is not None and len(self.kept) > input_rows)


def part_of(block: Block, span: slice) -> Block:
    """Some of a block's new rows."""
    names = ("source", "neighbor", "step", "shift")
    fields = {name: getattr(block, name)[span] for name in names if hasattr(block, name)}
    return replace(block, donors={c: rows[span] for c, rows in block.donors.items()}, **fields)


def localise(block: Block, input_rows: int) -> tuple[Rows, Block]:
    """Return the rows whose numbers a block reads, and the block as an index into just those.

    A class's rows lie scattered through a table. Gathered once, they stay in the cache.
    """
    used = np.zeros(input_rows, bool)
    names = ("source", "neighbor", "pool")
    fields = {name: rows for name in names if (rows := getattr(block, name, None)) is not None}
    for rows in fields.values():
        used[rows] = True
    gathered = np.flatnonzero(used)
    place = np.empty(input_rows, np.intp)
    place[gathered] = np.arange(len(gathered))
    return gathered, replace(block, **{name: place[rows] for name, rows in fields.items()})
