"""Looking at part of a table."""

from collections.abc import Collection

import numpy as np

from steelyard._arrays import Rows
from steelyard._table import Table, as_table


def spread(rows: Rows, most: int) -> Rows:
    """At most so many of the rows, in their order, and the same ones on every run."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def subtable(table: Table, rows: Rows, as_stored: Collection[int] = ()) -> Table:
    """View some rows. Categories and identifiers stay so, but for the columns in `as_stored`."""
    kinds = {column: table.kinds[column] for column in table.copied if column not in as_stored}
    return as_table(table.take(rows)).with_kinds(kinds)
