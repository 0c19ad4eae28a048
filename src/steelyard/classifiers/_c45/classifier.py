"""The estimator: tables in, a tree of plain arrays inside."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from steelyard._arrays import Array, Floats, row_spans
from steelyard._checks import check_count, check_number
from steelyard._table import Kind, Labels, Table, as_table
from steelyard.classifiers._base import read_training_rows
from steelyard.classifiers._c45.rules import Column, write_rules
from steelyard.classifiers._c45.tree import (
    LEAF,
    class_shares,
    information_gains,
    pessimistic_errors,
    prune,
)
from steelyard.exceptions import InputError
from steelyard.metrics._inputs import check_weights
from steelyard.preprocessing import _read_numbers

_UNSEEN = -1


class C45Classifier(ClassifierMixin, BaseEstimator):
    """Quinlan's C4.5 decision tree. It reads categories and missing values as they are.

    Parameters
    ----------
    confidence : float or None
        How far pruning trusts a leaf's training errors, above 0 and up to 0.5. Less prunes more.
        None turns pruning off.
    min_cases : float
        A test needs two branches with at least this weight.
    max_depth : int, optional
        The most tests between the root and a leaf.
    categorical_features : names, positions or a mask, optional
        Columns that hold categories although their type is numeric.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.

    Attributes
    ----------
    tree_ : Tree
        A named tuple of arrays, with an entry for each node.

    Examples
    --------
    >>> import polars as pl
    >>> days = pl.DataFrame({"sky": ["sun"] * 4 + ["rain"] * 3 + ["snow"] * 3})
    >>> print(C45Classifier().fit(days, ["out"] * 4 + ["in"] * 6))
    if sky = rain then in (3 cases, 0 wrong)
    if sky = snow then in (3 cases, 0 wrong)
    if sky = sun then out (4 cases, 0 wrong)
    """

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        min_cases: float = 2,
        max_depth: int | None = None,
        categorical_features: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.max_depth = max_depth
        self.categorical_features = categorical_features
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow and prune. A weight counts as that many copies of its row.

        Weights whose mean is below 1, as boosting gives, are first scaled to a mean of 1.
        """
        from steelyard.classifiers._c45.grow import Grower

        min_cases = check_number("min_cases", self.min_cases)
        depth = math.inf if self.max_depth is None else check_count("max_depth", self.max_depth)
        if self.confidence is not None and not check_number("confidence", self.confidence, 0, 0.5):
            raise InputError("confidence must be above 0. For no pruning, use None.")
        table = _dense_table(X)
        labels = read_training_rows(self, X, y)[1]
        if self.categorical_features is not None:
            table = table.with_categories(self.categorical_features)
        self._columns = [_describe(table, j) for j in range(table.shape[1])]
        weights = self._weights(labels, sample_weight)
        used = weights > 0
        values = self._values(table).compress(used, axis=1)
        categorical = np.array(["levels" in column for column in self._columns])
        grower = Grower(values, categorical, labels.codes[used], len(labels.classes), min_cases)
        tree = grower.grow(weights[used], depth)

        self.tree_ = tree = prune(tree, tree.errors, allowance=1e-3)
        if self.confidence is not None:
            errors = pessimistic_errors(tree.weights, tree.errors, self.confidence)
            self.tree_ = prune(tree, errors, allowance=0.1)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The class shares of each row's leaf, or a blend of leaves where it lacks a value."""
        check_is_fitted(self, "tree_")
        table = _dense_table(X)
        validate_data(self, table.native, reset=False, skip_check_array=True)
        values = self._values(table)
        blocks = row_spans((len(table), self.tree_.counts.shape[1] * 4))
        return np.concatenate([class_shares(self.tree_, values[:, block]) for block in blocks])

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def rules(self) -> list[str]:
        """One rule for each leaf. Printing a fitted tree shows them."""
        check_is_fitted(self, "tree_")
        return list(write_rules(self.tree_, self._columns, self.classes_))

    def get_depth(self) -> int:
        """The most tests between the root and a leaf."""
        check_is_fitted(self, "tree_")
        return len(self.tree_.generations()) - 1

    def get_n_leaves(self) -> int:
        """The number of leaves, and so of rules."""
        check_is_fitted(self, "tree_")
        return int((self.tree_.column == LEAF).sum())

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the information that the tree gains."""
        check_is_fitted(self, "tree_")
        gains = information_gains(self.tree_, self.n_features_in_)
        return gains / (gains.sum() or 1.0)

    def __str__(self) -> str:
        return "\n".join(self.rules()) if hasattr(self, "tree_") else repr(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _weights(self, labels: Labels, sample_weight: Any) -> Floats:
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        weights = check_weights(weights, len(labels))
        if self.class_weight is not None:
            by_class = compute_sample_weight(self.class_weight, labels.values)
            weights = check_weights(weights * by_class, len(labels))
        assert weights is not None
        return weights / min(1.0, weights[weights > 0].mean())

    def _values(self, table: Table) -> Floats:
        """A row for each column: numbers, or the codes of levels, with infinity for missing."""
        values = np.empty(table.shape[::-1])
        for j, column in enumerate(self._columns):
            if "levels" in column:
                known = {level: code for code, level in enumerate(column["levels"])}
                codes, levels = table.levels(j)
                recode = [
                    np.nan if level is None else known.get(level, _UNSEEN) for level in levels
                ]
                values[j] = np.array(recode, float)[codes]
            else:
                values[j] = _read_numbers(column, table, j)
        values[np.isnan(values)] = np.inf
        return values


def _dense_table(X: Any) -> Table:
    table = as_table(X.toarray() if sparse.issparse(X) else X)
    table.refuse_infinity()
    return table


def _describe(table: Table, j: int) -> Column:
    name, kind = table.names[j], table.kinds[j]
    column = {"name": name if isinstance(name, str) else f"x{name}", "kind": kind}
    is_level = kind is Kind.BOOLEAN or not kind.is_numeric
    return column | {"levels": table.levels(j).values} if is_level else column
