"""What the held-out rows tell: the rule for deciding, and the scores to expect."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Mask, Rows
from steelyard.auto._fitting import Contest, HeldOut
from steelyard.auto._model import Payoffs, Rule, Threshold
from steelyard.auto._model.blend import to_probabilities
from steelyard.auto._training import weigh
from steelyard.exceptions import InputError
from steelyard.metrics import Score, evaluate
from steelyard.metrics._costs import cost_threshold
from steelyard.metrics._ranking import Ranking
from steelyard.metrics._thresholds import choose_class_thresholds, choose_threshold

_RANKING_SCORES = ("average_precision", "roc_auc", "brier")
_DECISION_SCORES = ("precision", "recall", "f1", "balanced_accuracy")


class Aim(NamedTuple):
    """What decisions are for. `goal` is a goal's name, or a threshold that the user fixed."""

    goal: str | float
    costs: Floats | None
    positive: int

    def rule(self, probabilities: Floats, codes: Rows, weights: Floats) -> Rule:
        two = probabilities.shape[1] == 2
        if not isinstance(self.goal, str):
            return Threshold(self.positive, self.goal)
        if self.goal == "cost" and self.costs is not None:
            # Calibrated probabilities give the cheapest guess outright. A search would add noise.
            if two:
                return Threshold(self.positive, cost_threshold(self.costs, self.positive))
            return Payoffs(-self.costs)
        if not two:
            cuts = choose_class_thresholds(codes, probabilities, self.goal, weights)
            return Payoffs(np.diag(1 / cuts))
        scores = probabilities[:, self.positive]
        cut = choose_threshold(codes, scores, self.goal, positive=self.positive, weights=weights)
        return Threshold(self.positive, cut)


def assess(
    contests: list[Contest], held: HeldOut, units: Rows, aim: Aim, seed: int
) -> tuple[Rule, dict[str, Score]]:
    """Return the rule, and scores in which no row had a say in its own blend or threshold."""
    log_odds = np.column_stack([each.log_odds @ each.weights + each.offset for each in contests])
    probabilities = to_probabilities(log_odds, aim.positive)
    rule = aim.rule(probabilities, held.codes, held.weights)
    decisions = rule.decide(probabilities)
    for own in (held.folds == number for number in range(held.folds.max() + 1)):
        if own.all():  # A single split in time leaves no other rows to choose on.
            break
        blind = to_probabilities(_blended_on(~own, contests, held), aim.positive)
        probabilities[own] = blind[own]
        with suppress(InputError):  # Fewer rows may not meet a goal that all of them do.
            others = aim.rule(blind[~own], held.codes[~own], held.weights[~own])
            decisions[own] = others.decide(blind[own])

    def scores(said: Floats | Rows, names: tuple[str, ...]) -> dict[str, Score]:
        evaluation = evaluate(
            held.codes,
            said,
            pos_label=aim.positive if len(contests) == 1 else None,
            labels=range(probabilities.shape[1]),
            sample_weight=held.weights,
            groups=units[held.rows],
            random_state=seed,
        )
        return {name: evaluation[name] for name in names}

    return rule, scores(probabilities, _RANKING_SCORES) | scores(decisions, _DECISION_SCORES)


def _blended_on(rows: Mask, contests: list[Contest], held: HeldOut) -> Floats:
    columns = []
    for contest in contests:
        y = (held.codes[rows] == contest.code).astype(float)
        weights, offset = weigh(contest.log_odds[rows], y, held.weights[rows])
        columns.append(contest.log_odds @ weights + offset)
    return np.column_stack(columns)


def describe_members(contests: list[Contest], held: HeldOut) -> dict[str, dict[str, float]]:
    """Each member's share of the blend and its own average precision, as means over classes."""
    scored = [contest for contest in contests if contest.code in held.codes]
    found: dict[str, list[tuple[float, float]]] = {}
    for contest in scored:
        shares = contest.weights / contest.weights.sum()
        for name, share, column in zip(contest.names, shares, contest.log_odds.T, strict=True):
            alone = Ranking(held.codes == contest.code, column).average_precision(held.weights)
            found.setdefault(name, []).append((share, alone))
    return {
        name: {
            "weight": float(np.sum(pairs, axis=0)[0] / len(scored)),
            "average_precision": float(np.mean(pairs, axis=0)[1]),
        }
        for name, pairs in found.items()
    }
