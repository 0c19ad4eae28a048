"""Packing points into leaves, each with a proven margin for what a tile gets wrong.

For centred points a and b, a tile sums |a|²/2 + |b|²/2 - a·b and the penalties. Rounding the
coordinates to float32 moves that by at most 4u(|a|²/2 + |b|²/2), where u = 2**-24. Each addition
errs by at most u times a partial sum, and none exceeds |a|² + |b|² plus the penalties.

A grid moves a by e and b by f, and so moves a·b by at most |a||f| + |e||b + f|. A product xy is
at most (t x² + y²/t)/2 for any t, so this too falls into a part for each point.

Each point's margin is taken off its norm. Tiles then give lower bounds.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Rows
from steelyard._jit import any_order, lean_kernel
from steelyard._threads import map_threads, spans
from steelyard.neighbors._compiled.metric import (
    TO_TILE,
    Metric,
    expect,
    number,
    squared_norm,
    tile_shape,
)
from steelyard.neighbors._compiled.tile import LANES

_THREADED_CELLS = 1 << 18


class Leaves(NamedTuple):
    """Slot `s`, which is lane `s % LANES` of leaf `s // LANES`, holds the point `rows[s]`."""

    cells: Array
    rows: Rows
    margins: Array


def pack(metric: Metric, rows: Rows, sign: int, n_jobs: int | None) -> Leaves:
    """Pack `rows` in order, with their coordinates multiplied by `sign`."""
    count, lines = -(-len(rows) // LANES), tile_shape.py_func(metric)[1] + 1
    # Vector loads are slower across cache lines.
    memory = np.empty(count * lines * LANES + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    cells = memory[start : start + count * lines * LANES].reshape(count, lines, LANES)
    cells[-1, :-1], cells[-1, -1] = 0, np.inf
    leaves, halves = Leaves(cells, rows, np.zeros(count * LANES, np.float32)), cells.view(np.int16)
    parts = spans(len(rows), LANES * (1 + _THREADED_CELLS // (lines * LANES)))
    map_threads(lambda s: _fill(metric, leaves, halves, sign, s.start, s.stop), parts, n_jobs)
    return leaves


@lean_kernel
def _fill(metric: Metric, leaves: Leaves, halves: Array, sign: int, start: int, stop: int) -> None:
    width, levels = metric.numbers.shape[1], metric.codes.shape[1]
    numeric, cells = tile_shape(metric)[0], leaves.cells
    penalties, underflow = levels * metric.penalty * TO_TILE, (width + 1) * 2.0**-90
    for slot in range(start, stop):
        row, leaf, lane = leaves.rows[slot], slot // LANES, slot % LANES
        expect(metric, leaves.rows[min(slot + 8, stop - 1)])
        norm = squared_norm(metric, row)
        margin = metric.error * (norm / 2 + penalties) + underflow
        if metric.step:
            cells[leaf, numeric - 1, lane] = 0  # An odd column has the line to itself.
            moved = _snap(metric, row, halves[leaf], lane, sign)
            reach = (np.sqrt(norm) + np.sqrt(moved)) ** 2
            margin += (metric.coarseness * reach + moved / metric.coarseness) * (0.5 + metric.error)
        else:
            for column in range(width):
                cells[leaf, column, lane] = sign * number(metric, row, column)
        for column in range(levels):
            cells[leaf, numeric + column, lane] = metric.codes[row, column]
        leaves.margins[slot] = margin
        cells[leaf, numeric + levels, lane] = metric.sign * norm / 2 - margin


@any_order
def _snap(metric: Metric, row: int, halves: Array, lane: int, sign: int) -> float:
    """Write a row's place on the grid to a leaf. Returns the squared distance that it moved."""
    moved, per_step = 0.0, sign / metric.step
    for column in range(metric.numbers.shape[1]):
        steps = number(metric, row, column) * per_step
        whole = np.rint(steps)
        halves[column >> 1, np.uint64(2 * lane + (column & 1))] = whole
        moved += (steps - whole) ** 2
    return moved * metric.step**2
