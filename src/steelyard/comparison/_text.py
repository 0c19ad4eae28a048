"""A comparison as rows of text, for the terminal and for `print`."""

from steelyard._wording import aligned, listed, plain
from steelyard.comparison._result import Comparison, Decisions, StrategyResult

LEGEND = (
    "AP is average precision, AUC is ROC AUC, and Gain is over the baseline. Each pair of "
    "precision, recall, F1 and kappa is at 0.5 > at the threshold tuned on training rows."
)


def ranking(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """Return the header, and a row for each strategy that was scored."""
    metric = comparison.method.metric
    own_column = metric.removeprefix("macro ") not in ("average precision", "ROC AUC")
    header = ["Strategy", *[metric[0].upper() + metric[1:]] * own_column, "AP", "AUC"]
    header += ["Gain", "Interval", "Precision", "Recall", "F1", "Kappa"]
    scored = [row for row in comparison.strategies if row.status == "scored"]
    return header, [_cells(row, own_column) for row in scored]


def remarks(comparison: Comparison) -> list[str]:
    """Return each different note once, with the strategies that it is about."""
    about: dict[tuple[bool, str], list[str]] = {}
    for row in comparison.strategies:
        if row.note:
            note = "Dropped for time." if row.status == "dropped" else row.note
            about.setdefault((row.status == "failed", note), []).append(row.name)
    return [
        f"{listed(names)}{' failed' if failed else ''}: {note}"
        for (failed, note), names in about.items()
    ]


def as_text(comparison: Comparison) -> str:
    header, rows = ranking(comparison)
    lines = aligned([[*map(plain, row)] for row in (header, *rows)]).split("\n")
    verdict, curve = comparison.verdict, comparison.learning_curve
    notes = [*remarks(comparison), *(notice.message for notice in comparison.notices)]
    after = [LEGEND, *notes, *([curve.advice] if curve else [])]
    return "\n".join(map(plain, [verdict.headline, verdict.detail, "", *lines, "", *after]))


def _cells(row: StrategyResult, own_column: bool) -> list[str]:
    assert row.at_half is not None and row.at_tuned is not None
    scores = [*[row.score] * own_column, row.average_precision, row.roc_auc]
    gain = ["baseline", ""]
    if row.gain is not None:
        gain = [f"{row.gain.estimate:+.3f}", f"{row.gain.low:+.3f} to {row.gain.high:+.3f}"]
    pairs = map("{}>{}".format, _rates(row.at_half), _rates(row.at_tuned))
    return [row.name, *(f"{score:.3f}" for score in scores), *gain, *pairs]


def _rates(decisions: Decisions) -> list[str]:
    rates = decisions.precision, decisions.recall, decisions.f1, decisions.kappa
    return [f"{rate:z.2f}" for rate in rates]
