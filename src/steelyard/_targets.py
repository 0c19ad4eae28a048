"""`sampling_strategy`, in every form, resolved to class codes and row counts."""

import math
from numbers import Real
from typing import Any

import numpy as np

from steelyard._arrays import Array
from steelyard._checks import check_choice, check_count
from steelyard._table import Labels
from steelyard.exceptions import InputError

_GROUPS = ("auto", "minority", "majority", "not minority", "not majority", "all")
_LISTS = (list, tuple, set, np.ndarray)


def over_targets(strategy: Any, labels: Labels) -> dict[int, int]:
    """Return how many rows to add to each chosen class."""
    counts = labels.counts.tolist()
    if _gives_counts(strategy):
        wanted = _counts(strategy, labels)
        for code, count in wanted.items():
            if count < counts[code]:
                raise _impossible(labels, code, count, "at least", "an under-sampler")
    elif _is_ratio(strategy):
        size = round_down(max(counts) * _as_written(strategy))
        wanted = {code: max(size, counts[code]) for code in _named("not majority", labels)}
    else:
        chosen = _chosen(strategy, labels, auto="not majority", refused="majority")
        wanted = dict.fromkeys(chosen, max(counts))
    return {code: count - counts[code] for code, count in wanted.items()}


def under_targets(strategy: Any, labels: Labels) -> dict[int, int]:
    """Return how many rows to keep of each chosen class."""
    counts = labels.counts.tolist()
    if _gives_counts(strategy):
        wanted = _counts(strategy, labels)
        for code, count in wanted.items():
            if count > counts[code]:
                raise _impossible(labels, code, count, "at most", "an over-sampler")
        return wanted
    if _is_ratio(strategy):
        size = round_down(min(min(counts) / _as_written(strategy), max(counts)))
        return {code: min(size, counts[code]) for code in _named("not minority", labels)}
    chosen = _chosen(strategy, labels, auto="not minority", refused="minority")
    return dict.fromkeys(chosen, min(counts))


def clean_targets(strategy: Any, labels: Labels) -> list[int]:
    """Return the classes that a cleaner may take rows from."""
    if callable(strategy):
        strategy = list(strategy(labels.values))
    if not isinstance(strategy, (str, *_LISTS)):
        raise InputError(
            "A cleaning sampler decides for itself how many rows go, so sampling_strategy cannot "
            f"be {strategy!r}. Give a list of the classes to clean, or a name such as 'auto'."
        )
    return _chosen(strategy, labels, auto="not minority", refused="minority")


def fair_size(counts: Array, room: int) -> int:
    """The size to cut the larger classes to, so that all the classes together fit in `room`.

    >>> fair_size(np.array([900, 10, 200]), 110)
    50
    """
    ascending = np.sort(counts)
    left = room - (np.cumsum(ascending) - ascending)
    return max(1, int((left // np.arange(len(counts), 0, -1)).max()))


def _gives_counts(strategy: Any) -> bool:
    return hasattr(strategy, "items") or callable(strategy)  # A pandas Series serves as a dict.


def _counts(strategy: Any, labels: Labels) -> dict[int, int]:
    counts = strategy(labels.values) if callable(strategy) else strategy
    if not hasattr(counts, "items"):
        raise InputError(f"sampling_strategy must return a dict of class to count; got {counts!r}.")
    wanted = {
        labels.code(label): check_count(f"The sampling_strategy count for class {label!r}", count)
        for label, count in counts.items()
    }
    return dict(sorted(wanted.items()))


def _is_ratio(strategy: Any) -> bool:
    if isinstance(strategy, bool) or not isinstance(strategy, Real):
        return False
    if not 0 < float(strategy) <= 1:
        raise InputError(
            "A ratio is the rare class's size over the common one's, so sampling_strategy must be "
            f"in the range (0, 1]; got {strategy}. For exact counts, give a dict."
        )
    return True


def _as_written(ratio: Any) -> float:
    """Widened bit for bit, a float32 0.29 would be 0.28999999."""
    return float(str(ratio) if isinstance(ratio, np.floating) else ratio)


def round_down(size: float) -> int:
    return math.floor(size * (1 + 1e-12))  # 100 * 0.29 falls just short of 29.


def _chosen(strategy: Any, labels: Labels, *, auto: str, refused: str) -> list[int]:
    if isinstance(strategy, _LISTS):
        return sorted({labels.code(label) for label in strategy})
    check_choice(
        "sampling_strategy, unless it is a ratio, dict, list or callable,", strategy, _GROUPS
    )
    if strategy == refused:
        raise InputError(
            f"sampling_strategy={strategy!r} cannot be used with this sampler, which never changes "
            f"only the {strategy} class. Use {auto!r}."
        )
    return _named(auto if strategy == "auto" else strategy, labels)


def _named(group: str, labels: Labels) -> list[int]:
    codes = range(len(labels.classes))
    if group == "all":
        return list(codes)
    one = labels.minority if group.endswith("minority") else labels.majority
    return [code for code in codes if code != one] if group.startswith("not") else [one]


def _impossible(labels: Labels, code: int, count: int, bound: str, other: str) -> InputError:
    return InputError(
        f"Class {labels.name(code)!r} has {labels.counts[code]} rows and sampling_strategy asks "
        f"for {count}. Ask for {bound} {labels.counts[code]}, or use {other}."
    )
