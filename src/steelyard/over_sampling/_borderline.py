"""The SMOTEs that work where the classes meet."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC

from steelyard._arrays import Floats, Mask, Rows
from steelyard._checks import check_choice, check_number
from steelyard._plan import Block
from steelyard._table import Labels, Table
from steelyard.exceptions import InputError
from steelyard.neighbors import TOLERANCE, Neighbourhood, as_matrix, neighbourhood, space_of
from steelyard.over_sampling._smote import SMOTE
from steelyard.over_sampling.base import Planner, Shortfall


class BorderlineSMOTE(SMOTE):
    """SMOTE from the rows in danger (Han, Wang and Mao 2005).

    A row is in danger when half or more of its neighbours, but not all, are of other classes.

    Parameters
    ----------
    m_neighbors : int or neighbours estimator
        How many neighbours decide whether a row is in danger.
    kind : {"borderline-1", "borderline-2"}
        Whether a row moves only toward its own class, or also up to half way toward others.
    sampling_strategy, random_state, k_neighbors, scale, n_jobs
        As in `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        m_neighbors: Any = 10,
        kind: str = "borderline-1",
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            random_state=random_state,
            k_neighbors=k_neighbors,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.m_neighbors = m_neighbors
        self.kind = kind

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        check_choice("kind", self.kind, ("borderline-1", "borderline-2"))
        near, around = self._own_class(), neighbourhood(self, "m_neighbors")
        self.nn_m_ = around.estimator
        self.in_danger_indices: dict[Any, Rows] = {}

        def make(need: Shortfall) -> list[Block]:
            _, chosen = safe_and_endangered(need.enemy_shares(around), around.k)
            self.in_danger_indices[labels.name(need.code)] = need.rows[chosen]
            if not chosen.any():
                need.note("has no borderline row, so all its rows were used")
                chosen = ~chosen
            if self.kind == "borderline-1":
                return [need.interpolate(need.rows[chosen], need.neighbours(near)[chosen])]
            return [_toward_any_class(need, need.rows[chosen], near)]

        return make


class SVMSMOTE(SMOTE):
    """SMOTE from a support vector machine's support vectors (Nguyen, Cooper and Kamei 2009).

    Those in danger move toward their neighbours. Safe ones move away, to widen the class.

    Parameters
    ----------
    m_neighbors : int or neighbours estimator
        How many neighbours decide whether a row is in danger.
    svm_estimator : estimator, optional
        A classifier with `support_`. By default `SVC()`.
    out_step : float
        The longest step away, as a share of the distance to the neighbour.
    sampling_strategy, random_state, k_neighbors, scale, n_jobs
        As in `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        m_neighbors: Any = 10,
        svm_estimator: Any = None,
        out_step: float = 0.5,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            random_state=random_state,
            k_neighbors=k_neighbors,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.m_neighbors = m_neighbors
        self.svm_estimator = svm_estimator
        self.out_step = out_step

    def _prepare(self, table: Table, labels: Labels) -> Planner:
        out_step = check_number("out_step", self.out_step, 0, 1)
        near, around = self._own_class(), neighbourhood(self, "m_neighbors")
        self.nn_m_ = around.estimator
        self.svm_estimator_ = SVC() if self.svm_estimator is None else clone(self.svm_estimator)
        support = cache(lambda: self._support(table, labels))

        def make(need: Shortfall) -> list[Block]:
            supports = np.isin(need.rows, support())
            shares = need.enemy_shares(around)
            safe, danger = (rows & supports for rows in safe_and_endangered(shares, around.k))
            neighbours = need.neighbours(near)
            inward = int(need.random.beta(10, 10) * (need.wanted + 1))
            if not safe.any():
                inward = need.wanted
            if not danger.any():
                need.note("has no borderline support vector, so all its rows were used")
                danger = ~danger
            blocks: list[Block] = [need.interpolate(need.rows[danger], neighbours[danger], inward)]
            if outward := need.wanted - inward:
                away = need.interpolate(need.rows[safe], neighbours[safe], outward)
                blocks.append(replace(away, step=-out_step * away.step, pool=need.rows))
            return blocks

        return make

    def _support(self, table: Table, labels: Labels) -> Rows:
        points = as_matrix(space_of(table, scale=self.scale))
        self.svm_estimator_.fit(points, labels.targets_for(self.svm_estimator_))
        if not hasattr(self.svm_estimator_, "support_"):
            raise InputError("svm_estimator must have `support_` once fitted, as SVC has.")
        return self.svm_estimator_.support_


def safe_and_endangered(shares: Floats, k: int) -> tuple[Mask, Mask]:
    """The rest are noise: their own class holds less than half a vote."""
    safe = shares < 0.5 - TOLERANCE
    return safe, ~safe & (shares < 1 - 0.5 / k + TOLERANCE)


def _toward_any_class(need: Shortfall, seeds: Rows, near: Neighbourhood) -> Block:
    block = need.interpolate(seeds, need.anyone(seeds, near))
    block.step[need.labels.codes[block.neighbor] != need.code] /= 2
    return block
