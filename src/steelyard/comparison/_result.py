"""What a comparison found, as plain data. Terminal, JSON, notebook and HTML are views of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

    from steelyard._folds import Notice
    from steelyard.diagnosis import Diagnosis


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Decisions:
    """How yes-or-no answers fared: for the rare class of two, or as the mean over many."""

    threshold: float | None  # The folds' median. None with many classes, which have one each.
    precision: float
    recall: float
    f1: float
    kappa: float


@dataclass(frozen=True)
class StrategyResult:
    """One row of the ranking. Its figures are None unless `status` is "scored"."""

    name: str
    remedy: str
    model: str
    status: Literal["scored", "failed", "dropped"]
    note: str = ""  # Why it failed or was dropped, or what it warned of.
    score: float | None = None  # In the ranking's metric.
    gain: Interval | None = None  # Over the baseline, which has none. Above zero is better.
    gain_over_own_model: float | None = None  # Over the same model, untreated.
    average_precision: float | None = None
    roc_auc: float | None = None
    at_half: Decisions | None = None
    at_tuned: Decisions | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Verdict:
    """The answer in plain words. `best` is the winner, or else the baseline."""

    code: Literal["winner", "baseline", "no_skill"]
    headline: str
    detail: str
    baseline: str
    best: str


@dataclass(frozen=True)
class Predictions:
    """Out-of-fold predictions. Every array has one entry for each real row that was scored."""

    rows: NDArray[np.intp]  # Positions in the input.
    fold: NDArray[np.intp]
    truth: NDArray[np.intp]  # Positions in `Comparison.classes`.
    weight: NDArray[np.float64]  # How many input rows each stands for: 1 unless sampled.
    probabilities: dict[str, NDArray[np.float64]]  # Strategy to rows x classes.


@dataclass(frozen=True)
class LearningPoint:
    rare_rows: int  # In a training fold.
    score: float


@dataclass(frozen=True)
class LearningCurve:
    """The baseline's average precision as it is given more of the rare rows."""

    strategy: str
    points: tuple[LearningPoint, ...]
    last_gain: Interval  # From half of the rare rows to all of them.
    more_would_help: bool
    advice: str


@dataclass(frozen=True)
class Method:
    metric: str  # In words, such as "average precision".
    greater_is_better: bool
    confidence: float  # That all the intervals hold together.
    folds: int
    rows: int  # In the input.
    rows_scored: int
    seed: int
    steps: tuple[str, ...]  # How the figures were made, a sentence or two each.


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The result of `steelyard.compare`. `result[name]` is one strategy's row."""

    verdict: Verdict
    strategies: tuple[StrategyResult, ...]  # The baseline, then best to worst, then the unscored.
    classes: tuple[Any, ...]
    rare_class: Any
    predictions: Predictions
    learning_curve: LearningCurve | None
    diagnosis: Diagnosis
    notices: tuple[Notice, ...]
    method: Method
    code: str  # The Python lines that rebuild `best_pipeline`.
    _refit: Callable[[], Any] = field(kw_only=True)

    def __getitem__(self, name: str) -> StrategyResult:
        return {strategy.name: strategy for strategy in self.strategies}[name]

    @cached_property
    def best_pipeline(self) -> Any:
        """The best strategy with its tuned threshold, fitted to all real rows on first use."""
        return self._refit()

    @property
    def table(self) -> pl.DataFrame:
        """The ranking as a polars frame, a row for each strategy."""
        import polars as pl

        return pl.json_normalize(self.to_dict()["strategies"], infer_schema_length=None)

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from steelyard.report import render

        return render(self)

    def _repr_html_(self) -> str:
        from steelyard.report import render_notebook

        return render_notebook(self)

    def __repr__(self) -> str:
        from steelyard.comparison._text import as_text

        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the predictions and the pipeline, ready for `json.dumps`."""
        return {
            "verdict": asdict(self.verdict),
            "strategies": [asdict(strategy) for strategy in self.strategies],
            "classes": [str(label) for label in self.classes],
            "rare_class": str(self.rare_class),
            "learning_curve": self.learning_curve and asdict(self.learning_curve),
            "diagnosis": self.diagnosis.to_dict(),
            "notices": [asdict(notice) for notice in self.notices],
            "method": asdict(self.method),
            "code": self.code,
        }
