"""What the out-of-fold predictions show, for one class against the rest."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from steelyard._arrays import Floats
from steelyard.metrics._thresholds import Sweep, sweep
from steelyard.report._charts import Axis, Chart, Line

if TYPE_CHECKING:
    from steelyard.comparison._result import Comparison, StrategyResult

_MOST_STRATEGIES = 4
_MOST_CLASSES = 10
_THRESHOLDS = np.arange(1001) / 1000  # The slider's stops.
_BAND_EDGES = [0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_FEWEST_IN_BAND = 40


class Calibration(NamedTuple):
    """Bands of rows by their predicted probability, lowest first."""

    predicted: Floats
    observed: Floats
    rows: Floats


class ClassView(NamedTuple):
    label: Any
    share: float  # Of the rows.
    precision_recall: Chart
    roc: Chart
    calibration: Chart
    bands: list[Calibration]  # For each strategy shown.
    counts: list[dict[str, Any]]  # For each strategy shown, what the slider needs.


def featured(comparison: "Comparison") -> list["StrategyResult"]:
    """The strategies that get curves: the baseline, the verdict's, and the next best."""
    scored = [each.name for each in comparison.strategies if each.status == "scored"]
    names = dict.fromkeys([comparison.verdict.baseline, comparison.verdict.best, *scored])
    return [comparison[name] for name in names][:_MOST_STRATEGIES]


def class_views(comparison: "Comparison", shown: list["StrategyResult"]) -> list[ClassView]:
    """A view of the rare class of two, or of each of the rarest among many."""
    predictions = comparison.predictions
    sizes = np.bincount(predictions.truth, predictions.weight)
    codes = [code for code in np.argsort(sizes, kind="stable") if sizes[code]]
    if len(comparison.classes) == 2:
        codes = [comparison.classes.index(comparison.rare_class)]
    return [_view(comparison, shown, code) for code in codes[:_MOST_CLASSES]]


def _view(comparison: "Comparison", shown: list["StrategyResult"], code: int) -> ClassView:
    predictions = comparison.predictions
    positive = predictions.truth == code
    sweeps = [
        sweep(positive, predictions.probabilities[each.name][:, code], predictions.weight)
        for each in shown
    ]
    share = float(sweeps[0].precision[-1])
    bands = [calibration(curve) for curve in sweeps]
    diagonal = Line([0, 1], [0, 1], "reference")
    return ClassView(
        label=comparison.classes[code],
        share=share,
        precision_recall=Chart(
            Axis("Recall"),
            Axis("Precision"),
            [Line([0, 1], [share, share], "reference"), *_lines(map(_steps, sweeps))],
        ),
        roc=Chart(Axis("False alarm rate"), Axis("Recall"), [diagonal, *_lines(map(_roc, sweeps))]),
        calibration=Chart(
            Axis("Predicted probability"),
            Axis("Observed share"),
            [diagonal, *_lines((each[:2] for each in bands), dots=True)],
        ),
        bands=bands,
        counts=[_counts(curve, each) for curve, each in zip(sweeps, shown, strict=True)],
    )


def _lines(curves: Any, dots: bool = False) -> list[Line]:
    """One line for each strategy. The first are drawn last, on top."""
    return [Line(x, y, f"series-{index}", dots) for index, (x, y) in enumerate(curves)][::-1]


def _steps(curve: Sweep) -> tuple[Floats, Floats]:
    """Precision as steps, whose area is the average precision. A slope would overstate it."""
    rises = np.diff(curve.hits, prepend=0) > 0
    recall = np.append(0, curve.recall[rises])
    return np.repeat(recall, 2)[1:-1], np.repeat(curve.precision[rises], 2)


def _roc(curve: Sweep) -> tuple[Floats, Floats]:
    return np.append(0, 1 - curve.specificity), np.append(0, curve.recall)


def calibration(curve: Sweep) -> Calibration:
    """Sum up fixed bands of probability. One with too few rows to trust joins the next below."""
    hits = np.diff(curve.hits, prepend=0)
    rows = np.diff(curve.hits + curve.false_alarms, prepend=0)
    band = np.searchsorted(_BAND_EDGES, curve.scores)
    sums = np.array([np.bincount(band, each) for each in (rows * curve.scores, hits, rows)]).T
    merged = [np.zeros(3)]
    for each in sums[sums[:, 2] > 0][::-1]:
        if merged[-1][2] >= _FEWEST_IN_BAND:
            merged.append(np.zeros(3))
        merged[-1] += each
    expected, found, sizes = np.transpose(merged[::-1])
    return Calibration(expected / sizes, found / sizes, sizes)


def _counts(curve: Sweep, strategy: "StrategyResult") -> dict[str, Any]:
    # Compared in the scores' own precision, a float32 of 0.7 is at the stop 0.7.
    flagged = np.searchsorted(-curve.scores, -_THRESHOLDS.astype(curve.scores.dtype), side="right")
    hits, false_alarms = (np.append(0, each).round().astype(int) for each in curve[1:])
    tuned = strategy.at_tuned and strategy.at_tuned.threshold
    return {
        "hits": hits[flagged].tolist(),
        "falseAlarms": false_alarms[flagged].tolist(),
        "positives": int(hits[-1]),
        "negatives": int(false_alarms[-1]),
        "tuned": tuned,
    }
