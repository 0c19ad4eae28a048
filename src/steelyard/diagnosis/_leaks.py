"""Columns that give the answer away.

Each column is cut into bins, and each row is guessed from the *other* rows of its bin. So a column
earns nothing by memorising rows, and a threshold, a code and a telling gap are all found alike.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from steelyard._arrays import Array, Floats
from steelyard._folds import spread
from steelyard._table import Table
from steelyard._wording import named, percent
from steelyard.diagnosis._classes import Census
from steelyard.diagnosis._result import Finding

_SAMPLED = 40_000
_FEWEST_ROWS = 8  # With fewer, some column of a wide table separates a class by chance.
_MOST_QUANTILES = 32
_MOST_CODES = 256


class _Guess(NamedTuple):
    """How well one column picks out one class."""

    recall: float
    precision: float
    false_alarms: float  # As a share of the other classes' rows.
    hits: int

    @property
    def gives_away(self) -> bool:
        marks_most = self.recall >= 0.8 and self.hits >= 20
        exact = marks_most and self.precision >= 0.98 and self.false_alarms <= 0.005
        # Against a very rare class, even a few false alarms ruin precision.
        seldom_wrong = self.precision >= 0.6 or self.false_alarms <= 0.015
        return exact or (seldom_wrong and self.recall - self.false_alarms >= 0.94)


def leak_findings(table: Table, census: Census) -> Iterator[Finding]:
    labels, classes = census.labels, len(census.sizes)
    members = [
        spread(census.rows_of(code), max(200, _SAMPLED // classes)) for code in range(classes)
    ]
    sampled = np.array([len(rows) for rows in members])
    truth, rows = np.repeat(np.arange(classes), sampled), np.concatenate(members)
    weights = census.sizes / np.maximum(sampled, 1)
    # The largest class is the absence of the others, and is not an answer to give away.
    suspects = [
        c for c in np.argsort(census.sizes, kind="stable")[:-1] if sampled[c] >= _FEWEST_ROWS
    ]
    if not suspects:
        return
    for column, binnings in _binned_columns(table, rows, truth, int(sampled[suspects].min())):
        found: dict[Any, _Guess] = {}
        for bins in binnings:
            counts = np.bincount(bins * classes + truth, minlength=(bins.max() + 1) * classes)
            guesses = ((c, _guess(counts.reshape(-1, classes), weights, c)) for c in suspects)
            found |= {labels.name(code): guess for code, guess in guesses if guess}
        if found:
            yield _finding(table.names[column], found)


def _finding(name: Any, guesses: dict[Any, _Guess]) -> Finding:
    weakest = min(guesses.values())
    message = (
        f"Column {name!r} gives the answer away: alone, it finds {percent(weakest.recall)} of "
        f"{named('class', guesses)}, with a precision of {percent(weakest.precision)}. If it is "
        "filled in after the outcome is known, drop it."
    )
    return Finding("leaking_column", "problem", message, (name,), tuple(guesses))


def _binned_columns(
    table: Table, rows: Array, truth: Array, fewest: int
) -> Iterator[tuple[int, Iterable[Array]]]:
    numbers = table.numbers(rows)
    if sparse.issparse(numbers):
        numbers = numbers.tocsc()
        filled = np.flatnonzero(np.diff(numbers.indptr) >= 0.8 * fewest)
        columns = (
            (table.numeric[place], numbers[:, [place]].toarray().ravel()) for place in filled
        )
    else:
        columns = ((column, numbers[:, place].copy()) for place, column in enumerate(table.numeric))
    for column, values in columns:
        yield column, _binnings(values, truth, fewest)
    for column in table.categorical:
        yield column, [table.levels(column).codes[rows].astype(np.intp)]


def _binnings(values: Floats, truth: Array, fewest: int) -> Iterator[Array]:
    """Bin by ranges, and by single values where those may be codes. Gaps go in bin 0."""
    present = ~np.isnan(values)
    distinct = np.unique(values[present])
    choices = [distinct] if len(distinct) <= _MOST_CODES else []
    if len(distinct) > 2:
        choices.insert(0, _edges(values[present], truth[present], fewest))
    for edges in choices:
        yield np.where(present, np.searchsorted(edges, values, side="right"), 0)


def _edges(values: Floats, truth: Array, fewest: int) -> Floats:
    """Cut at every class's quantiles and ends, so that no class hides inside another's bin."""
    steps = np.linspace(0, 1, np.clip(fewest // 10, 1, _MOST_QUANTILES) + 1)
    cuts = []
    for code in np.flatnonzero(np.bincount(truth)):
        own = np.quantile(values[truth == code], steps, method="nearest")
        # A value that a whole quantile shares, such as zero, gets a bin to itself.
        crowded = own[1:][np.diff(own) == 0]
        cuts += [own[:-1], np.nextafter(np.append(crowded, own[-1]), np.inf)]
    return np.unique(np.concatenate(cuts))


def _guess(counts: Array, weights: Floats, code: int) -> _Guess | None:
    """The guess that gives a class away, if any. `counts` is bins by classes."""
    own, others = counts[:, code], np.delete(counts, code, axis=1)
    own_weight, other_weights = weights[code], np.delete(weights, code)
    rest = others @ other_weights
    # Vote once with the classes at their true sizes, and once as if they were equally common.
    for vote in (own_weight, rest.sum() / own.sum()):
        hits = own[(own - 1) * vote > rest].sum()
        flagged = (own * vote)[:, None] > rest[:, None] - other_weights + 1e-9
        alarms = (others * flagged).sum(axis=0) @ other_weights
        if hits:
            precision = hits * own_weight / (hits * own_weight + alarms)
            guess = _Guess(hits / own.sum(), precision, alarms / rest.sum(), hits)
            if guess.gives_away:
                return guess
    return None
