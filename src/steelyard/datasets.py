"""Changing a table's classes: making one rare, and merging those that are too rare."""

from collections.abc import Collection, Set
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np

from steelyard._arrays import Array
from steelyard._checks import check_count, check_number
from steelyard._table import Labels, as_labels, count_rows
from steelyard._table.containers import is_instance
from steelyard._targets import round_down
from steelyard._wording import named
from steelyard.exceptions import InputError
from steelyard.metrics._inputs import read_labels
from steelyard.under_sampling import RandomUnderSampler

__all__ = ["make_imbalance", "merge_rare_classes"]


def make_imbalance(
    X: Any,
    y: Any,
    *,
    sampling_strategy: Any = None,
    random_state: Any = None,
    verbose: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Drop rows at random until the classes have the sizes asked for.

    Parameters
    ----------
    X : table
    y : column of labels
    sampling_strategy : dict, callable or float
        The rows to keep of each class named, or a function of `y` that returns such a dict. A
        float thins the smallest class to that share of the largest.
    random_state : int, RandomState or None
    verbose : bool
        Print the counts before and after.
    **kwargs
        Passed to a callable `sampling_strategy`.

    Returns
    -------
    X, y : in the containers they came in

    Examples
    --------
    >>> make_imbalance([[1], [2], [3], [4]], [0, 0, 1, 1], sampling_strategy={1: 1})[1]
    [0, 0, 1]
    """
    labels = as_labels(y, count_rows(X))
    if callable(sampling_strategy):
        sampling_strategy = sampling_strategy(y, **kwargs)
    elif kwargs:
        raise InputError(f"Only a callable sampling_strategy takes {named('argument', kwargs)}.")
    if isinstance(sampling_strategy, float):
        sampling_strategy = _thin_smallest(labels, sampling_strategy)
    if not hasattr(sampling_strategy, "keys"):
        raise InputError(
            "sampling_strategy must be a dict from class to rows, a function that returns one, or "
            f"a float; got {sampling_strategy!r}."
        )
    sampler = RandomUnderSampler(
        sampling_strategy=dict(sampling_strategy), random_state=random_state
    )
    X_kept, y_kept = sampler.fit_resample(X, y)
    if verbose:
        print(f"Rows before: {labels.count_by_class()}")
        print(f"Rows after: {as_labels(y_kept).count_by_class()}")
    return X_kept, y_kept


def merge_rare_classes(
    y: Any,
    *,
    min_count: int | None = None,
    min_share: float | None = None,
    keep: Collection[Any] | None = None,
    into: Any = None,
) -> Any:
    """Give one label to all the classes that are too small to learn.

    Parameters
    ----------
    y : column of labels
    min_count : int, optional
        Classes with fewer rows are merged. It is 10 if no rule is given.
    min_share : float, optional
        Classes with a smaller share of the rows are merged.
    keep : collection of labels, optional
        Merge every other class instead, whatever its size. Pass the merged training labels here
        to treat test labels in the same way.
    into : label, optional
        The merged class: "other" for text and -1 for numbers. It may be an existing class.

    Returns
    -------
    The labels, in the container they came in.

    Examples
    --------
    >>> merge_rare_classes(["flu", "flu", "mumps", "flu", "polio"], min_count=2)
    ['flu', 'flu', 'other', 'flu', 'other']
    """
    codes, classes = read_labels("y", y)
    if keep is None:
        kept = _large_enough(np.bincount(codes), min_count, min_share)
    elif min_count is None and min_share is None:
        kept = _listed(classes, keep)
    else:
        raise InputError("Give either keep, or min_count and min_share, but not both.")
    text = isinstance(classes[0], str)
    if into is None:
        into = "other" if text else -1
        # Test labels treated with `keep` meet the -1 that the training labels were given.
        if keep is None and -1 in compress(classes, kept) and not all(kept):
            raise InputError("-1 is already a class. Name the merged class with into.")
    elif isinstance(into, str) != text:
        raise InputError(
            f"into={into!r} would mix text with numbers, which models refuse. Choose a label like "
            f"{classes[0]!r}."
        )
    merged = [label if stays else into for label, stays in zip(classes, kept, strict=True)]
    return _column_like(y, merged, codes)


def _thin_smallest(labels: Labels, ratio: float) -> dict[Any, int]:
    smallest = int(labels.ranks.argmax())
    wanted = round_down(check_number("sampling_strategy", ratio, 0, 1) * labels.counts.max())
    if not wanted:
        raise InputError(
            f"sampling_strategy={ratio} would leave class {labels.name(smallest)!r} no row. Ask "
            f"for at least 1/{labels.counts.max()}."
        )
    return {labels.name(smallest): min(wanted, labels.counts[smallest])}


def _large_enough(counts: Array, min_count: int | None, min_share: float | None) -> list[bool]:
    if min_count is None:
        min_count = 10 if min_share is None else 1
    share = check_number("min_share", min_share or 0, 0, 1)
    kept = (counts >= check_count("min_count", min_count)) & (counts / counts.sum() >= share)
    if not kept.any():
        raise InputError(
            f"Every class would be merged: the largest has {counts.max()} of {counts.sum()} rows. "
            "Lower min_count or min_share."
        )
    return kept.tolist()


def _listed(classes: list[Any], keep: Any) -> list[bool]:
    wanted = set(read_labels("keep", list(keep) if isinstance(keep, Set) else keep).values)
    if wanted.isdisjoint(classes):
        raise InputError(
            f"keep names none of the labels in y, which has {named('class', classes)}."
        )
    return [label in wanted for label in classes]


def _column_like(y: Any, labels: list[Any], codes: Array) -> Any:
    """Return `labels[codes]` in the container of `y`, and in its dtype if that can hold them."""
    if isinstance(y, list | tuple):
        return type(y)(labels[code] for code in codes.tolist())
    if is_instance(y, "pyarrow", "Array"):
        import pyarrow

        return _column_like(pyarrow.chunked_array([y]), labels, codes).combine_chunks()
    if is_instance(y, "pandas", "Categorical"):
        return type(y)(labels)[codes]
    values = np.array(labels)
    original = nw.from_native(y, pass_through=True, allow_series=True)
    if not isinstance(original, nw.Series | nw.DataFrame):
        dtype = np.asarray(y).dtype
        fits = dtype.kind != "U" and (values.astype(dtype) == values).all()
        return (values.astype(dtype) if fits else values)[codes].reshape(np.shape(y))
    series = original if isinstance(original, nw.Series) else original[:, 0]
    merged = nw.new_series(series.name, labels, backend=series.implementation)[codes]
    if series.dtype in (nw.Categorical, nw.Enum):
        merged = merged.cast(nw.Categorical)
    native = (merged if original is series else merged.to_frame()).to_native()
    index = nw.maybe_get_index(series)
    return native if index is None else native.set_axis(index)
