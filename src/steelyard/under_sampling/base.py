"""What the under-samplers share."""

from collections.abc import Callable

import numpy as np

from steelyard._arrays import Array, Floats, Mask, Rows
from steelyard._notes import Notes
from steelyard._plan import Plan
from steelyard._table import Labels, Table
from steelyard.base import BaseCleaningSampler, BaseUnderSampler
from steelyard.neighbors import Crowd

__all__ = ["BaseCleaningSampler", "BaseUnderSampler"]


def has_surplus(labels: Labels, targets: dict[int, int]) -> bool:
    return any(count < labels.counts[code] for code, count in targets.items())


def choose_by_class(
    labels: Labels, targets: dict[int, int], choose: Callable[[int, Rows, int], Rows]
) -> Plan:
    """Keep `choose(code, rows, count)` of each target class, and all of the others, in turn."""
    kept = []
    for code in range(len(labels.classes)):
        rows = labels.rows(code)
        kept.append(choose(code, rows, targets[code]) if code in targets else rows)
    return Plan(np.concatenate(kept))


def lowest(table: Table, rows: Rows, scores: Floats, count: int) -> Rows:
    """The `count` rows of lowest score, in order. Cell values settle ties."""
    if not count:
        return rows[:0]
    close = scores <= np.partition(scores, count - 1)[count - 1]
    rows, scores = rows[close], scores[close]
    return rows[np.lexsort((table.fingerprints(rows), scores))[:count]]


def grouped_by_class(crowd: Crowd) -> Plan:
    rows = crowd.remaining_rows()
    classes = crowd.classes[rows].astype(np.min_scalar_type(len(crowd.labels.classes)))
    return Plan(rows[np.argsort(classes, kind="stable")])


def remove(crowd: Crowd, points: Rows, notes: Notes, copies: Array | None = None) -> Rows:
    """Take distinct points, or some copies of each, from a crowd, but never a whole class.

    Returns the points that lost rows.
    """
    copies = crowd.copies[points] if copies is None else copies
    going = may_go(crowd.classes[points], copies, crowd.counts(), notes)
    crowd.copies[points[going]] -= copies[going]
    return points[going]


def may_go(classes: Array, copies: Array, counts: Array, notes: Notes) -> Mask:
    """Mark the points whose class would still have rows without all these copies."""
    emptied = np.bincount(classes, copies, len(counts)) >= counts
    for code in np.flatnonzero(emptied):
        notes.add(int(code), "would have lost all its remaining rows, so they were kept")
    return ~emptied[classes]
