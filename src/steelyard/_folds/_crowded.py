"""Finding near copies, where rounding or noise hides how a row was made.

A row made close to its parent has too short a leg to show its direction. A few such rows are
enough to leak, since each gives its parent away. But they lie far nearer to one row than to the
next few, which rows that were drawn independently seldom do. Another class shows how seldom.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Mask, Rows
from steelyard._folds._samples import spread, subtable
from steelyard._table import Table
from steelyard.neighbors import nearest

_NEIGHBORS = 10
_UNUSUAL = 0.05
_CONVINCING = 0.4  # The share of paired rows. In real tables it is seldom half of this.
_FEWEST_ROWS = 40
_MOST_PROBED = 20_000
_MOST_ROUNDS = 12
_SAMPLES = 10


class Crowding(NamedTuple):
    """How closely a class's rows pair up, beside the `control` rows of another."""

    table: Table
    control: Rows
    n_jobs: int | None

    def is_from_copying(self, rows: Rows) -> bool:
        """Whether many rows pair up, and far fewer do in small samples.

        A class that keeps to a curve or a surface by nature pairs up alike at every size.
        """
        if min(len(rows), len(self.control)) < 3 * _FEWEST_ROWS:
            return False
        some = spread(rows, _MOST_PROBED)
        cut = np.quantile(self._in_samples(self.control), _UNUSUAL)
        # A control that fills a grid is more evenly spaced than chance. Its small samples are not.
        share = np.mean(self._closeness(some)[0] < min(self._cut(len(some)), cut))
        return bool(share >= _CONVINCING and np.mean(self._in_samples(rows) < cut) < share / 3)

    def near_copies(self, rows: Rows) -> Mask:
        """Mark one of each close pair, until the rest pair up about as seldom as the control's."""
        left = np.arange(len(rows))
        for _ in range(_MOST_ROUNDS):
            if min(len(left), len(self.control)) < _FEWEST_ROWS:
                break
            paired, partners = self._paired(rows[left])
            if paired.mean() < 2 * _UNUSUAL:
                break
            if paired.mean() >= _CONVINCING:  # Then a row may have more copies than neighbours.
                paired |= self._paired(rows[left], _FEWEST_ROWS - 1)[0]
            left = left[~(paired & (partners < np.arange(len(left))))]
        return ~np.isin(np.arange(len(rows)), left)

    def _paired(self, rows: Rows, k: int = _NEIGHBORS) -> tuple[Mask, Rows]:
        ratios, partners = self._closeness(rows, k)
        return ratios < self._cut(len(rows), k), partners

    def _cut(self, size: int, k: int = _NEIGHBORS) -> float:
        return float(np.quantile(self._closeness(spread(self.control, size), k)[0], _UNUSUAL))

    def _in_samples(self, rows: Rows) -> Floats:
        random = np.random.default_rng(0)
        samples = (random.choice(rows, _FEWEST_ROWS, replace=False) for _ in range(_SAMPLES))
        return np.concatenate([self._closeness(sample)[0] for sample in samples])

    def _closeness(self, rows: Rows, k: int = _NEIGHBORS) -> tuple[Floats, Rows]:
        """Each row's distance to its nearest, as a share of that to its k-th; and which it is."""
        distances, found = nearest(subtable(self.table, rows), k, scale=True, n_jobs=self.n_jobs)
        return distances[:, 0] / np.maximum(distances[:, -1], 1e-300), found[:, 0]
