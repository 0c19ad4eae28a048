"""numpy arrays, and lists of rows."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from steelyard._arrays import THREADED_CELLS, Array, Matrix, Rows, gather, row_spans
from steelyard._plan import Block, Shifted, localise
from steelyard._table.base import ALL, Table, float_dtype
from steelyard._table.cells import Cells, cells_of, make_cells
from steelyard._table.kinds import Kind, kind_of
from steelyard._table.levels import Levels, levels_of
from steelyard._table.objects import box, unbox
from steelyard._threads import map_threads


class ArrayTable(Table):
    """An array of any dtype, handled a column at a time. Further dimensions count as columns."""

    def __init__(self, array: Array, names: Iterable[Hashable] | None = None) -> None:
        self._matrix = array.reshape(len(array), int(np.prod(array.shape[1:])))
        self._row_shape = array.shape[1:]
        super().__init__(array, len(array), names or range(self._matrix.shape[1]))

    @cached_property
    def _unboxed(self) -> list[Any]:
        return [unbox(column) for column in self._matrix.T]

    def _read_kinds(self) -> list[Kind]:
        if self._matrix.dtype != object:
            return [kind_of(self._matrix.dtype)] * self.shape[1]
        return [kind_of(typed[0].dtype) if typed else Kind.CATEGORY for typed in self._unboxed]

    def _read_cells(self, column: int) -> Cells:
        if self._matrix.dtype == object:
            return cells_of(*self._unboxed[column])
        return cells_of(self._matrix[:, column])

    def _read_levels(self, column: int) -> Levels:
        return levels_of(self._matrix[:, column])

    @staticmethod
    def take_from(native: Any, rows: Rows | None, renumber: bool = False) -> Any:
        return gather(native, rows)

    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        sizes = [len(self if kept is None else kept), *(len(block.source) for block in blocks)]
        out = np.empty_like(self._matrix, shape=(sum(sizes), self.shape[1]))
        first, *rest = np.split(out, np.cumsum(sizes[:-1]))
        gather(self._matrix, kept, first)
        for block, part in zip(blocks, rest, strict=True):
            self._fill(block, part)
        return out.reshape(len(out), *self._row_shape)

    def _fill(self, block: Block, out: Array) -> None:
        for column, (values, copied, donors) in enumerate(self._new_columns(block)):
            cells = self._matrix[:, column]
            if values is None:
                out[:, column] = cells[donors]
                continue
            out[:, column] = box(values, cells) if out.dtype == object else values
            if copied is not None:
                out[copied, column] = cells[donors[copied]]


class NumericTable(ArrayTable):
    """An array of floats, integers or booleans, handled a block of rows at a time."""

    def numbers(self, rows: Rows | slice = ALL) -> Matrix:
        matrix = self._matrix[rows] if isinstance(rows, slice) else gather(self._matrix, rows)
        if self.copied:
            matrix = matrix[:, self.numeric]
        dtype = float_dtype([matrix.dtype])
        if matrix.dtype == dtype and matrix.flags.c_contiguous:
            return matrix
        return gather(matrix, None, np.empty(matrix.shape, dtype))

    def _suspect_columns(self) -> Iterable[int]:
        if self._matrix.dtype.kind != "f":
            return ()
        cells = self._matrix.T if self._matrix.flags.f_contiguous else self._matrix
        parts = row_spans(cells.shape, 2 * THREADED_CELLS)
        found = any(map_threads(lambda span: np.isinf(cells[span]).any(), parts))
        return range(self.shape[1]) if found else ()

    def _fill(self, block: Block, out: Array) -> None:
        rows, local = localise(block, len(self))
        cells = Cells(np.ascontiguousarray(gather(self._matrix, rows)))
        if self.copied and isinstance(local, Shifted):
            shift = np.zeros(out.shape)
            shift[:, self.numeric] = local.shift
            local = replace(local, shift=shift)
        parts = row_spans(out.shape, THREADED_CELLS)
        map_threads(lambda part: make_cells(cells, local, ALL, out, part), parts)
        for column in self.copied:
            out[:, column] = self._matrix[self._donors(column, block), column]


class ListTable(ArrayTable):
    """Rows as Python sequences. Each cell keeps its type."""

    def __init__(self, rows: Any, array: Array) -> None:
        super().__init__(array)
        self.native = rows

    @staticmethod
    def take_from(native: Any, rows: Rows | None, renumber: bool = False) -> Any:
        chosen = native if rows is None else [native[row] for row in rows.tolist()]
        return [row.copy() if isinstance(row, list | np.ndarray) else row for row in chosen]

    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        new = super()._with_new_rows(np.empty(0, np.intp), blocks)
        return self.take_from(self.native, kept) + new.tolist()
