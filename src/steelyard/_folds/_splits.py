"""Folds and hold-outs of the real rows: stratified, grouped, and forward-only given a time."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Mask, Rows
from steelyard._checks import check_count, check_number
from steelyard._folds._doubts import Notice
from steelyard._folds._screening import Screening, screen
from steelyard._table import Labels, Table, as_table, count_rows
from steelyard._table.containers import is_frame, is_series
from steelyard._wording import count, named
from steelyard.exceptions import InputError
from steelyard.model_selection import assign_folds, group_codes

Split = tuple[Rows, Rows]

_FEWEST_SCORED = 3  # Among many classes, a smaller one is not worth cutting everyone's folds for.


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits of a table's real rows. Every position is a position in the input."""

    screening: Screening
    units: Rows  # For each input row. Rows of one unit are not independent: copies, or a group.
    time: Array | None
    rows: Rows
    splits: tuple[Split, ...] = ()  # Training rows and test rows.
    scored: tuple[int, ...] = ()  # The codes of the classes that are in every test fold.
    notices: tuple[Notice, ...] = ()

    @property
    def table(self) -> Table:
        return self.screening.table

    @property
    def labels(self) -> Labels:
        return self.screening.labels

    def within(self, rows: Rows, n_splits: int = 5, random_state: Any = 0) -> Self:
        """Split some of the rows, such as a training fold, by the same rules."""
        wanted = check_count("n_splits", n_splits, minimum=2)
        sizes = _units_per_class(self, rows)
        scored = _scored_classes(self.labels, sizes, min(wanted, _FEWEST_SCORED))
        most = min(wanted, int(sizes[scored].min()))
        if self.time is None:
            splits, purged = _grouped(self, rows, scored, most, random_state), 0
        else:
            splits, purged = _forward(self, self.time, rows, scored, most)
        notices = [*self.screening.notices(), *_unscored(self.labels, scored)]
        if len(splits) < wanted:
            rarest = scored[sizes[scored].argmin()]
            message = (
                f"Used {count(len(splits), 'fold')}, not {wanted}, so that each holds class "
                f"{self.labels.name(rarest)!r}, with its {count(sizes[rarest], 'independent row')}."
            )
            notices.append(Notice("fewer_folds", message))
        if purged:
            message = (
                f"Up to {count(purged, 'earlier row')} stay out of a fold's training rows, "
                "because their group or a copy of them is among its test rows."
            )
            notices.append(Notice("purged_rows", message))
        return replace(
            self, rows=rows, splits=splits, scored=tuple(scored.tolist()), notices=tuple(notices)
        )


def make_folds(
    X: Any,
    y: Any,
    n_splits: int = 5,
    *,
    groups: Any = None,
    time: Any = None,
    sampled: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Folds:
    """Screen a table, and cut its real rows into at most `n_splits` folds."""
    whole = _unsplit(X, y, groups, time, sampled=sampled, n_jobs=n_jobs)
    return whole.within(whole.rows, n_splits, random_state)


def hold_out(
    X: Any,
    y: Any,
    share: float = 0.2,
    *,
    groups: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Folds:
    """Screen a table, and make one split that sets aside `share` of each class's real rows."""
    if check_number("The share to hold out", share, 0, 1) in (0, 1):
        raise InputError(f"The share to hold out must be between 0 and 1; got {share!r}.")
    whole = _unsplit(X, y, groups, None, n_jobs=n_jobs)
    rows, labels = whole.rows, whole.labels
    scored = _scored_classes(labels, _units_per_class(whole, rows), 2)
    units = whole.units[rows]
    held = _held_units(units, labels.codes[rows], scored, share, check_random_state(random_state))
    split = rows[~held[units]], rows[held[units]]
    if not _holds_all(labels, split, scored):
        raise _inseparable()
    notices = (*whole.screening.notices(), *_unscored(labels, scored))
    return replace(whole, splits=(split,), scored=tuple(scored.tolist()), notices=notices)


def _held_units(units: Rows, codes: Array, scored: Rows, share: float, rng: Any) -> Mask:
    """Choose for the rarest class first, and leave each class a unit on both sides if it can be."""
    held = np.zeros(units.max() + 1, dtype=bool)
    settled = np.zeros_like(held)
    settled[units[~np.isin(codes, scored)]] = True
    for code in scored[np.argsort(np.bincount(codes)[scored], kind="stable")]:
        amounts = np.bincount(units[codes == code], minlength=len(held))
        free = rng.permutation(np.flatnonzero((amounts > 0) & ~settled))
        present = amounts[held].sum()
        chosen = free[_fill(amounts[free], round(share * amounts.sum()) - present)]
        if not present and not len(chosen) and len(free):
            chosen = free[[amounts[free].argmin()]]
        if present + amounts[chosen].sum() == amounts.sum():
            chosen = chosen[:-1]
        held[chosen], settled[free] = True, True
    return held


def _fill(amounts: Array, room: int) -> Rows:
    """Take units in order until `room` is filled, passing over those that no longer fit."""
    taken, waiting = [np.empty(0, np.intp)], np.arange(len(amounts))
    while len(waiting := waiting[amounts[waiting] <= room]):
        fitting = np.searchsorted(amounts[waiting].cumsum(), room, side="right")
        taken.append(waiting[:fitting])
        room, waiting = room - amounts[taken[-1]].sum(), waiting[fitting:]
    return np.concatenate(taken)


def _unsplit(X: Any, y: Any, groups: Any, time: Any, **screening_options: Any) -> Folds:
    table = as_table(X)
    groups = group_codes(groups, len(table))
    moments = None if time is None else _moments(time, len(table))
    screening = screen(table, y, **screening_options)
    copies, alone = screening.copies, np.arange(len(table))
    units = alone if copies.natural else copies.patterns
    if groups is not None:
        units = _joined(units, groups)
        if np.bincount(units).max() > max(len(table) / 5, 5 * np.bincount(groups).max()):
            # Rows that turn up in group after group are common ones, and would chain them all.
            copied = np.isin(screening.labels.codes, list(copies.repeated))
            units = _joined(np.where(copied, copies.patterns, len(table) + alone), groups)
            screening = replace(screening, copies=copies._replace(natural=True))
    return Folds(screening, units, moments, screening.rows)


def _moments(time: Any, height: int) -> Array:
    if isinstance(time, str) or not hasattr(time, "__len__") or count_rows(time) != height:
        raise InputError(f"time needs one value for each of the {height:,} rows.")
    if is_series(time) and hasattr(time, "to_frame"):
        time = time.to_frame()
    elif not is_frame(time):
        listed = isinstance(time, list | tuple)
        time = (np.fromiter(time, object) if listed else np.asarray(time)).reshape(height, -1)
    column = as_table(time)
    if not column.kinds[0].is_numeric:
        raise InputError(
            "time must hold dates or numbers, not text, whose order may not be that of time. "
            "Convert it to dates first."
        )
    if missing := int(np.isnan(column.floats(0)).sum()):
        raise InputError(f"time is missing in {count(missing, 'row')}. Fill it in, or drop them.")
    return column.floats(0)


def _joined(first: Rows, second: Rows) -> Rows:
    """Units in which rows stay together if they are together in either."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = sparse.coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return np.unique(connected_components(links, directed=False)[1][first], return_inverse=True)[1]


def _units_per_class(folds: Folds, rows: Rows) -> Array:
    classes = len(folds.labels.classes)
    pairs = np.sort(folds.units[rows] * classes + folds.labels.codes[rows])
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % classes, minlength=classes)


def _scored_classes(labels: Labels, sizes: Array, fewest: int) -> Rows:
    for enough in (fewest, 2):
        if len(scored := np.flatnonzero(sizes >= enough)) >= 2:
            return scored
    rarest = int(sizes.argmin())
    raise InputError(
        f"Class {labels.name(rarest)!r} has {count(sizes[rarest], 'independent row')}, and it "
        "takes 2 to train on one and score on another. Identical rows count as one, and so do the "
        "rows of a group. Collect more rows of it."
    )


def _unscored(labels: Labels, scored: Rows) -> list[Notice]:
    names = [labels.name(code) for code in range(len(labels.classes)) if code not in scored]
    if not names:
        return []
    message = f"Too few independent rows to score, so only trained on: {named('class', names)}."
    return [Notice("unscored_class", message)]


def _holds_all(labels: Labels, split: Split, scored: Rows) -> bool:
    classes = len(labels.classes)
    return all(np.bincount(labels.codes[side], minlength=classes)[scored].all() for side in split)


def _grouped(
    folds: Folds, rows: Rows, scored: Rows, most: int, random_state: Any
) -> tuple[Split, ...]:
    codes, units = folds.labels.codes[rows], folds.units[rows]
    tested = ~np.isin(units, units[~np.isin(codes, scored)])
    fold = np.full(len(rows), -1)
    # Units that hold several classes can leave a fold without one; fewer folds then may not.
    available = int(np.count_nonzero(np.bincount(units[tested])))
    for n_splits in range(min(most, available), 1, -1):
        fold[tested] = assign_folds(
            codes[tested], units[tested], n_splits, random_state=random_state
        )
        splits = tuple((rows[fold != index], rows[fold == index]) for index in range(n_splits))
        if all(_holds_all(folds.labels, split, scored) for split in splits):
            return splits
    raise _inseparable()


def _inseparable() -> InputError:
    return InputError(
        "No split has every class on both sides, once identical rows and groups are kept "
        "together. Use finer groups, or more rows."
    )


def _forward(
    folds: Folds, time: Array, rows: Rows, scored: Rows, most: int
) -> tuple[tuple[Split, ...], int]:
    """Train on the past and test on the next period. Also count the most rows purged from one.

    The periods hold equal numbers of the rarest class, since those rows decide every score.
    """
    codes, moments = folds.labels.codes[rows], time[rows]
    rare_moments = np.sort(moments[codes == scored[np.bincount(codes)[scored].argmin()]])
    tested = np.isin(codes, scored)
    for periods in range(most + 1, 1, -1):
        starts = np.unique(rare_moments[len(rare_moments) * np.arange(1, periods) // periods])
        if starts[0] == rare_moments[0]:  # Ties would leave no rare row in the first period.
            later = rare_moments[rare_moments > starts[0]]
            starts = np.union1d(starts[1:], later[:1])
        period = np.searchsorted(starts, moments, side="right")
        splits, purged = [], 0
        for index in range(1, len(starts) + 1):
            past, test = rows[period < index], rows[(period == index) & tested]
            train = past[~np.isin(folds.units[past], folds.units[test])]
            splits.append((train, test))
            purged = max(purged, len(past) - len(train))
        if splits and all(_holds_all(folds.labels, split, scored) for split in splits):
            return tuple(splits), purged
    raise InputError(
        "No point in time has every class both before and after it, once groups and identical "
        "rows that come again later are left out of the past. Split by time or by groups alone, "
        "or by neither."
    )
