"""Fit the strategies that share a sampler on one split, and predict its test rows."""

import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from steelyard._arrays import Array, Floats, Rows
from steelyard._table import Labels, as_table
from steelyard.base import BaseSampler, follow_rows
from steelyard.classifiers._base import fit_copy
from steelyard.comparison._decisions import probabilities_of
from steelyard.comparison._strategy import Strategy
from steelyard.comparison._study import Split, Study
from steelyard.exceptions import SteelyardWarning
from steelyard.metrics._costs import correct_probabilities
from steelyard.preprocessing import TableEncoder

_heard = threading.local()


@dataclass
class Outcome:
    """One strategy on one split."""

    probabilities: Floats | None = None  # None if it failed.
    decisions: Rows | None = None  # From an estimator that tunes its own threshold.
    threshold: float | None = None
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0


@contextmanager
def fitting_side_by_side() -> Iterator[None]:
    """Give each fit one thread, and send its warnings to its own outcome.

    Both settings belong to the whole process, so they are made once, around all the workers.
    """

    def hear(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if issubclass(category, SteelyardWarning | ConvergenceWarning):
            getattr(_heard, "warnings", []).append(str(message).partition("\n")[0].rstrip(":"))

    with threadpool_limits(1), warnings.catch_warnings(action="always"):
        warnings.showwarning = hear
        yield


def fit_together(
    study: Study, split: Split, strategies: Sequence[Strategy], encoder: TableEncoder
) -> list[Outcome]:
    """Resample and encode once, for strategies that have one sampler. A failure stays its own."""
    shared = Outcome()
    with _recording(shared):
        training = _Training(study, split, strategies[0], encoder)
    outcomes = []
    for strategy in strategies:
        outcome = Outcome(error=shared.error, seconds=shared.seconds / len(strategies))
        outcome.warnings += shared.warnings
        if not shared.error:
            with _recording(outcome):
                training.fit(strategy, outcome)
        outcomes.append(outcome)
    return outcomes


@contextmanager
def _recording(outcome: Outcome) -> Iterator[None]:
    _heard.warnings, start = outcome.warnings, time.perf_counter()
    try:
        yield
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        outcome.probabilities, outcome.error = None, f"{type(error).__name__}: {first_line}"
    outcome.seconds += time.perf_counter() - start


class _Training:
    """A split's training rows after resampling, and its matrices once a model asks for them."""

    def __init__(self, study: Study, split: Split, first: Strategy, encoder: TableEncoder) -> None:
        self.study, self.split, self.encoder = study, split, encoder
        self.table, self.test_table = split.train_table, split.test_table
        self.codes = study.labels.codes[split.train]
        self.sampler: Any = None
        if first.sampler is not None:
            self._resample(_on_one_thread(first.sampler), first.samples_raw_table)

    @cached_property
    def matrices(self) -> tuple[Any, Any]:
        encoder = clone(self.encoder).fit(self.table)
        return encoder.encode(self.table), encoder.encode(self.test_table)

    def _resample(self, sampler: Any, raw: bool) -> None:
        classes = self.study.labels.classes
        if raw and isinstance(sampler, BaseSampler):
            present, codes = np.unique(self.codes, return_inverse=True)
            labels = Labels(classes[self.codes], codes, classes[present])
            cells, y = sampler.fit_resample(self.table, labels)
        else:
            cells = deepcopy(self.table.native) if raw else self.matrices[0]
            cells, y = sampler.fit_resample(cells, classes[self.codes])
        if raw:
            self.table = as_table(cells).with_categories(self.table.categorical)
        else:
            self.matrices = cells, self.matrices[1]
        self.sampler, provenance = sampler, getattr(sampler, "provenance_", None)
        self.codes = self._codes_of(y) if provenance is None else provenance.take(self.codes)

    def fit(self, strategy: Strategy, outcome: Outcome) -> None:
        study, train = self.study, self.split.train
        weights = strategy.row_weights(study.weights[train], study.labels.codes[train])
        if strategy.self_contained:
            self._fit_self_contained(strategy, weights, outcome)
            return
        followed = None
        if weights is not None and strategy.takes_weights:
            followed = weights
            if self.sampler is not None:
                followed = follow_rows(self.sampler, "A weight", weights)
        elif strategy.weighs_classes and weights is not None:
            raise TypeError("the model takes neither class_weight nor sample_weight.")
        X, test = self._inputs(strategy)
        classes = study.labels.classes if strategy.users_own else np.arange(study.n_classes)
        model = fit_copy(_on_one_thread(strategy.estimator), X, classes[self.codes], followed)
        probabilities = probabilities_of(model, test, classes)
        if not np.isfinite(probabilities).all():
            raise ValueError("its predictions are not all finite numbers.")
        if weights is not None and followed is None and not strategy.sets_shares:
            codes = study.labels.codes[train]
            shares = (np.bincount(codes, each, study.n_classes) for each in (None, weights))
            probabilities = correct_probabilities(probabilities, *shares)
        outcome.probabilities = probabilities

    def _inputs(self, strategy: Strategy) -> tuple[Any, ...]:
        raw = strategy.encodes_itself
        inputs = (self.table.native, self.test_table.native) if raw else self.matrices
        return deepcopy(inputs) if strategy.users_own else inputs  # Theirs may work in place.

    def _fit_self_contained(
        self, strategy: Strategy, weights: Floats | None, outcome: Outcome
    ) -> None:
        study, train, test = self.study, self.split.train, self.test_table.native
        model = _on_one_thread(strategy.estimator).fit(
            self.table.native,
            study.labels.classes[self.codes],
            sample_weight=weights,
            progress=False,
            groups=study.folds.units[train] if study.grouped else None,
            time=None if study.folds.time is None else study.folds.time[train],
        )
        outcome.probabilities = probabilities_of(model, test, study.labels.classes)
        outcome.decisions = self._codes_of(model.predict(test))
        outcome.threshold = model.threshold_ if study.n_classes == 2 else None

    def _codes_of(self, labels: Array) -> Rows:
        return np.searchsorted(self.study.labels.classes, np.asarray(labels).ravel())


def _on_one_thread(estimator: Any) -> Any:
    """Clone an estimator or a sampler, without the settings that would take every core."""
    twin = clone(estimator, safe=False)
    for part in (twin, *getattr(twin, "get_params", dict)().values()):
        # For these two libraries no setting means every core, whatever OpenMP's limit.
        greedy = type(part).__module__.startswith(("lightgbm", "steelyard"))
        if getattr(part, "n_jobs", 1) in ((-1, None) if greedy else (-1,)):
            part.n_jobs = 1
    return twin
