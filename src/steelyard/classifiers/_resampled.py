"""Training on resampled rows, without the inflated probabilities."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from steelyard._arrays import Array, Floats
from steelyard._checks import check_choice
from steelyard._table import as_labels
from steelyard.base import follow_rows, is_sampler, seeded
from steelyard.classifiers._base import Wrapper, class_scores, fit_copy
from steelyard.classifiers._calibration import METHODS, Calibrator
from steelyard.classifiers._out_of_fold import cross_score
from steelyard.exceptions import InputError
from steelyard.metrics._costs import correct_probabilities
from steelyard.metrics._inputs import check_weights
from steelyard.under_sampling import RandomUnderSampler


class ResampledClassifier(Wrapper):
    """Resample, fit, and correct the probabilities back to the real class shares.

    `predict` gives the likeliest class after the correction, which is seldom the rare one. Wrap
    this in `ThresholdClassifier` to flag it.

    Parameters
    ----------
    estimator : classifier or pipeline
    sampler : object with fit_resample, optional
        By default, `RandomUnderSampler`.
    correction : "auto", "prior", "sigmoid" or "isotonic"
        "prior" rescales the odds by the change in class shares. It needs no extra fit, but
        assumes that resampling changed nothing else, as random under-sampling does. The others
        calibrate on real rows, out of fold. "auto" is "prior" for `RandomUnderSampler` and
        "sigmoid" otherwise.
    cv : int, splitter or list of splits
        A number means stratified folds that keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds, and a sampler that has no seed of its own.
    n_jobs : int, optional
        Folds fitted at once.

    Attributes
    ----------
    estimator_, sampler_ : those fitted on all rows
    real_counts_, trained_counts_ : ndarray
        Each class's rows, or total weight, before and after resampling.
    encoder_ : TableEncoder or None
        Set if a bare scikit-learn model was given text, dates or gaps that it cannot read. It
        works after the sampler, which sees the table as it is.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = ResampledClassifier(DummyClassifier()).fit([[0]] * 10, [0] * 8 + [1] * 2)
    >>> model.estimator_.predict_proba([[0]]).tolist(), model.predict_proba([[0]]).tolist()
    ([[0.5, 0.5]], [[0.8, 0.2]])
    """

    def __init__(
        self,
        estimator: Any,
        sampler: Any = None,
        *,
        correction: str = "auto",
        cv: Any = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.sampler = sampler
        self.correction = correction
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model. Weights follow their rows, and the rows of a group share a fold."""
        X, labels = self._begin_fit(X, y)
        weights = check_weights(sample_weight, len(labels))
        self.sampler_ = self._new_sampler()
        self.calibrator_ = None
        probabilities = hasattr(self.estimator, "predict_proba")
        if (correction := self._correction(probabilities)) != "prior":
            held_out = cross_score(self, self._fit_fold, X, labels, weights, groups, self._encode)
            self.calibrator_ = Calibrator(held_out, correction, probabilities=probabilities)
        X_new, y_new, weights_new = self._resample(self.sampler_, X, labels.values, weights)
        self.estimator_ = fit_copy(self.estimator, X_new, y_new, weights_new)
        trained = as_labels(y_new)
        self.real_counts_ = np.bincount(labels.codes, weights)
        self.trained_counts_ = np.zeros_like(self.real_counts_)
        places = [labels.code(label) for label in trained.classes.tolist()]
        self.trained_counts_[places] = np.bincount(trained.codes, weights_new)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities at the real class shares."""
        X = self._encode(X)
        scores = class_scores(self.estimator_, X, self.classes_)
        if self.calibrator_ is not None:
            return self.calibrator_(scores)
        return correct_probabilities(scores, self.trained_counts_, self.real_counts_)

    def predict(self, X: Any) -> Array:
        """Return the likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _new_sampler(self) -> Any:
        sampler = RandomUnderSampler() if self.sampler is None else self.sampler
        if not is_sampler(sampler):
            raise InputError(f"sampler must have a fit_resample method; got {sampler!r}.")
        if _transforms(sampler):
            raise InputError(
                "sampler holds a transformer, which new rows would never pass through. Put it in a "
                "pipeline before this classifier, or in the estimator."
            )
        if hasattr(sampler, "get_params"):
            return seeded(sampler, self.random_state)
        sampler = clone(sampler, safe=False)
        if getattr(sampler, "random_state", 0) is None:
            sampler.random_state = self.random_state
        return sampler

    def _correction(self, probabilities: bool) -> str:
        check_choice("correction", self.correction, ("auto", "prior", *METHODS))
        if self.correction == "prior" and not probabilities:
            raise InputError("correction='prior' needs a model with predict_proba. Use 'sigmoid'.")
        if self.correction != "auto":
            return self.correction
        exact = probabilities and isinstance(self.sampler_, RandomUnderSampler)
        return "prior" if exact else "sigmoid"

    def _fit_fold(self, X: Any, y: Array, weights: Floats | None) -> Any:
        return fit_copy(self.estimator, *self._resample(self._new_sampler(), X, y, weights))

    def _resample(
        self, sampler: Any, X: Any, y: Array, weights: Floats | None
    ) -> tuple[Any, Array, Floats | None]:
        X, y = sampler.fit_resample(X, y)
        weights = None if weights is None else follow_rows(sampler, "sample_weight", weights)
        return self._encode(X), y, weights


def _transforms(step: Any) -> bool:
    if hasattr(step, "steps"):
        return any(_transforms(inner) for _, inner in step.steps)
    return hasattr(step, "transform") and not is_sampler(step)
