"""Exact search among some of a space's points, by whichever route is quickest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from steelyard._arrays import Floats, Mask, Rows, ranks_within
from steelyard.neighbors._blocks import BlockIndex, pairs_for
from steelyard.neighbors._copies import group_copies, has_many_copies
from steelyard.neighbors._estimator import search_with
from steelyard.neighbors._space import Space

_PATIENCE = 5e8
"""numpy compares about this many pairs in the time that it takes to load the kernels."""
_LARGE_TABLE, _PATIENCE_IF_LARGE = 25_000, 3e7
"""More work on a large table is likely to follow, so it gets the kernels sooner."""


@dataclass
class Search:
    """A space, and how to search it: on `n_jobs` threads, or through the user's `estimator`."""

    space: Space
    n_jobs: int | None = None
    estimator: Any = None

    pairs_so_far: ClassVar[float] = 0
    """The process's work. numpy does it until it has lost the time to load the kernels."""

    def among(self, rows: Rows | None = None) -> "Index":
        """An index of these rows, which must ascend."""
        return Index(self, np.arange(len(self.space)) if rows is None else rows)

    def nearest(
        self, queries: Rows, among: Rows, k: int, *, farthest: bool = False
    ) -> tuple[Floats, Rows]:
        """`Index.nearest`, without comparing identical points again and again."""
        asked, back, copies = queries, None, self._copies(queries)
        if copies:
            order, starts = copies
            asked, back = queries[order[starts]], np.empty(len(queries), np.intp)
            back[order] = np.cumsum(starts) - 1
        if among is not queries:
            copies = self._copies(among)
        if copies:
            order, starts = copies
            # Ties go to the earlier row, so only the first k copies can ever be found.
            place = ranks_within(np.diff(np.flatnonzero(starts), append=len(starts)))
            among = among[np.sort(order[place < k])]
        squared, found = self.among(among).nearest(asked, k, farthest=farthest)
        return (squared, found) if back is None else (squared[back], found[back])

    def _copies(self, rows: Rows) -> tuple[Rows, Mask] | None:
        return group_copies(self.space, rows) if has_many_copies(self.space, rows) else None

    def neighbours(self, queries: Rows, among: Rows, k: int) -> tuple[Floats, Rows]:
        """The k nearest rows to each query, other than itself."""
        squared, found = self.nearest(queries, among, k + 1)
        if (found[:, 0] == queries).all():
            return squared[:, 1:], found[:, 1:]
        itself = found == queries[:, None]
        itself[:, -1] |= ~itself.any(axis=1)
        return squared[~itself].reshape(-1, k), found[~itself].reshape(-1, k)

    def lengths(self, squared: Floats) -> Floats:
        return self.space.lengths(squared) if self.estimator is None else np.sqrt(squared)

    @cached_property
    def working_space(self) -> Space:
        return self.space.dense_if_quicker()

    @cached_property
    def compiled_space(self) -> Any:
        from steelyard.neighbors._compiled import CompiledSpace

        return CompiledSpace(self.working_space, self.n_jobs)


class Index:
    """Answers are squared distances and rows, nearest first. Of tied rows the earlier is nearer."""

    def __init__(self, search: Search, rows: Rows) -> None:
        self.search = search
        self.rows = rows

    def nearest(self, queries: Rows, k: int, *, farthest: bool = False) -> tuple[Floats, Rows]:
        return self._find(queries, k, -1 if farthest else 1, None)

    def within(self, queries: Rows, k: int, radii: Floats) -> tuple[Floats, Rows]:
        """Any k rows strictly inside each squared radius, which lets the search stop early.

        Where there are not that many, the nearest up to the radius; then infinite distances.
        """
        squared, found = self._find(queries, k, 1, radii)
        squared[squared > radii[:, None]] = np.inf
        return squared, found

    def _find(self, queries: Rows, k: int, sign: int, radii: Floats | None) -> tuple[Floats, Rows]:
        search = self.search
        if not len(queries):
            return np.empty((0, k)), np.empty((0, k), np.intp)
        if search.estimator is not None:
            return search_with(search.estimator, search.space, queries, self.rows, k, sign)
        Search.pairs_so_far += pairs_for(search.working_space, len(queries), len(self.rows), k)
        is_large = max(len(search.space), search.space.table_rows) >= _LARGE_TABLE
        compiled = Search.pairs_so_far > (_PATIENCE_IF_LARGE if is_large else _PATIENCE)
        if sparse.issparse(search.working_space.numbers) or not compiled:
            return self._blocks.find(queries, k, sign, radii, compiled)
        return self._compiled.find(queries, k, sign, radii)

    @cached_property
    def _blocks(self) -> BlockIndex:
        return BlockIndex(self.search.working_space, self.rows, self.search.n_jobs)

    @cached_property
    def _compiled(self) -> Any:
        from steelyard.neighbors._compiled import CompiledIndex

        return CompiledIndex(self.search.compiled_space, self.rows)
