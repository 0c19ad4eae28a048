"""The one piece of boosting logic, SAMME (Zhu et al. 2009), on all rows or on samples of them."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Array, Floats
from steelyard._checks import check_choice, check_number
from steelyard._table import Labels
from steelyard.ensemble._base import Ensemble
from steelyard.ensemble._draws import Draws, Origin, SamplerViews, UnderSampling
from steelyard.ensemble._members import make_trainer, member_codes
from steelyard.exceptions import InputError, SteelyardWarning

_ROUNDING = 1e-12
_TINY = 1e-100  # Keeps a sample's weights from all rounding to zero.


class AdaBoost(Ensemble, ensemble.AdaBoostClassifier):
    """scikit-learn's AdaBoost, with quicker trees. It is the default member of an EasyEnsemble."""

    _tries = 1
    get_metadata_routing = BaseEstimator.get_metadata_routing  # The parent class refuses it.

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost, starting from `sample_weight`."""
        if not check_number("learning_rate", self.learning_rate):
            raise InputError("learning_rate must be above 0.")
        X, labels, weights = self._read_training(X, y, sample_weight)
        self.estimator_ = self._template()
        self.estimators_ = []
        self._origins: list[Origin] = []
        self.estimator_weights_ = np.zeros(self.n_estimators)
        self.estimator_errors_ = np.ones(self.n_estimators)
        self._boost_rounds(X, labels, np.ones(len(labels)) if weights is None else weights)
        return self

    def _boost_rounds(self, X: Any, labels: Labels, initial: Floats) -> None:
        # A `RandomState` would shuffle a whole class, which takes longer than the round itself.
        draws = Draws(labels.codes, self._under_sampling(labels), generator=np.random.default_rng)
        sizes, codes = draws.sampling.sizes, draws.codes
        trainer = make_trainer(self.estimator_, X, labels, sizes.sum(), self._compiled_from)
        # A class counts for as much as it does in the samples, so that a member's error is
        # measured on the distribution that it was fitted to.
        rates = sizes / labels.counts
        weights = initial * rates[codes]
        for seeds in np.reshape(self._seeds(self.n_estimators * self._tries), (-1, self._tries)):
            weights /= weights.sum()
            for seed in seeds.tolist():
                rows = draws.sample(seed)
                drawn = (weights[rows] + _TINY * (initial[rows] > 0)) / rates[codes[rows]]
                member = trainer.fit(rows, drawn / (drawn.sum() or 1), seed)
                wrong = member_codes(member, trainer.X, labels.classes) != codes
                error = float(np.einsum("i,i", weights, wrong))
                if vote := self._vote(error):
                    break
            if vote or not len(self):  # If no first member beats chance, one is kept, with no vote.
                self.estimator_weights_[len(self)], self.estimator_errors_[len(self)] = vote, error
                self.estimators_.append(member)
                self._origins.append((draws, seed))
            if not (vote and error):
                return
            weights *= np.array([math.exp(-vote), 1.0]).take(wrong.view(np.uint8))

    def _vote(self, error: float) -> float:
        if error >= 1 - 1 / self.n_classes_ - _ROUNDING:
            return 0.0
        if error == 0:  # A perfect member outvotes all the others.
            return 1 + self.estimator_weights_.sum()
        return self.learning_rate * math.log((1 - error) / error * (self.n_classes_ - 1))

    def _template(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    def _under_sampling(self, labels: Labels) -> UnderSampling:
        return UnderSampling({}, False, labels)

    @property
    def feature_importances_(self) -> Floats:
        """The members' importances, weighted by their votes."""
        check_is_fitted(self, "estimators_")
        votes = self.estimator_weights_[: len(self)]
        return self._mean_importances(self.estimators_, votes if votes.any() else None)

    def decision_function(self, X: Any) -> Floats:
        """The margin of each class, or for two classes that of the second."""
        return self._margins(self._shares(X))

    def predict_proba(self, X: Any) -> Floats:
        """A softmax of the margins. It ranks rows well, but is far from calibrated."""
        return self._softmax(self._shares(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(self._margins, self._staged_shares(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._softmax, self._staged_shares(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return (self.classes_[shares.argmax(axis=1)] for shares in self._staged_shares(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Accuracy after each round."""
        stages = self.staged_predict(X)
        return (accuracy_score(y, predicted, sample_weight=sample_weight) for predicted in stages)

    def _running_votes(self, X: Any) -> Iterator[Floats]:
        """The votes for each class so far. Every stage is the same array."""
        votes, each = np.zeros((X.shape[0], self.n_classes_)), np.eye(self.n_classes_)
        for member, vote in zip(self.estimators_, self.estimator_weights_, strict=False):
            votes += (vote * each).take(member_codes(member, X, self.classes_), axis=0)
            yield votes

    def _shares(self, X: Any) -> Floats:
        X = self._read(X)
        return _as_shares(self._in_blocks(lambda block: [*self._running_votes(block)][-1], X))

    def _staged_shares(self, X: Any) -> Iterator[Floats]:
        return map(_as_shares, self._running_votes(self._read(X)))

    def _margins(self, shares: Floats) -> Floats:
        margins = (self.n_classes_ * shares - 1) / (self.n_classes_ - 1)
        return margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins

    def _softmax(self, shares: Floats) -> Floats:
        return softmax(shares * self.n_classes_ / (self.n_classes_ - 1) ** 2, axis=1)


class RUSBoostClassifier(SamplerViews, AdaBoost):
    """AdaBoost in which every round is fitted on a random under-sample (Seiffert et al. 2010).

    A round's error is measured on all rows, with the classes weighted as the samples weight them.
    A round that is no better than chance is drawn again, up to 20 times.

    Parameters
    ----------
    estimator : classifier, optional
        The member, which must take sample weights. The default is a tree of depth 1.
    n_estimators : int
        The number of rounds. There are fewer if a member makes no error, or none beats chance.
    learning_rate : float
        Scales each member's vote.
    algorithm : str
        Has no effect: the algorithm is SAMME.
    sampling_strategy : str, float, dict or callable
        How many rows of each class a round draws, as in `RandomUnderSampler`.
    replacement : bool
        Whether it draws them with replacement.
    random_state : int or RandomState, optional
        Seeds the samples and the members.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each round's vote and weighted error.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> RUSBoostClassifier(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]
    """

    _tries = 20

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "deprecated",
        sampling_strategy: Any = "auto",
        replacement: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            learning_rate=learning_rate,
            random_state=random_state,
        )
        self.algorithm = algorithm
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost, starting from `sample_weight`."""
        check_choice("algorithm", self.algorithm, ("deprecated", "SAMME", "SAMME.R"))
        if self.algorithm != "deprecated":
            message = "The `algorithm` parameter is deprecated: boosting always uses SAMME."
            warnings.warn(message, FutureWarning, stacklevel=2)
        super().fit(X, y, sample_weight)
        if not self.estimator_weights_.any():
            message = "No member did better than chance, so all classes get the same probability."
            warnings.warn(message, SteelyardWarning, stacklevel=2)
        return self

    def _under_sampling(self, labels: Labels) -> UnderSampling:
        return UnderSampling(self.sampling_strategy, self.replacement, labels)


def _as_shares(votes: Floats) -> Floats:
    totals = votes.sum(axis=1, keepdims=True)
    return votes / totals if totals.any() else np.full_like(votes, 1 / votes.shape[1])
