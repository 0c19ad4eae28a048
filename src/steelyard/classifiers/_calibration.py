"""From held-out scores to probabilities, by scikit-learn's calibration."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from steelyard._arrays import Floats
from steelyard.classifiers._out_of_fold import HeldOut
from steelyard.exceptions import InputError

METHODS = ("sigmoid", "isotonic")


class Calibrator:
    """Maps a column of scores for each class to a column of probabilities for each.

    Probabilities are calibrated as log-odds. On that scale a sigmoid can leave a right model
    alone, or undo a shift of class shares exactly; on the raw scale it can do neither.
    """

    def __init__(self, held_out: HeldOut, method: str, *, probabilities: bool) -> None:
        scores, codes, weights = held_out
        if len(np.unique(codes)) < 2:
            raise InputError("Calibrating needs held-out rows of two classes. Choose another cv.")
        self._floor = None
        if probabilities:
            # A forest's 0 means "less than one vote", not "a trillion to one".
            self._floor = max(scores[scores > 0].min(initial=1e-3) / 2, 1e-12)
        self._columns = np.unique(codes)
        everything = np.arange(len(codes))
        self._model = CalibratedClassifierCV(
            _Margins(), method=method, cv=[(everything, everything)], ensemble=True
        ).fit(self._margins(scores), codes, sample_weight=weights)

    def __call__(self, scores: Floats) -> Floats:
        probabilities = np.zeros(scores.shape)
        probabilities[:, self._columns] = self._model.predict_proba(self._margins(scores))
        return probabilities

    def _margins(self, scores: Floats) -> Floats:
        scores = scores[:, self._columns]
        if self._floor is None:
            return scores
        return np.log(np.maximum(scores, self._floor) / np.maximum(1 - scores, self._floor))


class _Margins(ClassifierMixin, BaseEstimator):
    """Hands ready-made margins to scikit-learn, which calibrates only classifiers."""

    # The weights are for the calibration, so routing need not bring them here.
    __metadata_request__fit = {"sample_weight": False}  # noqa: RUF012

    def fit(self, X: Floats, y: Any, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Floats) -> Floats:
        return X[:, 1] if X.shape[1] == 2 else X

    def predict(self, X: Floats) -> Any:
        return self.classes_[X.argmax(axis=1)]
