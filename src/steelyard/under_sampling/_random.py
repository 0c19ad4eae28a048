"""Under-sampling at random."""

from typing import Any

from sklearn.utils import check_random_state

from steelyard._arrays import Rows
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard.base import BaseUnderSampler
from steelyard.under_sampling.base import choose_by_class, has_surplus


class RandomUnderSampler(BaseUnderSampler):
    """Keep rows drawn at random.

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable
        Which classes to cut, and to what size.
    random_state : int or RandomState, optional
    replacement : bool
        Whether a row can be drawn more than once.

    Examples
    --------
    >>> RandomUnderSampler(random_state=0).fit_resample([[1], [2], [3], [4]], [0, 0, 0, 1])
    ([[3], [4]], [0, 1])
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        replacement: bool = False,
    ) -> None:
        super().__init__(sampling_strategy)
        self.random_state = random_state
        self.replacement = replacement

    def _plan(self, table: Table, labels: Labels) -> Plan:
        targets, random = self._targets(labels), check_random_state(self.random_state)
        if not self.replacement and not has_surplus(labels, targets):
            return Plan()

        def choose(code: int, rows: Rows, count: int) -> Rows:
            if self.replacement:
                return rows[random.randint(0, len(rows), count)]
            return rows[random.permutation(len(rows))[:count]]

        return choose_by_class(labels, targets, choose)
