"""Stratified folds that keep groups together.

The groups that weigh most are placed one at a time, each where it leaves the classes most even.
The many light ones then top the folds up, a class at a time from the rarest, in one step each.
"""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator, cross_val_predict
from sklearn.utils import check_random_state

from steelyard._checks import check_choice, check_count
from steelyard._table import Labels, as_labels, count_rows
from steelyard._table.labels import read_levels
from steelyard._wording import count
from steelyard.exceptions import InputError, SteelyardWarning

__all__ = ["GroupedStratifiedKFold", "InstanceHardnessCV"]

Ints = NDArray[np.intp]

_PLACED_SINGLY = 2000


class GroupedStratifiedKFold(BaseCrossValidator):
    """Folds with even shares of each class, in which the rows of a group stay together.

    Parameters
    ----------
    n_splits : int
    shuffle : bool
        Deal equal groups at random, and not in their sorted order.
    random_state : int, RandomState or None
    on_missing : "warn" or "raise"
        What to do when a fold would have no row of some class.

    Examples
    --------
    >>> y, patients = [0, 0, 1, 0, 0, 1], ["a", "a", "a", "b", "c", "c"]
    >>> [test.tolist() for _, test in GroupedStratifiedKFold(2).split(y, y, patients)]
    [[0, 1, 2], [3, 4, 5]]
    """

    # With metadata routing on, scikit-learn passes groups only to splitters that ask.
    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = True,
        random_state: Any = 0,
        on_missing: str = "warn",
    ) -> None:
        self.n_splits = check_count("n_splits", n_splits, 2)
        self.shuffle = shuffle
        self.random_state = random_state
        check_choice("on_missing", on_missing, ("warn", "raise"))
        self.on_missing = on_missing

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Return each fold's training and test rows. Without `groups`, each row is its own."""
        labels = as_labels(y, None if X is None else count_rows(X))
        units = group_codes(groups, len(labels))
        folds = assign_folds(
            labels.codes, units, self.n_splits, shuffle=self.shuffle, random_state=self.random_state
        )
        if message := _missing_class(labels, units, folds, self.n_splits):
            if self.on_missing == "raise":
                raise InputError(message)
            warnings.warn(message, SteelyardWarning, stacklevel=2)
        return splits_of(folds)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


class InstanceHardnessCV(BaseCrossValidator):
    """Folds with even shares of each class's hard and easy rows, so that their scores vary less.

    Parameters
    ----------
    estimator : classifier with predict_proba
        Its out-of-fold probabilities say how hard each row is.
    n_splits : int
    pos_label : label, optional
        Of two classes, the one whose probability orders the rows: by default the second. With
        more classes, each row's own.
    """

    def __init__(self, estimator: Any, *, n_splits: int = 5, pos_label: Any = None) -> None:
        self.estimator = estimator
        self.n_splits = check_count("n_splits", n_splits, 2)
        self.pos_label = pos_label

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Return each fold's training and test rows."""
        if groups is not None:
            warnings.warn(
                "The groups parameter is ignored by InstanceHardnessCV. To keep groups together, "
                "use GroupedStratifiedKFold.",
                SteelyardWarning,
                stacklevel=2,
            )
        labels = as_labels(y, count_rows(X))
        column = 1 if self.pos_label is None else labels.code(self.pos_label)
        probabilities = cross_val_predict(
            self.estimator, X, labels.values, cv=self.n_splits, method="predict_proba"
        )
        columns = labels.codes if len(labels.classes) > 2 else column
        order = np.lexsort((probabilities[np.arange(len(labels)), columns], labels.codes))
        return splits_of(np.argsort(order) % self.n_splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


def splits_of(folds: Ints) -> Iterator[tuple[Ints, Ints]]:
    for fold in range(folds.max() + 1):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _missing_class(labels: Labels, groups: Ints | None, folds: Ints, n_splits: int) -> str | None:
    empty = (_cross_count(folds, labels.codes, n_splits, len(labels.classes)) == 0).sum(axis=0)
    if not empty.any():
        return None
    code = int(empty.argmax())
    found = count(labels.counts[code], "row")
    if groups is not None:
        found += f" in {count(len(np.unique(groups[labels.rows(code)])), 'group')}"
    reached = n_splits - empty[code]
    fix = f"Use n_splits={reached}" if reached > 1 else "Collect more of it"
    return (
        f"{empty[code]} of the {n_splits} folds would have no row of class {labels.name(code)!r}, "
        f"which has {found}. {fix}, or score the pooled predictions of all folds."
    )


def group_codes(groups: Any, rows: int) -> Ints | None:
    """Code a column of groups. A row whose group is missing is tied to no other."""
    if groups is None:
        return None
    if isinstance(groups, str) or not hasattr(groups, "__len__") or count_rows(groups) != rows:
        raise InputError(f"groups needs one value for each of the {rows:,} rows.")
    codes, values = read_levels(groups)
    alone = codes == (len(values) - 1 if values[-1] is None else -1)
    return codes + np.where(alone, alone.cumsum() - 1, 0)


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
    fold, loads = _place_heavy(group, sizes, rarity, n_splits)
    _place_light(group, rarity, fold, loads)
    return fold[group]


def _place_heavy(group: Ints, sizes: Ints, rarity: Ints, n_splits: int) -> tuple[Ints, Ints]:
    """Return each group's fold, or -1 if it is light, and each fold's count of each class."""
    counts, fold = np.bincount(rarity), np.full(len(sizes), -1)
    weight = np.bincount(group, 1 / counts[rarity])
    shared = np.flatnonzero(sizes > 1)
    heavy = shared[np.argsort(-weight[shared].astype(np.float32), kind="stable")[:_PLACED_SINGLY]]
    place = np.full(len(sizes), len(heavy))
    place[heavy] = np.arange(len(heavy))
    contents = _cross_count(place[group], rarity, len(heavy) + 1, len(counts))[:-1]
    fold[heavy], loads = _place_singly(contents, counts, n_splits)
    return fold, loads


def _place_light(group: Ints, rarity: Ints, fold: Ints, loads: Ints) -> None:
    """Fill in `fold` for the other groups, each with the rarest class that it holds."""
    waiting, classes = np.flatnonzero(fold[group] < 0), loads.shape[1]
    rarest = np.full(len(fold), classes)
    np.minimum.at(rarest, group[waiting], rarity[waiting])
    waiting = waiting[np.argsort(rarest[group[waiting]], kind="stable")]
    starts = np.searchsorted(rarest[group[waiting]], np.arange(1, classes))
    for code, rows in enumerate(np.split(waiting, starts)):
        amounts = np.bincount(group[rows[rarity[rows] == code]])
        light = np.flatnonzero(amounts)
        fold[light] = _top_up(amounts[light], loads[:, code], loads.sum(axis=1))
        loads += _cross_count(fold[group[rows]], rarity[rows], *loads.shape)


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
