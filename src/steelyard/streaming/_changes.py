"""What a sampler decides for a table that is never whole in memory. Engines carry it out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import check_random_state

from steelyard._arrays import Array
from steelyard.exceptions import InputError
from steelyard.strategies import SAMPLERS, make_sampler
from steelyard.streaming._draw import Draw
from steelyard.streaming._engine import Engine
from steelyard.streaming._grow import grow, neighbourhoods
from steelyard.streaming._links import linked_rows
from steelyard.streaming._maker import Maker
from steelyard.under_sampling import RandomUnderSampler, TomekLinks

METHODS = (
    "random-over",
    "rose",
    "random-under",
    "smote",
    "smote-nc",
    "smote-n",
    "borderline-smote",
    "borderline-smote-2",
    "adasyn",
    "tomek",
)
"""The methods that stream."""


@dataclass
class Changes:
    """Rows to add; or rows to drop (see `linked_rows`); or by class, a draw of rows to keep."""

    counts: Array
    """Each class's rows afterwards."""
    makers: Iterable[Maker] = ()
    dropped: pl.DataFrame | None = None
    draws: dict[int, Draw] = field(default_factory=dict)
    identifiers: list[str] = field(default_factory=list)


def streamable(sampler: Any, instead: str) -> Any:
    """Return a sampler, given itself or its name, if it can stream. `instead` is the way out."""
    sampler = make_sampler(sampler) if isinstance(sampler, str) else sampler
    able = [SAMPLERS[method] for method in METHODS if method in SAMPLERS]
    if type(sampler) not in able:
        raise InputError(
            f"{type(sampler).__name__} cannot stream: it needs the whole table in memory. The "
            f"methods that can are {', '.join(METHODS)} "
            f"({', '.join(kind.__name__ for kind in able)}). {instead}"
        )
    if not all(near.is_euclidean for near in neighbourhoods(sampler) if near):
        raise InputError(
            f"{type(sampler).__name__} can stream only with Euclidean distance. Give a number of "
            f"neighbours in place of the estimator. {instead}"
        )
    return sampler


def plan_changes(engine: Engine, sampler: Any) -> Changes:
    counts, targets = engine.census.counts.copy(), sampler._targets(engine.census)
    if isinstance(sampler, RandomUnderSampler):
        random, draws = check_random_state(sampler.random_state), {}
        for code, wanted in targets.items():
            if sampler.replacement or wanted < counts[code]:
                draws[code] = Draw(int(counts[code]), wanted, sampler.replacement, random)
                counts[code] = wanted
        return Changes(counts, draws=draws)
    if isinstance(sampler, TomekLinks):
        view, dropped = linked_rows(engine, sampler, targets)
        np.subtract.at(counts, dropped["code"].to_numpy(), dropped["times"].to_numpy())
        return Changes(counts, dropped=dropped, identifiers=view.identifiers)
    view, makers = grow(engine, sampler, targets)
    counts[list(targets)] += np.array(list(targets.values()), int)
    return Changes(counts, makers, identifiers=view.identifiers)
