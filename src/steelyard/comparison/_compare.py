"""`compare`: check what was asked, run it, and gather the result."""

import time as clock
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from steelyard._arrays import Floats
from steelyard._checks import check_choice, check_count, check_number
from steelyard._folds import Notice, make_folds
from steelyard._progress import reporting
from steelyard._table import as_labels, as_table
from steelyard._table.columns import split_column
from steelyard.comparison._catalogue import choose_strategies
from steelyard.comparison._decisions import Goal
from steelyard.comparison._fitting import fitting_side_by_side
from steelyard.comparison._learning import curve_shares, measure_curve
from steelyard.comparison._method import describe_method
from steelyard.comparison._metric import choose_metric
from steelyard.comparison._recipe import write_recipe
from steelyard.comparison._result import Comparison, Predictions
from steelyard.comparison._scoring import Scored, score
from steelyard.comparison._study import Study, make_study
from steelyard.comparison._trials import Runner, Trial
from steelyard.comparison._verdict import judge, rank, tabulate
from steelyard.diagnosis import Diagnosis, diagnose_screening
from steelyard.exceptions import InputError
from steelyard.metrics._costs import check_costs
from steelyard.metrics._inputs import check_weights
from steelyard.metrics._thresholds import costs_for_goal
from steelyard.preprocessing import ENCODINGS, TableEncoder


def compare(
    X: Any,
    y: Any,
    *,
    remedies: Any = None,
    models: Any = None,
    metric: Any = None,
    costs: Any = None,
    threshold: str | None = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    folds: int = 5,
    encoding: str = "onehot",
    max_rows: int | None = 50_000,
    time_limit: float | None = None,
    learning_curve: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | Callable[[int, int], None] = True,
) -> Comparison:
    """Measure which remedy for a rare class helps, on the same folds and without leaks.

    Parameters
    ----------
    X : frame, array or sparse matrix
        A raw table: numbers, categories, dates, missing values and identifiers.
    y : column of labels, or the name or position of one in `X`
        Two classes or many.
    remedies : name, sampler, list or dict, optional
        A short list by default, or "all". A name may carry settings, as in "smote:ratio=0.5".
        A dict gives your own names. The untreated models always run.
    models : name, classifier, list or dict, optional
        "logistic", "forest" and "lightgbm" by default. "all" adds "tree".
    metric : str, scorer or function, optional
        What to rank by: average precision by default, or "cost" if `costs` are given. Also
        "roc_auc", "f1", "kappa", "gmean", and scikit-learn's scorers and metric functions.
    costs : dict or matrix, optional
        The cost of missing a row of each class (1 if left out), or `costs[true][predicted]`.
    threshold : str, optional
        What thresholds are tuned for: "f1", "f2", "gmean", "cost", "recall=0.9", "precision=0.8"
        or "alerts=0.01". By default, what suits the metric.
    groups, time : column, or the name of one in `X`, optional
        A group stays on one side of every split. With a time, each fold is trained on its past.
        A column given by name is used for splitting only.
    sample_weight : column, or the name of one in `X`, optional
        For a table that is a sample: how many rows each row stands for.
    folds : int
        Fewer are used if the rare rows cannot fill them.
    encoding : "onehot", "ordinal" or "hashed"
        How categories reach the models. Samplers get them as categories.
    max_rows : int or None
        A larger table is compared on a sample that keeps every rare row.
    time_limit : float, optional
        Seconds. The least promising strategies are dropped first. The baseline is always
        finished, and no fit is interrupted.
    learning_curve : bool
        Also measure whether more rare rows would help.
    random_state : int, RandomState or None
        Seeds the folds, and every sampler and model that has no seed of its own.
    n_jobs : int, optional
        Threads; every free core by default. The result does not depend on it.
    progress : bool or function
        Report a long run on standard error, or call `progress(done, total)` after each fit.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(500, weights=[0.9], random_state=0)
    >>> result = compare(X, y, remedies=["smote"], models=["logistic"])
    >>> [row.name for row in result.strategies]
    ['logistic', 'smote + logistic']
    >>> result.verdict.headline
    'Nothing beats the baseline.'
    """
    started, seed = clock.monotonic(), _seed(random_state)
    check_choice("encoding", encoding, ENCODINGS)
    if time_limit is not None:
        check_number("time_limit", time_limit)
    study = _study(X, y, groups, time, sample_weight, folds, max_rows, seed, n_jobs)
    matrix = None if costs is None else check_costs(costs, study.labels.classes)
    ranked_by = choose_metric(metric, matrix, study)
    threshold = threshold or (ranked_by.goal if costs is None else "cost")
    goal = Goal(threshold, costs_for_goal(threshold, matrix, study.n_classes))
    auto = {"threshold": goal.name, "costs": None if goal.costs is None else costs}
    auto |= {"pos_label": study.labels.name(study.rare) if study.n_classes == 2 else None}
    auto |= {"time_limit": time_limit and time_limit / (2 * study.n_folds)}
    trials = [*map(Trial, choose_strategies(remedies, models, seed, study.n_classes, auto))]
    diagnosis = _diagnose(study, n_jobs)
    encoder = TableEncoder(encoding, drop_identifiers=False)

    with reporting(progress, "Comparing", "fits") as advance, fitting_side_by_side():
        runner = Runner(study, encoder, n_jobs, advance)
        runner.total = len(curve_shares(study)) * study.n_folds * learning_curve
        deadline = None if time_limit is None else started + time_limit
        runner.run(trials, deadline)
        unscored = [trial for trial in trials if trial.error or trial.dropped]
        _require_baseline(trials, unscored)
        ranked = rank([score(study, t, ranked_by, goal) for t in trials if t not in unscored])
        curve = measure_curve(runner, ranked[0], deadline) if learning_curve else None

    rows = tabulate(study, ranked, unscored, ranked_by)
    verdict = judge(study, ranked, rows, ranked_by)
    best = next(each for each in ranked if each.strategy.name == verdict.best)
    recipe = write_recipe(study, best, encoder, goal)
    return Comparison(
        verdict,
        rows,
        tuple(map(study.labels.name, range(study.n_classes))),
        study.labels.name(study.rare),
        _predictions(study, ranked),
        curve,
        diagnosis,
        (*_leak_notices(study, diagnosis), *study.notices, *_time_notice(unscored)),
        describe_method(study, ranked_by, goal, encoding),
        recipe.code,
        _refit=recipe,
    )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, minimum=0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _study(
    X: Any,
    y: Any,
    groups: Any,
    time: Any,
    sample_weight: Any,
    n_folds: int,
    max_rows: int | None,
    seed: int,
    n_jobs: int | None,
) -> Study:
    check_count("folds", n_folds, minimum=2)
    if max_rows is not None:
        check_count("max_rows", max_rows, minimum=100)
    if isinstance(y, str | Integral):
        X, y, _ = split_column(X, y)
    # Copies are found by their cells, and a weight is not one of those.
    if isinstance(sample_weight, str):
        X, sample_weight, _ = split_column(X, sample_weight)
    table, names = as_table(X), [name for name in (groups, time) if isinstance(name, str)]
    groups, time = (split_column(X, c)[1] if isinstance(c, str) else c for c in (groups, time))
    labels, weights = as_labels(y, len(table)), _weights(sample_weight, len(table))
    options = {"groups": groups, "time": time, "random_state": seed, "n_jobs": n_jobs}
    return make_study(
        make_folds(table, labels, n_folds, sampled=sample_weight is not None, **options),
        n_folds=n_folds,
        weights=weights,
        max_rows=max_rows,
        left_out=names,
        grouped=groups is not None,
        seed=seed,
    )


def _weights(sample_weight: Any, rows: int) -> Floats | None:
    weights = check_weights(sample_weight, rows)
    if weights is not None and not weights.all():
        raise InputError(
            f"sample_weight is zero at position {weights.argmin()}. A row must stand for some "
            "rows: drop those that stand for none."
        )
    return weights


def _require_baseline(trials: list[Trial], unscored: list[Trial]) -> None:
    if all(trial in unscored for trial in trials if trial.strategy.untreated):
        failed = next(trial for trial in trials if trial.error)
        raise InputError(
            f"No untreated model could be fitted, so there is no baseline. {failed.strategy.name} "
            f"failed with {failed.error}"
        )


def _predictions(study: Study, ranked: list[Scored]) -> Predictions:
    order = np.argsort(study.tested)
    rows, sizes = study.tested[order], [len(test) for _, test in study.folds.splits]
    return Predictions(
        rows,
        np.repeat(np.arange(study.n_folds), sizes)[order],
        study.labels.codes[rows].astype(np.intp),
        study.weights[rows],
        {each.strategy.name: each.probabilities[order] for each in ranked},
    )


def _diagnose(study: Study, n_jobs: int | None) -> Diagnosis:
    weights = study.given_weights
    are_counts = weights is not None and weights.min() >= 1
    return diagnose_screening(study.folds.screening, weights if are_counts else None, n_jobs=n_jobs)


def _leak_notices(study: Study, diagnosis: Diagnosis) -> list[Notice]:
    """No split can undo a column that gives the answer away, so it is told first."""
    leaks = (each for each in diagnosis.findings if each.code == "leaking_column")
    return [
        Notice(each.code, each.message) for each in leaks if {*each.columns} - {*study.left_out}
    ]


def _time_notice(unscored: list[Trial]) -> list[Notice]:
    dropped = sum(not trial.error for trial in unscored)
    message = f"The time limit left {dropped} of the strategies unfinished and unranked."
    return [Notice("time_limit", message)] if dropped else []
