"""Random forests, plain and balanced."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from steelyard._arrays import Array, Floats, Rows
from steelyard._checks import check_choice
from steelyard._table import Labels
from steelyard._trees import Trainer, tree_trainer
from steelyard.ensemble._bagging import Bagging
from steelyard.ensemble._draws import Draws, Origin, SamplerViews, UnderSampling, resolve_size
from steelyard.exceptions import InputError
from steelyard.metrics._inputs import check_amounts

_TREE_PARAMETERS = (
    *("criterion", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    "monotonic_cst",
)


class RandomForestClassifier(Bagging, ensemble.RandomForestClassifier):
    """scikit-learn's random forest, with quicker trees for two classes.

    It has scikit-learn's parameters, attributes and defaults, except that `n_jobs=None` uses every
    free core, and a target has one column. It also reads frames with categories and dates.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]
    """

    _compiled_from = 0

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the trees remove."""
        check_is_fitted(self, "estimators_")
        return self._mean_importances(self.estimators_)

    @property
    def estimators_samples_(self) -> list[Rows]:
        """The rows that each tree was grown on, with their repeats."""
        return [draws.seen(seed) for draws, seed in self._origins]

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree."""
        X = self._read(X)
        return np.column_stack([tree.tree_.apply(X) for tree in self])

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The nodes that each row passes, and the column at which each tree's nodes start."""
        X = self._read(X)
        paths = [tree.tree_.decision_path(X) for tree in self]
        return sparse.hstack(paths).tocsr(), np.cumsum([0, *(path.shape[1] for path in paths)])

    def _template(self) -> Any:
        return DecisionTreeClassifier(**{name: getattr(self, name) for name in _TREE_PARAMETERS})

    def _under_sampling(self, labels: Labels) -> UnderSampling:
        return UnderSampling({}, False, labels)

    def _prepare(self, X: Any, labels: Labels) -> tuple[Draws, Trainer]:
        self.estimator_, self.n_outputs_ = self._template(), 1
        self._class_weights = self._weigh_classes(labels)
        draws = Draws(labels.codes, self._under_sampling(labels))
        size = int(draws.sampling.sizes.sum())
        if self.bootstrap:
            most = size if self.max_samples is None else self.max_samples
            draws.bootstrap_size = min(size, resolve_size("max_samples", most, len(labels)))
        elif self.max_samples is not None:
            raise InputError("max_samples sizes a bootstrap, so it needs bootstrap=True.")
        return draws, tree_trainer(self.estimator_, X, labels, size, self._compiled_from)

    def _weigh_classes(self, labels: Labels) -> Floats:
        if not isinstance(self.class_weight, dict):
            choices = (None, "balanced", "balanced_subsample")
            check_choice("class_weight, unless it is a dict,", self.class_weight, choices)
        if self.class_weight in (None, "balanced_subsample"):
            return np.ones(self.n_classes_)
        weights = compute_class_weight(self.class_weight, classes=labels.classes, y=labels.values)
        return check_amounts("class_weight", weights, weights.shape)

    def _fit_member(self, trainer: Trainer, weights: Floats | None, origin: Origin) -> Any:
        draws, seed = origin
        rows, repeats = draws.bootstrap(seed)
        codes, class_weights = trainer.labels.codes[rows], self._class_weights
        if self.class_weight == "balanced_subsample":
            drawn = np.bincount(codes, repeats, self.n_classes_)
            class_weights = drawn.sum() / np.count_nonzero(drawn) / np.maximum(drawn, 1)
        mass = repeats * class_weights[codes]
        return trainer.fit(rows, mass if weights is None else mass * weights[rows], seed)


class BalancedRandomForestClassifier(SamplerViews, RandomForestClassifier):
    """A random forest whose every tree is grown on a balanced sample (Chen et al. 2004).

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, \
max_features, max_leaf_nodes, min_impurity_decrease, ccp_alpha, monotonic_cst
        As in scikit-learn's `DecisionTreeClassifier`.
    bootstrap : bool
        Whether each tree gets a bootstrap of its balanced sample.
    oob_score : bool or callable
        Score each row with the trees that never saw it: by accuracy, or by this metric.
    sampling_strategy : str, float, dict or callable
        How many rows of each class a tree draws, as in `RandomUnderSampler`.
    replacement : bool
        Whether it draws them with replacement.
    n_jobs : int, optional
        Threads. None uses every free core. The forest does not depend on it.
    random_state : int or RandomState, optional
        Seeds the samples and the trees.
    verbose : int
        If positive, count the trees on standard error.
    warm_start : bool
        Keep the trees of the last fit, and add to them.
    class_weight : dict, "balanced" or "balanced_subsample", optional
        Weights on top of the sampling. "balanced" follows the counts of the whole table.
    max_samples : int or float, optional
        The size of a bootstrap, or its share of the table. It is at most the balanced sample's.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees.
    oob_decision_function_ : ndarray of shape (rows, classes)
        Out-of-bag probabilities, if `oob_score` is set. `oob_score_` is their score.
    encoder_ : TableEncoder or None
        Turns a frame with categories or dates into the matrix that the trees read.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> forest = BalancedRandomForestClassifier(random_state=0).fit(X, y)
    >>> forest.predict([[1], [9]]).tolist()
    [0, 1]
    """

    _compiled_from = 4000

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        sampling_strategy: Any = "all",
        replacement: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
    ) -> None:
        super().__init__(n_estimators)
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.sampling_strategy = sampling_strategy
        self.replacement = replacement
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst

    def _under_sampling(self, labels: Labels) -> UnderSampling:
        return UnderSampling(self.sampling_strategy, self.replacement, labels)
