"""The self-paced ensemble."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Floats, Rows
from steelyard._checks import check_count
from steelyard.ensemble._base import Averaging
from steelyard.ensemble._draws import UnderSampling
from steelyard.ensemble._members import make_trainer
from steelyard.over_sampling.base import apportion


class SelfPacedEnsembleClassifier(Averaging):
    """Under-sampling that moves from easy rows to hard ones as members are added (Liu et al. 2020).

    A row's hardness is the probability that the members so far deny to its class. Rows are put in
    bins by hardness. At first every bin gives a sample the same total hardness; by the end every
    bin gives the same number of rows, so the few hard ones are drawn often.

    Parameters
    ----------
    estimator : classifier, optional
        The member. The default is a decision tree.
    n_estimators : int
        The number of members.
    k_bins : int
        The number of hardness bins.
    sampling_strategy : str, float, dict or callable
        How many rows of each class a member draws, as in `RandomUnderSampler`.
    replacement : bool
        Whether it draws them with replacement. If not, other bins make up for one that runs out.
    n_jobs : int, optional
        Threads for predictions. None uses every free core.
    random_state : int or RandomState, optional
        Seeds the samples and the members.
    verbose : int
        If positive, count the members on standard error.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> SelfPacedEnsembleClassifier(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        k_bins: int = 5,
        sampling_strategy: Any = "all",
        replacement: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.k_bins = k_bins
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members in turn. `sample_weight` follows each row into those that draw it."""
        check_count("k_bins", self.k_bins)
        X, labels, weights = self._read_training(X, y, sample_weight)
        sampling = UnderSampling(self.sampling_strategy, self.replacement, labels)
        self.estimator_, self.estimators_ = self._template(), []
        size = sampling.sizes.sum()
        trainer = make_trainer(self.estimator_, X, labels, size, self._compiled_from)
        by_class = [labels.rows(code) for code in range(self.n_classes_)]
        votes = np.zeros((len(labels), self.n_classes_))
        for done, seed in enumerate(self._seeds(self.n_estimators)):
            if done:
                votes += self._in_blocks(partial(self._member_proba, done - 1), X)
            pace = math.tan(math.pi / 2 * done / self.n_estimators)
            random, parts = np.random.default_rng(seed), list(by_class)
            for code, wanted in sampling.targets.items():
                hardness = 1 - votes[parts[code], code] / max(done, 1)
                parts[code] = parts[code][self._draw(hardness, wanted, pace, random)]
            rows = np.concatenate(parts)
            member = trainer.fit(rows, None if weights is None else weights[rows], seed)
            self.estimators_.append(member)
            self._report(done + 1)
        return self

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' importances."""
        check_is_fitted(self, "estimators_")
        return self._mean_importances(self.estimators_)

    def _template(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _draw(self, hardness: Floats, wanted: int, pace: float, random: Any) -> Rows:
        if wanted == len(hardness):
            return random.choice(wanted, wanted, self.replacement)
        return draw_by_hardness(hardness, wanted, pace, self.k_bins, self.replacement, random)


def draw_by_hardness(
    hardness: Floats, wanted: int, pace: float, n_bins: int, replacement: bool, random: Any
) -> Rows:
    """Draw positions, from each bin in proportion to 1 / (its mean hardness + `pace`)."""
    low, high = hardness.min(), hardness.max()
    if low == high:
        return random.choice(len(hardness), wanted, replacement)
    bins = np.minimum(((hardness - low) / (high - low) * n_bins).astype(np.int32), n_bins - 1)
    filled = [rows for b in range(n_bins) if len(rows := np.flatnonzero(bins == b))]
    weights = 1 / (np.array([hardness[rows].mean() for rows in filled]) + pace)
    sizes = np.array([len(rows) for rows in filled])
    ties = np.random.RandomState(random.bit_generator)
    quotas = apportion(wanted, weights, ties)
    while not replacement and (quotas > sizes).any():
        quotas = np.minimum(quotas, sizes)
        quotas += apportion(wanted - quotas.sum(), weights * (quotas < sizes), ties)
    draws = zip(filled, quotas, strict=True)
    return np.concatenate([random.choice(rows, quota, replacement) for rows, quota in draws])
