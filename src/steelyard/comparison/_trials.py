"""Run every strategy on every split, in parallel and within a time limit.

Under a limit, all strategies first meet on one fold. They are then finished in order of promise
for as long as time allows, so the clearest losers are the first to go.
"""

import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf

from sklearn import config_context, get_config

from steelyard._progress import Advance
from steelyard._threads import map_threads, thread_count
from steelyard.comparison._fitting import Outcome, fit_together
from steelyard.comparison._metric import AVERAGE_PRECISION, Answers
from steelyard.comparison._strategy import Strategy
from steelyard.comparison._study import Split, Study
from steelyard.preprocessing import TableEncoder

_CLEAR_LEAD = 0.02  # A cheap strategy this far behind a dropped one is dropped too.


@dataclass(eq=False)
class Trial:
    """One strategy's outcomes so far, by position in `Study.splits`."""

    strategy: Strategy
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    dropped: str = ""

    @property
    def error(self) -> str:
        errors = (outcome.error for _, outcome in sorted(self.outcomes.items()))
        return next(filter(None, errors), "")

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes.values())


class Runner:
    """Spreads fits over threads, and counts them toward `total`."""

    def __init__(
        self, study: Study, encoder: TableEncoder, n_jobs: int | None, advance: Advance
    ) -> None:
        self.study, self.encoder, self.threads = study, encoder, thread_count(n_jobs)
        self.done = self.total = 0
        self._advance, self._lock = advance, threading.Lock()
        # scikit-learn keeps its settings by thread. Weights are routed here, and need no request.
        self._settings = get_config() | {"enable_metadata_routing": False}

    def run(self, trials: Sequence[Trial], deadline: float | None) -> None:
        self.total += sum(len(self._waiting(trial)) for trial in trials)
        if deadline is None:
            # The longest fits go first, so that no thread is left alone with one at the end.
            self._finish(sorted(trials, key=lambda trial: not trial.strategy.self_contained))
        else:
            self._race(trials, deadline)

    def fit(self, split: Split, strategies: Sequence[Strategy]) -> list[Outcome]:
        with config_context(**self._settings):
            outcomes = fit_together(self.study, split, strategies, self.encoder)
        self.count(len(strategies))
        return outcomes

    def count(self, fits: int) -> None:
        with self._lock:
            self.done += fits
            self._advance(self.done, self.total)

    def _waiting(self, trial: Trial) -> list[int]:
        rehearses = not trial.strategy.self_contained
        wanted = len(self.study.splits) if rehearses else self.study.n_folds
        return [index for index in range(wanted) if index not in trial.outcomes]

    def _finish(self, trials: Iterable[Trial]) -> None:
        jobs = [
            (group, index) for group in _by_sampler(trials) for index in self._waiting(group[0])
        ]
        map_threads(lambda job: self._fit_group(*job), jobs, self.threads)

    def _fit_group(self, group: list[Trial], index: int) -> None:
        with self._lock:
            # One that failed on a fold is beyond saving. One that failed a rehearsal is not.
            alive = [trial for trial in group if not trial.error]
        self.count(len(group) - len(alive))
        if alive:
            outcomes = self.fit(self.study.splits[index], [trial.strategy for trial in alive])
            with self._lock:
                for trial, outcome in zip(alive, outcomes, strict=True):
                    if index >= self.study.n_folds:
                        outcome.error, outcome.warnings = "", []
                    trial.outcomes[index] = outcome

    def _race(self, trials: Sequence[Trial], deadline: float) -> None:
        halfway = (time.monotonic() + deadline) / 2

        def audition(group: list[Trial]) -> None:
            if group[0].strategy.untreated or time.monotonic() < halfway:
                self._fit_group(group, 0)

        map_threads(audition, _by_sampler(trials), self.threads)
        scores = {t: self._first_score(t) for t in trials if t.outcomes and not t.error}
        waiting = _by_promise(scores)
        owed = list(waiting)[:1]  # The baseline is finished whatever the limit.
        while batch := self._affordable(waiting, owed, deadline - time.monotonic()):
            self._finish(batch)
            waiting, owed = {t: promise for t, promise in waiting.items() if t not in batch}, []
        for trial in trials:
            if trial in waiting:
                trial.dropped = (
                    f"Dropped for time. On the first fold its average precision was "
                    f"{scores[trial]:.3f}, and the best was {max(scores.values()):.3f}."
                )
            elif not trial.outcomes:
                trial.dropped = "Dropped for time, before its first fold."
            self.count(len(self._waiting(trial)) if trial not in scores or trial.dropped else 0)

    def _first_score(self, trial: Trial) -> float:
        probabilities = trial.outcomes[0].probabilities
        assert probabilities is not None
        answers = Answers.untuned(self.study, 0, probabilities)
        return float(AVERAGE_PRECISION.score(answers)[0])

    def _affordable(
        self, waiting: dict[Trial, float], owed: list[Trial], left: float
    ) -> list[Trial]:
        """Take the next trials. They fill half of the time left, as their cost is a guess."""
        batch, spent, passed_over = list(owed), sum(map(self._cost, owed)), -inf
        for trial, promise in list(waiting.items())[len(owed) :]:
            cost = self._cost(trial)
            if cost > left - spent:
                # AutoClassifier costs as much as many others, and should not take them with it.
                passed_over = max(passed_over, -inf if trial.strategy.self_contained else promise)
            elif promise < passed_over - _CLEAR_LEAD or (batch and spent + cost > left / 2):
                break
            else:
                batch.append(trial)
                spent += cost
        return batch

    def _cost(self, trial: Trial) -> float:
        sizes = [len(self.study.splits[index].train) for index in self._waiting(trial)]
        per_row = trial.seconds / len(self.study.splits[0].train)
        return per_row * max(sum(sizes) / self.threads, max(sizes, default=0))


def _by_sampler(trials: Iterable[Trial]) -> list[list[Trial]]:
    """Group the trials that can share their training rows and matrices."""
    groups: dict[tuple[object, bool], list[Trial]] = {}
    for trial in trials:
        strategy = trial.strategy
        key = strategy.remedy if strategy.sampler is None else id(strategy.sampler)
        groups.setdefault((key, strategy.samples_raw_table), []).append(trial)
    return list(groups.values())


def _by_promise(scores: dict[Trial, float]) -> dict[Trial, float]:
    """Order trials from the best. An untreated model comes before any remedy applied to it."""
    baseline = max(scores, key=lambda t: (t.strategy.untreated, scores[t]), default=None)

    def promise(trial: Trial) -> float:
        same_model = (s for t, s in scores.items() if t.strategy.model == trial.strategy.model)
        return max(same_model) if trial.strategy.untreated else scores[trial]

    order = sorted(scores, key=lambda t: (t is not baseline, -promise(t), not t.strategy.untreated))
    return {trial: promise(trial) for trial in order}
