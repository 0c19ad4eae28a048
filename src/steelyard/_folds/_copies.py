"""Identical rows: were they copied, or do they repeat by nature?

Copies must share a fold, or a model is scored on rows that it has seen. But in a table of a few
coarse columns, equal rows are different people. Keeping those together would test a model only on
combinations that it never met, which is as wrong in the other direction.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import THREADED_CELLS, Array, Rows, row_spans
from steelyard._table import Labels, Table, hash_rows
from steelyard._threads import map_threads

_NEARLY_ALL = 0.8  # The share of rows with a twin at which a table may be coarse.
_SATURATED = 0.98  # The share at which every likely combination of values has been seen.
_SHUFFLED_CELLS = 4_000_000


class Copies(NamedTuple):
    patterns: Rows  # For each row; identical rows have the same.
    natural: bool  # Whether identical rows are independent, and may be split freely.
    repeated: dict[int, int]  # For each class that was over-sampled by copying, its surplus rows.
    coarse: bool = False  # Whether some identical rows are independent, even if others are copies.


def find_patterns(table: Table) -> Rows:
    """Number the distinct rows, identifier columns aside, in order of first appearance."""
    parts = row_spans(table.shape, THREADED_CELLS)
    hashes = np.concatenate(map_threads(lambda span: hash_rows(table.numbers(span)), parts))
    hashes += hash_rows(table.codes(), len(table.numeric))
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(table))
    _, first, patterns = np.unique(hashes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[patterns]


def judge_copies(table: Table, labels: Labels, patterns: Rows, rows: Rows) -> Copies:
    """Judge the repeats among `rows` against the class with the most distinct rows."""
    if patterns.max() + 1 == len(patterns):
        return Copies(patterns, natural=False, repeated={})
    members = [rows[labels.codes[rows] == code] for code in range(len(labels.classes))]
    tallies = [_Tally(*np.unique(patterns[own], return_counts=True)) for own in members]
    common = max(range(len(tallies)), key=lambda c: (len(tallies[c].sizes), len(members[c])))
    reference = tallies[common]
    others = {code: tally for code, tally in enumerate(tallies) if code != common}

    times = _multiple(reference.sizes)
    coarse = (
        reference.twinned >= _NEARLY_ALL
        and times == 1
        and (
            # Copying never gives a row another label, and does not survive a shuffle.
            max(tally.overlap(reference) for tally in others.values()) >= 0.25
            or _shuffled(table, members[common]).twinned >= 0.25
        )
    )
    repeated = {
        code: int(tally.sizes.sum()) - len(tally.sizes)
        for code, tally in others.items()
        if _is_repeated(tally.divided(times), reference.divided(times))
        and not (coarse and _is_concentrated(tally, reference))
        and not _repeats_by_chance(table, members[code], tally.divided(times), reference, coarse)
    }
    return Copies(patterns, natural=coarse and not repeated, repeated=repeated, coarse=coarse)


def without_oversampled_copies(rows: Rows, labels: Labels, copies: Copies) -> Rows:
    """Keep the first of each row that was copied, so that its class has its true share again."""
    if copies.coarse:  # There, a copy cannot be told from a twin.
        return rows
    for code in copies.repeated:
        own = labels.codes[rows] == code
        first = np.unique(copies.patterns[rows[own]], return_index=True)[1]
        rows = np.sort(np.concatenate([rows[~own], rows[own][first]]))
    return rows


class _Tally(NamedTuple):
    """The distinct rows of one class, and how often each occurs."""

    patterns: Array
    sizes: Array

    @property
    def twinned(self) -> float:
        return 1 - np.count_nonzero(self.sizes == 1) / self.sizes.sum()

    def divided(self, times: int) -> "_Tally":
        return self._replace(sizes=-(-self.sizes // times))

    def overlap(self, other: "_Tally") -> float:
        return float(np.isin(self.patterns, other.patterns).mean())

    def distinct_among(self, rows: int) -> float:
        """How many distinct rows a sample of this size would be expected to hold."""
        share = rows / self.sizes.sum()
        if share >= 1:  # New rows keep coming at the rate at which single ones were seen.
            return len(self.sizes) + (rows - self.sizes.sum()) * (1 - self.twinned)
        return (1 - (1 - share) ** self.sizes).sum()


def _multiple(sizes: Array) -> int:
    """How many times over every row is present, as after a join or in a file appended to itself."""
    alike = len(sizes) >= 20 and sizes.min() == np.median(sizes)
    return int(np.gcd.reduce(sizes)) if alike else 1


def _shuffled(table: Table, rows: Rows) -> _Tally:
    """The rows as they would be if the columns were independent."""
    if len(rows) * table.shape[1] > _SHUFFLED_CELLS:
        rows = rows[:: 1 + len(rows) * table.shape[1] // _SHUFFLED_CELLS]
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(rows), np.uint64)
    tally = _Tally(hashes[:1], np.array([len(rows)]))
    for column in (*table.categorical, *table.numeric):
        cells = table.floats(column) if table.kinds[column].is_numeric else table.levels(column)[0]
        hashes += hash_rows(rng.permutation(cells[rows])[:, None], column)
        tally = _Tally(*np.unique(hashes, return_counts=True))
        if not tally.twinned:
            break
    return tally


def _is_repeated(tally: _Tally, reference: _Tally) -> bool:
    """Whether a class has far fewer distinct rows than as many common rows would have."""
    expected = reference.distinct_among(tally.sizes.sum())
    # A few crowded patterns are a trait of the class; an over-sampler draws from all its rows.
    widespread = bool(np.mean(tally.sizes > 1) >= 0.3)
    return widespread and len(tally.sizes) < min(0.7 * expected, expected - 5)


def _repeats_by_chance(
    table: Table, rows: Rows, tally: _Tally, reference: _Tally, coarse: bool
) -> bool:
    """Whether a class merely keeps to few values, as round sums or old ages do.

    In a coarse table, copies taken for chance would leak, so the class must also still be rare.
    """
    may_be = not coarse or len(rows) < 0.3 * reference.sizes.sum()
    return may_be and len(tally.sizes) >= 0.8 * len(_shuffled(table, rows).sizes)


def _is_concentrated(tally: _Tally, reference: _Tally) -> bool:
    """Whether, in a coarse table, a class's few patterns are a signal and not a sign of copying."""
    if len(tally.sizes) < 8:
        return True
    # Drawn at random, copies come to about the same number for each row. Nature leaves stragglers.
    if np.mean(tally.sizes <= tally.sizes.mean() / 4) >= 0.15:
        return True
    still_rare = tally.sizes.sum() < 0.2 * reference.sizes.sum()
    return reference.twinned >= _SATURATED and (still_rare or tally.overlap(reference) < 0.25)
