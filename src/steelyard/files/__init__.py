"""Read tables as people save them, and write them back faithfully.

Reading has three steps:

1. A `Source` is bytes that can be read twice. Its format's module turns it into a `Grid`: a lazy
   polars scan of the cells as typed, with a `Layout` that says where the data starts.
2. One pass over the grid, whole or in batches, lets a `Survey` of each column find its kind. The
   result is a `TablePlan`, which holds a `Column` for each.
3. The plan parses cells into values, and spells new values as cells for a `TableWriter`.

`open_table` does all three in memory. For a file larger than that::

    plan = open_or_plan(path, target)
    with atomic(output) as draft, TableWriter(draft, plan) as writer:
        for cells in plan.cells():
            values = plan.parse(cells)
            writer.keep(cells.filter(...))
        writer.add(new_values)
"""

from steelyard._atomic import atomic, atomic_together, check_output
from steelyard.files._plan import TablePlan
from steelyard.files._read import TableFile, open_or_plan, open_table, read_table
from steelyard.files._write import TableWriter, check_table_output

__all__ = [
    "TableFile",
    "TablePlan",
    "TableWriter",
    "atomic",
    "atomic_together",
    "check_output",
    "check_table_output",
    "open_or_plan",
    "open_table",
    "read_table",
]
