"""What every ensemble shares: reading a table once, and asking its members a block at a time."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from steelyard._arrays import Array, Floats, with_narrow_indices
from steelyard._checks import check_count
from steelyard._table import Kind, Labels, as_table
from steelyard._table.containers import is_frame
from steelyard._threads import map_threads, spans, thread_count
from steelyard._trees import MOST_SEED, is_tree
from steelyard.classifiers._base import is_bare, is_raw, read_training_rows
from steelyard.ensemble._members import member_proba
from steelyard.exceptions import InputError
from steelyard.metrics._inputs import check_weights
from steelyard.preprocessing import TableEncoder

_PLAIN = {Kind.NUMBER, Kind.INTEGER, Kind.BOOLEAN}
_BLOCK_ROWS = 1 << 14
_THREADED_ROWS = 2000


class Ensemble(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier whose members are fitted on rows of one table."""

    n_estimators: int
    random_state: Any
    estimators_: list[Any]
    encoder_: TableEncoder | None

    _compiled_from = 8000
    """The cells in a member from which the default number of members repays loading numba."""

    def _template(self) -> Any:
        """The classifier that members are copies of."""
        raise NotImplementedError

    def _is_made_of_trees(self) -> bool:
        template = self._template()
        return template._is_made_of_trees() if isinstance(template, Ensemble) else is_tree(template)

    def __sklearn_tags__(self) -> Any:
        tags, template = super().__sklearn_tags__(), self._template()
        inner = get_tags(template)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.allow_nan = inner.input_tags.allow_nan or is_bare(template)
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # Or `model or default` would ask an unfitted ensemble for its length.

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _read_training(self, X: Any, y: Any, weights: Any) -> tuple[Any, Labels, Floats | None]:
        check_count("n_estimators", self.n_estimators)
        if not hasattr(template := self._template(), "fit"):
            raise InputError(f"estimator must be a classifier; got {template!r}.")
        X, labels = read_training_rows(self, X, y)
        self.n_classes_, self._trees = len(labels.classes), self._is_made_of_trees()
        self._learn_encoding(X, template)
        return self._convert(X), labels, check_weights(weights, len(labels))

    def _learn_encoding(self, X: Any, template: Any) -> None:
        self.encoder_, self._keeps_frames = None, False
        table = as_table(X)
        mixed = not set(table.kinds) <= _PLAIN
        if self._trees and mixed and (is_frame(X) or _has_words(X)):
            self.encoder_ = TableEncoder(impute=False, scale=False).fit(X)
        elif not self._trees and is_bare(template) and is_raw(table, template):
            self.encoder_ = TableEncoder().fit(X)
        else:
            self._keeps_frames = mixed and is_frame(X)

    def _read(self, X: Any) -> Any:
        check_is_fitted(self, "estimators_")
        if self.encoder_ is not None:
            return self._convert(X)
        converted = self._convert(X)
        validate_data(self, X if is_frame(X) else converted, reset=False, skip_check_array=True)
        return converted

    def _convert(self, X: Any) -> Any:
        """What members read: float32 for trees, and a frame only if a matrix cannot hold it."""
        if self.encoder_ is not None:
            return self.encoder_.encode(X)
        if is_frame(X):
            table = as_table(X)
            table.refuse_infinity()
            if self._keeps_frames:
                return X
            X = table.numbers() if set(table.kinds) <= _PLAIN else X
        finite = True if self._trees and sparse.issparse(X) else "allow-nan"
        dtype = np.float32 if self._trees else None
        X = check_array(X, "csr", dtype=dtype, ensure_all_finite=finite, input_name="X")
        return with_narrow_indices(X) if sparse.issparse(X) else X

    def _seeds(self, count: int) -> list[int]:
        return check_random_state(self.random_state).randint(MOST_SEED, size=count).tolist()

    def _in_blocks(self, work: Callable[[Any], Array], X: Any) -> Array:
        """Apply `work` to blocks of rows on several threads, if members are known to allow it."""
        if not self._trees or X.shape[0] < _THREADED_ROWS:
            return work(X)
        threads = thread_count(getattr(self, "n_jobs", None))
        blocks = spans(X.shape[0], min(_BLOCK_ROWS, -(-X.shape[0] // threads)))
        return np.concatenate(map_threads(lambda block: work(X[block]), blocks, threads))

    def _mean_importances(self, members: list[Any], weights: Any = None) -> Floats:
        """Shares of the impurity removed, for each of the user's columns."""
        importances = [member.feature_importances_ for member in members]
        return by_input_column(np.average(importances, 0, weights), self.encoder_)

    def _report(self, done: int) -> None:
        if getattr(self, "verbose", 0):
            sys.stderr.write(f"{type(self).__name__}: member {done} of {self.n_estimators}\n")


class Averaging(Ensemble):
    """An ensemble whose members have equal votes."""

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities, with a column for each of `classes_`."""
        return self._mean(self._member_proba, X)

    def _mean(self, ask: Callable[[int, Any], Floats], X: Any) -> Floats:
        def total(block: Any) -> Floats:
            votes = np.array(ask(0, block), float)
            for index in range(1, len(self)):
                votes += ask(index, block)
            return votes

        return self._in_blocks(total, self._read(X)) / len(self)

    def _member_proba(self, index: int, X: Any) -> Floats:
        return member_proba(self.estimators_[index], X, self.classes_)


def _has_words(X: Any) -> bool:
    """scikit-learn's trees read "1.5" in an array as a number, and so do these."""
    try:
        np.asarray(X, np.float32)
    except ValueError:
        return True
    return False


def by_input_column(importances: Array, encoder: TableEncoder | None) -> Floats:
    """Add up the importances of each column's dummies, and scale all to a sum of 1."""
    if encoder is not None:
        place = {column["name"]: column["position"] for column in encoder.columns_}
        sources = [place[name] for name in encoder.sources_]
        importances = np.bincount(sources, importances, encoder.n_features_in_)
    return importances / (importances.sum() or 1.0)
