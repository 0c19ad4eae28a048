"""What the over-samplers that make new rows share."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Floats, Rows
from steelyard._notes import Notes, taking_notes
from steelyard._plan import Block, Interpolated, Plan
from steelyard._table import Labels, Table
from steelyard.base import BaseOverSampler
from steelyard.neighbors import Neighbourhood, Space, space_of

__all__ = ["BaseOverSampler", "Shortfall", "SyntheticSampler", "apportion"]


@dataclass
class Shortfall:
    """One class that lacks `wanted` rows, and the questions that planners ask about it."""

    table: Table
    labels: Labels
    code: int
    wanted: int
    random: np.random.RandomState
    notes: Notes

    @cached_property
    def rows(self) -> Rows:
        return self.labels.rows(self.code)

    def note(self, predicate: str) -> None:
        self.notes.add(self.code, predicate)

    def neighbours(self, near: Neighbourhood, space: Space | None = None) -> Rows:
        """Each row's nearest rows in its own class. `space`, if given, holds just those rows."""
        k = self.notes.neighbours(self.code, near.k, len(self.rows) - 1)
        if not k:
            return self.rows[:, None]

        def find() -> Rows:
            own = np.arange(len(self.rows))
            search = near.search(space or space_of(self.table, self.rows, scale=near.scale))
            return self.rows[search.neighbours(own, own, k)[1]]

        return find() if space else self._shared(("own", k), near, find)

    def enemy_shares(self, near: Neighbourhood) -> Floats:
        """For each row, the share of other classes among its neighbours in the whole table."""
        k = self.notes.neighbours(self.code, near.k, len(self.table) - 1)

        def find() -> Floats:
            crowd = near.crowd(self.table, self.labels)
            asking, against = crowd.points(self.code), np.empty(len(self.table))
            for ballots in crowd.ballots(asking, k):
                against[asking[ballots.places]] = crowd.votes_against(asking, ballots)
            return as_shares(against[crowd.point_of[self.rows]], k)

        return self._shared(("enemies", k), near, find)

    def anyone(self, seeds: Rows, near: Neighbourhood) -> Rows:
        """Each seed's nearest rows, of any class."""
        k = self.notes.neighbours(self.code, near.k, len(self.table) - 1)
        search = near.search(space_of(self.table, scale=near.scale))
        return search.neighbours(seeds, np.arange(len(self.table)), k)[1]

    def repeated(self, counts: Rows) -> Rows:
        """Each new row's seed, as a place in `rows`, given how many rows each is to seed."""
        return np.repeat(np.arange(len(counts)), counts)

    def _shared(self, question: Hashable, near: Neighbourhood, find: Callable[[], Array]) -> Array:
        if not near.is_euclidean:
            return find()
        key = question, near.scale, self.rows.tobytes()
        if key not in self.table.searches:
            self.table.searches[key] = find()
        return self.table.searches[key]

    def interpolate(self, seeds: Rows, neighbours: Rows, count: int | None = None) -> Interpolated:
        """SMOTE's draw: a seed, one of its row of `neighbours`, and a step toward that."""
        count = self.wanted if count is None else count
        picks = self.random.randint(0, neighbours.size, count)
        steps = self.random.uniform(size=count)
        return Interpolated(seeds[picks // neighbours.shape[1]], neighbours.ravel()[picks], steps)


Planner = Callable[[Shortfall], Iterable[Block]]


class SyntheticSampler(BaseOverSampler):
    """An over-sampler that keeps every row, and plans new ones a class at a time."""

    def __init__(
        self, sampling_strategy: Any, random_state: Any, scale: bool, n_jobs: int | None
    ) -> None:
        super().__init__(sampling_strategy)
        self.random_state = random_state
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        targets = self._targets(labels)
        make = self._prepare(table, labels)
        blocks: list[Block] = []
        with taking_notes(labels) as notes:
            for code, wanted in targets.items():
                if wanted:
                    random = check_random_state(self.random_state)
                    blocks += make(Shortfall(table, labels, code, wanted, random, notes))
        return Plan(blocks=blocks)

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        """Check the parameters, and return the function that plans one class's new rows."""
        raise NotImplementedError


def as_shares(votes: Floats, k: int) -> Floats:
    """Votes as shares of k, rounded to hide the order in which fractions of votes were added."""
    return np.round(votes / k, 12)


def apportion(total: int, weights: Floats, random: np.random.RandomState) -> Rows:
    """Split `total` in proportion to `weights`, by largest remainder; chance settles ties."""
    quotas = weights * (total / weights.sum())
    counts = quotas.astype(np.intp)
    by_remainder = np.lexsort((random.random_sample(len(quotas)), counts - quotas))
    counts[by_remainder[: total - counts.sum()]] += 1
    return counts
