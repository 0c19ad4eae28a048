"""imbalanced-learn's helpers for people who write their own samplers."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors

from steelyard._table import as_labels
from steelyard.base import resolve_strategy

__all__ = ["check_neighbors_object", "check_sampling_strategy", "check_target_type"]


def check_neighbors_object(nn_name: str, nn_object: Any, additional_neighbor: int = 0) -> Any:
    """A neighbours estimator, from a count or as a clone of one."""
    if isinstance(nn_object, Integral):
        return NearestNeighbors(n_neighbors=int(nn_object) + additional_neighbor)
    return clone(nn_object)


def check_sampling_strategy(
    sampling_strategy: Any, y: Any, sampling_type: str, **kwargs: Any
) -> dict[Any, int]:
    """Resolve a strategy for "over-sampling", "under-sampling" or "clean-sampling".

    The result is what a fitted sampler has as `sampling_strategy_`. A callable gets `kwargs`.
    """
    labels = as_labels(y)
    strategy = (
        partial(sampling_strategy, **kwargs) if callable(sampling_strategy) else sampling_strategy
    )
    return labels.by_name(resolve_strategy(strategy, labels, sampling_type))


def check_target_type(y: Any, indicate_one_vs_all: bool = False) -> Any:
    """The labels as a flat array, and if asked, whether they were one-hot."""
    values = as_labels(y).values
    return (values, np.shape(y)[1:] > (1,)) if indicate_one_vs_all else values
