"""How often `compare` names a winner when there is none, and when there is one.

Each strategy is a learner fitted to its own block of columns. The blocks are alike in law, so the
true gains are known: zero, unless one block is given more signal. Only the fitting is done here,
to make thousands of runs affordable. Folds, thresholds, intervals and verdicts are `compare`'s.

Usage: python -m benchmarks.compare_verdicts
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from steelyard._folds import make_folds
from steelyard.comparison._decisions import Goal
from steelyard.comparison._fitting import Outcome
from steelyard.comparison._metric import choose_metric
from steelyard.comparison._scoring import score
from steelyard.comparison._strategy import UNTREATED, Strategy
from steelyard.comparison._study import make_study
from steelyard.comparison._trials import Trial
from steelyard.comparison._verdict import judge, rank, tabulate
from steelyard.metrics._ranking import Ranking


class World(NamedTuple):
    name: str
    rare: int
    remedies: int
    gain: float = 0.0  # In average precision, of one remedy.
    shared: float = 0.7  # The correlation between two strategies' columns.
    columns: int = 2  # More columns for as few rare rows make the learner unsteady.
    separation: float = 1.8
    group_size: int = 1
    metric: str = "average_precision"


COMMON_PER_RARE = 9
WORLDS = [
    World("1 equal remedy", 100, 1),
    World("30 equal remedies", 100, 30),
    World("30 equal remedies", 1000, 30),
    World("30 equal remedies", 15, 30),
    World("1 equal remedy, unsteady learner", 50, 1, columns=30, separation=1.2, shared=0),
    World("10 equal remedies, unsteady learner", 50, 10, columns=30, separation=1.2, shared=0),
    World("10 remedies, pure noise", 100, 10, columns=5, separation=0, shared=0),
    World("10 equal remedies, groups of 5 near-copies", 200, 10, group_size=5),
    World("10 equal remedies, ranked by F1", 100, 10, metric="f1"),
    World("1 of 30 gains 0.05, correlation 0.9", 1000, 30, 0.05, shared=0.9),
    World("1 of 30 gains 0.05, correlation 0.8", 1000, 30, 0.05, shared=0.8),
    World("1 of 30 gains 0.05, correlation 0.7", 1000, 30, 0.05),
    World("1 of 1 gains 0.05, correlation 0.5", 1000, 1, 0.05, shared=0.5),
]


def verdicts(world, runs, seed=0):
    """Yield the verdict on each of `runs` fresh tables. The remedy with a gain is named "1"."""
    random = np.random.default_rng(seed)
    rows = world.rare * (1 + COMMON_PER_RARE)
    y, groups = (np.arange(rows) < world.rare).astype(int), np.arange(rows) // world.group_size
    folds = make_folds(random.random((rows, 1)), y, groups=groups)
    options = {"weights": None, "max_rows": None, "left_out": [], "grouped": True, "seed": seed}
    study = make_study(folds, n_folds=5, **options)
    metric, goal = choose_metric(world.metric, None, study), Goal("f1", None)
    separations = [world.separation] * (1 + world.remedies)
    separations[1] = separation_for(world.separation, world.gain)

    def noise():
        each = random.standard_normal((groups[-1] + 1, world.columns))[groups]
        return each if world.group_size == 1 else each + random.normal(0, 0.1, each.shape)

    for _ in range(runs):
        common, scored = noise() * np.sqrt(world.shared), []
        for number, separation in enumerate(separations):
            X = common + noise() * np.sqrt(1 - world.shared)
            X[:, 0] += separation * y
            strategy = Strategy(str(number), str(number or UNTREATED), "centroids", None)
            outcomes = {i: nearest_centroid(X, y, split) for i, split in enumerate(study.splits)}
            scored.append(score(study, Trial(strategy, outcomes), metric, goal))
        ranked = rank(scored)
        yield judge(study, ranked, tabulate(study, ranked, [], metric), metric)


def nearest_centroid(X, y, split):
    members = np.zeros((2, len(y)))
    members[y[split.train], split.train] = 1
    common, rare = members @ X / members.sum(axis=1, keepdims=True)
    margins = (X @ (rare - common))[split.test] - (rare @ rare - common @ common) / 2
    return Outcome(np.column_stack([special.expit(-margins), special.expit(margins)]))


def separation_for(separation, gain):
    """The distance between two Gaussian classes that gives this much more average precision."""
    quantiles = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    truth = np.repeat([True, False], len(quantiles))
    weights = np.where(truth, 1, COMMON_PER_RARE)

    def area(distance):
        scores = np.concatenate([quantiles + distance, quantiles])
        return Ranking(truth, scores).average_precision(weights)

    wanted = area(separation) + gain
    return optimize.brentq(lambda d: area(d) - wanted, 0, 5, xtol=1e-4) if gain else separation


def main():
    print("| Truth | Rare rows | Runs | False winner | True winner |\n|---|---|---|---|---|")
    for world in WORLDS:
        runs = 150 if world.gain else 400
        named = [each.best for each in verdicts(world, runs) if each.code == "winner"]
        right = named.count("1") if world.gain else 0
        found = f"{right / runs:.1%}" if world.gain else ""
        wrong = (len(named) - right) / runs
        print(f"| {world.name} | {world.rare:,} | {runs} | {wrong:.1%} | {found} |", flush=True)


if __name__ == "__main__":
    main()
