"""Telling whether a class's last rows are copies of its earlier ones, with noise added.

Rows that were merely collected later are at least as near to each other as the earlier rows are
to them, whether or not the class has drifted. Noisy copies show the reverse: each original sits
amid its copies, nearer to them than they are to each other. They also share its mean more closely
than a second sample would.
"""

import numpy as np

from steelyard._arrays import Floats
from steelyard._folds._appended import FEWEST_MADE, FEWEST_PARENTS, Sequence
from steelyard._folds._samples import spread
from steelyard.neighbors import nearest

_PROBED = 1000
_MOST_COPIES = 20_000
_NEIGHBORS = 3
_CONVINCING = 3.5  # Standard errors.
_SAME_MEAN = 2.0


def is_jittered(sequence: Sequence, start: int, n_jobs: int | None) -> bool:
    """Whether the rows from `start` on were made from those before."""
    if start < FEWEST_PARENTS or sequence.size - start < FEWEST_MADE:
        return False
    earlier = sequence.points(np.arange(start))
    later = sequence.points(spread(np.arange(start, sequence.size), _MOST_COPIES))
    centre = np.nansum(earlier, axis=0) / np.maximum(np.isfinite(earlier).sum(axis=0), 1)
    earlier, later = np.nan_to_num(earlier - centre), np.nan_to_num(later - centre)
    return _is_centred(later) and _centrality(earlier, later, n_jobs) > _CONVINCING


def _is_centred(points: Floats) -> bool:
    errors = points.std(axis=0) / np.sqrt(len(points))
    return 2 * np.mean(np.abs(points.mean(axis=0)) <= _SAME_MEAN * errors) >= 1


def _centrality(earlier: Floats, later: Floats, n_jobs: int | None) -> float:
    """By how many standard errors the earlier rows are nearer to later ones than those are."""
    from scipy.stats import ranksums

    def reach(points: Floats, skipped: int) -> Floats:
        asked = points[spread(np.arange(len(points)), _PROBED)]
        distances = nearest(later, _NEIGHBORS + skipped, queries=asked, n_jobs=n_jobs)[0]
        return distances[:, skipped:].mean(axis=1)

    return float(ranksums(reach(later, 1), reach(earlier, 0)).statistic)
