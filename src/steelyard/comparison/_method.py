"""How a comparison's figures were made, in sentences."""

from collections.abc import Iterator

from steelyard._wording import count
from steelyard.comparison._decisions import Goal
from steelyard.comparison._intervals import CONFIDENCE
from steelyard.comparison._metric import Metric
from steelyard.comparison._result import Method
from steelyard.comparison._study import Study


def describe_method(study: Study, metric: Metric, goal: Goal, encoding: str) -> Method:
    return Method(
        metric.name,
        metric.greater_is_better,
        CONFIDENCE,
        study.n_folds,
        len(study.labels),
        len(study.tested),
        study.seed,
        tuple(_steps(study, metric, goal, encoding)),
    )


def _steps(study: Study, metric: Metric, goal: Goal, encoding: str) -> Iterator[str]:
    kind = "stratified" if study.folds.time is None else "forward-only"
    together = " Each group stays on one side of every split." if study.grouped else ""
    yield f"Every strategy met the same {count(study.n_folds, f'{kind} fold')}.{together}"
    yield (
        "In each fold the sampler saw the training rows alone, with categories as categories. "
        f"Imputing, scaling and the {encoding} encoding were then learnt from its output."
    )
    weighted = ", weighted to stand for the whole table" if (study.weights != 1).any() else ""
    yield (
        f"Scores come from {count(len(study.tested), 'real row')}{weighted}. The ranking is by "
        f"{metric.name}, as the mean over the folds. Precision, recall, F1 and kappa pool "
        "the folds."
    )
    yield (
        f"Each fold's threshold was tuned for the goal {goal.name!r} on some of its training rows, "
        "as predicted by the same strategy fitted to others."
    )
    yield (
        "The baseline is the best untreated model. Gains over it are paired row by row, and their "
        f"intervals hold all together with {CONFIDENCE:.0%} confidence. A winner is named only if "
        f"its whole interval is above zero, which luck does in at most about "
        f"{(1 - CONFIDENCE) / 2:.0%} of comparisons."
    )
