"""The company that rare rows keep: Napierala and Stefanowski's four types of minority example."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Array
from steelyard._folds import spread, subtable
from steelyard._table import Table
from steelyard._wording import percent
from steelyard.diagnosis._classes import Census
from steelyard.diagnosis._result import Finding, Neighborhood
from steelyard.neighbors import nearest

_NEIGHBORS = 5
_TYPE_BY_FRIENDS = np.array([3, 2, 1, 1, 0, 0])  # Positions among `Neighborhood`'s fields.
_EXAMINED = 2000  # In all. A share of this many rows is right to about 2 points.


class Survey(NamedTuple):
    shares: Neighborhood
    company: Array  # How many of the neighbours each class holds.


def survey(table: Table, census: Census, n_jobs: int | None) -> dict[int, Survey]:
    """Search the whole table around a sample of each rare class."""
    rare = [code for code in census.rare if code not in census.diluted]
    if not rare or len(census.rows) <= _NEIGHBORS:
        return {}
    # Shuffled, so that in a file sorted by label no class wins every tie.
    rows = (random := np.random.default_rng(0)).permutation(census.rows)
    codes, most = census.labels.codes[rows], max(100, _EXAMINED // len(rare))
    asked = np.concatenate([spread(np.flatnonzero(codes == code), most) for code in rare])
    # In a sample that favours a class, its rows would seem safer than they are. So thin it.
    rates = (census.labels.counts / census.counts)[codes]
    present = np.flatnonzero(random.random(len(rows)) * rates <= rates.min())
    everyone, queries = subtable(table, rows[present]), subtable(table, rows[asked])
    found = nearest(everyone, _NEIGHBORS + 1, queries=queries, scale=True, n_jobs=n_jobs)[1]
    found = present[found]
    others_first = np.argsort(found == asked[:, None], axis=1, kind="stable")[:, :_NEIGHBORS]
    around = codes[np.take_along_axis(found, others_first, axis=1)]
    return {code: _summary(around[codes[asked] == code], code, len(census.sizes)) for code in rare}


def _summary(around: Array, code: int, classes: int) -> Survey:
    types = np.bincount(_TYPE_BY_FRIENDS[(around == code).sum(axis=1)], minlength=4)
    safe, borderline, isolated, outlier = (types / len(around)).tolist()
    shares = Neighborhood(safe, borderline, isolated, outlier, examined=len(around))
    return Survey(shares, np.bincount(around.ravel(), minlength=classes))


def neighborhood_findings(census: Census, surveys: dict[int, Survey]) -> Iterator[Finding]:
    for code, (shares, _) in surveys.items():
        name = census.labels.name(code)
        message = (
            f"Among their neighbours, rows of class {name!r} are {percent(shares.safe)} safe, "
            f"{percent(shares.borderline)} borderline, {percent(shares.isolated)} isolated and "
            f"{percent(shares.outlier)} outliers."
        )
        yield Finding("neighborhood", "info", message, classes=(name,))
