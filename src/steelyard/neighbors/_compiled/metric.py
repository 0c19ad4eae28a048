"""A space as kernels take it: its exact distances, and the coordinates that tiles work in."""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import THREADED_CELLS, Array, Floats, row_spans
from steelyard._jit import any_order, inlined, lean_kernel
from steelyard._threads import map_threads
from steelyard.neighbors._compiled.tile import MULTIPLIES_PAIRS, prefetch
from steelyard.neighbors._space import EXTENT_BITS, Space

ROUNDING = 2.0**-24
NEGLIGIBLE = 2.0**-60
"""Smaller coordinates become zero, since their products would be subnormal, which is slow."""
_TO_LEAF = 2.0 ** (50 - EXTENT_BITS)
TO_TILE = _TO_LEAF**2 / 2
"""From a squared distance in the space to what a tile computes."""

_SAMPLE = 63
_GRID_RADIUS = 32_000
"""Within this many steps of the centre, coordinates fit in 16 bits and their products in 32."""
_GRID_COLUMNS = 12
_TOLERABLE_DOUBT = 0.05


class Metric(NamedTuple):
    numbers: Array
    codes: Array
    weights: Floats
    penalty: float
    group: int
    centre: Floats
    error: float
    """The relative error of a tile's float32 arithmetic."""
    sign: int = 1
    """-1 negates distances, to find the farthest."""
    step: float = 0.0
    """If not zero, coordinates are rounded to a grid this fine, which halves a tile's work."""
    coarseness: float = 0.0
    """How far that moves a typical point, as a share of its norm."""


def metric_of(space: Space) -> Metric:
    sample = np.sort(space.numbers[_sample(space)], axis=0)
    centre = sample[len(sample) // 2].astype(np.float64)
    error = (2 * (space.numbers.shape[1] + space.codes.shape[1]) + 16) * ROUNDING
    numbers, codes = _read_only(space.numbers), _read_only(space.codes)
    return Metric(numbers, codes, space.weights, space.penalty, space.group, centre, error)


def sampled_distances(space: Space) -> Floats:
    """The squared distances, other than zero, among a few rows, in ascending order."""
    rows = _sample(space)
    first, second = np.triu_indices(len(rows), 1)
    squared = np.sort(space.squared(rows[first], rows[second]))
    return squared[squared > 0]


def on_grid(metric: Metric, space: Space, sampled: Floats, n_jobs: int | None) -> Metric:
    """The metric on a grid, unless that is no quicker or would blur near points together."""
    height, width = metric.numbers.shape
    if not MULTIPLIES_PAIRS or width < _GRID_COLUMNS or not len(sampled):
        return metric
    parts = row_spans((height, width), THREADED_CELLS)
    radius = max(map_threads(lambda s: _largest_norm(metric, s.start, s.stop), parts, n_jobs))
    rows, step = _sample(space), radius / _GRID_RADIUS
    points = (metric.numbers[rows] - metric.centre) * metric.weights * _TO_LEAF
    norm, moved = np.sqrt((points**2).sum(axis=1).mean()), step * np.sqrt(width / 12)
    if step < 1 or not 0 < 4 * norm * moved < _TOLERABLE_DOUBT * sampled[0] * TO_TILE:
        return metric
    return metric._replace(step=step, coarseness=min(1.0, float(moved / norm)))


def _sample(space: Space) -> Array:
    return np.arange(0, len(space), 1 + len(space) // _SAMPLE)


def _read_only(array: Array) -> Array:
    """numba would compile again for each layout, and for writable arrays."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@lean_kernel
def _largest_norm(metric: Metric, start: int, stop: int) -> float:
    largest = 0.0
    for row in range(start, stop):
        largest = max(largest, squared_norm(metric, row))
    return np.sqrt(largest)


@any_order
def squared_norm(metric: Metric, row: int) -> float:
    total = 0.0
    for column in range(metric.numbers.shape[1]):
        total += number(metric, row, column) ** 2
    return total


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
    return number(metric, row, column) if column < numeric else metric.codes[row, column - numeric]


@inlined
def number(metric: Metric, row: int, column: int) -> float:
    value = (
        (metric.numbers[row, column] - metric.centre[column]) * metric.weights[column] * _TO_LEAF
    )
    return value if abs(value) > NEGLIGIBLE else 0.0


@inlined
def tile_shape(metric: Metric) -> tuple[int, int, np.float32, np.float32]:
    """A leaf's numeric lines, those and its categorical ones, the penalty, and the step squared."""
    numeric = (metric.numbers.shape[1] + 1) // 2 if metric.step else metric.numbers.shape[1]
    penalty = np.float32(metric.sign * metric.penalty * TO_TILE)
    return numeric, numeric + metric.codes.shape[1], penalty, np.float32(metric.step**2)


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
