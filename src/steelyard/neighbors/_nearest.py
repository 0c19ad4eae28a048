"""The public search."""

from typing import Any

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Floats, Matrix, Rows
from steelyard._checks import check_count
from steelyard._table import Kind, Table, as_table
from steelyard._table.containers import is_frame
from steelyard._threads import thread_limit
from steelyard.exceptions import InputError
from steelyard.neighbors._index import Search
from steelyard.neighbors._space import Space, space_like, space_of


def nearest(
    X: Any, k: int = 5, queries: Any = None, *, scale: bool = False, n_jobs: int | None = None
) -> tuple[Floats, Rows]:
    """Find each row's k nearest rows, exactly.

    Distance is Euclidean. A missing number counts as its column's mean, dates and durations are
    standardised, and a differing category costs the median deviation of the numeric columns. Of
    two rows at the same distance, the earlier comes first.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        The rows to search among.
    k : int
        How many neighbours to find.
    queries : array, sparse matrix or data frame, optional
        Rows with the columns of `X`. By default each row of `X` asks, and never finds itself.
    scale : bool
        Whether to divide each numeric column by its standard deviation in `X`.
    n_jobs : int, optional
        Threads to use. By default, the free cores.

    Returns
    -------
    distances, indices : ndarray of shape (n_queries, k)
        Nearest first. Indices are positions in `X`.

    Examples
    --------
    >>> distances, indices = nearest([[0, 0], [3, 4], [3, 5]], k=1)
    >>> distances.ravel().tolist(), indices.ravel().tolist()
    ([5.0, 1.0, 1.0], [1, 2, 1])
    """
    with thread_limit(n_jobs):
        table, k = as_table(X), check_count("k", k)
        table.refuse_infinity()
        rows = np.arange(len(table))
        if k > (available := len(table) - (queries is None)):
            raise InputError(
                f"k is {k}, but only {available} rows can be neighbours. Ask for fewer."
            )
        if queries is None:
            search = Search(space_of(table, scale=scale), n_jobs)
            squared, found = search.neighbours(rows, rows, k)
        else:
            search = Search(_space_with(as_table(queries), table, scale), n_jobs)
            squared, found = search.nearest(np.arange(len(table), len(search.space)), rows, k)
    return search.lengths(squared), np.ascontiguousarray(found)


def _space_with(queries: Table, table: Table, scale: bool) -> Space:
    """The table's rows, and then the queries."""
    queries = _aligned(queries, table)
    queries.refuse_infinity()
    numbers = _stacked(table.numbers(), _numbers(queries, table))
    codes = np.concatenate([table.codes(), _recoded(queries, table)])
    return space_like(table, numbers, codes, scale=scale)


def _aligned(queries: Table, table: Table) -> Table:
    """View the queries with the table's kinds of column."""
    if queries.shape[1] != table.shape[1]:
        raise InputError(f"X has {table.shape[1]} columns, but queries has {queries.shape[1]}.")
    if is_frame(queries.native) and is_frame(table.native) and queries.names != table.names:
        raise InputError("queries must have the same column names as X, in the same order.")
    kinds = {column: table.kinds[column] for column in table.copied}
    for column in table.numeric if queries.kinds != table.kinds else ():
        own, given, name = table.kinds[column], queries.kinds[column], table.names[column]
        if given is Kind.CATEGORY:
            if queries.levels(column).values != [None]:
                raise InputError(f"Column {name!r} is numeric in X, but not in queries.")
            kinds[column] = Kind.IDENTIFIER  # Gaps alone have no type: `_numbers` supplies them.
        elif own != given and {own, given} & {Kind.DATE, Kind.DURATION}:
            raise InputError(f"Column {name!r} holds {own}s in X, but {given}s in queries.")
    return queries.with_kinds(kinds)


def _numbers(queries: Table, table: Table) -> Matrix:
    """The queries' cells in the table's numeric columns."""
    if queries.numeric == table.numeric:
        return queries.numbers()
    numbers = np.full((len(queries), len(table.numeric)), np.nan)
    numbers[:, np.isin(table.numeric, queries.numeric)] = queries.numbers()
    return numbers


def _stacked(first: Matrix, second: Matrix) -> Matrix:
    if sparse.issparse(first):
        return sparse.vstack([first, sparse.csr_array(second)], format="csr")
    return np.concatenate([first, second.toarray() if sparse.issparse(second) else second])


def _recoded(queries: Table, table: Table) -> Array:
    """The queries' levels in the table's codes. A level that the table lacks matches none."""
    codes = queries.codes()
    for place, column in enumerate(table.categorical):
        codes[:, place] = queries.levels(column).codes_among(table.levels(column).values)
    return codes
