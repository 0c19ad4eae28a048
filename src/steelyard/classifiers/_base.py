"""What the classifiers that wrap another model share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter, validate_data

from steelyard._arrays import Array, Floats
from steelyard._table import Kind, Labels, Table, as_labels, as_table, count_rows
from steelyard._table.containers import is_frame
from steelyard.exceptions import InputError
from steelyard.preprocessing import TableEncoder


class Wrapper(ClassifierMixin, BaseEstimator):
    """A classifier around `estimator`, which gets the user's `X` untouched if it can read it."""

    estimator: Any
    encoder_: TableEncoder | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.allow_nan = inner.input_tags.allow_nan or is_bare(self.estimator)
        tags.input_tags.string = inner.input_tags.string or is_bare(self.estimator)
        if inner.classifier_tags:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        return tags

    def _begin_fit(self, X: Any, y: Any) -> tuple[Any, Labels]:
        """Learn the classes and, if it is needed, an encoding. Return `X` fit to take rows from."""
        if not hasattr(self.estimator, "fit"):
            raise InputError(f"estimator must be a classifier; got {self.estimator!r}.")
        X, labels = read_training_rows(self, X, y)
        self.encoder_ = None
        if is_bare(self.estimator) and is_raw(table := as_table(X), self.estimator):
            self.encoder_ = TableEncoder().fit(table.native)
        return X, labels

    def _encode(self, X: Any) -> Any:
        check_is_fitted(self, "encoder_")
        return X if self.encoder_ is None else self.encoder_.encode(X)


def read_training_rows(model: Any, X: Any, y: Any) -> tuple[Any, Labels]:
    """Give `model` its `classes_`, `n_features_in_` and `feature_names_in_`."""
    if not (is_frame(X) or sparse.issparse(X) or hasattr(X, "__len__")):
        X = np.asarray(X)
    validate_data(model, X, skip_check_array=True)
    labels = as_labels(y, count_rows(X))
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        column_or_1d(y, warn=True)
    model.classes_ = labels.classes
    return X, labels


def is_bare(estimator: Any) -> bool:
    """Whether this is one of scikit-learn's own models, with nothing that could read a table."""
    if not hasattr(estimator, "get_params"):
        return False
    parameters = estimator.get_params()
    parts = [estimator, *(part for part in parameters.values() if hasattr(part, "fit"))]
    if any(isinstance(part, FrozenEstimator) for part in parts):
        return False  # It must go on reading what it was fitted on.
    return all(type(part).__module__.startswith("sklearn.") for part in parts) and not any(
        name.endswith(("steps", "categorical_features")) for name in parameters
    )


def is_raw(table: Table, estimator: Any) -> bool:
    if sparse.issparse(table.native):
        return False
    if not set(table.kinds) <= {Kind.NUMBER, Kind.INTEGER, Kind.BOOLEAN}:
        return True
    return not get_tags(estimator).input_tags.allow_nan and bool(np.isnan(table.numbers()).any())


def fit_copy(estimator: Any, X: Any, y: Array, weights: Floats | None) -> Any:
    """Fit a clone of a classifier, or of a pipeline, whose last step then gets the weights."""
    if weights is None:
        return clone(estimator).fit(X, y)
    return clone(estimator).fit(X, y, **{_weight_argument(estimator): weights})


def _weight_argument(estimator: Any) -> str:
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if hasattr(estimator, "scoring") and hasattr(estimator, "estimator"):
        return _weight_argument(estimator.estimator)  # A search passes them on.
    is_frozen = isinstance(estimator, FrozenEstimator)
    if not (is_frozen or has_fit_parameter(estimator, "sample_weight")):
        raise InputError(
            f"{type(estimator).__name__} cannot be trained with weights: its fit takes no "
            "sample_weight. Choose a model that does, or do without weights."
        )
    return "sample_weight"


def class_scores(model: Any, X: Any, classes: Array) -> Floats:
    """Return a column for each class: its probability, or failing that its margin."""
    if hasattr(model, "predict_proba"):
        scores, absent = np.asarray(model.predict_proba(X)), 0.0
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        absent = -np.abs(scores).max()
    else:
        raise InputError(
            f"{type(model).__name__} gives no scores: it needs predict_proba or decision_function."
        )
    labels, known = classes.tolist(), np.asarray(model.classes_).tolist()
    if not set(known) <= set(labels):
        raise InputError(f"The labels do not match: the model knows {known}, and y has {labels}.")
    # A fold's model has not met a class whose only row was held out.
    aligned = np.full((len(scores), len(labels)), absent)
    aligned[:, [labels.index(label) for label in known]] = scores
    return aligned
