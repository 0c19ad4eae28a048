"""Filling the templates. Autoescape is on, so whatever users wrote stays text."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from steelyard._wording import count, percent
from steelyard.report._charts import Axis, learning_chart
from steelyard.report._curves import class_views, featured

if TYPE_CHECKING:
    from steelyard.comparison import Comparison
    from steelyard.diagnosis import Diagnosis

_SIGNATURE = b'<meta name="generator" content="Steelyard">'


def render(comparison: "Comparison") -> str:
    """Return a comparison's report as one self-contained HTML page."""
    gains = [each.gain for each in comparison.strategies if each.gain]
    shown, learning = featured(comparison), comparison.learning_curve
    return _fill(
        "comparison.html",
        result=comparison,
        diagnosis=comparison.diagnosis,
        gain_axis=Axis.around([0, *(end for gain in gains for end in (gain.low, gain.high))]),
        shown=shown,
        views=class_views(comparison, shown),
        learning_chart=learning and learning_chart(learning),
    )


def render_notebook(comparison: "Comparison") -> str:
    """Return the report in a frame, which keeps its style apart from a notebook's."""
    return _fill("frame.html", page=render(comparison))


def render_diagnosis(diagnosis: "Diagnosis") -> str:
    """Return a diagnosis in a frame, for a notebook."""
    return _fill("frame.html", page=_fill("diagnosis.html", diagnosis=diagnosis))


def is_report(path: Path) -> bool:
    """Whether a file is a page that `render` made."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(500)


def _fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("steelyard.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count=count, percent=percent, figure=_figure, whole="{:,.0f}".format)
    return environment


def _figure(value: float | None, decimals: int = 3, sign: str = "") -> str:
    if value is None or value != value:
        return "\N{EN DASH}"
    return f"{value:{sign}z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")
