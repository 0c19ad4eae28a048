"""One view of a table. Only this package knows about containers and their column types."""

from steelyard._table.base import Table
from steelyard._table.containers import as_table, count_rows, take_rows
from steelyard._table.kinds import Kind
from steelyard._table.labels import Labels, as_labels
from steelyard._table.levels import Levels
from steelyard._table.summaries import Moments, hash_rows

__all__ = [
    "Kind",
    "Labels",
    "Levels",
    "Moments",
    "Table",
    "as_labels",
    "as_table",
    "count_rows",
    "hash_rows",
    "take_rows",
]
