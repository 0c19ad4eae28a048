"""Over-sampling: answer the planner's questions by passes over the table, then let it plan.

A class that fits in memory is one block, and gets the rows that it would get in memory. A larger
one is taken block by block, and each block makes its share of the new rows.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Floats, Rows
from steelyard._notes import Notes, taking_notes
from steelyard.neighbors import Neighbourhood, neighbourhood
from steelyard.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC, BorderlineSMOTE
from steelyard.over_sampling._borderline import safe_and_endangered
from steelyard.over_sampling.base import SyntheticSampler, apportion, as_shares
from steelyard.streaming._batch import Batch, Census, joined
from steelyard.streaming._engine import Engine
from steelyard.streaming._maker import Answers, Maker
from steelyard.streaming._metric import Metric
from steelyard.streaming._search import neighbour_keys, votes_against
from steelyard.streaming._survey import View, survey


def neighbourhoods(sampler: Any) -> tuple[Neighbourhood | None, Neighbourhood | None]:
    """The rows that a seed may move toward, and those that say how hard a row is."""
    if isinstance(sampler, ADASYN):
        near = neighbourhood(sampler, "n_neighbors")
        return near, near
    if isinstance(sampler, BorderlineSMOTE):
        return neighbourhood(sampler, "k_neighbors"), neighbourhood(sampler, "m_neighbors")
    return neighbourhood(sampler, "k_neighbors") if isinstance(sampler, SMOTE) else None, None


def grow(engine: Engine, sampler: Any, targets: dict[int, int]) -> tuple[View, Iterator[Maker]]:
    """Return the table's view, and the makers, each planned only when it is asked for."""
    growing = [code for code, wanted in targets.items() if wanted]
    view, rare = survey(engine, growing)
    view = _as_seen_by(sampler, view, engine.census)
    scale, n_jobs = getattr(sampler, "scale", False), getattr(sampler, "n_jobs", None)
    metric = Metric(view, engine.census, scale, n_jobs)

    def makers() -> Iterator[Maker]:
        own_metric = metric
        if growing and isinstance(sampler, SMOTEN):
            own_metric = metric.by_value_difference(engine)
        random = check_random_state(sampler.random_state)
        with taking_notes(engine.census) as notes:
            for code in growing:
                if isinstance(sampler, SyntheticSampler):
                    random = check_random_state(sampler.random_state)
                if isinstance(sampler, SMOTENC):
                    own_metric = metric.with_own_cost(rare, code)
                growth = _Growth(engine, rare, sampler, own_metric, code, notes)
                yield from growth.makers(targets[code], random)

    return view, makers()


def _as_seen_by(sampler: Any, view: View, census: Census) -> View:
    """Let a sampler check its parameters, and say which columns it takes for categories."""
    table = view.table(view.blank)
    if isinstance(sampler, SyntheticSampler):
        (sampler := copy(sampler))._prepare(table, census)
    return view.with_kinds(
        table.with_categories(getattr(sampler, "categorical_features_", [])).kinds
    )


@dataclass
class _Growth:
    """One class's share of the work. `rare` holds the classes that grow."""

    engine: Engine
    rare: Engine
    sampler: Any
    metric: Metric
    code: int
    notes: Notes

    def __post_init__(self) -> None:
        self.near, self.around = neighbourhoods(self.sampler)
        self.is_whole = self.rare.block_count([self.code]) == 1

    def makers(self, wanted: int, random: np.random.RandomState) -> Iterator[Maker]:
        # Only a number or two is kept for each row, until every block's weight is known.
        measured = [(len(b), self._enemy_shares(b)) for b in self.rare.blocks([self.code])]
        weights = [self._weights(*each) for each in measured]
        if not any(each.any() for each in weights):  # The planner will use all rows, and say so.
            weights = [each + 1 for each in weights]
        totals = np.array([each.sum() for each in weights])
        quotas = [wanted] if self.is_whole else apportion(wanted, totals, random).tolist()
        blocks = zip(self.rare.blocks([self.code]), measured, weights, quotas, strict=True)
        for block, (size, shares), weight, quota in blocks:
            if quota:
                rows, answers = self._answer(block, np.flatnonzero(weight))
                answers = answers._replace(enemy_shares=shares)
                maker = Maker(self.sampler, self.metric.view, rows, size, answers, quota)
                maker.rehearse(random, self.engine.batch_rows, self.notes)
                yield maker

    def _enemy_shares(self, block: Batch) -> Floats | None:
        if self.around is None:
            return None
        k = self._usable(self.around, self.engine.census.counts.sum())
        return as_shares(votes_against(block, self.engine, self.metric, k), k)

    def _weights(self, size: int, shares: Floats | None) -> Floats:
        """How likely each row is to be a seed."""
        if self.around is None or shares is None:
            return np.ones(size)
        if isinstance(self.sampler, BorderlineSMOTE):
            return safe_and_endangered(shares, self.around.k)[1].astype(float)
        return shares

    def _answer(self, block: Batch, seeds: Rows) -> tuple[Batch, Answers]:
        """The block and then the neighbours outside it, and their places among those rows."""
        if self.near is None:
            return block, Answers()
        counts, own = self.engine.census.counts, np.arange(len(block))
        if getattr(self.sampler, "kind", None) == "borderline-2":
            k = self._usable(self.near, counts.sum())
            keys = neighbour_keys(block.take(seeds), self.engine, self.metric, k)
            rows, places = _with_rows(block, keys, self.engine)
            return rows, Answers(anyone=places)
        if not (k := self._usable(self.near, counts[self.code])):
            return block, Answers(own[:, None])
        if self.is_whole:
            search = self.metric.search(self.metric.view.table(block.features))
            return block, Answers(search.neighbours(own, own, k)[1])
        keys = neighbour_keys(block, self.rare, self.metric, k, self.code)
        rows, places = _with_rows(block, keys, self.rare)
        return rows, Answers(places)

    def _usable(self, near: Neighbourhood, rows: int) -> int:
        return self.notes.neighbours(self.code, near.k, int(rows) - 1)


def _with_rows(block: Batch, keys: Array, engine: Engine) -> tuple[Batch, Rows]:
    """Add to a block the rows that it lacks, and turn their keys into places."""
    lacking = np.setdiff1d(keys, block.keys)
    rows = joined([block, engine.fetch(lacking)]) if len(lacking) else block
    known = np.r_[block.keys, lacking]
    by_key = np.argsort(known, kind="stable")
    return rows, by_key[np.searchsorted(known, keys, sorter=by_key)]
