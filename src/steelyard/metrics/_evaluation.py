"""What `evaluate` returns: plain data, and its text."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from steelyard._arrays import Array
from steelyard._wording import aligned, count, percent, plain

_MOST_SHOWN = 12  # A larger confusion matrix is no use in a terminal.


class Score(NamedTuple):
    """A metric's `value`, its interval, and what a model that knows nothing would get."""

    value: float
    low: float
    high: float
    no_skill: float


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """The result of `evaluate`. Print it, or index it by a metric's name for its `Score`.

    Attributes
    ----------
    scores : dict of str to Score
    confusion_matrix : ndarray
        A row for each true class and a column for each predicted one, in the order of `classes`.
    classes : list
    pos_label : label or None
        The class that was scored against the rest. None if the scores are means over classes.
    threshold : float or None
        The score from which rows were flagged, if scores for one class were given.
    rows : int
    confidence : float
    """

    scores: dict[str, Score]
    confusion_matrix: Array
    classes: list[Any]
    pos_label: Any
    threshold: float | None
    rows: int
    confidence: float

    def __getitem__(self, metric: str) -> Score:
        if metric not in self.scores:
            raise KeyError(f"There is no {metric!r}. The metrics are {', '.join(self.scores)}.")
        return self.scores[metric]

    def __contains__(self, metric: str) -> bool:
        return metric in self.scores

    def to_dict(self) -> dict[str, Any]:
        """Return the same as plain values, with None for what is undefined."""
        scores = {
            name: {key: None if math.isnan(v) else v for key, v in score._asdict().items()}
            for name, score in self.scores.items()
        }
        return vars(self) | {"scores": scores, "confusion_matrix": self.confusion_matrix.tolist()}

    def __repr__(self) -> str:
        parts = [self._heading(), self._score_table()]
        if len(self.classes) <= _MOST_SHOWN:
            parts.append(self._matrix_table())
        return "\n\n".join(parts)

    def _heading(self) -> str:
        rows = count(self.rows, "row")
        if self.pos_label is None:
            return f"{rows}; means over the classes"
        support = self.confusion_matrix.sum(axis=1)
        share = percent(support[self.classes.index(self.pos_label)] / support.sum())
        flagged = "" if self.threshold is None else f"; flagged from {self.threshold:.4g}"
        return f"{rows}; positive class {self.pos_label!r} ({share}){flagged}"

    def _score_table(self) -> str:
        rows = [
            [name, f"{s.value:.3f}", f"{s.low:.3f} to {s.high:.3f}", f"{s.no_skill:.3f}"]
            for name, s in self.scores.items()
        ]
        return aligned([["", "value", f"{100 * self.confidence:g}% interval", "no skill"], *rows])

    def _matrix_table(self) -> str:
        names = [plain(label) for label in self.classes]
        rows = [
            [f"true {name}", *(f"{round(cell, 3):,}" for cell in row)]
            for name, row in zip(names, self.confusion_matrix.tolist(), strict=True)
        ]
        return aligned([["predicted", *names], *rows])
