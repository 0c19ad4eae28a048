"""scipy's sparse arrays and matrices, in any format."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import THREADED_CELLS, Array, Matrix, Rows, row_spans
from steelyard._plan import Block, Interpolated, Plan, localise, part_of
from steelyard._table.base import ALL, Table, float_dtype
from steelyard._table.cells import Cells, interpolate
from steelyard._table.dense import NumericTable
from steelyard._table.kinds import Kind, kind_of
from steelyard._table.levels import Levels, levels_of
from steelyard._table.summaries import Moments
from steelyard._threads import map_threads


class SparseTable(Table):
    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix, matrix.shape[0], range(matrix.shape[1]))
        self._by_row = sparse.csr_array(matrix)
        if not self._by_row.has_canonical_format:
            self._by_row = self._by_row.copy()
            self._by_row.sum_duplicates()

    @cached_property
    def _by_column(self) -> Matrix:
        return self._by_row.tocsc()

    def _column(self, column: int) -> Array:
        return self._by_column[:, [column]].toarray().ravel()

    def _read_kinds(self) -> list[Kind]:
        return [kind_of(self._by_row.dtype)] * self.shape[1]

    def _read_cells(self, column: int) -> Cells:
        return Cells(self._column(column))

    def cells(self, column: int) -> Cells:
        return self._read_cells(column)  # Kept, these would add up to a dense copy.

    def _read_levels(self, column: int) -> Levels:
        return levels_of(self._column(column))

    def _identifies(self, column: int) -> bool:
        starts = self._by_column.indptr
        return 2 * (starts[column + 1] - starts[column]) > len(self) and super()._identifies(column)

    def _suspect_columns(self) -> Iterable[int]:
        return self._by_row.indices[np.isinf(self._by_row.data)][:1].tolist()

    def numbers(self, rows: Rows | slice = ALL) -> Matrix:
        matrix = self._by_row if rows is ALL else self._by_row[rows]
        if self.copied:
            matrix = matrix[:, self.numeric]
        return matrix.astype(float_dtype([matrix.dtype]), copy=False)

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.numbers())

    @staticmethod
    def take_from(native: Any, rows: Rows | None, renumber: bool = False) -> Any:
        if rows is None:
            return native.copy()
        return (native if native.format == "csc" else native.tocsr())[rows].asformat(native.format)

    def _with_new_rows(self, kept: Rows | None, blocks: list[Block]) -> Any:
        stored = 1 + self._by_row.nnz // len(self)
        pieces = [
            part_of(block, span)
            for block in blocks
            for span in row_spans((len(block.source), stored), THREADED_CELLS // 4)
        ]
        parts = [self._by_row if kept is None else self._by_row[kept]]
        parts += map_threads(self._make, pieces)
        return type(self.native)(sparse.vstack(parts, format="csr"))

    def _make(self, block: Block) -> Matrix:
        if isinstance(block, Interpolated):
            new = self._interpolate(block)
        else:  # A shift fills every cell anyway.
            rows, local = localise(replace(block, donors={}), len(self))
            dense = NumericTable(self._by_row[rows].toarray())
            dense.kinds = self.kinds
            new = sparse.csr_array(dense.build(Plan(np.empty(0, np.intp), [local])))
        if self.copied:
            new.data[np.isin(new.indices, self.copied)] = 0
            levels = [self._column(column)[self._donors(column, block)] for column in self.copied]
            cells = sparse.csr_array(np.stack(levels, axis=1))
            columns = np.array(self.copied, new.indices.dtype)[cells.indices]
            new = new + sparse.csr_array((cells.data, columns, cells.indptr), shape=new.shape)
        new.eliminate_zeros()
        return new

    def _interpolate(self, block: Interpolated) -> Matrix:
        start, end = self._by_row[block.source], self._by_row[block.neighbor]
        # Adding marks finds the cells that either parent stores, and which of them does.
        union = _marked(start, 1) + _marked(end, 2)
        ends = np.zeros((2, union.nnz), start.dtype)
        ends[0, union.data != 2], ends[1, union.data != 1] = start.data, end.data
        bounds = None
        if block.pool is not None and start.dtype.kind != "f":
            pool = self._by_row[block.pool]
            low, high = (side(axis=0).toarray().ravel() for side in (pool.min, pool.max))
            bounds = low[union.indices], high[union.indices]
        step = np.repeat(block.step, np.diff(union.indptr))
        values = interpolate(ends[0], ends[1], step, bounds)
        return sparse.csr_array((values, union.indices, union.indptr), shape=union.shape)


def _marked(matrix: Matrix, mark: int) -> Matrix:
    marks = np.full(matrix.nnz, mark, np.int8)
    return sparse.csr_array((marks, matrix.indices, matrix.indptr), shape=matrix.shape)
