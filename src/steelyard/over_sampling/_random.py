"""Over-sampling by copying."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from steelyard._arrays import Rows
from steelyard._checks import check_number
from steelyard._plan import Plan, Shifted
from steelyard._table import Labels, Moments, Table
from steelyard.base import BaseOverSampler
from steelyard.exceptions import InputError


class RandomOverSampler(BaseOverSampler):
    """Repeat rows drawn at random, or with `shrinkage` add noise to them (Menardi, Torelli 2014).

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable
        Which classes to grow, and to what size.
    random_state : int or RandomState, optional
    shrinkage : float or dict, optional
        The noise's size, for all classes or by class, as a multiple of Silverman's bandwidth.
        Categories and flags get none. Integers and dates stay within their class's range.

    Examples
    --------
    >>> RandomOverSampler().fit_resample([["a"], ["b"], ["c"]], [0, 0, 1])
    ([['a'], ['b'], ['c'], ['c']], [0, 0, 1, 1])
    """

    _selects_rows = True

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        shrinkage: float | Mapping[Any, float] | None = None,
    ) -> None:
        super().__init__(sampling_strategy)
        self.random_state = random_state
        self.shrinkage = shrinkage

    def _plan(self, table: Table, labels: Labels) -> Plan:
        targets, random = self._targets(labels), check_random_state(self.random_state)
        self.shrinkage_ = self._shrinkages()
        copies, blocks = [np.arange(len(table))], []
        for code, wanted in targets.items():
            rows = labels.rows(code)
            picks = rows[random.randint(0, len(rows), wanted)]
            if self.shrinkage_ and (shrinkage := self.shrinkage_[labels.name(code)]):
                blocks.append(_smoothed(table, labels, rows, picks, shrinkage, random))
            else:
                copies.append(picks)
        return Plan(np.concatenate(copies), blocks)

    def _shrinkages(self) -> dict[Any, float] | None:
        given, classes = self.shrinkage, self.sampling_strategy_
        if given is None:
            return None
        if not isinstance(given, Mapping):
            given = dict.fromkeys(classes, given)
        if missing := [label for label in classes if label not in given]:
            raise InputError(f"shrinkage needs a value for each class to grow; it lacks {missing}.")
        return {label: check_number("shrinkage", value) for label, value in given.items()}


def _smoothed(
    table: Table,
    labels: Labels,
    rows: Rows,
    picks: Rows,
    shrinkage: float,
    random: np.random.RandomState,
) -> Shifted:
    width = len(table.numeric)
    bandwidth = (4 / ((width + 2) * int(labels.counts.sum()))) ** (1 / (width + 4))
    noise = random.randn(len(picks), width)
    noise *= shrinkage * bandwidth * Moments.of(table.numbers(rows)).exact_deviation
    return Shifted(picks, noise, rows)
