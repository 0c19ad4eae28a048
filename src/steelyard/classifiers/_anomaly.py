"""Anomaly detection, turned into a classifier by a few labels."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Array, Floats, Mask, Rows
from steelyard._checks import check_choice, check_number
from steelyard._table import take_rows
from steelyard.classifiers._base import read_training_rows
from steelyard.classifiers._calibration import Calibrator
from steelyard.classifiers._out_of_fold import hold_out, make_splits
from steelyard.classifiers._threshold import check_decision, flag, tune
from steelyard.exceptions import InputError
from steelyard.preprocessing import TableEncoder

_NAMES = ("isolation_forest", "one_class_svm", "local_outlier_factor")
_MOST_ROWS = 10_000  # The last two take quadratic time, and a sample gives the same profile.


class AnomalyClassifier(ClassifierMixin, BaseEstimator):
    """Learn what the majority looks like, and flag the rows that are unlike it.

    The detector never sees a rare row. The rare rows, and majority rows held out by fold, turn
    its scores into probabilities and set the threshold, so a handful is enough. It takes two
    classes.

    Parameters
    ----------
    detector : "isolation_forest", "one_class_svm", "local_outlier_factor" or object
        A named detector reads any table, and learns from up to 10,000 majority rows. Your own
        gets `X` as it is, and needs `fit` and either `score_samples` or `decision_function`.
        Which way its scores point is learnt from the labels.
    threshold : str or float
        A goal, as in `ThresholdClassifier`, or a probability.
    costs : dict or matrix, optional
        For the goal "cost".
    pos_label : label, optional
        The anomalous class. By default, the rarer.
    cv : int, splitter or list of splits
        A number means stratified folds that keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds and a named detector.
    n_jobs : int, optional
        Folds fitted at once.

    Attributes
    ----------
    detector_ : the detector fitted on the majority
    threshold_ : float
    pos_label_ : label
    encoder_ : TableEncoder or None
        What a named detector reads the table through.

    Examples
    --------
    >>> X = np.r_[np.random.default_rng(0).normal(size=(200, 2)), [[9, 0], [0, -9], [-8, 8]]]
    >>> model = AnomalyClassifier("local_outlier_factor").fit(X, [0] * 200 + [1] * 3)
    >>> model.predict([[0, 0], [10, 10]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        detector: Any = "isolation_forest",
        threshold: Any = "f1",
        *,
        costs: Any = None,
        pos_label: Any = None,
        cv: Any = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detector = detector
        self.threshold = threshold
        self.costs = costs
        self.pos_label = pos_label
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the detector, the probabilities and the threshold. A group's rows share a fold."""
        X, labels = read_training_rows(self, X, y)
        if len(labels.classes) > 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(labels.classes)} "
                "classes. Join the anomalous ones, as with merge_rare_classes(y, keep=[normal])."
            )
        positive, costs = check_decision(self, labels)
        self.pos_label_ = labels.name(positive)
        self.encoder_ = TableEncoder().fit(X) if self._is_named() else None
        X = self._encode(X)
        normal = labels.codes != positive

        splits = make_splits(self, X, labels, groups)
        score = partial(self._score_fold, X, normal)
        held_out = hold_out(score, splits, labels, None, self.n_jobs)
        self.calibrator_ = Calibrator(held_out, "sigmoid", probabilities=False)
        if isinstance(self.threshold, str):
            held_out = held_out._replace(scores=self.calibrator_(held_out.scores))
            self.threshold_ = tune(self.threshold, held_out, positive, costs)
        else:
            self.threshold_ = check_number("threshold", self.threshold, 0, 1)
        self._profile = self._learn(X, np.flatnonzero(normal))
        self.detector_ = self._profile.detector
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, at the class shares of the training rows."""
        check_is_fitted(self, "detector_")
        return self.calibrator_(self._profile.margins(self._encode(X)))

    def predict(self, X: Any) -> Array:
        """Return the class of each row, by the threshold."""
        return flag(self.predict_proba(X), self.classes_, self.pos_label_, self.threshold_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = isinstance(self.detector, str)
        return tags

    def _is_named(self) -> bool:
        if not hasattr(self.detector, "fit"):
            check_choice("detector, unless it is an estimator,", self.detector, _NAMES)
        return isinstance(self.detector, str)

    def _encode(self, X: Any) -> Any:
        return X if self.encoder_ is None else self.encoder_.encode(X)

    def _score_fold(self, X: Any, normal: Mask, train: Rows, test: Rows) -> Floats:
        return self._learn(X, train[normal[train]]).margins(take_rows(X, test))

    def _learn(self, X: Any, rows: Rows) -> "_Profile":
        if len(rows) < 2:
            raise InputError(
                f"A detector needs 2 rows of the majority class in every fold; found {len(rows)}."
            )
        random = check_random_state(self.random_state)
        if len(rows) > _MOST_ROWS:
            sample = take_rows(X, random.choice(rows, _MOST_ROWS, replace=False))
        else:
            sample = take_rows(X, rows)
        if self._is_named():
            detector = _fit_named(self.detector, sample, random)
        else:
            detector = clone(self.detector, safe=False)
            detector.fit(take_rows(X, rows))
        scores = _score(detector, sample)
        low, centre, high = np.quantile(scores, [0.05, 0.5, 0.95])
        return _Profile(detector, centre, (high - low) / 4 or scores.std() or 1)


class _Profile(NamedTuple):
    """A detector, and the scale of its scores on the majority.

    That scale can grow with the training rows, as the one-class SVM's does. Dividing it out lets
    what was learnt from the folds hold for the final detector.
    """

    detector: Any
    centre: float
    spread: float

    def margins(self, X: Any) -> Floats:
        # Some detectors' scores run to millions; one such row would flatten the sigmoid.
        squashed = np.arcsinh((_score(self.detector, X) - self.centre) / self.spread)
        return np.column_stack([-squashed, squashed])


def _fit_named(name: str, X: Any, random: np.random.RandomState) -> Any:
    from sklearn.ensemble import IsolationForest
    from sklearn.neighbors import LocalOutlierFactor
    from sklearn.svm import OneClassSVM

    if name == "isolation_forest":
        return IsolationForest(random_state=random.randint(2**31 - 1)).fit(X)
    if name == "one_class_svm":
        return OneClassSVM(nu=0.1).fit(X)
    # Identical rows have infinite density, which makes an outlier of every row beside them.
    distinct = X if sparse.issparse(X) else np.unique(X, axis=0)
    X = distinct if distinct.shape[0] > 1 else X[:2]
    return LocalOutlierFactor(min(20, X.shape[0] - 1), novelty=True).fit(X)


def _score(detector: Any, X: Any) -> Floats:
    for method in ("score_samples", "decision_function"):
        if hasattr(detector, method):
            return np.asarray(getattr(detector, method)(X), dtype=float)
    raise InputError(
        f"{type(detector).__name__} cannot score new rows: it needs score_samples or "
        "decision_function. For LocalOutlierFactor, set novelty=True."
    )
