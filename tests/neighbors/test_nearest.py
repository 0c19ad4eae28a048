import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

from steelyard._table import as_labels, as_table
from steelyard.exceptions import InputError
from steelyard.neighbors import Search, _compiled, nearest, space_of, value_difference_space


def squared_distances(queries, X):
    total = np.zeros((len(queries), len(X)))
    for left, right in zip(queries.T.astype(float), X.T.astype(float), strict=True):
        total += (left[:, None] - right) ** 2
    return total


def ranked(squared, k, exclude_self=False):
    if exclude_self:
        np.fill_diagonal(squared, np.inf)
    indices = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squared, indices, axis=1)), indices


def assert_same(found, expected):
    np.testing.assert_array_equal(found[1], expected[1])
    np.testing.assert_array_equal(found[0], expected[0])


HARD = {
    "plain": lambda X, random: X,
    "float32": lambda X, random: X.astype(np.float32),
    "column-major": lambda X, random: np.asfortranarray(X),
    "far from the origin": lambda X, random: X + 1e12,
    "tiny": lambda X, random: X * 1e-120,
    "huge": lambda X, random: X * 1e120,
    "mixed scales": lambda X, random: X * np.logspace(-15, 15, X.shape[1]),
    "tight distant clusters": lambda X, random: X * 1e-5 + 1e6 * random.integers(0, 4, (len(X), 1)),
    "one wild outlier": lambda X, random: np.vstack([X[1:], X[:1] * 1e100]),
    "grid": lambda X, random: X.round().astype(np.int8),
    "identical rows": lambda X, random: X[random.integers(0, 20, len(X))],
    "all the same": lambda X, random: X * 0,
    "sorted": lambda X, random: np.sort(X, axis=0),
}


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("rows", "columns"), [(1100, 2), (1100, 12), (300, 70)])
def test_matches_the_definition_to_the_bit(route, kind, rows, columns):
    random = np.random.default_rng(0)
    X = HARD[kind](random.normal(size=(rows, columns)), random)
    squared = squared_distances(X, X)
    assert_same(nearest(X[50:], 4, X[:50]), ranked(squared[:50, 50:], 4))
    assert_same(nearest(X[:400], 4, X), ranked(squared[:, :400], 4))
    assert_same(nearest(X, 4), ranked(squared, 4, exclude_self=True))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(2, 700), st.integers(1, 9), st.integers(1, 80), st.integers(0, 2))
def test_any_size_and_k(route, rows, columns, k, decimals):
    X = np.random.default_rng(rows).normal(size=(rows, columns)).round(decimals)
    k = min(k, rows - 1)
    assert_same(nearest(X, k), ranked(squared_distances(X, X), k, exclude_self=True))


@pytest.mark.parametrize("radius", [0, 1, 6, np.inf])
@pytest.mark.parametrize("columns", [2, 9])
def test_within_finds_all_up_to_the_radius_or_enough_inside_it(route, columns, radius):
    X = np.random.default_rng(3).integers(0, 60 // columns, (1200, columns))
    search, rows = Search(space_of(as_table(X))), np.arange(len(X))
    radii = np.full(600, radius / search.space.unit**2)
    squared, found = search.among(rows[600:]).within(rows[:600], 4, radii)
    truth = squared_distances(X[:600], X)
    listed = np.where(np.isinf(squared), np.inf, np.take_along_axis(truth, found, axis=1))
    nearest_four = np.sort(np.where(truth <= radius, truth, np.inf)[:, 600:])[:, :4]
    enough = nearest_four[:, -1] < radius
    assert (listed[enough] < radius).all()
    np.testing.assert_array_equal(listed[~enough], nearest_four[~enough])


@pytest.mark.parametrize("columns", [3, 40])
def test_threads_and_routes_change_nothing(monkeypatch, columns):
    X = np.random.default_rng(1).normal(size=(7000, columns)).round(1)
    monkeypatch.setattr(Search, "pairs_so_far", -np.inf)
    expected = nearest(X)
    monkeypatch.setattr(Search, "pairs_so_far", np.inf)
    for n_jobs in (1, 2, 3):
        assert_same(nearest(X, n_jobs=n_jobs), expected)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("columns", [13, 90])
def test_a_grid_changes_nothing_however_coarse(monkeypatch, kind, columns):
    monkeypatch.setattr(Search, "pairs_so_far", np.inf)
    monkeypatch.setattr(_compiled, "_PAIRS_PER_GRID", 0)
    monkeypatch.setattr(_compiled, "_QUERIES_PER_TREE", np.inf)
    monkeypatch.setattr(_compiled.metric, "_TOLERABLE_DOUBT", np.inf)
    monkeypatch.setattr(_compiled.metric, "MULTIPLIES_PAIRS", True)
    random = np.random.default_rng(6)
    X = HARD[kind](random.standard_t(2, (1100, columns)), random)
    squared, rows = squared_distances(X, X), np.arange(1100)
    farthest = Search(space_of(as_table(X))).nearest(rows[:99], rows, 2, farthest=True)[1]
    np.testing.assert_array_equal(farthest, np.argsort(-squared[:99], kind="stable")[:, :2])
    assert_same(nearest(X[50:], 4, X[:50]), ranked(squared[:50, 50:], 4))
    assert_same(nearest(X, 4), ranked(squared, 4, exclude_self=True))


@pytest.mark.parametrize("density", [0.01, 0.2])
def test_sparse_is_as_dense(route, density):
    X = sparse.random_array((400, 300), density=density, random_state=0)
    dense = X.toarray()
    assert_same(nearest(X, 3), ranked(squared_distances(dense, dense), 3, exclude_self=True))
    assert_same(nearest(X, 3, dense[:9]), nearest(dense, 3, X.tocsr()[:9]))


@pytest.mark.parametrize("scale", [False, True])
def test_mixed_columns(route, scale):
    random = np.random.default_rng(2)
    numbers = random.normal(size=(1200, 3)) * [1, 5, 30]
    numbers[random.random(1200) < 0.1, 1] = np.nan
    days, levels = random.integers(0, 900, 1200), random.choice(["a", "b", None], (1200, 2))
    frame = pd.DataFrame(numbers, columns=list("xyz")).assign(
        day=pd.to_datetime(days, unit="D"), first=levels[:, 0], second=levels[:, 1]
    )
    deviation = np.nanstd(numbers, axis=0)
    filled = np.where(np.isnan(numbers), np.nanmean(numbers, axis=0), numbers)
    points = np.c_[filled / deviation if scale else filled, days / days.std()]
    cost = 1 if scale else np.median([*deviation, 1])
    squared = squared_distances(points, points) + cost**2 * (levels[:, None] != levels).sum(axis=2)
    distances, indices = nearest(frame, 3, scale=scale)
    np.testing.assert_allclose(distances, ranked(squared, 3, exclude_self=True)[0], atol=1e-4)
    np.testing.assert_allclose(distances**2, np.take_along_axis(squared, indices, 1), atol=2e-3)


def test_the_distance_of_chawla_et_al():
    X = pl.DataFrame([(1, 2, 3, "A", "B", "C"), (4, 6, 5, "A", "D", "E")], orient="row")
    assert nearest(X, 1)[0][0, 0] == pytest.approx(np.sqrt(29 + 2 * 1.5**2))


def test_a_level_counts_when_the_numbers_are_constant():
    X = [[1.0, "a"], [1.0, "b"], [1.0, "a"]]
    assert nearest(X, 2)[1][0].tolist() == [2, 1]


def test_queries_are_matched_by_level_not_by_code():
    X = pl.DataFrame({"colour": ["red", "blue", "green"]})
    distances, indices = nearest(X, 1, pl.DataFrame({"colour": ["green", "amber"]}))
    assert (indices[0, 0], distances.ravel().tolist()) == (2, [0, 1])


@pytest.mark.parametrize("classes", [2, 4])
def test_value_difference(route, classes):
    random = np.random.default_rng(3)
    X, y = random.integers(0, 9, (1200, 4)), random.integers(0, classes, 1200)
    squared = np.zeros((1200, 1200))
    for column in X.T:
        shares = np.array([np.bincount(y[column == v]) / (column == v).sum() for v in range(9)])
        squared += (np.abs(shares[:, None] - shares).sum(axis=2) ** 2)[column][:, column]
    rows = np.arange(1200)
    space = value_difference_space(as_table(X).with_categories(range(4)), as_labels(y), rows)
    found = Search(space).neighbours(rows, rows, 5)[0]
    np.testing.assert_allclose(space.lengths(found), ranked(squared, 5, exclude_self=True)[0])


def test_farthest(route):
    X = np.random.default_rng(4).normal(size=(500, 5)).round()
    rows = np.arange(500)
    found = Search(space_of(as_table(X))).nearest(rows, rows[:200], 3, farthest=True)[1]
    expected = np.argsort(-squared_distances(X, X[:200]), axis=1, kind="stable")[:, :3]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("columns", [2, 30])
def test_a_search_within_a_radius_finds_enough_or_all(route, columns):
    random = np.random.default_rng(5)
    X, rows = random.normal(size=(1500, columns)).round(1), np.arange(1500)
    space = space_of(as_table(X))
    squared = squared_distances(X, X) / space.unit**2
    radii = np.sort(squared)[rows, random.integers(0, 12, 1500)]
    found, indices = Search(space).among().within(rows, 4, radii)
    enough = (squared < radii[:, None]).sum(axis=1) >= 4
    assert (np.take_along_axis(squared, indices, 1)[enough] < radii[enough, None]).all()
    closest = np.sort(np.where(squared <= radii[:, None], squared, np.inf))[:, :4]
    np.testing.assert_array_equal(found[~enough], closest[~enough])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1], [2]], 2), "only 1 rows can be neighbours"),
        (([[1], [2]], 0), "k must be a whole number"),
        (([[1], [np.inf]], 1), "Column 0 holds infinity"),
        (([[1], [2]], 1, [[1, 2]]), "X has 1 columns, but queries has 2"),
        (([[1], [2]], 1, [["a"]]), "numeric in X, but not in queries"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        nearest(*arguments)


NARROW_VECTORS = """
import numpy as np
from steelyard.neighbors import Search, nearest
from steelyard.neighbors._compiled.tile import LANES
assert LANES == 16
for columns in (3, 40):
    X = np.random.default_rng(0).normal(size=(1500, columns)).round(1)
    Search.pairs_so_far = -np.inf
    expected = nearest(X)
    Search.pairs_so_far = np.inf
    np.testing.assert_array_equal(nearest(X), expected)
"""


def test_a_processor_without_wide_vectors():
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", NARROW_VECTORS], env=environment, check=True)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_query_column_may_hold_gaps_alone(gap):
    distances, indices = nearest([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]], 1, [[gap, 5.0]])
    assert (distances.item(), indices.item()) == (1, 1)


def test_dates_are_not_searched_by_numbers():
    dates = pd.DataFrame({"when": pd.to_datetime(["2020", "2021"])})
    with pytest.raises(InputError, match="'when' holds dates in X, but integers in queries"):
        nearest(dates, 1, pd.DataFrame({"when": [2020]}))
