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


def resample_frame(frame: Any, target: Any, sampler: Any) -> Any:
    """Resample a frame in memory by one of its columns, with identifiers out of the search."""
    X, y, place = split_column(frame, target)
    # A `fit_resample` of the user's own expects their frame, and not our view of it.
    takes_view = getattr(type(sampler), "fit_resample", None) is BaseSampler.fit_resample
    X, y = sampler.fit_resample(as_table(X).with_identifiers() if takes_view else X, y)
    return join_column(X, y, place, frame)
