"""From a trial's predictions to its figures."""

from dataclasses import dataclass

import numpy as np

from steelyard._arrays import Floats
from steelyard.comparison._decisions import Goal, Thresholds, decide, tune, untuned
from steelyard.comparison._intervals import Estimate
from steelyard.comparison._metric import AVERAGE_PRECISION, ROC_AUC, Answers, Metric, rates
from steelyard.comparison._result import Decisions
from steelyard.comparison._strategy import Strategy
from steelyard.comparison._study import Study
from steelyard.comparison._trials import Trial
from steelyard.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Scored:
    strategy: Strategy
    merit: Estimate  # The ranking's metric, negated if less is better.
    average_precision: Estimate
    roc_auc: Estimate
    at_half: Decisions
    at_tuned: Decisions
    probabilities: Floats  # For `Study.tested`.
    note: str
    seconds: float


def score(study: Study, trial: Trial, metric: Metric, goal: Goal) -> Scored:
    warned = untunable = ""
    cuts, at_half, at_tuned = [], [], []
    for fold in range(study.n_folds):
        outcome = trial.outcomes[fold]
        probabilities, decisions, cut = outcome.probabilities, outcome.decisions, outcome.threshold
        assert probabilities is not None
        warned = warned or next(iter(outcome.warnings), "")
        if decisions is None:
            try:
                thresholds = _tuned(study, trial, fold, goal)
            except InputError as error:
                thresholds = untuned(study.n_classes, study.rare)
                untunable = untunable or f"The threshold stayed at 0.5 in fold {fold + 1}. {error}"
            decisions, cut = decide(probabilities, thresholds), thresholds[study.rare]
        at_half.append(Answers.untuned(study, fold, probabilities))
        at_tuned.append(Answers(study, fold, probabilities, decisions))
        cuts.append(cut or 0.0)
    rehearsed = _rehearsed(study, trial) if metric.ranks else []
    merit = Estimate.of([*map(metric.score, at_tuned)], [*map(metric.score, rehearsed)])
    return Scored(
        trial.strategy,
        merit if metric.greater_is_better else -merit,
        Estimate.of([*map(AVERAGE_PRECISION.score, at_tuned)]),
        Estimate.of([*map(ROC_AUC.score, at_tuned)]),
        _pooled(study, at_half, 0.5),
        _pooled(study, at_tuned, float(np.median(cuts))),
        np.concatenate([answers.probabilities for answers in at_tuned]),
        f"{warned} {untunable}".strip(),
        trial.seconds,
    )


def _tuned(study: Study, trial: Trial, fold: int, goal: Goal) -> Thresholds:
    parts = [
        (study.splits[index].test[places], probabilities[places])
        for index, places in study.tuning[fold].items()
        if (probabilities := trial.outcomes[index].probabilities) is not None
    ]
    if not parts:
        raise InputError("Its training rows were too few to fit on some and tune on the others.")
    rows, probabilities = map(np.concatenate, zip(*parts, strict=True))
    return tune(probabilities, study.labels.codes[rows], study.weights[rows], study.rare, goal)


def _rehearsed(study: Study, trial: Trial) -> list[Answers]:
    """Each test fold as the rehearsal that saw none of it predicted it, where there is one."""
    answers = []
    for fold, (index, places) in study.understudies.items():
        if index in trial.outcomes and (said := trial.outcomes[index].probabilities) is not None:
            answers.append(Answers.untuned(study, fold, said[places]))
    return answers


def _pooled(study: Study, folds: list[Answers], threshold: float) -> Decisions:
    confusion = np.sum([answers.confusion[..., 0] for answers in folds], axis=0)
    precision, recall, f1, kappa, _ = map(float, rates(confusion, study.rare))
    return Decisions(threshold if study.n_classes == 2 else None, precision, recall, f1, kappa)
