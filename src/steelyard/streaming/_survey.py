"""The pass that learns what distances need to know of the whole table, and holds the small classes.

A column's distinct values are counted from its least hashes (Bar-Yossef et al. 2002): exactly up
to `_SKETCH` values, and to about 1% beyond.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from steelyard._arrays import Array, run_starts
from steelyard._table import Kind, Moments, Table, as_table
from steelyard._table.identifiers import counts_identify, is_identifying_name, levels_identify
from steelyard.exceptions import InputError
from steelyard.streaming._batch import Batch, changed_while_read, joined
from steelyard.streaming._engine import Engine, Local

_SKETCH = 1 << 14
_TALL = 10_000


@dataclass(frozen=True)
class View:
    """The whole table's kinds of column, and the moments of its numeric ones."""

    blank: pl.DataFrame
    """One row of nothing, in the table's columns."""
    kinds: list[Kind]
    moments: Moments

    def table(self, features: pl.DataFrame) -> Table:
        """View some rows so that they are measured as the whole table's would be."""
        table = as_table(features).with_kinds(dict(enumerate(self.kinds)))
        table.moments = self.moments
        return table

    def with_kinds(self, kinds: list[Kind]) -> "View":
        """A view in which some columns are no longer numeric."""
        pairs = zip(self.kinds, kinds, strict=True)
        still = np.array([new.is_numeric for old, new in pairs if old.is_numeric], bool)
        return View(self.blank, kinds, Moments(*(part[still] for part in self.moments)))

    @property
    def identifiers(self) -> list[str]:
        pairs = zip(self.blank.columns, self.kinds, strict=True)
        return [name for name, kind in pairs if kind is Kind.IDENTIFIER]


class _Sketch(NamedTuple):
    """A column that may name its rows: its least hashes, whether any repeats, and its range."""

    hashes: Array
    repeats: bool
    present: int
    least: float = np.inf
    greatest: float = -np.inf

    def merge(self, other: "_Sketch") -> "_Sketch":
        hashes = np.sort(np.concatenate([self.hashes, other.hashes]))
        firsts = run_starts(hashes)
        return _Sketch(
            hashes[firsts][:_SKETCH],
            self.repeats or other.repeats or not firsts.all(),
            self.present + other.present,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
        )

    def distinct(self) -> float:
        if not self.repeats:
            return self.present
        if len(self.hashes) < _SKETCH:
            return len(self.hashes)
        return min(self.present - 1, (_SKETCH - 1) * 2.0**64 / float(self.hashes[-1]))

    def identifies(self, name: str, kind: Kind) -> bool:
        if kind is Kind.CATEGORY:
            return levels_identify(name, self.distinct(), self.present)
        return counts_identify(name, self.present, self.least, self.greatest, self.distinct)


class _Summary(NamedTuple):
    view: View
    sketches: dict[int, _Sketch]
    held: list[Batch]

    def merge(self, other: "_Summary") -> "_Summary":
        view = View(self.view.blank, self.view.kinds, self.view.moments.merge(other.view.moments))
        both = self.sketches.keys() & other.sketches.keys()
        sketches = {column: self.sketches[column].merge(other.sketches[column]) for column in both}
        return _Summary(view, sketches, self.held + other.held)


def survey(engine: Engine, codes: Sequence[int] = ()) -> tuple[View, Engine]:
    """Return the view that `balance` would take, and the rows of the classes in `codes`."""
    fits = engine.block_count(codes) <= 1
    wanted = list(codes) if fits else []

    def read(batch: Batch, so_far: _Summary | None) -> _Summary:
        table = as_table(batch.features).with_kinds(batch.reading.kinds)
        _refuse_infinity(table)
        blank = batch.features.clear(1) if so_far is None else so_far.view.blank
        columns = range(table.shape[1]) if so_far is None else so_far.sketches
        sketches = {c: sketch for c in columns if (sketch := _sketch(table, c)) is not None}
        held = [batch.where(np.isin(batch.codes, wanted))] if wanted else []
        return _Summary(View(blank, table.kinds, _moments(table)), sketches, held)

    if (summary := engine.fold(read, _Summary.merge, "Measuring the columns")) is None:
        raise changed_while_read()
    view = _with_identifiers(summary.view, summary.sketches)
    if not fits:
        return view, engine.only(codes)
    held = [joined(summary.held).ordered()] if wanted else []
    if sum(map(len, held)) != engine.census.counts[wanted].sum():
        raise changed_while_read()
    return view, Local(engine.reading, lambda _: held, engine.batch_rows, engine.block_rows)


def _with_identifiers(view: View, sketches: dict[int, _Sketch]) -> View:
    names = view.blank.columns
    found = {c for c, sketch in sketches.items() if sketch.identifies(names[c], view.kinds[c])}
    if len(found) == len(view.kinds):
        return view
    return view.with_kinds([Kind.IDENTIFIER if c in found else k for c, k in enumerate(view.kinds)])


def _moments(table: Table) -> Moments:
    """A tall batch is five times as quick a column at a time, which transposes nothing."""
    if len(table) < _TALL or not table.numeric:
        return table.moments
    columns = (Moments.of(table.floats(column)[:, None]) for column in table.numeric)
    return Moments(*map(np.concatenate, zip(*columns, strict=True)))


def _sketch(table: Table, column: int) -> _Sketch | None:
    """None if these rows are enough to show that the column is no identifier."""
    kind, cells = table.kinds[column], table.native.to_series(column)
    ends = np.inf, -np.inf
    if kind in (Kind.INTEGER, Kind.NUMBER):
        numbers = table.floats(column)
        numbers = numbers[~np.isnan(numbers)] + 0.0
        if (numbers != np.rint(numbers)).any():
            return None
        cells, ends = (
            pl.Series(numbers),
            (numbers.min(initial=np.inf), numbers.max(initial=-np.inf)),
        )
    elif kind is not Kind.CATEGORY or cells.dtype.is_nested():
        return None
    elif isinstance(cells.dtype, pl.Categorical):  # Its codes differ from process to process.
        cells = cells.cast(pl.String)
    hashes = cells.drop_nulls().hash().to_numpy()
    sketch = _Sketch(hashes[:0], False, 0).merge(_Sketch(hashes, False, len(hashes), *ends))
    may_repeat = kind is Kind.CATEGORY or is_identifying_name(table.names[column])
    return sketch if may_repeat or not sketch.repeats else None


def _refuse_infinity(table: Table) -> None:
    """Unlike `Table.refuse_infinity`, this gives no position: a batch's own would mislead."""
    for column, name in enumerate(table.names):
        if table.kinds[column] is Kind.NUMBER and np.isinf(table.cells(column).values).any():
            raise InputError(
                f"Column {name!r} holds infinity. Replace it with a finite number, or with "
                "NaN for a missing value."
            )
