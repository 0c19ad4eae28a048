"""Tomek links."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from steelyard._arrays import Array, Mask, Rows
from steelyard._notes import Notes, taking_notes
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard._threads import thread_count
from steelyard.base import BaseCleaningSampler
from steelyard.neighbors import Crowd, Search, space_of
from steelyard.under_sampling.base import remove


class TomekLinks(BaseCleaningSampler):
    """Remove rows that pair with a row of another class, each the other's nearest (Tomek 1976).

    A row is in one link at most, however many are tied with it.

    Parameters
    ----------
    sampling_strategy : str, list or callable
        The classes that may lose rows. "auto" is all but the smallest.
    scale : bool
        Whether to standardise the columns, for the search only.
    n_jobs : int, optional
        Threads for the search. By default, the free cores.

    Examples
    --------
    >>> TomekLinks().fit_resample([[0], [1], [9], [10]], [0, 0, 0, 1])
    ([[0], [1], [10]], [0, 0, 1])
    """

    def __init__(
        self, *, sampling_strategy: Any = "auto", scale: bool = False, n_jobs: int | None = None
    ) -> None:
        super().__init__(sampling_strategy)
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        targets = self._targets(labels)
        thread_count(self.n_jobs)
        crowd = Crowd(table, labels, Search(space_of(table, scale=self.scale), self.n_jobs))
        with taking_notes(labels) as notes:
            remove_links(crowd, targets, notes)
        return Plan(crowd.remaining_rows())

    @staticmethod
    def is_tomek(y: Any, nn_index: Any, class_type: Collection[Any]) -> Mask:
        """Given each row's nearest row, mark the linked rows whose label is in `class_type`."""
        y, nearest = np.asarray(y), np.asarray(nn_index)
        mutual = nearest[nearest] == np.arange(len(y))
        return mutual & (y[nearest] != y) & np.isin(y, list(class_type))


def remove_links(crowd: Crowd, classes: Collection[int], notes: Notes) -> None:
    first, second = _mutual_pairs(crowd)
    # Of copies that were not merged, those go that `Crowd.remaining_rows` would let go.
    order = np.lexsort([~crowd.table.fingerprints(end) for end in (first, second)])
    ranks = crowd.labels.ranks[crowd.classes]
    linked = match(crowd.copies, ranks, first[order], second[order], crowd.fingerprints)
    points = np.flatnonzero(linked)
    points = points[np.isin(crowd.classes[points], list(classes))]
    remove(crowd, points, notes, linked[points])


def _mutual_pairs(crowd: Crowd) -> tuple[Rows, Rows]:
    """Pairs of points of different classes, neither of which has a nearer row than the other.

    Each has an end outside the largest class, so only those points search. Their hits check back.
    """
    by_size = np.argsort(np.lexsort((crowd.labels.ranks, -crowd.counts())))
    sizes, present = by_size.astype(np.min_scalar_type(len(by_size)))[crowd.classes], crowd.points()
    asking, index, pairs = present[sizes[present] > 0], crowd.search.among(present), []
    for ballots in crowd.ballots(asking, 1, index):
        points = asking[ballots.places]
        # Asked from both ends, a pair is kept from the smaller class's.
        is_larger = sizes[ballots.voters] < sizes[points, None]
        place, rank = np.nonzero((ballots.votes > 0) & is_larger)
        pairs.append((points[place], ballots.voters[place, rank], ballots.squared[place, rank]))
    first, second, squared = map(np.concatenate, zip(*pairs, strict=True))
    # The second point finds itself at zero, and one more row must not be strictly nearer.
    nearer, _ = index.within(second, 2, squared)
    mutual = (nearer[:, 1] >= squared) & ((crowd.copies[second] == 1) | (squared == 0))
    return first[mutual], second[mutual]


def match(
    copies: Array, ranks: Array, first: Rows, second: Rows, fingerprints: Callable[[Rows], Array]
) -> Array:
    """Link rows one to one along pairs of points, and count each point's linked copies.

    Where pairs compete, the points' fingerprints and their classes' `ranks` settle the order.
    """
    linked = np.zeros_like(copies)
    degree = np.bincount(np.r_[first, second], minlength=len(copies))
    alone = (degree[first] == 1) & (degree[second] == 1)
    linked[first[alone]] = linked[second[alone]] = np.minimum(copies[first], copies[second])[alone]
    if alone.all():
        return linked
    ends = first[~alone], second[~alone]
    order = np.lexsort([key for end in ends for key in (ranks[end], fingerprints(end))])
    for one, other in zip(ends[0][order].tolist(), ends[1][order].tolist(), strict=True):
        count = min(copies[one] - linked[one], copies[other] - linked[other])
        linked[one] += count
        linked[other] += count
    return linked
