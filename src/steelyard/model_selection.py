"""Stratified folds that keep groups together.

The groups that weigh most are placed one at a time, each where it leaves the classes most even.
The many light ones then top the folds up, a class at a time from the rarest, in one step each.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from steelyard.exceptions import InputError

Ints = NDArray[np.intp]

_PLACED_SINGLY = 2000


def assign_folds(
    codes: Ints, groups: Ints | None, n_splits: int, *, shuffle: bool = True, random_state: Any = 0
) -> Ints:
    """Return each row's fold, from class codes and non-negative integer group codes."""
    group = np.arange(len(codes)) if groups is None else _without_gaps(groups)
    sizes = np.bincount(group)
    if len(sizes) < n_splits:
        unit = "rows" if groups is None else "groups"
        raise InputError(f"{n_splits} folds need at least {n_splits} {unit}; found {len(sizes)}.")
    if shuffle:
        group = check_random_state(random_state).permutation(len(sizes))[group]
        sizes = np.bincount(group)
    codes = _without_gaps(codes)
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes]
    counts = np.bincount(rarity)

    fold = np.full(len(sizes), -1)
    weight = np.bincount(group, 1 / counts[rarity])
    shared = np.flatnonzero(sizes > 1)
    heavy = shared[np.argsort(-weight[shared].astype(np.float32), kind="stable")[:_PLACED_SINGLY]]
    place = np.full(len(sizes), len(heavy))
    place[heavy] = np.arange(len(heavy))
    contents = _cross_count(place[group], rarity, len(heavy) + 1, len(counts))[:-1]
    fold[heavy], loads = _place_singly(contents, counts, n_splits)

    waiting = np.flatnonzero(fold[group] < 0)
    rarest = np.full(len(sizes), len(counts))
    np.minimum.at(rarest, group[waiting], rarity[waiting])
    waiting = waiting[np.argsort(rarest[group[waiting]], kind="stable")]
    starts = np.searchsorted(rarest[group[waiting]], np.arange(1, len(counts)))
    for code, rows in enumerate(np.split(waiting, starts)):
        amounts = np.bincount(group[rows[rarity[rows] == code]])
        light = np.flatnonzero(amounts)
        fold[light] = _top_up(amounts[light], loads[:, code], loads.sum(axis=1))
        loads += _cross_count(fold[group[rows]], rarity[rows], *loads.shape)
    return fold[group]


def _without_gaps(codes: Ints) -> Ints:
    if codes.min() < 0 or codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    codes = codes.astype(np.intp, copy=False)
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def _cross_count(rows: Ints, columns: Ints, height: int, width: int) -> Ints:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def _place_singly(contents: Ints, counts: Ints, n_splits: int) -> tuple[Ints, Ints]:
    """Return each group's fold, and each fold's count of each class."""
    loads = np.zeros((n_splits, len(counts)), dtype=np.intp)
    folds = np.empty(len(contents), dtype=np.intp)
    # The least crowded fold is the one where the squared shares of the classes grow least.
    crowding = contents / counts.astype(float) ** 2
    rarest = (contents > 0).argmax(axis=1)
    for index, content in enumerate(contents):
        has_rarest = loads[:, rarest[index]] > 0
        folds[index] = np.lexsort((loads.sum(axis=1), loads @ crowding[index], has_rarest))[0]
        loads[folds[index]] += content
    return folds, loads


def _top_up(amounts: Ints, loads: Ints, sizes: Ints) -> Ints:
    """Pour groups holding `amounts` of a class into folds holding `loads`, to a common level."""
    total = amounts.sum()
    level = ((np.sort(loads).cumsum() + total) // np.arange(1, len(loads) + 1)).min()
    room = np.maximum(level - loads, 0)
    smallest_first = np.lexsort((sizes + room, loads + room))
    room[smallest_first[: total - room.sum()]] += 1
    return np.searchsorted(room.cumsum(), amounts.cumsum() - amounts / 2)
