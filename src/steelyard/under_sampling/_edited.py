"""The edited nearest neighbours family."""

from typing import Any

import numpy as np

from steelyard._arrays import Rows
from steelyard._checks import check_choice, check_count
from steelyard._notes import Notes, taking_notes
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard.base import BaseCleaningSampler
from steelyard.neighbors import Crowd, neighbourhood
from steelyard.under_sampling._editing import Verdicts, condemned, judge
from steelyard.under_sampling.base import grouped_by_class, remove


class EditedNearestNeighbours(BaseCleaningSampler):
    """Remove the rows whose neighbours disagree with their label (Wilson 1972).

    Rows tied at the last distance share the votes that remain.

    Parameters
    ----------
    sampling_strategy : str, list or callable
        The classes that may lose rows. "auto" is all but the smallest.
    n_neighbors : int or neighbours estimator
        How many neighbours vote. An estimator's count includes the row itself.
    kind_sel : {"all", "mode"}
        Whether a row goes when other classes hold half a vote or more, or when one wins the vote.
    scale : bool
        Whether to standardise the columns, for the search only.
    n_jobs : int, optional
        Threads for the search. By default, the free cores.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        n_neighbors: Any = 3,
        kind_sel: str = "all",
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.n_neighbors = n_neighbors
        self.kind_sel = kind_sel
        self.scale = scale
        self.n_jobs = n_jobs

    def _plan(self, table: Table, labels: Labels) -> Plan:
        check_choice("kind_sel", self.kind_sel, ("all", "mode"))
        classes, near = list(self._targets(labels)), neighbourhood(self, "n_neighbors")
        self.nn_ = near.estimator
        crowd = near.crowd(table, labels)
        with taking_notes(labels) as notes:
            self._edit(crowd, classes, usable_k(labels, classes, near.k, notes), notes)
        return grouped_by_class(crowd)

    def _edit(self, crowd: Crowd, classes: list[int], k: int, notes: Notes) -> None:
        remove(crowd, condemned(judge(crowd, crowd.points(classes), k, self.kind_sel)), notes)

    def _one_round(self) -> "EditedNearestNeighbours":
        names = EditedNearestNeighbours().get_params()
        return EditedNearestNeighbours(**{name: getattr(self, name) for name in names})


class RepeatedEditedNearestNeighbours(EditedNearestNeighbours):
    """Edit until nothing changes (Tomek 1976).

    It also stops after a round that leaves a class smaller than the minority was.

    Parameters
    ----------
    max_iter : int
        The most rounds.
    sampling_strategy, n_neighbors, kind_sel, scale, n_jobs
        As in `EditedNearestNeighbours`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        n_neighbors: Any = 3,
        max_iter: int = 100,
        kind_sel: str = "all",
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            n_neighbors=n_neighbors,
            kind_sel=kind_sel,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.max_iter = max_iter

    def _edit(self, crowd: Crowd, classes: list[int], k: int, notes: Notes) -> None:
        self.enn_, self.n_iter_ = self._one_round(), 0
        asking, standing = crowd.points(classes), list[Verdicts]()
        for _ in range(check_count("max_iter", self.max_iter)):
            self.n_iter_ += 1
            standing += judge(crowd, asking, k, self.kind_sel)
            if not len(remove(crowd, condemned(standing), notes)) or _overshot(crowd):
                break
            asking, standing = _reopen(standing, crowd)


class AllKNN(EditedNearestNeighbours):
    """Edit with one neighbour, then two, and so on up to `n_neighbors` (Tomek 1976).

    Parameters
    ----------
    allow_minority : bool
        Whether to go on after a round that leaves a class smaller than the minority was.
    sampling_strategy, n_neighbors, kind_sel, scale, n_jobs
        As in `EditedNearestNeighbours`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        n_neighbors: Any = 3,
        kind_sel: str = "all",
        allow_minority: bool = False,
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            n_neighbors=n_neighbors,
            kind_sel=kind_sel,
            scale=scale,
            n_jobs=n_jobs,
        )
        self.allow_minority = allow_minority

    def _edit(self, crowd: Crowd, classes: list[int], k: int, notes: Notes) -> None:
        self.enn_ = self._one_round()
        for voters in range(1, k + 1):
            super()._edit(crowd, classes, voters, notes)
            if _overshot(crowd) and not self.allow_minority:
                break


def usable_k(labels: Labels, classes: list[int], k: int, notes: Notes) -> int:
    return min((notes.neighbours(code, k, len(labels) - 1) for code in classes), default=k)


def _overshot(crowd: Crowd) -> bool:
    others = np.delete(crowd.counts(), crowd.labels.minority)
    return bool(others.min() < crowd.labels.counts.min())


def _reopen(standing: list[Verdicts], crowd: Crowd) -> tuple[Rows, list[Verdicts]]:
    """Split the points that remain into those to judge again, and the verdicts that hold."""
    present, again, holding = crowd.copies > 0, [], []
    for verdicts in standing:
        remains = present[verdicts.points]
        holds = remains & ~verdicts.go & present[verdicts.witnesses].all(axis=1)
        again.append(verdicts.points[remains & ~holds])
        holding.append(Verdicts._make(field[holds] for field in verdicts))
    return np.sort(np.concatenate(again)), holding
