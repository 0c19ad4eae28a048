"""Bagging of any classifier on balanced samples."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Floats, Rows
from steelyard._checks import check_choice
from steelyard._table import Labels, as_table, take_rows
from steelyard._trees import Trainer, is_tree, tree_trainer
from steelyard.base import is_sampler
from steelyard.classifiers._base import is_bare, is_raw
from steelyard.ensemble._bagging import Bagging
from steelyard.ensemble._base import by_input_column
from steelyard.ensemble._boosting import AdaBoost
from steelyard.ensemble._draws import Draws, Origin, UnderSampling, resolve_size
from steelyard.ensemble._members import CloningTrainer, make_trainer, member_proba, take_columns
from steelyard.exceptions import InputError
from steelyard.over_sampling.base import apportion
from steelyard.pipeline import Pipeline
from steelyard.preprocessing import TableEncoder


class BalancedBaggingClassifier(Bagging):
    """Bagging in which every bag is resampled before its member is fitted.

    A bag holds each class in its share of the table, and at least one row of each.

    Parameters
    ----------
    estimator : classifier, optional
        The member. The default is a decision tree.
    n_estimators : int
        The number of members.
    max_samples, max_features : int or float
        The rows in a bag before it is resampled, and its columns: a count, or a share.
    bootstrap, bootstrap_features : bool
        Whether those rows, and those columns, are drawn with replacement.
    oob_score : bool or callable
        Score each row with the members that never saw it: by accuracy, or by this metric.
    warm_start : bool
        Keep the members of the last fit, and add to them.
    sampling_strategy : str, float, dict or callable
        The class sizes to resample each bag to. Unless it is "auto", it overrides the sampler's.
    replacement : bool
        Whether the default sampler draws with replacement.
    n_jobs : int, optional
        Threads for trees, where None uses every free core. Processes for other members, where
        None uses one.
    random_state : int or RandomState, optional
        Seeds the bags, the samplers and the members.
    verbose : int
        If positive, count the members on standard error.
    sampler : sampler, optional
        Resamples each bag. The default is random under-sampling.

    Attributes
    ----------
    estimators_ : list of Pipeline
        Each member, as the steps "sampler" and "classifier".
    oob_decision_function_ : ndarray of shape (rows, classes)
        Out-of-bag probabilities, if `oob_score` is set. `oob_score_` is their score.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> BalancedBaggingClassifier(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]
    """

    _compiled_from = 30_000

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        warm_start: bool = False,
        sampling_strategy: Any = "auto",
        replacement: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        sampler: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.sampler = sampler

    @property
    def estimators_samples_(self) -> list[Rows]:
        """The rows in each bag, before it was resampled."""
        return [np.concatenate(draws.bag(seed)) for draws, seed in self._origins]

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' importances."""
        check_is_fitted(self, "estimators_")
        totals = np.zeros(self._width)
        for member, columns in zip(self.estimators_, self.estimators_features_, strict=True):
            importances = member[-1].feature_importances_
            if "encoder" in member.named_steps:
                importances = by_input_column(importances, member["encoder"])
            np.add.at(totals, columns, importances)
        return by_input_column(totals, self.encoder_)

    @available_if(lambda self: hasattr(self._classifier(), "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The mean of the members' decision functions."""

        def ask(index: int, block: Any) -> Floats:
            member, columns = self._member(index, block)
            return member.decision_function(columns)

        return self._mean(ask, X)

    def _classifier(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _template(self) -> Any:
        if self.sampler is None:
            return self._classifier()
        return _pipeline(sampler=self.sampler, classifier=self._classifier())

    def _prepare(self, X: Any, labels: Labels) -> tuple[Draws, Trainer]:
        check_choice("bootstrap_features", self.bootstrap_features, (True, False))
        self._width = X.shape[1]
        self._n_columns = resolve_size("max_features", self.max_features, self._width)
        size = resolve_size("max_samples", self.max_samples, len(labels))
        if size > len(labels) or self._n_columns > self._width:
            raise InputError(
                f"max_samples and max_features ask for {size} rows and {self._n_columns} columns, "
                f"but the table has {len(labels)} and {self._width}."
            )
        sizes = np.maximum(
            1, apportion(size, labels.counts.astype(float), np.random.RandomState(0))
        )
        bag = Labels(None, np.repeat(np.arange(self.n_classes_), sizes), labels.classes)
        strategy = self.sampling_strategy if self.sampler is None else {}
        sampling = UnderSampling(strategy, self.replacement, bag)
        draws = Draws(labels.codes, sampling, sizes, self.bootstrap)
        return draws, self._trainer(X, labels, sampling)

    def _trainer(self, X: Any, labels: Labels, sampling: UnderSampling) -> Trainer:
        if self.sampler is not None:
            return CloningTrainer(self._resampling_pipeline(X), X, labels)
        classifier, size = self._classifier(), sampling.sizes.sum()
        self.sampler_ = sampling.sampler()
        self.estimator_ = _pipeline(sampler=self.sampler_, classifier=classifier)
        if self._takes_every_column() and is_tree(classifier):
            return tree_trainer(classifier, X, labels, size, self._compiled_from)
        trainer = CloningTrainer(classifier, X, labels)
        trainer.threaded = size * self._n_columns >= self._compiled_from
        return trainer

    def _resampling_pipeline(self, X: Any) -> Any:
        if not is_sampler(self.sampler):
            raise InputError(f"sampler must have a fit_resample method; got {self.sampler!r}.")
        self.sampler_, classifier = clone(self.sampler), self._classifier()
        chosen = not (isinstance(self.sampling_strategy, str) and self.sampling_strategy == "auto")
        if chosen and "sampling_strategy" in self.sampler_.get_params():
            self.sampler_.set_params(sampling_strategy=self.sampling_strategy)
        # The sampler sees the user's own columns, so any encoding comes after it.
        needs_encoding = is_bare(classifier) and is_raw(as_table(X), classifier)
        encoder = {"encoder": TableEncoder()} if needs_encoding else {}
        self.estimator_ = _pipeline(sampler=self.sampler_, **encoder, classifier=classifier)
        return self.estimator_

    def _takes_every_column(self) -> bool:
        return self._n_columns == self._width and not self.bootstrap_features

    def _draw_columns(self, seed: int) -> Rows:
        random = np.random.default_rng([seed, 1])
        columns = np.sort(random.choice(self._width, self._n_columns, self.bootstrap_features))
        return np.unique(columns) if self._keeps_frames else columns

    def _fit_member(self, trainer: Trainer, weights: Floats | None, origin: Origin) -> Any:
        draws, seed = origin
        rows, columns = draws.sample(seed), self._draw_columns(seed)
        weights = None if weights is None else weights[rows]
        if not self._takes_every_column():
            X = take_columns(take_rows(trainer.X, rows), columns)
            labels = Labels(None, trainer.labels.codes[rows], self.classes_)
            trainer = make_trainer(trainer.template, X, labels, len(rows), self._compiled_from)
            rows = np.arange(len(rows))
        member = trainer.fit(rows, weights, seed)
        if self.sampler is None:
            member = _pipeline(sampler=draws.sampling.sampler(seed), classifier=member)
        return member, columns

    def _keep(self, kept: int, fitted: list[Any]) -> None:
        earlier = self.estimators_features_ if kept else []
        self.estimators_features_: list[Rows] = earlier + [columns for _, columns in fitted]
        super()._keep(kept, [member for member, _ in fitted])

    def _member(self, index: int, X: Any) -> tuple[Any, Any]:
        """A member, and the columns that it reads."""
        member, columns = self.estimators_[index], self.estimators_features_[index]
        if not np.array_equal(columns, np.arange(X.shape[1])):
            X = take_columns(X, columns)
        return member.steps[-1][1] if self._trees else member, X

    def _member_proba(self, index: int, X: Any) -> Floats:
        return member_proba(*self._member(index, X), self.classes_)


class EasyEnsembleClassifier(BalancedBaggingClassifier):
    """AdaBoost on each of several balanced samples, averaged (Liu et al. 2009).

    Parameters
    ----------
    n_estimators : int
        The number of samples.
    estimator : classifier, optional
        The member. The default is AdaBoost with 50 trees of depth 1.
    warm_start, sampling_strategy, replacement, n_jobs, random_state, verbose
        As in `BalancedBaggingClassifier`.

    Attributes
    ----------
    estimators_ : list of Pipeline
        Each member, as the steps "sampler" and "classifier".

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> EasyEnsembleClassifier(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]
    """

    max_samples = max_features = 1.0
    bootstrap = bootstrap_features = oob_score = False
    sampler = None

    def __init__(
        self,
        n_estimators: int = 10,
        estimator: Any = None,
        *,
        warm_start: bool = False,
        sampling_strategy: Any = "auto",
        replacement: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.estimator = estimator
        self.warm_start = warm_start
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _classifier(self) -> Any:
        if type(given := self.estimator) is AdaBoostClassifier:
            rounds, rate = given.n_estimators, given.learning_rate
            return AdaBoost(given.estimator, n_estimators=rounds, learning_rate=rate)
        return AdaBoost() if given is None else given


def _pipeline(**steps: Any) -> Any:
    return Pipeline(list(steps.items()))
