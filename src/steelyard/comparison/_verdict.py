"""The ranking, and what may be concluded from it.

The baseline is the best untreated model. Against any other, a remedy would take the credit for a
change of model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steelyard.comparison._intervals import CONFIDENCE, Estimate, joint_intervals
from steelyard.comparison._metric import Metric
from steelyard.comparison._result import Interval, StrategyResult, Verdict
from steelyard.comparison._scoring import Scored
from steelyard.comparison._study import Study
from steelyard.comparison._trials import Trial

_WORTH_SETTLING = 0.02


def rank(scored: Sequence[Scored]) -> list[Scored]:
    """Put the baseline first, then the rest from best to worst."""
    ordered = sorted(scored, key=lambda each: -each.merit.mean)
    baseline = next(each for each in ordered if each.strategy.untreated)
    return [baseline, *(each for each in ordered if each is not baseline)]


def tabulate(
    study: Study, ranked: Sequence[Scored], unscored: Sequence[Trial], metric: Metric
) -> tuple[StrategyResult, ...]:
    looked_at = sum(bool(trial.dropped and trial.outcomes) for trial in unscored)
    differences = [each.merit - ranked[0].merit for each in ranked[1:]]
    gains = [None, *joint_intervals(differences, study.rare_units, looked_at)]
    untreated = {each.strategy.model: each for each in ranked if each.strategy.untreated}
    rows = []
    for each, gain in zip(ranked, gains, strict=True):
        own = untreated.get(each.strategy.model, each)
        rows.append(
            StrategyResult(
                each.strategy.name,
                each.strategy.remedy,
                each.strategy.model,
                "scored",
                each.note,
                each.merit.mean if metric.greater_is_better else -each.merit.mean,
                gain,
                None if own is each else each.merit.mean - own.merit.mean,
                each.average_precision.mean,
                each.roc_auc.mean,
                each.at_half,
                each.at_tuned,
                each.seconds,
            )
        )
    return (*rows, *map(_unscored_row, unscored))


def _unscored_row(trial: Trial) -> StrategyResult:
    names = trial.strategy.name, trial.strategy.remedy, trial.strategy.model
    row = StrategyResult(*names, "dropped", trial.dropped, seconds=trial.seconds)
    return replace(row, status="failed", note=trial.error) if trial.error else row


def judge(
    study: Study, ranked: Sequence[Scored], rows: Sequence[StrategyResult], metric: Metric
) -> Verdict:
    baseline = rows[0]
    gains = [(row, row.gain) for row in rows if row.gain is not None]
    standing = f"The baseline, {baseline.name}, has {metric.name} {baseline.score:.3f}."
    if not _beats_chance(study, ranked):
        detail = (
            f"{standing} No strategy ranks rows clearly better than guessing does. The columns "
            "may say nothing about the class, or the rare rows may be too few to show it."
        )
        return Verdict("no_skill", "No model beats chance.", detail, baseline.name, baseline.name)
    if winners := [(row, gain) for row, gain in gains if gain.low > 0]:
        best, gain = winners[0]
        detail = (
            f"{standing} The winner has {best.score:.3f}, {_in_words(gain, metric)}. That allows "
            f"for luck among the {len(rows)} strategies."
        )
        if len(gains) > 1 and {row.remedy for row, _ in winners} == {"auto"}:
            detail += " It is a better model; none of the other remedies clearly helps."
        return Verdict(
            "winner", f"{best.name} beats the baseline.", detail, baseline.name, best.name
        )
    detail, advice = standing, "Keep the untreated model, and tune its threshold."
    if gains:
        nearest, gain = gains[0]
        most = max(gain.high for _, gain in gains)
        most = min(most, 1 - ranked[0].merit.mean) if metric.ranks else most
        detail += (
            f" The nearest is {nearest.name} with {nearest.score:.3f}, {_in_words(gain, metric)}."
        )
        detail += f" A gain of up to {most:.3f} cannot be ruled out." if most >= 0.0005 else ""
        if gain.estimate >= _WORTH_SETTLING:
            advice = "Its lead may be luck; more rare rows would settle it."
    detail += f" {advice}"
    return Verdict("baseline", "Nothing beats the baseline.", detail, baseline.name, baseline.name)


def _in_words(gain: Interval, metric: Metric) -> str:
    noun = "gain" if metric.greater_is_better else "saving"
    bounds = f"{gain.low:+.3f} to {gain.high:+.3f}"
    return f"a {noun} of {gain.estimate:+.3f} ({CONFIDENCE:.0%} interval {bounds})"


def _beats_chance(study: Study, ranked: Sequence[Scored]) -> bool:
    """ROC AUC sees a faint signal in all rows; average precision, a strong one in a few."""
    folds = np.array([_guessing(study, fold) for fold in range(study.n_folds)])
    guessing = Estimate(folds, folds[:, None])
    coin = Estimate(np.array(0.5), np.array(0.5))
    leads = [each.roc_auc - coin for each in ranked]
    leads += [each.average_precision - guessing for each in ranked]
    return any(lead.low > 1e-9 for lead in joint_intervals(leads, study.rare_units))


def _guessing(study: Study, fold: int) -> float:
    """The average precision expected of a random order: the class's share, and a little luck."""
    rows = study.folds.splits[fold][1]
    sizes = np.bincount(study.labels.codes[rows], study.weights[rows])
    share = sizes[study.rare] / sizes.sum() if study.n_classes == 2 else 1 / np.count_nonzero(sizes)
    units = len(np.unique(study.folds.units[rows]))
    return share + (1 - share) * np.log(units) / units
