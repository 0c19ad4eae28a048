"""What every table can do, whatever holds its cells."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from functools import cached_property, reduce
from numbers import Integral
from typing import Any, Self

import numpy as np

from steelyard._arrays import THREADED_CELLS, Array, Floats, Mask, Matrix, Rows, row_spans
from steelyard._plan import Block, Plan, localise
from steelyard._table.cells import Cells, gaps, make_cells
from steelyard._table.identifiers import numbers_identify, text_identifies
from steelyard._table.kinds import Kind
from steelyard._table.levels import Levels
from steelyard._table.summaries import Moments, hash_rows, scramble
from steelyard._threads import map_threads
from steelyard.exceptions import InputError

ALL = slice(None)


class Table(ABC):
    """A read-only view of the user's container, `native`. Columns are addressed by position."""

    def __init__(self, native: Any, height: int, names: Iterable[Hashable]) -> None:
        self.native = native
        self.names = list(names)
        self.shape = (height, len(self.names))
        self.searches: dict[Hashable, Any] = {}
        """Results that samplers given this same view can share."""
        self._cells: dict[int, Cells] = {}
        self._levels: dict[int, Levels] = {}

    def __len__(self) -> int:
        return self.shape[0]

    # What each container provides.

    @abstractmethod
    def _read_kinds(self) -> list[Kind]: ...

    @abstractmethod
    def _read_cells(self, column: int) -> Cells: ...

    @abstractmethod
    def _read_levels(self, column: int) -> Levels: ...

    @abstractmethod
    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        """Return a container of the kept rows followed by the blocks' rows."""

    @staticmethod
    @abstractmethod
    def take_from(native: Any, rows: Rows | None, renumber: bool = False) -> Any:
        """Copy rows, or all of them, from a container of this kind."""

    # Columns.

    @cached_property
    def kinds(self) -> list[Kind]:
        return self._read_kinds()

    @cached_property
    def numeric(self) -> list[int]:
        return self.columns_of(*(kind for kind in Kind if kind.is_numeric))

    @cached_property
    def categorical(self) -> list[int]:
        return self.columns_of(Kind.CATEGORY)

    @cached_property
    def copied(self) -> list[int]:
        """The columns whose new cells are copies: categories and identifiers."""
        return self.columns_of(Kind.CATEGORY, Kind.IDENTIFIER)

    @property
    def identifiers(self) -> list[Hashable]:
        """The names of the columns that only name their rows."""
        return [self.names[column] for column in self.columns_of(Kind.IDENTIFIER)]

    def columns_of(self, *kinds: Kind) -> list[int]:
        if len(set(self.kinds)) == 1:  # A sparse matrix may have millions of columns.
            return list(range(self.shape[1])) if self.kinds[0] in kinds else []
        return [column for column, kind in enumerate(self.kinds) if kind in kinds]

    def cells(self, column: int) -> Cells:
        if column not in self._cells:
            self._cells[column] = self._read_cells(column)
        return self._cells[column]

    def floats(self, column: int) -> Floats:
        """A numeric column, with NaN where missing, and dates and durations in seconds."""
        return self.cells(column).floats()

    def levels(self, column: int) -> Levels:
        if column not in self._levels:
            try:
                self._levels[column] = self._read_levels(column)
            except (TypeError, NotImplementedError) as error:
                raise InputError(
                    f"Column {self.names[column]!r} holds cells that are neither numbers nor "
                    f"levels ({error}). Drop it, or spread it over several columns."
                ) from error
        return self._levels[column]

    def positions(self, columns: Any) -> list[int]:
        """Resolve column names, positions or a boolean mask to positions."""
        columns = [columns] if isinstance(columns, str | Integral) else list(columns)
        width = self.shape[1]
        if columns and all(isinstance(column, bool | np.bool_) for column in columns):
            if len(columns) != width:
                raise InputError(f"The column mask has {len(columns)} entries, not {width}.")
            return np.flatnonzero(columns).tolist()
        return [self._position(column) for column in columns]

    def _position(self, column: Any) -> int:
        width = self.shape[1]
        if isinstance(column, Integral) and -width <= int(column) < width:
            return int(column) % width
        if column not in self.names:
            known = ", ".join(map(repr, self.names[:30])) + (", ..." if width > 30 else "")
            raise InputError(f"There is no column {column!r}. The columns are {known}.")
        return self.names.index(column)

    def with_kinds(self, changes: dict[int, Kind]) -> Self:
        """A view in which some columns are categories or identifiers, whatever their dtype."""
        kinds = [changes.get(column, kind) for column, kind in enumerate(self.kinds)]
        if kinds == self.kinds:
            return self
        view = copy.copy(self)
        for derived in ("numeric", "categorical", "copied", "moments"):
            vars(view).pop(derived, None)
        view.kinds, view.searches = kinds, {}
        return view

    def with_categories(self, columns: Any) -> Self:
        chosen = [c for c in self.positions(columns) if self.kinds[c] is not Kind.IDENTIFIER]
        return self.with_kinds(dict.fromkeys(chosen, Kind.CATEGORY))

    def with_identifiers(self) -> Self:
        """A view in which columns that only name their rows take no part in distances."""
        found = [column for column in range(self.shape[1]) if self._identifies(column)]
        everything = len(found) == self.shape[1]
        return self if everything else self.with_kinds(dict.fromkeys(found, Kind.IDENTIFIER))

    def _identifies(self, column: int) -> bool:
        kind, name = self.kinds[column], self.names[column]
        if kind is Kind.CATEGORY:
            return text_identifies(name, self.levels(column))
        return kind in (Kind.INTEGER, Kind.NUMBER) and numbers_identify(name, self.floats(column))

    # Many columns at once.

    def numbers(self, rows: Rows | slice = ALL) -> Matrix:
        """The numeric columns as a row-major matrix: float32 if that loses nothing, or float64."""
        columns = [self.cells(column).take(rows) for column in self.numeric]
        dtype = float_dtype(cells.values.dtype for cells in columns)
        height = len(range(len(self))[rows]) if isinstance(rows, slice) else len(rows)
        matrix = np.empty((height, len(columns)), dtype)

        def fill(span: slice) -> None:
            matrix[span] = np.array([cells.take(span).floats(dtype) for cells in columns]).T

        map_threads(fill, row_spans(matrix.shape, THREADED_CELLS // 2) if columns else [])
        return matrix

    def codes(self, rows: Rows | slice = ALL, columns: list[int] | None = None) -> Array:
        """The categorical columns' codes as a row-major matrix."""
        columns = self.categorical if columns is None else columns
        if not columns:
            return np.empty((len(self), 0), np.int32)[rows]
        return np.stack([self.levels(column).codes[rows] for column in columns], axis=1)

    @cached_property
    def moments(self) -> Moments:
        parts = row_spans(self.shape, THREADED_CELLS)
        return reduce(Moments.merge, map_threads(lambda s: Moments.of(self.numbers(s)), parts))

    def fingerprints(self, rows: Rows) -> Array:
        """A hash of all of each row's cells: an order for rows that owes nothing to position."""
        return hash_rows(self.numbers(rows)) + self.hash_levels(rows, self.copied)

    def hash_levels(self, rows: Rows, columns: list[int]) -> Array:
        """A hash of each row's levels that does not depend on which other rows the table has."""
        hashes = np.zeros(len(rows), np.uint64)
        for column in columns:
            hashes = scramble(hashes + self.levels(column).hashes(rows))
        return hashes

    def refuse_infinity(self) -> None:
        for column in self._suspect_columns():
            if len(found := np.flatnonzero(np.isinf(self.cells(column).values))):
                raise InputError(
                    f"Column {self.names[column]!r} holds infinity, first at position {found[0]}. "
                    "Replace it with a finite number, or with NaN for a missing value."
                )

    def _suspect_columns(self) -> Iterable[int]:
        return self.columns_of(Kind.NUMBER)

    # Output.

    def take(self, rows: Rows) -> Any:
        return self.take_from(self.native, np.asarray(rows))

    def build(self, plan: Plan) -> Any:
        """Carry out a plan, in the user's own kind of container."""
        renumber = plan.adds_rows(len(self))
        if blocks := [block for block in plan.blocks if len(block.source)]:
            donated = [column for block in blocks for column in block.donors]
            view = self.with_categories(donated) if donated else self
            built = view._with_new_rows(plan.kept, blocks)
        else:
            built = self.take_from(self.native, plan.kept, renumber)
        return built if plan.order is None else self.take_from(built, plan.order, renumber)

    def _donors(self, column: int, block: Block) -> Rows:
        if self.kinds[column] is Kind.IDENTIFIER:
            return block.source
        donors = block.donors.get(column)
        return block.nearer if donors is None else donors

    def _new_columns(self, block: Block) -> list[tuple[Array | None, Mask | None, Rows]]:
        """For each column: its new values, which of them to copy instead, and the rows to copy.

        The values are None where all are copied, and the mask is None where none is.
        """
        rows, local = localise(block, len(self))
        count, nearer = len(block.source), block.nearer
        in_shift = {column: place for place, column in enumerate(self.numeric)}

        def make(column: int) -> tuple[Array | None, Mask | None, Rows]:
            if column not in in_shift:
                return None, None, self._donors(column, block)
            cells = self.cells(column).take(rows)
            values = np.empty(count, cells.values.dtype)
            make_cells(cells, local, in_shift[column], values, slice(0, count))
            return values, copied if (copied := gaps(cells, local)).any() else None, nearer

        threads = None if count * self.shape[1] > THREADED_CELLS else 1
        return map_threads(make, range(self.shape[1]), threads)


def float_dtype(dtypes: Iterable[np.dtype[Any]]) -> type[np.floating[Any]]:
    narrow = all(d.kind in "biuf" and np.can_cast(d, np.float32) for d in set(dtypes))
    return np.float32 if narrow else np.float64
