"""From a table to the features that every member reads.

The encoder gives a number for each number and a code for each level. Curves over those give
features that are all of about one size, with nothing missing.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from steelyard._arrays import Array, Floats
from steelyard._table import Table
from steelyard.auto._model import Curves
from steelyard.exceptions import InputError
from steelyard.preprocessing import TableEncoder

_MOST_LEVELS = 20_000
_MOST_INDICATORS = 24
_RATED_LEVELS = 10  # A column with more is also given each level's rate of the class.
_FLAG = 1.4  # The step of a 0/1 feature: as far as two rows typically are on a standard number.
_EVEN = (np.arange(65) + 0.5) / 65
_TAILS = np.geomspace(1e-4, _EVEN[0], 4, endpoint=False)
_QUANTILES = np.r_[0, _TAILS, _EVEN, 1 - _TAILS[::-1], 1]
_NORMAL_SCORES = ndtri(np.clip(_QUANTILES, 5e-5, 1 - 5e-5))
_SUMMARISED_ROWS = 100_000


class Curve(NamedTuple):
    source: int
    knots: Floats
    values: Floats
    missing: float = 0.0


class Features(NamedTuple):
    curves: Curves
    graded: Array  # The features that have more than two values.
    rated: dict[int, int]  # The encoded columns that get rates, and how many codes each has.


def fit_encoder(table: Table) -> TableEncoder:
    encoder = TableEncoder("ordinal", impute=False, max_levels=_MOST_LEVELS).fit(table)
    # One wild cell would drag the mean and scale so far that float32 lost the other cells.
    for column in encoder.columns_:
        for summary in column.get("parts", {}).values():
            summary.update(mean=summary["median"], deviation=min(summary["deviation"], 1e15))
    return encoder


def learn_features(encoded: Array, categorical: list[int]) -> Features:
    curves: list[Curve] = []
    rated = {}
    for source, column in enumerate(encoded.T):
        if source not in categorical:
            curves += _number_curves(source, column)
            continue
        counts = np.bincount(column.astype(np.intp))
        curves += _level_curves(source, counts)
        if len(counts) > _RATED_LEVELS:
            rated[source] = len(counts)
    if not curves:
        raise InputError("No column varies from row to row, so there is nothing to learn from.")
    graded = np.flatnonzero([len(np.unique(curve.values)) > 2 for curve in curves])
    return Features(joined(curves), graded, rated)


def joined(curves: Iterable[Curve]) -> Curves:
    curves = list(curves)
    return Curves(
        np.array([curve.source for curve in curves], np.int32),
        np.cumsum([0, *(len(curve.knots) for curve in curves)], dtype=np.int32),
        np.concatenate([np.empty(0), *(curve.knots for curve in curves)]),
        np.concatenate([np.empty(0), *(curve.values for curve in curves)]),
        np.array([curve.missing for curve in curves], float),
    )


def by_level(source: int, values: Floats) -> Curve:
    """A value for each code, and 0 for a level that was not seen."""
    return Curve(source, np.arange(len(values) + 1.0), np.append(values, 0))


def _number_curves(source: int, column: Array) -> Iterator[Curve]:
    """Halfway between a softly clipped standard score and a normal score: that tames skew and
    outliers, yet keeps gaps. A missing cell counts as the median, and sets a flag."""
    present = column[~np.isnan(column)].astype(float)
    if not len(present):
        return
    if absent := 1 - len(present) / len(column):
        yield Curve(source, np.zeros(1), np.array([-_FLAG * absent]), _FLAG * (1 - absent))
    ends = np.array([present.min(), present.max()])
    if ends[0] == ends[1]:
        return
    if ((present == ends[0]) | (present == ends[1])).all():
        share = (present == ends[1]).mean()
        values = _FLAG * (np.arange(2) - share)
        yield Curve(source, ends, values, values[round(share)])
        return
    some = np.append(present[:: 1 + len(present) // _SUMMARISED_ROWS], ends)
    knots, places = np.unique(np.quantile(some, _QUANTILES), return_inverse=True)
    spacing = np.gradient(_QUANTILES)
    normal = np.bincount(places, spacing * _NORMAL_SCORES) / np.bincount(places, spacing)
    standard = (knots - present.mean()) / present.std()
    values = (standard / np.hypot(1, standard / 4) + normal) / 2
    yield Curve(source, knots, values, np.interp(np.median(some), knots, values))


def _level_curves(source: int, counts: Array) -> Iterator[Curve]:
    shares = counts / counts.sum()
    for code in np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]:
        if 0 < shares[code] < 1:
            values = _FLAG * (np.array([0, 1, 0]) - shares[code])
            yield Curve(source, code + np.array([-1.0, 0, 1]), values)
    if len(counts) > _MOST_INDICATORS:
        yield by_level(source, np.log(np.maximum(counts, 1)) / np.log1p(counts.max()) * _FLAG)
