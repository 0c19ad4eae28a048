"""Read tables as people save them, and write them back faithfully."""

from steelyard.files._atomic import atomic, atomic_together, check_output
from steelyard.files._read import TableFile, check_table_output, open_table, read_table

__all__ = [
    "TableFile",
    "atomic",
    "atomic_together",
    "check_output",
    "check_table_output",
    "open_table",
    "read_table",
]
