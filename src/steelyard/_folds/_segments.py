"""Does a point lie on the segment between two of its neighbours, and could that be chance?

A file keeps only so many digits, so "on" means within each cell's rounding. Coarse values line
up by chance all the time, and fine ones never do. So a fit is weighed by its *evidence*: the
number of decimal digits by which the points agree on a direction beyond what rounding explains.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Rows
from steelyard._threads import map_threads, spans

_SINGLE_PRECISION = 2.0**-22  # A few roundings of a float32.
_MOST_DIGITS = 9
OPPOSITE = -0.8  # The cosine below which two neighbours are worth an exact check.
_NUDGE = 0.5  # Of the typical way to a neighbour.
_CELLS_AT_ONCE = 500_000


class Precision(NamedTuple):
    """How finely one column was written."""

    step: float  # Between values on its grid: a number of decimals, whole numbers, or any other.
    digits: int | None  # Significant ones, where they are few.
    single: bool  # Whether the values may have been through a float32.

    @classmethod
    def of(cls, distinct: Floats) -> "Precision":
        """Read it off a column's sorted distinct values."""
        # Not the least gap, since one odd value, such as an imputed mean, makes two small ones.
        step = np.partition(np.diff(distinct), 2)[2]
        values = distinct[distinct != 0][:: 1 + len(distinct) // 500]
        leading = values / _magnitude(values)
        digits = next(
            (
                count
                for count in range(1, _MOST_DIGITS + 1)
                if np.abs(leading - leading.round(count - 1)).max() < 1e-13
            ),
            None,
        )
        with np.errstate(over="ignore"):
            fits_single = bool((values.astype(np.float32) == values).all())
        return cls(step, digits, fits_single or (digits is not None and digits >= 7))

    def slack(self, values: Floats) -> Floats:
        """How far each value may be from the line on which it was made."""
        rounding = np.abs(values) * (_SINGLE_PRECISION if self.single else 1e-14)
        if self.digits is not None:
            rounding = np.fmax(rounding, _magnitude(values) * 10.0 ** (1 - self.digits))
        return np.fmax(rounding, self.step) * 1.001


def _magnitude(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return 10 ** np.floor(np.log10(np.abs(values)))


class Cloud(NamedTuple):
    """Rows by continuous columns. A missing cell is NaN, and neither fits nor contradicts."""

    points: Floats
    slack: Floats
    scale: Floats  # Of each column, for measuring angles.


def evidence(cloud: Cloud, rows: Rows, neighbors: Rows, n_jobs: int | None) -> Floats:
    """For each row, the most evidence that it lies between two of its neighbours; else 0."""
    k = neighbors.shape[1]
    size = _CELLS_AT_ONCE // (k * max(k, cloud.points.shape[1]))
    return np.concatenate(
        map_threads(
            lambda span: _best_pair(cloud, rows[span], neighbors[span]),
            spans(len(rows), size),
            n_jobs,
        )
    )


def nudged(cloud: Cloud, rows: Rows, neighbors: Rows) -> tuple[Cloud, Rows, Rows]:
    """The same neighbourhoods, with each row moved off any segment but kept on its grid."""
    points, slack = (part[np.c_[rows, neighbors]] for part in (cloud.points, cloud.slack))
    reach = np.abs(np.nan_to_num(points[:, 1:] - points[:, :1])).mean(axis=1)
    step = np.random.default_rng(0).normal(size=reach.shape) * reach * _NUDGE
    points[:, 0] += np.rint(step / slack[:, 0]) * slack[:, 0]
    places = np.arange(len(rows) * points.shape[1]).reshape(len(rows), -1)
    moved = Cloud(points.reshape(places.size, -1), slack.reshape(places.size, -1), cloud.scale)
    return moved, places[:, 0], places[:, 1:]


def cosines(cloud: Cloud, rows: Rows, neighbors: Rows) -> Floats:
    """For each row, of the angle between every two of its neighbours."""
    legs = (cloud.points[neighbors] - cloud.points[rows, None]) / cloud.scale
    legs[np.isnan(legs)] = 0
    legs /= np.sqrt(np.einsum("ijk,ijk->ij", legs, legs))[..., None] + 1e-300
    return legs @ legs.transpose(0, 2, 1)


def _best_pair(cloud: Cloud, rows: Rows, neighbors: Rows) -> Floats:
    angles = cosines(cloud, rows, neighbors)
    partner = angles.argmin(axis=2)
    cosine = np.take_along_axis(angles, partner[..., None], axis=2)[..., 0]
    row, first = np.nonzero(cosine < OPPOSITE)
    ends = neighbors[row, first], neighbors[row, partner[row, first]]
    best = np.zeros(len(rows))
    np.maximum.at(best, row, _weigh(cloud, rows[row], *ends))
    return best


def _weigh(cloud: Cloud, middle: Rows, start: Rows, end: Rows) -> Floats:
    """The evidence that each middle lies strictly between its start and its end."""
    offset = cloud.points[middle] - cloud.points[start]
    span = cloud.points[end] - cloud.points[start]
    slack = np.maximum(cloud.slack[middle], np.maximum(cloud.slack[start], cloud.slack[end]))
    # Each column allows a range of steps along the segment, and all the ranges must overlap.
    with np.errstate(divide="ignore", invalid="ignore"):
        one, other = (offset - slack) / span, (offset + slack) / span
    least = np.fmax.reduce(np.minimum(one, other), axis=1)
    most = np.fmin.reduce(np.maximum(one, other), axis=1)
    fits = (least > 0) & (least <= most) & (most < 1)

    # The shorter leg limits how well the direction is known. One column goes to fix the step.
    leg = np.minimum(np.abs(offset[fits]), np.abs(span[fits] - offset[fits]))
    digits = np.sort(np.log10(np.fmax(leg / slack[fits], 1)), axis=1)
    # Columns that repeat each other, such as a bill that stays the same for months, count once.
    fresh = np.diff(digits, axis=1) > 1e-9
    weight = np.zeros(len(middle))
    weight[fits] = (digits[:, :-1] * fresh).sum(axis=1)
    return weight
