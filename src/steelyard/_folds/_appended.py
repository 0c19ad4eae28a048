"""Finding the block of rows that an over-sampler put at the end of a class.

Rounded to a coarse grid, no single row proves that it was interpolated. But tools append what they
make, and made rows hug the segments between the earlier rows far more closely than those hug each
other's. Rows that were merely collected later do not: they are as new as any.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Mask, Rows
from steelyard._folds._samples import spread
from steelyard._threads import spans

_PROBED = 120
FEWEST_PARENTS = 6
FEWEST_MADE = 30
_MOST_GUESSED = 20_000
_GROWTH = 1.4
_HUGGING = 0.6  # A made row's gap, at most, as a share of its nearest earlier row's.
_CONVINCING = 0.5  # The share of a block's rows that must hug. Of real rows, up to a third do.
_LUCK = 1.0  # Two standard errors of a share.


class Run(NamedTuple):
    """A class's last stretch of rows with no other class between."""

    start: int  # Among the class's distinct rows.
    persistence: float  # Before it, how often one row of the class was followed by another.

    @classmethod
    def of(cls, rows: Rows, distinct: Rows) -> "Run":
        breaks = np.flatnonzero(np.diff(rows) > 1)
        if not len(breaks):
            return cls(0, 1)
        start = int(np.searchsorted(distinct, rows[breaks[-1] + 1]))
        return cls(start, 1 - (len(breaks) - 1) / (breaks[-1] + 2))


class Sequence(NamedTuple):
    """One class's distinct rows, in the order of the file."""

    size: int
    columns: int
    points: Callable[[Rows], Floats]  # Some rows' numbers, standardised.
    # Out of some rows, the nearest to others: once for each distance that a tool may have used.
    neighbors: Callable[[Rows, Rows], list[Rows]]

    def gaps(self, asked: Rows, parents: int, *, earlier: bool = False) -> tuple[Floats, Rows]:
        """How far rows are from any segment between two of the first rows, and the nearest one."""
        found = self.neighbors(np.arange(parents), asked)
        least = np.full(len(asked), np.inf)
        for rows in found:
            usable = rows < asked[:, None] if earlier else rows != asked[:, None]
            for span in spans(len(asked), 1000):
                ends = self.points(rows[span].ravel()).reshape(*rows[span].shape, -1)
                legs = np.nan_to_num(ends - self.points(asked[span])[:, None])
                least[span] = np.minimum(least[span], _to_nearest_segment(legs, usable[span]))
        return least, found[0][:, 0]


def first_made(sequence: Sequence, run: Run) -> int | None:
    """Where the made rows begin, if there are any."""
    # The fewer the columns, the more room the segments fill.
    guess, best = None, _CONVINCING + 0.8 / sequence.columns**2
    for parents in _guesses(run.start, sequence.size):
        if (share := _hugging(sequence, parents)) > best:
            guess, best = parents, share
        elif guess is not None:
            break
    if guess is None:
        return None
    real = sequence.gaps(spread(np.arange(guess), _PROBED), guess)[0]
    made = sequence.gaps(spread(np.arange(guess, sequence.size), _PROBED), guess)[0]
    cut, if_real, if_made = _best_cut(real, made)
    low, high = max(run.start, guess // 3), min(sequence.size, guess + min(guess, _MOST_GUESSED))
    between = sequence.gaps(np.arange(low, high), high, earlier=True)[0]
    return low + _turning_point(between <= cut, if_real, if_made, run)


def as_block(found: Mask, run: Run) -> Mask | None:
    """If the rows found one by one are most of an appended block and little else, the block."""
    first = run.start + _turning_point(found[run.start :], 0.1, 0.8, run)
    before, after = found[:first], found[first:]
    if first and len(after) >= FEWEST_MADE and after.mean() > max(0.6, before.mean() + 0.4):
        return np.arange(len(found)) >= first
    return None


def _guesses(start: int, size: int) -> Iterator[int]:
    """How many rows may be real. In a file sorted by class, `start` says nothing of that."""
    parents = max(start, FEWEST_PARENTS)
    while size - parents >= max(FEWEST_MADE, size // 10) and parents <= max(start, _MOST_GUESSED):
        yield parents
        parents = round(parents * _GROWTH)


def _hugging(sequence: Sequence, parents: int) -> float:
    own, closest = sequence.gaps(spread(np.arange(parents, sequence.size), _PROBED), parents)
    # Measured against the nearest earlier row, since gaps are small wherever rows are dense.
    # Each counts once, or a cluster of later rows could stand or fall by one odd neighbour.
    closest, nearest = np.unique(closest, return_inverse=True)
    hugs = own < _HUGGING * sequence.gaps(closest, parents)[0][nearest] - 1e-6
    if len(closest) < FEWEST_PARENTS:
        return 0
    share = np.mean(np.bincount(nearest, hugs) / np.bincount(nearest))
    return float(share - _LUCK / np.sqrt(len(closest)))


def _best_cut(real: Floats, made: Floats) -> tuple[float, float, float]:
    """The gap that best tells real rows from made ones, and the share of each below it."""
    cuts = np.sort(np.concatenate([real, made]))
    cuts = (cuts[1:] + cuts[:-1]) / 2
    if_real, if_made = ((each[:, None] <= cuts).mean(axis=0) for each in (real, made))
    best = np.argmax(if_made - if_real)
    return cuts[best], if_real[best], if_made[best]


def _turning_point(signs: Mask, if_real: float, if_made: float, run: Run) -> int:
    """The likeliest end of the real rows, given how often real and made ones show a sign."""
    if_real, if_made = np.clip([if_real, if_made], 0.02, 0.98)
    odds = np.where(signs, if_real / if_made, (1 - if_real) / (1 - if_made)) * run.persistence
    return int(np.append(0, np.log(odds).cumsum()).argmax())


def _to_nearest_segment(legs: Floats, usable: Mask) -> Floats:
    """`legs` is rows by neighbours by columns, and leads from each row to its neighbours."""
    products = legs @ legs.transpose(0, 2, 1)
    lengths = np.einsum("ijj->ij", products)[:, :, None]
    toward = lengths - products
    span = toward + toward.transpose(0, 2, 1)
    step = np.divide(toward, span, out=np.zeros_like(span), where=span > 0).clip(0, 1)
    squares = lengths - step * (2 * toward - step * span)
    squares[~(usable[:, :, None] & usable[:, None, :])] = np.inf
    return np.sqrt(np.maximum(squares.min(axis=(1, 2)), 0))
