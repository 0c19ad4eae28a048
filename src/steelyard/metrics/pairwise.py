"""Distances between rows of categories."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from steelyard._arrays import Array, Floats, row_spans
from steelyard._checks import check_number
from steelyard._table import Table, as_labels, as_table
from steelyard.exceptions import InputError
from steelyard.neighbors._value_difference import class_shares

__all__ = ["ValueDifferenceMetric"]

_MOST_CODES = 1 << 16  # Larger whole numbers are names, such as postcodes, and not row numbers.


class ValueDifferenceMetric(BaseEstimator):
    """A distance in which two levels are close if the classes occur alike with both.

    For one column, it is the `k`-norm of the difference between the two levels' class shares. Rows
    differ by the sum of those to the power `r` (Stanfill and Waltz 1986). Every column is read as
    categories, whether it holds ordinal codes or text. Missing is a level. A level that was not
    seen has a share of 0 for every class.

    Parameters
    ----------
    n_categories : "auto" or list of int
        For columns of ordinal codes, how many codes each has. "auto" is the largest plus one.
    k : float
        The norm, at least 1.
    r : float
        The power.

    Attributes
    ----------
    categories_ : list of list
        Each column's levels.
    n_categories_ : ndarray of int
    proba_per_class_ : list of ndarray
        For each column, the share of each class (across) among the rows of each level (down).

    Examples
    --------
    >>> colours = [["green"], ["green"], ["red"], ["red"], ["blue"]]
    >>> metric = ValueDifferenceMetric().fit(colours, [1, 1, 1, 0, 0])
    >>> metric.pairwise([["green"]], [["red"], ["blue"]])
    array([[1., 4.]])
    """

    def __init__(self, *, n_categories: Any = "auto", k: float = 1, r: float = 2) -> None:
        self.n_categories = n_categories
        self.k = k
        self.r = r

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the class shares of each level."""
        check_number("k", self.k, 1)
        check_number("r", self.r)
        table = self._read(X, reset=True)
        labels = as_labels(y, len(table))
        self.categories_ = [
            _categories(table, column, size) for column, size in enumerate(self._sizes())
        ]
        self.n_categories_ = np.array([len(levels) for levels in self.categories_])
        self.proba_per_class_ = []
        for column, size in enumerate(self.n_categories_):
            shares = class_shares(self._codes(table, column), labels.codes, len(labels.classes))
            self.proba_per_class_.append(np.pad(shares, ((0, size - len(shares)), (0, 0))))
        return self

    def pairwise(self, X: Any, Y: Any = None) -> Floats:
        """Return the distance from each row of `X` (down) to each row of `Y`, or of `X`."""
        check_is_fitted(self)
        first = self._read(X, reset=False)
        second = first if Y is None else self._read(Y, reset=False)
        distances = np.zeros((len(first), len(second)))
        for column in range(self.n_features_in_):
            (down, rows), (across, columns) = (self._shares(t, column) for t in (first, second))
            from_levels = (cdist(down, across, "minkowski", p=self.k) ** self.r).take(columns, 1)
            for span in row_spans(distances.shape):
                distances[span] += from_levels[rows[span]]
        return distances

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _read(self, X: Any, *, reset: bool) -> Table:
        if sparse.issparse(X):
            raise InputError("X is sparse, but must hold one column for each category.")
        table = as_table(X)
        validate_data(self, table.native, reset=reset, skip_check_array=True)
        return table

    def _sizes(self) -> list[int | None]:
        if isinstance(self.n_categories, str) and self.n_categories == "auto":
            return [None] * self.n_features_in_
        if np.shape(self.n_categories) != (self.n_features_in_,):
            raise InputError(
                "The length of n_categories is not consistent with the number of columns: give "
                f"'auto' or {self.n_features_in_} counts; got {self.n_categories!r}."
            )
        return list(self.n_categories)

    def _codes(self, table: Table, column: int) -> Array:
        return table.levels(column).codes_among(self.categories_[column])

    def _shares(self, table: Table, column: int) -> tuple[Floats, Array]:
        """Return the class shares of the levels that occur, and each row's place among them."""
        occurring, places = np.unique(self._codes(table, column), return_inverse=True)
        return np.pad(self.proba_per_class_[column], ((0, 1), (0, 0)))[occurring], places


def _categories(table: Table, column: int, size: int | None) -> list[Any]:
    values = table.levels(column).values
    most = _MOST_CODES if size is None else size
    if all(isinstance(v, int | float) and 0 <= v < most and v % 1 == 0 for v in values):
        return list(range(size or int(values[-1]) + 1))
    if size is not None:
        raise InputError(
            f"n_categories gives column {table.names[column]!r} the codes 0 to {size - 1}, but it "
            "holds other values. Use n_categories='auto'."
        )
    return values
