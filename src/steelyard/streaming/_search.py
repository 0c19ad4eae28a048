"""Exact neighbours of rows in memory, among rows that pass by in batches.

Each batch is searched as a table of its own, together with the queries, and each query's best so
far are merged. Spaces differ only by a power of two, so distances have the bits that they would
have in memory. A query is itself one of the rows that pass, and is counted here like any other.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from steelyard._arrays import Array, Floats, Rows, ranks_within, run_starts
from steelyard._table import Labels, Table
from steelyard.neighbors import Crowd, Index, Search
from steelyard.neighbors._crowd import share_votes
from steelyard.neighbors._space import EXTENT_BITS
from steelyard.streaming._batch import Batch, changed_while_read
from steelyard.streaming._engine import Engine
from steelyard.streaming._metric import Metric


class _Nearest(NamedTuple):
    """For each query, the nearest rows so far. Empty places are infinitely far."""

    squared: Floats
    order: Array
    keys: Array

    def merge(self, other: "_Nearest") -> "_Nearest":
        changed = np.flatnonzero(other.squared[:, 0] < np.inf)
        both = _Nearest(*(np.c_[a[changed], b[changed]] for a, b in zip(self, other, strict=True)))
        best = np.lexsort((both.order, both.squared))[:, : self.squared.shape[1]]
        for mine, candidates in zip(self, both, strict=True):
            mine[changed] = np.take_along_axis(candidates, best, axis=1)
        return self


def neighbour_keys(
    queries: Batch, engine: Engine, metric: Metric, k: int, code: int | None = None
) -> Array:
    """The keys of each query's k nearest other rows, of one class or of any."""

    def read(batch: Batch, so_far: _Nearest | None) -> _Nearest:
        shape = len(queries), k + 1
        best = _Nearest(np.full(shape, np.inf), np.zeros(shape, int), np.zeros(shape, int))
        batch = (batch if code is None else batch.where(batch.codes == code)).ordered()
        if not len(batch):
            return best
        search, rows = metric.search(_meet(batch, queries, metric)), np.arange(len(batch))
        radii = None if so_far is None else so_far.squared[:, -1]
        asking = _within_reach(search.among(rows), len(batch), radii)
        if len(asking):
            size = min(k + 1, len(batch))
            squared, found = search.nearest(asking, rows, size)
            filled = _in_true_units(squared, search), batch.order[found], batch.keys[found]
            for field, values in zip(best, filled, strict=True):
                field[asking - len(batch), :size] = values
        return best

    best = engine.fold(read, _Nearest.merge, "Finding neighbours")
    if best is None or np.isinf(best.squared).any():
        raise changed_while_read()
    twins = best.keys == queries.keys[:, None]
    itself = twins & (best.order == queries.order[:, None])
    # A row is absent if k + 1 earlier rows coincide with it, or elsewhere if its place has changed.
    otherwise = np.where(best.squared[:, -1] == 0, k, twins.argmax(axis=1))
    own_place = np.where(itself.any(axis=1), itself.argmax(axis=1), otherwise)
    return best.keys[np.arange(k + 1) != own_place[:, None]].reshape(-1, k)


def poll(queries: Batch, engine: Engine, metric: Metric, k: int, *, points: bool) -> pl.DataFrame:
    """Count the rows up to each query's k-th distance, however many are tied there.

    Returns `query`, `squared`, `code` and `copies`, sorted by the first two. With `points`, rows
    that lie apart are counted apart, under their `point`, and `key` finds one of them.
    """

    def read(batch: Batch, so_far: pl.DataFrame | None) -> pl.DataFrame:
        crowd = crowd_of(_meet(batch, queries, metric), batch.codes, metric)
        index = crowd.search.among(crowd.points(list(range(len(metric.census.classes)))))
        radii = None if so_far is None else _radii(so_far, len(queries), k)
        asking = _within_reach(index, len(batch), radii)
        none = np.empty(0, np.intp)
        parts = [(none, np.empty(0), none)]
        for ballots in crowd.ballots(asking, k, index, own_vote=True):
            place, rank = np.nonzero(ballots.votes)
            found = ballots.squared[place, rank], ballots.voters[place, rank]
            parts.append((asking[ballots.places[place]] - len(batch), *found))
        query, squared, voters = map(np.concatenate, zip(*parts, strict=True))
        votes = {
            "query": query.astype(np.uint32),
            "squared": _in_true_units(squared, crowd.search),
            "code": batch.codes[voters].astype(np.int16),
            "copies": crowd.copies[voters].astype(np.int64),
        }
        if points:
            distinct, back = np.unique(voters, return_inverse=True)
            votes |= {"point": crowd.fingerprints(distinct)[back], "key": batch.keys[voters]}
        return _closest(pl.DataFrame(votes), k)

    def merge(*both: pl.DataFrame) -> pl.DataFrame:
        return _closest(pl.concat(both), k) if len(both[1]) else both[0]

    votes = engine.fold(read, merge, "Finding neighbours")
    if votes is None or len(votes.filter(squared=0).unique("query")) < len(queries):
        raise changed_while_read()
    return votes


def votes_against(queries: Batch, engine: Engine, metric: Metric, k: int) -> Floats:
    """Each query's votes for other classes, among its k nearest other rows."""
    votes = poll(queries, engine, metric, k + 1, points=False)
    query = votes["query"].to_numpy()
    sizes = np.bincount(query)
    cells, shape = (query, ranks_within(sizes)), (len(queries), sizes.max())
    squared, rows, differs = np.full(shape, np.inf), np.zeros(shape, int), np.zeros(shape, bool)
    squared[cells], rows[cells] = votes["squared"], votes["copies"]
    differs[cells] = votes["code"].to_numpy() != queries.codes[query]
    rows -= (squared == 0) & ~differs  # The query itself.
    return (share_votes(squared, rows, k)[0] * differs).sum(axis=1)


def crowd_of(table: Table, codes: Array, metric: Metric) -> Crowd:
    """Rows past the last of `codes` are queries: in a class of their own, they merge with none."""
    spare = len(metric.census.classes)
    classes = np.r_[codes, np.full(len(table) - len(codes), spare)]
    return Crowd(table, Labels(None, classes, np.arange(spare + 1)), metric.search(table))


def _meet(batch: Batch, queries: Batch, metric: Metric) -> Table:
    """The batch and then the queries as one table, so that their levels share codes."""
    return metric.view.table(pl.concat([batch.features, queries.features]))


def _within_reach(index: Index, first_query: int, radii: Floats | None) -> Rows:
    """The queries to which some indexed row is as near as their k-th so far."""
    space = index.search.space
    asking = np.arange(first_query, len(space))
    if radii is None:
        return asking
    farthest = 4.0**EXTENT_BITS * (space.numbers.shape[1] * space.group + space.codes.shape[1])
    with np.errstate(over="ignore"):
        radii = np.minimum(radii / space.unit / space.unit, farthest)
    return asking[index.within(asking, 1, radii)[0][:, 0] < np.inf]


def _in_true_units(squared: Floats, search: Search) -> Floats:
    return squared * search.space.unit * search.space.unit


def _closest(votes: pl.DataFrame, k: int) -> pl.DataFrame:
    """Add up equal entries, and drop those that have k rows strictly nearer."""
    same = [name for name in votes.columns if name not in ("copies", "key")]
    totals = pl.col("copies").sum(), pl.selectors.by_name("key", require_all=False).min()
    votes = votes.group_by(same).agg(totals).select(votes.columns).sort("query", "squared")
    query, squared, copies = (votes[name].to_numpy() for name in ("query", "squared", "copies"))
    before, firsts = np.cumsum(copies) - copies, run_starts(query)
    before_query = np.maximum.accumulate(before * firsts)
    before_tie = np.maximum.accumulate(before * (firsts | run_starts(squared)))
    return votes.filter(before_tie - before_query < k)


def _radii(votes: pl.DataFrame, queries: int, k: int) -> Floats:
    """Each query's k-th squared distance, or infinity while it has fewer rows."""
    query, radii = votes["query"].to_numpy(), np.zeros(queries)
    np.maximum.at(radii, query, votes["squared"].to_numpy())
    return np.where(np.bincount(query, votes["copies"].to_numpy(), queries) >= k, radii, np.inf)
