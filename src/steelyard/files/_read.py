"""A whole file in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from steelyard._arrays import Floats
from steelyard._atomic import StrPath
from steelyard.files._names import find_label
from steelyard.files._options import ReadOptions
from steelyard.files._plan import TablePlan, decide
from steelyard.files._stored import Stored


@dataclass
class TableFile:
    """A file's values, `frame`, and what it takes to write its rows back as they were typed."""

    frame: pl.DataFrame
    plan: TablePlan
    weights: Floats | None = None
    """If `frame` is only a sample of the file: how many rows each of its rows stands for."""

    @property
    def target(self) -> str | None:
        return self.plan.target

    @property
    def X(self) -> pl.DataFrame:
        return pl.DataFrame([column for column in self.frame if column.name != self.target])

    @property
    def y(self) -> pl.Series:
        assert self.target is not None
        return self.frame.get_column(self.target)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The same rows as typed. Only writing needs them, so they are read when it does."""
        return self.plan.labelled(self.plan.grid.whole({}))

    @cached_property
    def row_numbers(self) -> pl.Series:
        """Each row's place among the file's rows of data, from 1. Unlabelled rows count too."""
        if self.plan.unlabelled:
            return self.plan.has_label(self.plan.grid.whole({})).arg_true().cast(pl.Int64) + 1
        return pl.int_range(1, len(self.frame) + 1, eager=True)

    def find(self, name: str | int) -> str:
        """The true name of a column that was typed in any case, or as a position."""
        return self.plan.find(name)

    def find_label(self, label: str) -> Any:
        """The class that was typed, in any case."""
        return find_label(label, self.y.unique().sort().to_list())

    def batches(self, rows: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """As `TablePlan.batches`."""
        return zip(self.cells.iter_slices(rows), self.frame.iter_slices(rows), strict=True)

    def weighted(self, column: str | None) -> Any:
        """The weights to learn with: a sample's, a column's, or their product."""
        if column is None:
            return self.weights
        given = self.frame[column]
        is_sampled = self.weights is not None and given.dtype.is_numeric()
        return given * pl.Series(self.weights) if is_sampled else given

    def describe(self, names: Iterable[str]) -> list[dict[str, Any]]:
        """What `open_table` needs, as `columns`, to read these columns alike from another file."""
        pairs = zip(self.plan.columns.values(), self.frame.dtypes, strict=True)
        described = {
            column.name: column.describe(dtype) | {"position": position, "of": self.frame.width}
            for position, (column, dtype) in enumerate(pairs)
        }
        return [described[name] for name in names]


def open_table(
    source: StrPath,
    target: str | int | None = None,
    *,
    columns: Sequence[Stored] | None = None,
    **options: Any,
) -> TableFile:
    """Read a file as `read_table` does. `columns` come from `TableFile.describe`."""
    plan, frame = decide(source, target, columns, ReadOptions(**options), lambda _: True)
    return TableFile(frame, plan)


def open_or_plan(
    source: StrPath,
    target: str | int | None = None,
    *,
    columns: Sequence[Stored] | None = None,
    streams: Callable[[bool], bool] = bool,
    **options: Any,
) -> TableFile | TablePlan:
    """Open a small file. For a large one only decide how to read it, a batch at a time.

    `streams` has the last word. It is told whether the file is large, before the rows are read.
    """
    plan, frame = decide(
        source, target, columns, ReadOptions(**options), lambda grid: not streams(grid.is_large())
    )
    return TableFile(frame, plan) if frame.width else plan


def read_table(source: StrPath, target: str | int | None = None, **options: Any) -> pl.DataFrame:
    """Read a table as people save it, exactly as every command does.

    Parameters
    ----------
    source : str or path
        Delimited text, a workbook, Parquet (a file or a folder), Arrow, JSON Lines or ARFF, plain
        or compressed. The content shows the format. "-" is standard input.
    target : str or int, optional
        The column of class labels: a name in any case, or a position. Its labels are checked, and
        those that differ only by case become one.
    **options
        `sheet`, `header`, `skip_rows`, `separator`, `quote`, `encoding`, `decimal`, `day_first`,
        `missing`, `text`, `keep_case` and `skip_unlabelled`: the command line's reading options.

    Returns
    -------
    polars.DataFrame
        Every column, the target included. A missing value is null.

    Raises
    ------
    InputError
        If the file is broken, ambiguous or past a limit. The message names the cause and the fix.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "claims.csv")
    ...     _ = path.write_text("zip;amount;fraud\\n01067;1.250,50;no\\n80331;n/a;yes\\n")
    ...     read_table(path, "fraud").rows()
    [('01067', 1250.5, 'no'), ('80331', None, 'yes')]
    """
    return open_table(source, target, **options).frame
