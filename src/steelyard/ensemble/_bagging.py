"""The one piece of bagging logic: independent members, warm starts and out-of-bag results."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils.parallel import Parallel, delayed

from steelyard._arrays import Floats, Rows
from steelyard._checks import check_choice
from steelyard._table import Labels, as_labels, take_rows
from steelyard._threads import map_threads
from steelyard._trees import Trainer
from steelyard._wording import count
from steelyard.ensemble._base import Averaging
from steelyard.ensemble._draws import Draws, Origin
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.metrics._inputs import check_weights

_UNEVEN = 1.5


class Bagging(Averaging):
    """Members fitted apart from each other, each on rows that follow from its seed."""

    bootstrap: bool
    oob_score: Any
    warm_start: bool
    n_jobs: int | None
    _origins: list[Origin]

    def _prepare(self, X: Any, labels: Labels) -> tuple[Draws, Trainer]:
        """Check the parameters, and settle how rows are drawn and members fitted."""
        raise NotImplementedError

    def _fit_member(self, trainer: Trainer, weights: Floats | None, origin: Origin) -> Any:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. `sample_weight` follows each row into the members that draw it."""
        check_choice("bootstrap", self.bootstrap, (True, False))
        kept = len(getattr(self, "estimators_", [])) if self.warm_start else 0
        X, labels, weights = (self._read_more if kept else self._read_training)(X, y, sample_weight)
        draws, trainer = self._prepare(X, labels)
        if self.oob_score and not draws.leave_rows_out:
            raise InputError(
                "With these settings every member sees all the rows of some class, so there is no "
                "out-of-bag result. Use bootstrap=True, or oob_score=False."
            )
        origins = [(draws, seed) for seed in self._seeds(self.n_estimators)[kept:]]
        self._keep(kept, self._fit_members(trainer, weights, origins, kept))
        self._origins = (self._origins if kept else []) + origins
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
        same_rows = (np.array_equal(labels.codes, draws.codes) for draws, _ in self._origins)
        if self.oob_score and not all(same_rows):
            raise InputError("oob_score=True needs the same rows in every fit of a warm start.")
        return X, labels, check_weights(weights, len(labels))

    def _fit_members(
        self, trainer: Trainer, weights: Floats | None, origins: list[Origin], done: int
    ) -> list[Any]:
        def fit(numbered: tuple[int, Origin]) -> Any:
            member = self._fit_member(trainer, weights, numbered[1])
            self._report(numbered[0])
            return member

        numbered = enumerate(origins, done + 1)
        if self._trees:
            return map_threads(fit, numbered, self.n_jobs if trainer.threaded else 1)
        # Other people's models may hold the GIL, or share a random generator between threads.
        return Parallel(self.n_jobs)(delayed(fit)(pair) for pair in numbered)

    def _out_of_bag_rows(self, labels: Labels) -> Iterator[Rows]:
        """For each member, the rows that it votes on. It saw none of them.

        Most members never see a given common row. If they all voted, rare rows would have fewer
        votes and so wider scores, and would crowd the top of a ranking even on noise. So a class
        that is left out far more often than another gets only as many votes.
        """

        def unseen(draws: Draws, seed: int) -> Rows:
            return np.flatnonzero(np.bincount(draws.seen(seed), minlength=len(labels)) == 0)

        left_out = np.zeros(self.n_classes_)
        for origin in self._origins:
            left_out += np.bincount(labels.codes[unseen(*origin)], minlength=self.n_classes_)
        voters = np.where(left_out > 0, left_out / labels.counts, len(self))
        chances = np.where(voters > _UNEVEN * voters.min(), voters.min() / voters, 1)
        for draws, seed in self._origins:
            rows, random = unseen(draws, seed), np.random.default_rng([seed, 2])
            yield rows[random.random(len(rows)) < chances[labels.codes[rows]]]

    def _score_out_of_bag(self, X: Any, labels: Labels) -> None:
        votes = np.zeros((len(labels), self.n_classes_))
        for index, rows in enumerate(self._out_of_bag_rows(labels)):
            if len(rows):
                ask = partial(self._member_proba, index)
                votes[rows] += self._in_blocks(ask, take_rows(X, rows))
        voters = votes.sum(axis=1, keepdims=True)
        scored = voters[:, 0] > 0
        if not scored.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {count(int((~scored).sum()), 'row')} got no "
                "vote. They are NaN in oob_decision_function_, and no part of oob_score_. "
                "Use more members.",
                SteelyardWarning,
                stacklevel=3,
            )
        self.oob_decision_function_ = votes / np.where(voters > 0, voters, np.nan)
        truth, predicted = labels.values[scored], self.classes_[votes[scored].argmax(axis=1)]
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        self.oob_score_ = score(truth, predicted) if scored.any() else np.nan
