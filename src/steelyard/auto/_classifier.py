"""The estimator."""

import math
import warnings
from numbers import Real
from time import monotonic
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Array, Floats, row_spans
from steelyard._checks import check_number
from steelyard._folds import Folds, Notice
from steelyard._progress import Advance, reporting
from steelyard._table import Kind, Labels, as_labels, as_table
from steelyard._table.containers import is_frame
from steelyard.auto._assessment import Aim, assess, describe_members
from steelyard.auto._blas import serial_blas
from steelyard.auto._features import fit_encoder, learn_features
from steelyard.auto._fitting import HeldOut, hold_contests
from steelyard.auto._fold import Data
from steelyard.auto._importance import measure_importances
from steelyard.auto._inputs import dense_table, split_rows
from steelyard.auto._members import MEMBERS
from steelyard.auto._model import Model, Rule, Threshold
from steelyard.auto._summary import report, summarise
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.metrics._costs import check_costs
from steelyard.metrics._inputs import check_weights, positive_code
from steelyard.metrics._thresholds import costs_for_goal
from steelyard.preprocessing import TableEncoder

_TRAINING_SHARE = 0.75  # Of a time limit. The rest is for blending, scores and importances.
_LATE = "The time limit cut training short. With more time the model may be better."


class AutoClassifier(ClassifierMixin, BaseEstimator):
    """A blend of models that ranks a rare class well, with calibrated probabilities.

    It takes a raw table: numbers, categories, dates, missing values and identifiers. Boosted
    trees, a forest and kernel machines are trained on folds that leak nothing.
    Their held-out predictions set the blend and the threshold, and give the scores.

    Parameters
    ----------
    threshold : str or float, optional
        What `predict` aims for: "f1" (or "f2", "f0.5", ...), "gmean", "cost", "recall=0.9",
        "precision=0.8" or "alerts=0.01". By default "f1", or "cost" if there are `costs`. With
        two classes, a number fixes the threshold.
    costs : dict or matrix, optional
        The cost of getting a row of each class wrong, such as ``{"fraud": 5}``, where other
        classes cost 1. Or a matrix, with a row for each true class and a column for each guess.
    pos_label : label, optional
        Of two classes, the one that the threshold and the scores are about. By default the rarer.
    groups : str or column, optional
        Rows of one group, such as a patient's, stay in one fold. A column named here is no feature.
    time : str or column, optional
        Folds then train on the past and test on what follows. A column named here is no feature.
    time_limit : float, optional
        Seconds. Training stops early to end at about this time, so results may then vary by run.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads: by default, the free cores. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
    pos_label_ : label or None
        None if there are more than two classes.
    threshold_ : float or None
        The probability of `pos_label_` from which it is predicted.
    scores_ : dict of str to Score
        Out-of-fold `average_precision`, `roc_auc`, `brier`, `precision`, `recall`, `f1` and
        `balanced_accuracy`, each with a 95% interval. Means over classes if there are many.
    members_ : dict of str to dict
        Each member's `weight` in the blend, and its own out-of-fold `average_precision`.
    importances_ : dict of str to float
        Each column's share of the harm done by shuffling one, largest first.
    notices_ : list of Notice
        What was done to the table or the folds: a `code` and a `message`.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> random = np.random.default_rng(0)
    >>> claims = pl.DataFrame({"amount": random.normal(size=200), "noise": random.normal(size=200)})
    >>> verdict = np.where(claims["amount"] > 1.2, "fraud", "ok")
    >>> model = AutoClassifier().fit(claims, verdict)
    >>> model.predict(pl.DataFrame({"noise": [0.0, None], "amount": [2.0, -1.0]})).tolist()
    ['fraud', 'ok']
    >>> list(model.importances_)
    ['amount', 'noise']
    """

    _members = MEMBERS
    _warned = ("interpolated_rows", "oversampled_copies")  # The notices that are also warnings.
    _encoder: TableEncoder
    _model: Model
    _rule: Rule
    _file_columns: list[dict[str, Any]] | None  # How the command line read the training file.

    def __init__(
        self,
        *,
        threshold: str | float | None = None,
        costs: Any = None,
        pos_label: Any = None,
        groups: Any = None,
        time: Any = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.costs = costs
        self.pos_label = pos_label
        self.groups = groups
        self.time = time
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        progress: bool | Advance = True,
    ) -> Self:
        """Train, blend, choose the threshold and score.

        Parameters
        ----------
        X : frame, array or sparse matrix
        y : column of labels
        sample_weight : column of float, optional
            How many rows each row stands for. Probabilities and scores are for that population.
        groups, time : str or column, optional
            In place of the parameters of the same names.
        progress : bool or callable
            Whether a long fit shows its progress, or a function to call with (done, total).
        """
        deadline = self._deadline()
        table = dense_table(X)
        labels = as_labels(y, len(table))
        given = check_weights(sample_weight, len(table))
        weights = np.ones(len(table)) if given is None else given
        aim = self._aim(labels, weights)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        groups, time = (
            self.groups if groups is None else groups,
            self.time if time is None else time,
        )
        folds = split_rows(table, labels, weights, groups, time, seed, self.n_jobs)
        for notice in folds.notices:
            if notice.code in self._warned:
                warnings.warn(notice.message, SteelyardWarning, stacklevel=2)
        with serial_blas(), reporting(progress, "Fitting", "members") as advance:
            self._learn(folds, weights, aim, seed, deadline, advance)
        self.classes_, self.n_features_in_ = labels.classes, table.shape[1]
        if is_frame(table.native) and all(isinstance(name, str) for name in table.names):
            self.feature_names_in_ = np.array(table.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, in the order of `classes_`."""
        check_is_fitted(self)
        if sparse.issparse(X) and X.ndim == 2 and X.shape[0]:
            rows = X.tocsr()
            spans = row_spans(rows.shape, 1 << 24)
            return np.vstack([self.predict_proba(rows[span].toarray()) for span in spans])
        table = as_table(X)
        if self._encoder.named_ and is_frame(table.native):
            used = set(self._encoder.sources_)  # What other columns hold is no concern of ours.
            others = [j for j, name in enumerate(table.names) if str(name) not in used]
            table = table.with_kinds(dict.fromkeys(others, Kind.IDENTIFIER))
        elif table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but AutoClassifier is expecting "
                f"{self.n_features_in_} features as input."
            )
        with serial_blas():
            return self._model.probabilities(self._encoder.encode(table), self.n_jobs)

    def predict(self, X: Any) -> Array:
        """Return the labels that the chosen threshold gives, which need not be the likeliest."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: Floats) -> Array:
        """Return what `predict` would, from the result of `predict_proba`."""
        check_is_fitted(self)
        return self.classes_[self._rule.decide(np.asarray(probabilities))]

    def summary(self) -> str:
        """Return the scores, the threshold, the blend and the columns that matter, as text."""
        check_is_fitted(self)
        return summarise(self)

    def to_dict(self) -> dict[str, Any]:
        """Return what `summary` tells, as plain values with None for what is undefined."""
        check_is_fitted(self)
        return report(self)

    @property
    def threshold_(self) -> float | None:
        return self._rule.value if isinstance(self._rule, Threshold) else None

    @property
    def pos_label_(self) -> Any:
        return self.classes_.tolist()[self._model.positive] if len(self.classes_) == 2 else None

    @property
    def feature_importances_(self) -> Floats:
        """`importances_` in the order of the input's columns, with 0 for an identifier."""
        shares = np.zeros(self.n_features_in_)
        for column in self._encoder.columns_:
            shares[column["position"]] = self.importances_.get(column["name"], 0)
        return shares

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _deadline(self) -> float:
        if self.time_limit is None:
            return math.inf
        return monotonic() + _TRAINING_SHARE * check_number("time_limit", self.time_limit)

    def _aim(self, labels: Labels, weights: Floats) -> Aim:
        two = len(labels.classes) == 2
        costs = None if self.costs is None else check_costs(self.costs, labels.classes)
        if not two and (self.pos_label is not None or isinstance(self.threshold, Real)):
            raise InputError(
                f"pos_label and a fixed threshold need two classes; y has {len(labels.classes)}."
            )
        positive = positive_code(labels.classes, np.bincount(labels.codes, weights), self.pos_label)
        if isinstance(self.threshold, Real):
            return Aim(check_number("threshold", self.threshold, 0, 1), costs, positive)
        goal = ("f1" if costs is None else "cost") if self.threshold is None else self.threshold
        costs = costs_for_goal(goal, costs, len(labels.classes))
        return Aim(goal if costs is None else "cost", costs, positive)

    def _learn(
        self,
        folds: Folds,
        weights: Floats,
        aim: Aim,
        seed: int,
        deadline: float,
        advance: Advance,
    ) -> None:
        random, n_classes = np.random.default_rng(seed), len(folds.labels.classes)
        encoder = fit_encoder(folds.table)
        encoded = encoder.encode(folds.table)
        features = learn_features(encoded, encoder.categorical_)
        encoded = np.ascontiguousarray(encoded)
        units = random.permutation(folds.units.max() + 1)[folds.units]
        data = Data(encoded, features, folds.labels.codes.astype(np.intp), weights, units)
        held = HeldOut.of(folds, data, random)
        codes = [aim.positive] if n_classes == 2 else list(range(n_classes))
        contests = hold_contests(
            self._members, folds, data, held, codes, random, deadline, self.n_jobs, advance
        )
        late = [Notice("time_limit", _LATE)] if monotonic() > deadline else []
        self._rule, self.scores_ = assess(contests, held, units, aim, seed)
        # Folds in time have not seen the latest rows, so only the model of all rows is kept.
        shipped = slice(None) if folds.time is None else slice(-1, None)
        blends = tuple(contest.blend(shipped) for contest in contests)
        self._encoder, self._model = encoder, Model(features.curves, blends, aim.positive)
        self._file_columns = None
        self.goal_, self.n_folds_ = aim.goal, len(folds.splits)
        self.members_, self.notices_ = describe_members(contests, held), [*folds.notices, *late]
        names, owners = np.unique(encoder.sources_, return_inverse=True)
        shares = measure_importances(contests, data, held, owners, random, self.n_jobs)
        order = np.argsort(-shares, kind="stable")
        self.importances_ = dict(zip(names[order].tolist(), shares[order].tolist(), strict=True))
