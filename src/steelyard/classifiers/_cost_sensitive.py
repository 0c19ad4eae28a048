"""Learning and deciding when mistakes differ in cost."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from steelyard._arrays import Array, Floats
from steelyard._checks import check_choice
from steelyard._table import Labels, as_table
from steelyard.classifiers._base import Wrapper, class_scores, fit_copy
from steelyard.classifiers._calibration import METHODS, Calibrator
from steelyard.classifiers._out_of_fold import cross_score
from steelyard.exceptions import InputError
from steelyard.metrics._costs import cheapest, check_costs
from steelyard.metrics._inputs import check_amounts, check_weights, positive_code
from steelyard.metrics._ranking import ratio


class CostSensitiveClassifier(Wrapper):
    """Make the mistakes that cost least (Elkan 2001).

    Parameters
    ----------
    estimator : classifier or pipeline
    costs : dict, matrix, "balanced" or None
        A dict gives the cost of getting a row of each class wrong, 1 if left out. A cost may be
        the name of a column of `X`, as in `{"fraud": "amount", "ok": 5}`. A matrix is laid out
        `[true, predicted]`, with the classes sorted. "balanced" makes each class as a whole
        equally dear. None is "balanced", unless `row_costs` are given: then every cost is 1.
    method : "decision" or "weights"
        "decision" trains as usual, and predicts the class of least expected cost. "weights"
        trains with each row weighted by its mean cost when wrong, and predicts as usual.
    calibration : "sigmoid", "isotonic" or None
        How "decision" calibrates the probabilities, out of fold. None trusts the model's own.
    pos_label : label, optional
        The class that a single column of `row_costs` is for. By default, the rarest.
    cv : int, splitter or list of splits
        A number means stratified folds that keep `groups` together.
    random_state : int, RandomState or None
        Seeds the folds.
    n_jobs : int, optional
        Folds fitted at once.

    Attributes
    ----------
    costs_ : ndarray
        The cost matrix, with 1 for a cost that is read from a column.
    estimator_ : the model fitted on all rows
    encoder_ : TableEncoder or None
        Set if a bare scikit-learn model was given text, dates or gaps that it cannot read.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 10, [0] * 8 + [1] * 2
    >>> model = CostSensitiveClassifier(DummyClassifier(), {1: 5}, calibration=None).fit(X, y)
    >>> model.predict_proba([[0]]).tolist(), model.predict([[0]]).tolist()
    ([[0.8, 0.2]], [1])
    """

    def __init__(
        self,
        estimator: Any,
        costs: Any = None,
        *,
        method: str = "decision",
        calibration: str | None = "sigmoid",
        pos_label: Any = None,
        cv: Any = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.method = method
        self.calibration = calibration
        self.pos_label = pos_label
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, row_costs: Any = None
    ) -> Self:
        """Fit the model. The rows of a group share a fold.

        `row_costs` multiply `costs`. One column holds each row's cost if it is of the positive
        class and is missed. A column for each class holds its cost if it is of that class.
        """
        check_choice("method", self.method, ("decision", "weights"))
        check_choice("calibration", self.calibration, (*METHODS, None))
        X, labels = self._begin_fit(X, y)
        weights = check_weights(sample_weight, len(labels))
        self.pos_label_ = labels.name(positive_code(self.classes_, labels.counts, self.pos_label))
        self._needs_row_costs = row_costs is not None
        self.costs_ = self._cost_matrix(labels, weights)
        stakes = self._stakes(X, len(labels), row_costs)
        X = self._encode(X)
        self.calibrator_ = None
        probabilities = hasattr(self.estimator, "predict_proba")
        if self.method == "weights":
            weights = self._training_weights(labels, stakes, weights)
        elif self.calibration:
            fit = partial(fit_copy, self.estimator)
            held_out = cross_score(self, fit, X, labels, weights, groups)
            self.calibrator_ = Calibrator(held_out, self.calibration, probabilities=probabilities)
        elif not probabilities:
            raise InputError("With calibration=None, the estimator needs predict_proba.")
        self.estimator_ = fit_copy(self.estimator, X, labels.values, weights)
        return self

    def predict(self, X: Any, row_costs: Any = None) -> Array:
        """Return the cheapest class for each row. `row_costs` are as in `fit`."""
        if self.method == "weights":
            if row_costs is not None:
                raise InputError("method='weights' uses row_costs in fit only. Use 'decision'.")
            X = self._encode(X)
            return self.estimator_.predict(X)
        probabilities = self.predict_proba(X)
        if row_costs is None and self._needs_row_costs:
            raise InputError(
                "method='decision' needs the new rows' costs too. Pass row_costs to predict, name "
                "a column of X in costs, or use method='weights'."
            )
        stakes = self._stakes(X, len(probabilities), row_costs)
        return self.classes_[cheapest(probabilities * stakes, self.costs_)]

    @available_if(
        lambda self: self.method == "decision" or hasattr(self.estimator, "predict_proba")
    )
    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities: calibrated under "decision", tilted by cost under "weights"."""
        X = self._encode(X)
        scores = class_scores(self.estimator_, X, self.classes_)
        return scores if self.calibrator_ is None else self.calibrator_(scores)

    def _cost_columns(self) -> dict[Any, str]:
        costs = self.costs if isinstance(self.costs, Mapping) else {}
        return {label: name for label, name in costs.items() if isinstance(name, str)}

    def _cost_matrix(self, labels: Labels, weights: Floats | None) -> Floats:
        costs = self.costs
        if costs is None:
            costs = {} if self._needs_row_costs else "balanced"
        if isinstance(costs, str) and costs == "balanced":
            totals = np.bincount(labels.codes, weights)
            costs = dict(zip(self.classes_.tolist(), ratio(totals.max(), totals, 0), strict=True))
        if isinstance(costs, Mapping):
            costs = {**costs, **dict.fromkeys(self._cost_columns(), 1)}
        return check_costs(costs, self.classes_)

    def _stakes(self, X: Any, rows: int, row_costs: Any) -> Floats:
        """Return what multiplies each row's costs, were it of each class."""
        classes = self.classes_.tolist()
        stakes = np.ones((rows, len(classes)))
        if row_costs is not None:
            given = check_amounts("row_costs", row_costs, (rows,), stakes.shape)
            stakes[:, slice(None) if given.ndim == 2 else classes.index(self.pos_label_)] = given
        for label, name in self._cost_columns().items():
            table = as_table(X)
            [column] = table.positions(name)
            if column not in table.numeric:
                raise InputError(f"Cost column {name!r} must hold numbers.")
            amounts = check_amounts(f"Cost column {name!r}", table.floats(column), (rows,))
            stakes[:, classes.index(label)] *= amounts
        return stakes

    def _training_weights(self, labels: Labels, stakes: Floats, weights: Floats | None) -> Floats:
        regret = (self.costs_ - self.costs_.diagonal()[:, None]).sum(axis=1)
        costs = regret[labels.codes] * stakes[np.arange(len(labels)), labels.codes]
        # With a mean of 1, the costs' unit does not change how strongly a model is regularised.
        if not (mean := np.average(costs, weights=weights)):
            raise InputError("Every row's cost is zero, so there is nothing to learn.")
        return costs / mean * (1 if weights is None else weights)
