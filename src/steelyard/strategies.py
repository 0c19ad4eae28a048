"""The samplers by name, for `balance`, `compare` and the command line."""

import re
from difflib import get_close_matches
from functools import partial
from typing import Any

from steelyard import combine
from steelyard import over_sampling as over
from steelyard import under_sampling as under
from steelyard._table import as_table
from steelyard._table.columns import join_column, split_column
from steelyard._table.containers import is_instance
from steelyard.base import BaseCleaningSampler, BaseSampler
from steelyard.exceptions import InputError

SAMPLERS: dict[str, Any] = {
    "random-over": over.RandomOverSampler,
    "smote": over.SMOTE,
    "smote-nc": over.SMOTENC,
    "smote-n": over.SMOTEN,
    "borderline-smote": over.BorderlineSMOTE,
    "svm-smote": over.SVMSMOTE,
    "kmeans-smote": over.KMeansSMOTE,
    "adasyn": over.ADASYN,
    "prowsyn": over.ProWSyn,
    "mgs": over.MGS,
    "random-under": under.RandomUnderSampler,
    "near-miss": under.NearMiss,
    "cluster-centroids": under.ClusterCentroids,
    "instance-hardness": under.InstanceHardnessThreshold,
    "tomek": under.TomekLinks,
    "enn": under.EditedNearestNeighbours,
    "repeated-enn": under.RepeatedEditedNearestNeighbours,
    "all-knn": under.AllKNN,
    "condensed": under.CondensedNearestNeighbour,
    "one-sided": under.OneSidedSelection,
    "neighbourhood-cleaning": under.NeighbourhoodCleaningRule,
    "smote-enn": combine.SMOTEENN,
    "smote-tomek": combine.SMOTETomek,
}

_VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "rose": ("random-over", {"shrinkage": 1.0}),
    "borderline-smote-2": ("borderline-smote", {"kind": "borderline-2"}),
    "near-miss-2": ("near-miss", {"version": 2}),
    "near-miss-3": ("near-miss", {"version": 3}),
}

METHODS = [*SAMPLERS, *_VARIANTS]


def make_sampler(
    name: str, ratio: Any = None, random_state: Any = None, **params: Any
) -> BaseSampler:
    """A sampler that standardises for its search, by its name here or by its class's name."""
    name = _known(name)
    name, preset = _VARIANTS.get(name, (name, {}))
    kind = SAMPLERS[name]
    accepted = kind().get_params()
    if isinstance(ratio, int | float) and issubclass(kind, BaseCleaningSampler):
        raise InputError(f"{name} decides for itself how many rows go, so it takes no ratio.")
    if unknown := [key for key in params if key not in accepted]:
        raise InputError(f"{name} has no parameter {unknown[0]!r}. It has {', '.join(accepted)}.")
    usual = {
        "sampling_strategy": "auto" if ratio is None else ratio,
        "random_state": random_state,
        "scale": True,
    }
    return kind(**{key: value for key, value in usual.items() if key in accepted} | preset | params)


def _known(name: str) -> str:
    squeeze = partial(re.sub, r"[\W_]", "")
    spellings = {kind.__name__.lower(): method for method, kind in SAMPLERS.items()}
    spellings |= {squeeze(method): method for method in METHODS}
    if (typed := squeeze(str(name).lower())) not in spellings:
        close = [f"Did you mean {spellings[c]!r}? " for c in get_close_matches(typed, spellings, 1)]
        raise InputError(
            f"There is no method {name!r}. {''.join(close)}The methods are {', '.join(METHODS)}."
        )
    return spellings[typed]


def balance(
    frame: Any,
    target: Any,
    method: str | BaseSampler = "smote",
    ratio: Any = None,
    random_state: Any = None,
    **params: Any,
) -> Any:
    """Resample a data frame by one of its columns, and return a frame with the same columns.

    Columns are standardised for the neighbour search, and identifiers take no part in it. Use the
    result for training only: a score measured on resampled rows is too good.

    Parameters
    ----------
    frame : pandas or polars DataFrame, Arrow table, or polars LazyFrame
        A large LazyFrame is streamed: see `steelyard.streaming.resample`.
    target : str or int
        The column of labels, by name or position.
    method : str or sampler
        One of `steelyard.strategies.METHODS`.
    ratio : float, optional
        The smaller classes' size over the largest's. Any `sampling_strategy` works.
    random_state : int, optional
    **params
        More parameters for the method's sampler.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"amount": [5, 7, 6, 90], "fraud": ["no", "no", "no", "yes"]})
    >>> balance(frame, "fraud", method="random-over")["fraud"].to_list()
    ['no', 'no', 'no', 'yes', 'yes', 'yes']
    """
    if isinstance(method, str):
        method = make_sampler(method, ratio, random_state, **params)
    elif ratio is not None or random_state is not None or params:
        raise InputError("With a sampler as the method, set its parameters on the sampler itself.")
    if is_instance(frame, "polars", "LazyFrame"):
        from steelyard.streaming._lazy import balance_lazily

        return balance_lazily(frame, target, method)
    X, y, place = split_column(frame, target)
    table = as_table(X).with_identifiers() if isinstance(method, BaseSampler) else X
    X, y = method.fit_resample(table, y)
    return join_column(X, y, place, frame)
