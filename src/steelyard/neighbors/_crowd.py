"""Neighbours' votes, counted so that the order of the rows makes no difference.

Identical rows of one class are one point with several copies. Rows nearer than the k-th distance
have a vote each, and rows tied at that distance share the votes that remain.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelyard._arrays import (
    CACHED_CELLS,
    Array,
    Floats,
    Mask,
    Rows,
    ranks_within,
    row_spans,
    run_starts,
)
from steelyard._table import Labels, Table, hash_rows
from steelyard.neighbors._copies import group_copies, has_many_copies
from steelyard.neighbors._index import Index, Search

TOLERANCE = 1e-9
"""Shared votes are fractions, so sums that differ by less than this are equal."""

_SEARCHED_CELLS = 1 << 21


class Ballots(NamedTuple):
    """For some of the points asking, by their `places`: the points near each, and their votes."""

    places: Rows
    squared: Floats
    voters: Rows
    votes: Floats


class Crowd:
    """A table's rows as points. A point is named by its first row, where `copies` counts it.

    Copies are merged only where there are many, unless `merge_all` is set.
    """

    def __init__(
        self, table: Table, labels: Labels, search: Search, *, merge_all: bool = False
    ) -> None:
        self.table, self.labels, self.search = table, labels, search
        self.classes = labels.codes
        self.point_of = rows = np.arange(len(table))
        self._all_copies: Array = np.broadcast_to(np.int32(1), len(table))
        if merge_all or has_many_copies(search.space, rows):
            order, starts = group_copies(search.space, rows, self.classes)
            self.point_of = np.empty_like(rows)
            self.point_of[order] = order[starts][np.cumsum(starts) - 1]
            self._all_copies = np.bincount(self.point_of, minlength=len(table)).astype(np.int32)
        self.copies = self._all_copies.copy()

    def points(self, classes: int | list[int] | None = None) -> Rows:
        """The points still present, of some classes or of all."""
        present = self.copies > 0
        if classes is not None:
            present &= np.isin(np.arange(len(self.labels.classes)), classes)[self.classes]
        return np.flatnonzero(present)

    def counts(self) -> Array:
        changed = np.flatnonzero(self.copies != self._all_copies)
        gone = self._all_copies[changed] - self.copies[changed]
        sizes = self.labels.counts
        return sizes - np.bincount(self.classes[changed], gone, len(sizes)).astype(np.intp)

    def ballots(
        self, asking: Rows, k: int, index: Index | None = None, *, own_vote: bool = False
    ) -> Iterator[Ballots]:
        """Poll each point's k nearest rows. Its other copies vote; it does only if `own_vote`."""
        index = index or self.search.among(self.points())
        places, radii, size = np.arange(len(asking)), None, k + 2
        while len(places):
            size, unfinished = min(size, len(index.rows)), []
            for own, squared, voters in _found(index, asking, places, size, radii):
                rows = self.copies[voters]
                if not own_vote:
                    rows -= voters == asking[own, None]
                votes, radius = share_votes(squared, rows, k)
                # If the last one found is tied, there may be more.
                more = (squared[:, -1] == radius) & (size < len(index.rows))
                ballots = Ballots(own, squared, voters, votes)
                yield Ballots(*(field[~more] for field in ballots)) if more.any() else ballots
                unfinished.append((own[more], radius[more]))
            places, radii = map(np.concatenate, zip(*unfinished, strict=True))
            size *= 4

    def voters(self, asking: Rows, k: int, among: Rows) -> Mask:
        """Mark the points `among` these that are one of the k nearest to any point asking."""
        marked = np.zeros(len(self.table), bool)
        for ballots in self.ballots(asking, k, self.search.among(among)):
            marked[ballots.voters[ballots.votes > 0]] = True
        return marked

    def tally(self, ballots: Ballots) -> Array:
        """Each ballot's votes for each class."""
        count, classes = len(ballots.places), len(self.labels.classes)
        cells = np.arange(count)[:, None] * classes + self.classes[ballots.voters]
        totals = np.bincount(cells.ravel(), ballots.votes.ravel(), count * classes)
        return totals.reshape(count, classes)

    def votes_against(self, asking: Rows, ballots: Ballots) -> Floats:
        """Each ballot's votes for classes other than the asking point's."""
        differs = self.classes[ballots.voters] != self.classes[asking[ballots.places], None]
        return np.einsum("ij,ij->i", ballots.votes, differs)

    def outvoted(self, asking: Rows, ballots: Ballots) -> Mask:
        """Whether another class wins each ballot. A tie goes to the larger class."""
        winners = (self.tally(ballots) - TOLERANCE * self.labels.ranks).argmax(axis=1)
        return winners != self.classes[asking[ballots.places]]

    def fingerprints(self, points: Rows) -> Array:
        """A hash of where each point lies. Copies share it, whatever their identifiers."""
        levels = self.table.hash_levels(points, self.table.categorical)
        return hash_rows(self.search.space.numbers[points]) + levels

    def remaining_rows(self) -> Rows:
        """The rows that `copies` still counts, in the table's order."""
        left, total = self.copies[self.point_of], self._all_copies[self.point_of]
        kept = left == total
        if len(rows := np.flatnonzero(~kept & (left > 0))):
            # Copies can differ in an identifier, and the choice must not rest on position.
            rows = rows[np.lexsort((self.table.fingerprints(rows), self.point_of[rows]))]
            starts = np.flatnonzero(run_starts(self.point_of[rows]))
            kept[rows] = ranks_within(np.diff(starts, append=len(rows))) < left[rows]
        return np.flatnonzero(kept)


def _found(
    index: Index, asking: Rows, places: Rows, size: int, radii: Floats | None
) -> Iterator[tuple[Rows, Floats, Rows]]:
    """Search in large batches, which is quickest, and hand on small ones, which saves memory."""
    cells = _SEARCHED_CELLS if radii is None else min(_SEARCHED_CELLS, 2 * len(asking))
    for part in row_spans((len(places), size), max(cells, 2 * CACHED_CELLS)):
        points = asking[places[part]]
        if radii is None:
            squared, voters = index.nearest(points, size)
        else:
            squared, voters = index.within(points, size, radii[part])
        for span in row_spans(squared.shape, CACHED_CELLS // 2):
            yield places[part][span], squared[span].copy(), voters[span].copy()
        del squared, voters  # No view of them is left, so the next batch can have their memory.


def share_votes(squared: Floats, rows: Array, k: int) -> tuple[Floats, Floats]:
    """The votes of points that each stand for some `rows`, and the k-th row's squared distance."""
    last = np.minimum((rows.cumsum(axis=1) < k).sum(axis=1), rows.shape[1] - 1)
    radius = squared[np.arange(len(last)), last]
    inside, tied = rows * (squared < radius[:, None]), rows * (squared == radius[:, None])
    remaining, sharing = k - np.einsum("ij->i", inside), np.einsum("ij->i", tied)
    return inside + tied * np.minimum(1, remaining / np.maximum(sharing, 1))[:, None], radius
