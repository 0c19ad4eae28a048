"""Whether more rare rows would help: the baseline is refitted with fewer of them."""

import time

import numpy as np

from steelyard._arrays import Rows
from steelyard._threads import map_threads
from steelyard._wording import count
from steelyard.comparison._intervals import Estimate, joint_intervals
from steelyard.comparison._metric import AVERAGE_PRECISION, Answers
from steelyard.comparison._result import Interval, LearningCurve, LearningPoint
from steelyard.comparison._scoring import Scored
from steelyard.comparison._study import Study
from steelyard.comparison._trials import Runner

_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_ROWS = 3
_NEGLIGIBLE = 0.02


def curve_shares(study: Study) -> list[float]:
    """The shares of the rare rows that leave enough to train on."""
    fewest = min(_rare_rows(study, train) for train, _ in study.folds.splits)
    return [share for share in _SHARES if share * fewest >= _FEWEST_ROWS]


def measure_curve(runner: Runner, baseline: Scored, deadline: float | None) -> LearningCurve | None:
    """Return None if the rare rows or the time left are too few."""
    study = runner.study
    shares, folds = curve_shares(study), range(study.n_folds)
    needed = baseline.seconds * len(shares) / runner.threads
    if deadline is not None and time.monotonic() + needed > deadline:
        runner.count(len(shares) * len(folds))
        return None

    def score(job: tuple[float, int]) -> tuple[int, Answers | None]:
        share, fold = job
        whole = study.splits[fold]
        train = _thinned(study, whole.train, share)
        split = whole._replace(train=train, train_table=study.view(train))
        said = runner.fit(split, [baseline.strategy])[0].probabilities
        answers = None if said is None else Answers.untuned(study, fold, said)
        return _rare_rows(study, train), answers

    jobs = [(share, fold) for share in shares for fold in folds]
    done = dict(zip(jobs, map_threads(score, jobs, runner.threads), strict=True))
    points, half = [], None
    for share in shares:
        sizes, answers = zip(*(done[share, fold] for fold in folds), strict=True)
        half = None if None in answers else Estimate.of([*map(AVERAGE_PRECISION.score, answers)])
        if half is not None:
            points.append(LearningPoint(round(np.mean(sizes)), half.mean))
    if half is None:
        return None
    sizes = tuple(_rare_rows(study, train) for train, _ in study.folds.splits)
    points.append(LearningPoint(round(np.mean(sizes)), baseline.average_precision.mean))
    [gain] = joint_intervals([baseline.average_precision - half], study.rare_units)
    advice = _advice(gain, *points[-2:])
    return LearningCurve(baseline.strategy.name, tuple(points), gain, gain.low > 0, advice)


def _thinned_classes(study: Study) -> list[int]:
    if study.n_classes == 2:
        return [study.rare]
    return [code for code in study.folds.scored if code != study.class_weights.argmax()]


def _rare_rows(study: Study, rows: Rows) -> int:
    return int(np.isin(study.labels.codes[rows], _thinned_classes(study)).sum())


def _thinned(study: Study, train: Rows, share: float) -> Rows:
    """Keep a share of each rare class's units. A smaller share is part of a larger one."""
    codes, units = study.labels.codes[train], study.folds.units[train]
    kept = np.ones(len(train), bool)
    for code in _thinned_classes(study):
        own = codes == code
        order = np.random.default_rng(study.seed).permutation(np.unique(units[own]))
        kept[own] = np.isin(units[own], order[: max(1, round(share * len(order)))])
    return train[kept]


def _advice(gain: Interval, half: LearningPoint, whole: LearningPoint) -> str:
    evidence = (
        f"Going from {half.rare_rows:,} to {count(whole.rare_rows, 'rare training row')} changed "
        f"average precision by {gain.estimate:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})."
    )
    if gain.low > 0:
        amount = "a little" if gain.high < _NEGLIGIBLE else "further"
        return f"More rare rows would probably raise the score {amount}. {evidence}"
    if gain.high < _NEGLIGIBLE:
        return f"More rare rows are unlikely to help much; better columns might. {evidence}"
    return f"It is not clear whether more rare rows would help. {evidence}"
