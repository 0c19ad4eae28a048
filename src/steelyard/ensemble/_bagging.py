"""The one piece of bagging logic: independent members, warm starts and out-of-bag results."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils.parallel import Parallel, delayed

from steelyard._arrays import Floats, Rows
from steelyard._checks import check_choice
from steelyard._table import Labels, as_labels, take_rows
from steelyard._threads import map_threads
from steelyard._wording import count
from steelyard.ensemble._base import Averaging
from steelyard.ensemble._draws import ClassRows
from steelyard.ensemble._members import Trainer
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.metrics._inputs import check_weights


class Bagging(Averaging):
    """Members fitted apart from each other, each on rows that follow from its seed."""

    bootstrap: bool
    oob_score: Any
    warm_start: bool
    n_jobs: int | None

    def _prepare(self, X: Any, labels: Labels) -> Trainer:
        """Check the parameters, and settle how rows are drawn."""
        raise NotImplementedError

    def _fit_member(self, trainer: Trainer, weights: Floats | None, seed: int) -> Any:
        raise NotImplementedError

    def _seen_rows(self, seed: int) -> Rows:
        """Every row that had any part in fitting a member."""
        raise NotImplementedError

    def _leaves_rows_out(self) -> bool:
        """Whether members leave out some rows of every class."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. `sample_weight` follows each row into the members that draw it."""
        check_choice("bootstrap", self.bootstrap, (True, False))
        kept = len(getattr(self, "estimators_", [])) if self.warm_start else 0
        X, labels, weights = (self._read_more if kept else self._read_training)(X, y, sample_weight)
        self._class_rows = ClassRows(labels)
        trainer = self._prepare(X, labels)
        if self.oob_score and not self._leaves_rows_out():
            raise InputError(
                "With these settings every member sees all the rows of some class, so there is no "
                "out-of-bag result. Use bootstrap=True, or oob_score=False."
            )
        seeds = self._seeds(self.n_estimators)[kept:]
        self._keep(kept, self._fit_members(trainer, weights, seeds, kept))
        self._member_seeds: list[int] = (self._member_seeds if kept else []) + seeds
        for stale in ("oob_score_", "oob_decision_function_"):
            self.__dict__.pop(stale, None)
        if self.oob_score:
            self._score_out_of_bag(X, labels)
        return self

    def _keep(self, kept: int, fitted: list[Any]) -> None:
        self.estimators_ = (self.estimators_ if kept else []) + fitted

    def _read_more(self, X: Any, y: Any, weights: Any) -> tuple[Any, Labels, Floats | None]:
        """Read the table of a warm start, as the members that are kept read theirs."""
        if self.n_estimators < len(self):
            raise InputError(
                f"With warm_start=True, n_estimators={self.n_estimators} must be larger or equal "
                f"to the {len(self)} members already fitted."
            )
        if self.n_estimators == len(self):
            message = "Warm-start fitting without increasing n_estimators does not add members."
            warnings.warn(message, SteelyardWarning, stacklevel=3)
        X = self._read(X)
        labels = as_labels(y, X.shape[0])
        if not np.array_equal(labels.classes, self.classes_):
            raise InputError(
                f"A warm start needs the classes of the first fit, {self.classes_.tolist()}; "
                f"got {labels.classes.tolist()}."
            )
        if self.oob_score and not np.array_equal(labels.codes, self._class_rows.codes):
            raise InputError("oob_score=True needs the same rows in every fit of a warm start.")
        return X, labels, check_weights(weights, len(labels))

    def _fit_members(
        self, trainer: Trainer, weights: Floats | None, seeds: list[int], done: int
    ) -> list[Any]:
        def fit(numbered: tuple[int, int]) -> Any:
            member = self._fit_member(trainer, weights, numbered[1])
            self._report(numbered[0])
            return member

        numbered = enumerate(seeds, done + 1)
        if self._trees:
            return map_threads(fit, numbered, self.n_jobs if trainer.threaded else 1)
        # Other people's models may hold the GIL, or share a random generator between threads.
        return Parallel(self.n_jobs)(delayed(fit)(pair) for pair in numbered)

    def _score_out_of_bag(self, X: Any, labels: Labels) -> None:
        votes = np.zeros((len(labels), self.n_classes_))
        for index, seed in enumerate(self._member_seeds):
            unseen = np.flatnonzero(np.bincount(self._seen_rows(seed), minlength=len(labels)) == 0)
            if len(unseen):
                ask = partial(self._member_proba, index)
                votes[unseen] += self._in_blocks(ask, take_rows(X, unseen))
        voters = votes.sum(axis=1, keepdims=True)
        scored = voters[:, 0] > 0
        if not scored.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {count(int((~scored).sum()), 'row')} went to "
                "every member. They are NaN in oob_decision_function_, and no part of oob_score_. "
                "Use more members.",
                SteelyardWarning,
                stacklevel=3,
            )
        self.oob_decision_function_ = votes / np.where(voters > 0, voters, np.nan)
        truth, predicted = labels.values[scored], self.classes_[votes[scored].argmax(axis=1)]
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        self.oob_score_ = score(truth, predicted) if scored.any() else np.nan
