"""A uniform draw of an exact number of rows, with no memory for each row.

A class's rows are numbered from zero and cut into stretches. Each stretch gets its quota from the
law that a draw from the whole class would follow, and then draws by itself when it is reached.
"""

import numpy as np

from steelyard._arrays import Rows
from steelyard._threads import spans

_STRETCH = 1 << 16


class Draw:
    """`wanted` of the numbers below `size`."""

    def __init__(
        self, size: int, wanted: int, replace: bool, random: np.random.RandomState
    ) -> None:
        self.wanted = wanted
        self._size, self._replace = size, replace
        self._seed = int(random.randint(1 << 31))
        self._quotas = []
        for stretch in spans(size, _STRETCH):
            here, later = stretch.stop - stretch.start, size - stretch.stop
            if not (wanted and later):
                quota = wanted
            elif replace:
                quota = random.binomial(wanted, here / (here + later))
            else:
                quota = random.hypergeometric(here, later, wanted)
            self._quotas.append(quota)
            wanted -= quota

    def between(self, start: int, stop: int) -> Rows:
        """The numbers drawn in a range, ascending, and counted from its start."""
        parts = [np.empty(0, np.intp)]
        for stretch in range(start // _STRETCH, -(-min(stop, self._size) // _STRETCH)):
            first, random = stretch * _STRETCH, np.random.default_rng([self._seed, stretch])
            size = min(_STRETCH, self._size - first)
            parts.append(first + random.choice(size, self._quotas[stretch], self._replace))
        drawn = np.concatenate(parts)
        return np.sort(drawn[(start <= drawn) & (drawn < stop)]) - start
