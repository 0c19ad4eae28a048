"""Finding the rows that SMOTE, or any tool like it, made between two real ones.

Where they still follow the real rows in one block, `_appended` finds them all. Otherwise each must
show itself, by two neighbours of its class in opposite directions. A sample of each class is probed
first, and a class is suspected only on evidence that chance cannot give, and that another class
does not show. So an untouched table, an integer grid included, costs little and loses no row.
"""

from typing import NamedTuple

import numpy as np

from steelyard._arrays import Mask, Rows
from steelyard._folds._columns import choose_columns
from steelyard._folds._doubts import is_sorted
from steelyard._folds._suspect import CONVINCING, QUICK_ROWS, Suspect, share_above
from steelyard._table import Labels, Table

_FAINT = 0.3
_OVERSHOOT = 3  # No class is over-sampled to more times the size of all others, unless cleaned.
_STILL_RARE = 0.09
_SIZEABLE = 100


class Interpolated(NamedTuple):
    mask: Mask
    counts: dict[int, int]  # For each class that has any.
    estimated: list[int]  # The classes that were only sampled: `mask` lacks them.
    blurred: list[int]  # The classes whose values are too coarse for every row to be found.
    jittered: list[int]  # The classes whose rows were not interpolated, but copied with noise.
    crowded: list[int]  # The classes whose rows show only that they are near copies.


def find_interpolated(
    table: Table, labels: Labels, patterns: Rows, quick: bool, sampled: bool, n_jobs: int | None
) -> Interpolated:
    columns = choose_columns(table)
    mask, jittered = np.zeros(len(table), dtype=bool), []
    given = [
        Suspect(table, labels.rows(code), patterns, columns, n_jobs)
        for code in range(len(labels.classes))
    ]
    classes = list(given)
    for code, own in enumerate(given):
        made, is_noisy = _made_block(own, [other for other in given if other is not own])
        if len(made):
            mask[made] = True
            jittered += [code] * is_noisy
            classes[code] = Suspect(table, own.rows[: -len(made)], patterns, columns, n_jobs)
    guessed, blurred, crowded = np.zeros(len(classes), dtype=int), [], []
    for code, own in enumerate(classes):
        others = [other for other in classes if other is not own]
        is_estimated = quick and len(own.distinct) > QUICK_ROWS
        if (threshold := _sweep_threshold(own, others, labels)) is not None:
            if share_above(own.probed, CONVINCING) < 0.5 * share_above(own.probed, threshold):
                blurred.append(code)
            if is_estimated:
                guessed[code] = round(share_above(own.probed, threshold) * len(own.rows))
                continue
            found = own.sweep(threshold, _control(others))
        elif len(columns.fine) > 1 and not (sampled or is_estimated) and _is_crowded(own, others):
            found = _control(others).crowding.near_copies(own.distinct)
            crowded.append(code)
        else:
            continue
        mask[own.rows[np.isin(patterns[own.rows], patterns[own.distinct[found]])]] = True
    counts = guessed + np.bincount(labels.codes[mask], minlength=len(classes))
    found_in = {code: int(counts[code]) for code in np.flatnonzero(counts).tolist()}
    return Interpolated(
        mask, found_in, np.flatnonzero(guessed).tolist(), blurred, jittered, crowded
    )


def _made_block(own: Suspect, others: list[Suspect]) -> tuple[Rows, bool]:
    """The rows that were appended to a class, and whether they are noisy copies."""
    largest, none = max(len(other.rows) for other in others), own.rows[:0]
    if not _STILL_RARE < len(own.rows) / largest <= _OVERSHOOT:
        return none, False
    interpolated = own.appended()
    made = interpolated if len(interpolated) else own.jittered()
    # Of classes that were levelled, the common one ends first. If it too ends in near copies,
    # everything was measured again.
    large = (other for other in others if len(other.rows) >= 0.9 * largest)
    if len(made) and len(min(large, key=lambda other: other.rows[-1]).jittered()):
        return none, False
    return made, not len(interpolated)


def _sweep_threshold(own: Suspect, others: list[Suspect], labels: Labels) -> float | None:
    """The evidence above which a row goes, or None if the class is not suspected."""
    largest = max(len(other.rows) for other in others)
    levelled = _is_levelled(own, others)  # Then less evidence will do.
    if len(own.rows) > _OVERSHOOT * largest and not _has_outgrown_others(own, labels):
        return None
    if not (levelled or share_above(own.probed, CONVINCING)):
        return None
    control = _control(others).probed
    sizeable = any(len(other.distinct) >= _SIZEABLE for other in others)
    # Once a class is known to be affected, a missed row does more harm than a lost one.
    threshold = min(CONVINCING, float(np.quantile(control, 0.99)))
    faint = max(threshold, _FAINT)

    # A class that is spread more widely than another over the same grid lines up more
    # convincingly by nature, so it is its own control too.
    def by_chance(digits: float) -> float:
        return max(share_above(control, digits), share_above(own.by_chance, digits))

    # Two columns give convincing evidence by chance for a few rows in a hundred.
    proven = any(
        share_above(own.probed, digits) > luck + 4 * by_chance(digits)
        for digits, luck in ((CONVINCING, 0.08 + 4 / len(own.probed)), (2 * CONVINCING, 0.02))
    )
    beyond_chance = share_above(own.probed, faint) > max(0.25, 0.1 + 1.3 * by_chance(faint))
    likely = levelled and sizeable and beyond_chance
    return threshold if (proven or likely) and not own.is_series() else None


def _is_levelled(own: Suspect, others: list[Suspect]) -> bool:
    """Classes of the very same size were most likely made so."""
    return len(own.rows) == max(len(other.rows) for other in others)


def _is_crowded(own: Suspect, others: list[Suspect]) -> bool:
    """Near copies prove little, so they count only in a class that was plainly levelled."""
    return _is_levelled(own, others) and _control(others).crowding.is_from_copying(own.distinct)


def _control(others: list[Suspect]) -> Suspect:
    """The class that looks least interpolated, to show what chance gives."""
    sizeable = [other for other in others if len(other.distinct) >= _SIZEABLE]
    return min(
        sizeable or [max(others, key=lambda other: len(other.distinct))],
        key=lambda other: share_above(other.probed, CONVINCING),
    )


def _has_outgrown_others(own: Suspect, labels: Labels) -> bool:
    """Whether the largest class was once rare: SMOTEENN can all but empty the common one."""
    is_quick = len(own.rows) <= QUICK_ROWS and is_sorted(labels)
    return is_quick and share_above(own.probed, 2 * CONVINCING) > 0.5
