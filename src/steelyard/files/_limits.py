"""The limits on a file. Each is checked before the work that it guards."""

from steelyard.exceptions import InputError

MOST_COLUMNS = 100_000
MOST_CLASSES = 10_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 16 * 2**20
LARGEST_WORKBOOK = 2**30
MOST_WORKBOOK_CELLS = 50_000_000
MOST_CELLS_IN_MEMORY = 32_000_000
"""A larger table is streamed, or sampled."""
BATCH_CELLS = 2_500_000


def rows_per_batch(columns: int) -> int:
    return max(100, BATCH_CELLS // columns)


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}. "
            "Check that its rows are on lines of their own, or keep fewer columns."
        )


def long_cell(where: str) -> InputError:
    return InputError(
        f"{where} has a cell of more than {LONGEST_CELL:,} characters, which is the limit. "
        "Shorten it, or look for a quote that is never closed."
    )


def long_line(name: str) -> InputError:
    return InputError(
        f"{name} has a line of more than {LONGEST_LINE >> 20} MiB, which is the limit. A row may "
        f"have {MOST_COLUMNS:,} columns, and a cell {LONGEST_CELL:,} characters."
    )
