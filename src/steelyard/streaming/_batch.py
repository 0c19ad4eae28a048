"""Some rows of a table that is never whole in memory, and what is known of its classes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from steelyard._arrays import Array, Mask, Rows
from steelyard._table import Kind, Labels, as_labels
from steelyard._wording import count
from steelyard.exceptions import InputError
from steelyard.files._limits import MOST_CLASSES


class Census(Labels):
    """The labels of some rows, with the whole table's counts. Targets are resolved by those."""

    def __init__(self, codes: Array, classes: Array, counts: Array) -> None:
        super().__init__(None, codes, classes)
        self.counts = counts
        self.minority, self.majority = int(counts.argmin()), int(counts.argmax())

    @property
    def values(self) -> Array:
        """What a callable `sampling_strategy` is given."""
        return np.repeat(self.classes, self.counts)

    def of(self, codes: Array) -> "Census":
        return Census(codes, self.classes, self.counts)


class Reading:
    """How a source's cells become values. Here they are values already."""

    orders_by_key = False
    """Whether rows are ordered by their keys, for want of positions that last."""

    def __init__(self, target: str, tally: pl.DataFrame) -> None:
        """`tally` has a column of labels, and one of their counts."""
        self.target = target
        self.kinds: dict[int, Kind] = {}
        """The features that are categories or identifiers, whatever their dtype."""
        self.classes, self.census = _take_census(*tally.get_columns())

    def parse(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells

    def labels(self, cells: pl.DataFrame) -> pl.Series:
        return cells[self.target]


def _take_census(labels: pl.Series, counts: pl.Series) -> tuple[pl.Series, Census]:
    if labels.is_empty():
        raise InputError("The table has no rows.")
    if labels.dtype.is_nested():
        raise InputError("The target holds lists or records, not labels.")
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target has more than {MOST_CLASSES:,} different values, which is the limit on "
            "classes. It looks continuous, or like an identifier: choose a column of classes."
        )
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
    if missing := int(counts.filter(labels.is_null()).sum()):
        raise InputError(
            f"The target is missing (NaN or null) in {count(missing, 'row')} of {counts.sum():,}. "
            "Label those rows, or drop them."
        )
    # The usual checks of a target ask only whether the classes have two rows each, on average.
    size = min(int(counts.sum()), 2 * len(labels))
    checked = as_labels(labels.gather(np.arange(size) % len(labels)))
    order = np.argsort(checked.codes[: len(labels)])
    sizes = counts.to_numpy().astype(np.int64)[order]
    return labels.gather(order), Census(np.empty(0, np.intp), checked.classes, sizes)


@dataclass
class Batch:
    """Rows as their source has them. Of two tied rows, the one of lower `order` is the nearer."""

    cells: pl.DataFrame
    order: Array
    reading: Reading

    def __len__(self) -> int:
        return len(self.order)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def values(self) -> pl.DataFrame:
        return self.reading.parse(self.cells)

    @cached_property
    def features(self) -> pl.DataFrame:
        return pl.DataFrame([c for c in self.values if c.name != self.reading.target])

    @cached_property
    def codes(self) -> Array:
        """Each row's class."""
        labels, classes = self.reading.labels(self.cells), self.reading.classes
        codes = pl.int_range(len(classes), dtype=pl.Int32, eager=True)
        coded = labels.replace_strict(classes, codes, default=None, return_dtype=pl.Int32)
        if coded.has_nulls():
            raise changed_while_read()
        return coded.to_numpy()

    @cached_property
    def keys(self) -> Array:
        """A hash of each row's cells, which finds it again whatever order the rows come in."""
        if self.reading.orders_by_key:
            return self.order
        return self.cells.hash_rows().to_numpy().view(np.int64)

    def take(self, rows: Rows) -> "Batch":
        cells = self.cells[rows]
        # A view of text would keep the whole batch's text alive.
        if 2 * len(rows) < len(self) and not all(t.is_numeric() for t in cells.dtypes):
            cells = pl.DataFrame.deserialize(cells.serialize()).cast(cells.schema)
        return replace(self, cells=cells, order=self.order[rows])

    def where(self, chosen: Mask) -> "Batch":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def ordered(self) -> "Batch":
        if (self.order[1:] >= self.order[:-1]).all():
            return self
        return self.take(np.argsort(self.order, kind="stable"))


def joined(batches: Sequence[Batch]) -> Batch:
    cells = pl.concat([batch.cells for batch in batches], rechunk=True)
    return Batch(cells, np.concatenate([batch.order for batch in batches]), batches[0].reading)


def among(values: Array, wanted: Array) -> Mask:
    """`np.isin`, by hashing rather than sorting."""
    return pl.Series(values).is_in(pl.Series(wanted).implode()).to_numpy()


def changed_while_read() -> InputError:
    return InputError(
        "The table gave different rows when it was read again, and resampling reads it several "
        "times. Write it to Parquet, and resample that."
    )
