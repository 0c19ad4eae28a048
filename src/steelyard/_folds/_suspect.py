"""One class, and the questions that show whether its rows were made.

A suspected class is swept: remove the rows found, and search again among the rest, where
parents that were hidden behind their offspring have become neighbours. The over-sampler's distance
is unknown, so the sweep goes through several.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Floats, Mask, Rows
from steelyard._folds._appended import Run, Sequence, as_block, first_made
from steelyard._folds._columns import FEWEST_LEVELS, Columns, dense, distinct_values
from steelyard._folds._crowded import Crowding
from steelyard._folds._jittered import is_jittered
from steelyard._folds._samples import spread, subtable
from steelyard._folds._segments import OPPOSITE, Cloud, Precision, cosines, evidence, nudged
from steelyard._table import Kind, Table, as_table
from steelyard.neighbors import nearest

_NEIGHBORS = 24
_WIDE_NEIGHBORS = 96  # For the last rows, whose parents may be far apart.
_PROBED = 300
CONVINCING = 3.0  # Digits of evidence.
_ROUNDED = 1e-4  # Of a deviation. Finer values hide next to no row.
QUICK_ROWS = 20_000


class _Lens(NamedTuple):
    """One guess at how the over-sampler saw the table."""

    whole_numbers: bool  # Whether it interpolated those too, and did not take them for categories.
    all_columns: bool  # Whether it chose neighbours by all columns, or by the continuous ones.
    scale: bool
    identifiers: bool = False  # Whether it took numbers that name rows for measurements.


_LENSES = [
    _Lens(whole_numbers, *view)
    for whole_numbers in (True, False)
    for view in (
        (True, False, False),
        (True, True, False),
        (False, True, False),
        (True, False, True),
    )
]


def share_above(weights: Floats, threshold: float) -> float:
    """The share of rows with more evidence than this, unless they are too few to mean anything."""
    hits = np.count_nonzero(weights > threshold)
    return hits / len(weights) if hits >= 3 else 0.0


class Suspect:
    """One class's distinct rows. Methods take and give positions in `distinct`."""

    def __init__(
        self, table: Table, rows: Rows, patterns: Rows, columns: Columns, n_jobs: int | None
    ) -> None:
        self.rows = rows
        self.distinct = rows[np.sort(np.unique(patterns[rows], return_index=True)[1])]
        self._table, self._columns, self._n_jobs = table, columns, n_jobs

    def appended(self) -> Rows:
        """The rows at the class's end that were interpolated from the earlier ones."""
        return self._rows_from(self._sequence and first_made(self._sequence, self._run))

    def jittered(self) -> Rows:
        """The class's last run of rows, if they are noisy copies of the earlier ones."""
        found = self._sequence and is_jittered(self._sequence, self._run.start, self._n_jobs)
        return self._rows_from(self._run.start if found else None)

    def _rows_from(self, first: int | None) -> Rows:
        if first is None or first == len(self.distinct):
            return self.rows[:0]
        return self.rows[self.rows >= self.distinct[first]]

    @cached_property
    def _run(self) -> Run:
        return Run.of(self.rows, self.distinct)

    @cached_property
    def _sequence(self) -> Sequence | None:
        table, columns = self._table, self._columns
        if len(columns.varied) < 2:
            return None
        lenses = [_Lens(True, True, scale) for scale in (True, False)]
        lenses += [_Lens(True, True, False, True)] * bool(self._row_numbers)

        def points(places: Rows) -> Floats:
            return dense(table.numbers(self.distinct[places])[:, columns.varied]) / columns.scale

        def neighbors(among: Rows, asked: Rows) -> list[Rows]:
            return [self._search(lens, among, asked, _NEIGHBORS) for lens in lenses]

        return Sequence(len(self.distinct), len(columns.varied), points, neighbors)

    @cached_property
    def _clouds(self) -> dict[bool, Cloud]:
        """The continuous columns with the whole-numbered ones, and without, where that differs."""
        # A class's own values show its grid, if it has enough of them.
        basis = self.distinct if len(self.distinct) >= 200 else np.arange(len(self._table))
        basis = spread(basis, 50_000)
        points, slack, scale, fractional = [], [], [], []
        for column in self._columns.fine:
            values = self._table.floats(column)
            if len(seen := distinct_values(values[basis])) >= FEWEST_LEVELS:
                precision = Precision.of(seen)
                points.append(values[self.distinct])
                slack.append(precision.slack(points[-1]))
                scale.append(np.nanstd(values[basis]) + 20 * precision.step)
                fractional.append(bool((seen % 1).any()))
        if len(points) < 2:
            return {}
        cloud = Cloud(np.stack(points, axis=1), np.stack(slack, axis=1), np.array(scale))
        if not 2 <= sum(fractional) < len(fractional):
            return {True: cloud}
        return {True: cloud, False: Cloud(*(part[..., fractional] for part in cloud))}

    @cached_property
    def _row_numbers(self) -> list[int]:
        """The identifier columns that are stored as numbers."""
        stored = as_table(self._table.take(self.distinct[:50])).numeric
        return [column for column in stored if self._table.kinds[column] is Kind.IDENTIFIER]

    def _search(self, lens: _Lens, among: Rows, asked: Rows | None, k: int) -> Rows:
        """The neighbours, out of `among`, of the rows `asked`, or of all."""

        def view(places: Rows) -> Table:
            if lens.all_columns:
                as_stored = self._row_numbers if lens.identifiers else ()
                return subtable(self._table, self.distinct[places], as_stored)
            return as_table(self._clouds[lens.whole_numbers].points[places])

        queries = None if asked is None else view(asked)
        # A row that is asked about finds itself too, which does no harm: it has no direction.
        k = min(k, len(among) - 1) + (asked is not None)
        found = nearest(view(among), k, queries=queries, scale=lens.scale, n_jobs=self._n_jobs)
        return among[found[1]]

    def _lenses(self) -> Iterator[_Lens]:
        width = len(self._table.numeric) + len(self._table.categorical)
        for lens in _LENSES:
            if lens.identifiers and not self._row_numbers:
                continue
            cloud = self._clouds.get(lens.whole_numbers)
            if cloud and (lens.all_columns or len(cloud.scale) < width):
                yield lens

    @cached_property
    def _neighborhoods(self) -> dict[_Lens, tuple[Cloud, Rows, Rows]]:
        """Through each lens: the points, a sample of them, and those rows' neighbours."""
        everything = np.arange(len(self.distinct))
        if len(everything) < 3 or len(self._columns.fine) < 2:
            return {}
        asked = spread(everything, _PROBED)
        found, searches = {}, {}
        for lens in self._lenses():
            space = lens._replace(whole_numbers=True) if lens.all_columns else lens
            if space not in searches:
                searches[space] = self._search(space, everything, asked, _NEIGHBORS)
            found[lens] = self._clouds[lens.whole_numbers], asked, searches[space]
        return found

    @cached_property
    def _probes(self) -> dict[_Lens, Floats]:
        return {lens: evidence(*each, 1) for lens, each in self._neighborhoods.items()}

    @cached_property
    def probed(self) -> Floats:
        """For a sample of the rows, the most evidence that any lens gives."""
        return _most(self._probes.values())

    @cached_property
    def by_chance(self) -> Floats:
        """The same, had each of those rows been a little to one side."""
        return _most(evidence(*nudged(*each), 1) for each in self._neighborhoods.values())

    @property
    def crowding(self) -> Crowding:
        return Crowding(self._table, self.distinct, self._n_jobs)

    def is_series(self) -> bool:
        """Whether most rows carry on from the two before, as readings that drift smoothly do."""
        cloud, middle = self._clouds[True], spread(np.arange(1, len(self.distinct) - 1), _PROBED)
        adjacent = np.column_stack([middle - 1, middle + 1])
        return bool(np.mean(cosines(cloud, middle, adjacent)[:, 0, 1] < OPPOSITE) > 0.5)

    def sweep(self, threshold: float, control: "Suspect") -> Mask:
        """Mark every row that lies between two others, with more than this evidence."""
        found = np.zeros(len(self.distinct), dtype=bool)
        yields = {lens: share_above(weights, CONVINCING) for lens, weights in self._probes.items()}
        lenses = sorted(yields, key=lambda lens: -yields[lens])
        # Fewer columns fit by chance more often, so whole numbers count unless they spoil the fit.
        spoilt = (
            max(yields[lens] for lens in lenses if lens.whole_numbers) < 0.9 * yields[lenses[0]]
        )
        lenses = [lens for lens in lenses if lens.whole_numbers != spoilt]
        cloud = self._clouds[not spoilt]
        for k in (_NEIGHBORS, _WIDE_NEIGHBORS):
            for lens in lenses:
                while len(left := np.flatnonzero(~found)) > 2:
                    if len(left) > QUICK_ROWS and not self._promises(lens, left, k, threshold):
                        break
                    neighbors = self._search(lens, left, None, k)
                    hits = evidence(cloud, left, neighbors, self._n_jobs) > threshold
                    hits |= _shadows(cloud, left, neighbors[:, 0])
                    found[left[hits]] = True
                    if hits.mean() < 0.01:
                        break
        if (block := as_block(found, self._run)) is not None:
            return block
        if np.nanmedian(cloud.slack / cloud.scale) > _ROUNDED:
            found[~found] = control.crowding.near_copies(self.distinct[~found])
        return found

    def _promises(self, lens: _Lens, left: Rows, k: int, threshold: float) -> bool:
        asked = spread(left, 2000)
        neighbors = self._search(lens, left, asked, k)
        weights = evidence(self._clouds[lens.whole_numbers], asked, neighbors, self._n_jobs)
        return share_above(weights, threshold) > 0


def _most(weights: Iterable[Floats]) -> Floats:
    return np.max(list(weights) or [np.zeros(1)], axis=0)


def _shadows(cloud: Cloud, rows: Rows, nearest_rows: Rows) -> Mask:
    """Mark rows made so close to an earlier one that only rounding tells them apart."""
    gaps = np.abs(cloud.points[rows] - cloud.points[nearest_rows])
    return (rows > nearest_rows) & (gaps <= cloud.slack[rows]).all(axis=1)
