"""Packing points into float32 leaves, with a proven margin for what float32 gets wrong.

For centred points a and b, a tile sums |a|²/2 + |b|²/2 - a·b and the penalties. Rounding the
coordinates moves that by at most 4u(|a|²/2 + |b|²/2), where u = 2**-24. Each of its additions
errs by at most u times a partial sum, and none exceeds |a|² + |b|² plus the penalties. So a margin
can be split between the two points, and taken off their norms: tiles then give lower bounds.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array, Floats, Rows
from steelyard._jit import inlined, lean_kernel
from steelyard._threads import map_threads, spans
from steelyard.neighbors._compiled.tile import LANES, prefetch
from steelyard.neighbors._space import EXTENT_BITS, Space

ROUNDING = 2.0**-24
NEGLIGIBLE = 2.0**-60
"""Smaller coordinates become zero, since their products would be subnormal, which is slow."""
_TO_LEAF = 2.0 ** (50 - EXTENT_BITS)
TO_TILE = _TO_LEAF**2 / 2
"""From a squared distance in the space to what a tile computes."""

_CENTRE_SAMPLE = 63
_THREADED_CELLS = 1 << 18


class Metric(NamedTuple):
    """A `Space`, as kernels take it. A `sign` of -1 negates distances, to find the farthest."""

    numbers: Array
    codes: Array
    weights: Floats
    penalty: float
    group: int
    sign: int
    centre: Floats
    error: float


class Leaves(NamedTuple):
    """Slot `s`, which is lane `s % LANES` of leaf `s // LANES`, holds the point `rows[s]`."""

    cells: Array
    rows: Rows
    margins: Array


def metric_of(space: Space, rows: Rows, sign: int) -> Metric:
    sample = np.sort(space.numbers[rows[:: 1 + len(rows) // _CENTRE_SAMPLE]], axis=0)
    centre = sample[len(sample) // 2].astype(np.float64)
    error = (2 * (space.numbers.shape[1] + space.codes.shape[1]) + 16) * ROUNDING
    numbers, codes = _read_only(space.numbers), _read_only(space.codes)
    return Metric(numbers, codes, space.weights, space.penalty, space.group, sign, centre, error)


def _read_only(array: Array) -> Array:
    """numba would compile again for each layout, and for writable arrays."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def pack(metric: Metric, rows: Rows, sign: int, n_jobs: int | None) -> Leaves:
    """Pack `rows` in order, with their coordinates multiplied by `sign`."""
    count, lines = -(-len(rows) // LANES), metric.numbers.shape[1] + metric.codes.shape[1] + 1
    # Vector loads are slower across cache lines.
    memory = np.empty(count * lines * LANES + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    cells = memory[start : start + count * lines * LANES].reshape(count, lines, LANES)
    cells[-1, :-1], cells[-1, -1] = 0, np.inf
    leaves = Leaves(cells, rows, np.zeros(count * LANES, np.float32))
    parts = spans(len(rows), LANES * (1 + _THREADED_CELLS // (lines * LANES)))
    map_threads(lambda part: _fill(metric, leaves, sign, part.start, part.stop), parts, n_jobs)
    return leaves


@lean_kernel
def _fill(metric: Metric, leaves: Leaves, sign: int, start: int, stop: int) -> None:
    numeric, levels = metric.numbers.shape[1], metric.codes.shape[1]
    penalties = levels * metric.penalty * TO_TILE
    underflow = (numeric + 1) * 2.0**-90
    for slot in range(start, stop):
        row, leaf, lane = leaves.rows[slot], slot // LANES, slot % LANES
        expect(metric, leaves.rows[min(slot + 8, stop - 1)])
        norm = 0.0
        for column in range(numeric):
            value = _number(metric, row, column)
            leaves.cells[leaf, column, lane] = sign * value
            norm += value * value
        for column in range(levels):
            leaves.cells[leaf, numeric + column, lane] = metric.codes[row, column]
        margin = metric.error * (norm / 2 + penalties) + underflow
        leaves.margins[slot] = margin
        leaves.cells[leaf, numeric + levels, lane] = metric.sign * norm / 2 - margin


@inlined
def expect(metric: Metric, row: int) -> None:
    """Fetch the start of a row that will soon be read. In tree order, rows lie far apart."""
    width = metric.numbers.shape[1]
    for column in range(0, min(width + 7, 64), 8):
        prefetch(metric.numbers, row * width + column)


@inlined
def coordinate(metric: Metric, row: int, column: int) -> float:
    """What a leaf holds for a row in one of its lines."""
    numeric = metric.numbers.shape[1]
    return _number(metric, row, column) if column < numeric else metric.codes[row, column - numeric]


@inlined
def _number(metric: Metric, row: int, column: int) -> float:
    value = (
        (metric.numbers[row, column] - metric.centre[column]) * metric.weights[column] * _TO_LEAF
    )
    return value if abs(value) > NEGLIGIBLE else 0.0


@inlined
def tile_shape(metric: Metric) -> tuple[int, int, np.float32]:
    numeric, penalty = metric.numbers.shape[1], metric.sign * metric.penalty * TO_TILE
    return numeric, numeric + metric.codes.shape[1], np.float32(penalty)


@inlined
def exact(metric: Metric, first: int, second: int) -> float:
    """`Space.squared` for one pair, to the bit."""
    total, width = 0.0, metric.numbers.shape[1]
    if metric.group == 1:
        for column in range(width):
            total += _gap(metric, first, second, column) ** 2
    else:
        for start in range(0, width, metric.group):
            part = 0.0
            for column in range(start, start + metric.group):
                part += abs(_gap(metric, first, second, column))
            total += part**2
    differing = 0
    for column in range(metric.codes.shape[1]):
        differing += metric.codes[first, column] != metric.codes[second, column]
    return metric.sign * (total + metric.penalty * differing)


@inlined
def _gap(metric: Metric, first: int, second: int, column: int) -> float:
    difference = np.float64(metric.numbers[first, column]) - metric.numbers[second, column]
    return difference * metric.weights[column]
