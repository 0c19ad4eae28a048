"""Where things go on a chart.

Lines are drawn in a unit square that stretches to fit, and the labels around it are ordinary
text. So a chart is as legible on a phone as on a desk, and follows the reader's dark mode.
"""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from steelyard._arrays import Floats

if TYPE_CHECKING:
    from steelyard.comparison._result import LearningCurve

_RESOLUTION = 500  # Points closer than this part of an axis look the same.


class Axis(NamedTuple):
    title: str = ""
    low: float = 0
    high: float = 1
    step: float = 0.25

    @classmethod
    def around(cls, values: Iterable[float], title: str = "", finest: float = 0.001) -> "Axis":
        """An axis with about four round steps that holds every finite value.

        >>> Axis.around([-0.13, 0.22]).ticks
        [-0.2, -0.1, 0.0, 0.1, 0.2, 0.3]
        """
        finite = [value for value in values if math.isfinite(value)] or [0]
        least = max((max(finite) - min(finite)) / 4, finest)
        power = 10 ** math.floor(math.log10(least))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= least)
        first, last = math.floor(min(finite) / step), math.ceil(max(finite) / step)
        return cls(title, first * step, max(last, first + 1) * step, step)

    @property
    def ticks(self) -> list[float]:
        steps = range(round((self.high - self.low) / self.step) + 1)
        return [round(self.low + index * self.step, 9) for index in steps]

    def place(self, values: ArrayLike) -> Floats:
        """Positions along the axis, from 0 to 100."""
        return np.clip(np.subtract(values, self.low) / (self.high - self.low) * 100, 0, 100).round(
            2
        )

    def label(self, tick: float) -> str:
        return f"{tick:z,.9g}".replace("-", "\N{MINUS SIGN}")


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    style: str  # A class in the style sheet.
    dots: bool = False


class Chart(NamedTuple):
    x: Axis
    y: Axis
    lines: list[Line]

    def points(self, line: Line) -> list[tuple[float, float]]:
        """A line's corners, from the top left, without those too close together to see."""
        corners = np.column_stack([self.x.place(line.x), 100 - self.y.place(line.y)])
        cells = (corners * _RESOLUTION / 100).round()
        moved = np.append(True, np.diff(cells, axis=0).any(axis=1))
        # Of a level or an upright stretch, the ends are enough.
        corners, cells = corners[moved], cells[moved]
        inside = ((cells[:-2] == cells[1:-1]) & (cells[1:-1] == cells[2:])).any(axis=1)
        return [(x, y) for x, y in np.delete(corners, 1 + np.flatnonzero(inside), axis=0).tolist()]


def learning_chart(curve: "LearningCurve") -> Chart:
    sizes = [point.rare_rows for point in curve.points]
    scores = [point.score for point in curve.points]
    return Chart(
        Axis.around([0, *sizes], "Rare rows trained on", finest=1),
        Axis.around([0, *scores], "Average precision"),
        [Line(sizes, scores, "series-0", dots=True)],
    )
