import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from steelyard._table import as_table
from steelyard.combine import SMOTEENN, SMOTETomek
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.over_sampling import (
    ADASYN,
    MGS,
    SMOTE,
    SMOTEN,
    SMOTENC,
    SVMSMOTE,
    BorderlineSMOTE,
    KMeansSMOTE,
    ProWSyn,
    RandomOverSampler,
)
from steelyard.under_sampling import EditedNearestNeighbours, TomekLinks
from tests.samplers.helpers import blobs, counts, distances, neighbours, shared_votes


def moves(sampler):
    origin = sampler.provenance_
    return (field[origin.synthetic] for field in (origin.source, origin.neighbor, origin.step))


def pairs_among(X, rows, k):
    return {(rows[a], rows[b]) for a, near in enumerate(neighbours(X[rows], k)) for b in near}


def test_smote_uses_every_neighbour_and_no_other_row(route):
    X, y = blobs(2000, 15)
    (smote := SMOTE(random_state=0)).fit_resample(X, y)
    source, neighbor, step = moves(smote)
    assert set(zip(source, neighbor, strict=True)) == pairs_among(X, np.flatnonzero(y), 5)
    assert step.min() >= 0 and step.max() < 1 and step.mean() == pytest.approx(0.5, abs=0.03)


def test_a_neighbours_estimator_brings_its_own_metric():
    X, y = blobs(900, 30, columns=4)
    estimator = NearestNeighbors(n_neighbors=2, metric="manhattan")
    (smote := SMOTE(k_neighbors=estimator, random_state=0)).fit_resample(X, y)
    source, neighbor, _ = moves(smote)
    rare = np.flatnonzero(y)
    np.testing.assert_array_equal(
        neighbor, rare[estimator.fit(X[rare]).kneighbors(X[source])[1][:, 1]]
    )


def test_scale_serves_the_search_only():
    X, y = blobs(100, 20)
    smote = SMOTE(scale=True, random_state=0)
    np.testing.assert_allclose(
        smote.fit_resample(X * [1, 1e6], y)[0], smote.fit_resample(X, y)[0] * [1, 1e6]
    )


def test_samplers_given_one_table_share_a_search():
    X, y = blobs(100, 30)
    table = as_table(X)
    for each in (SMOTE(), BorderlineSMOTE(m_neighbors=5), ADASYN()):
        each.fit_resample(table, y)
    assert len(table.searches) == 2


@pytest.mark.parametrize("dtype", [int, bool])
def test_flags_keep_their_share(dtype):
    X, y = blobs(1000, 40)
    flag = np.zeros(len(y), dtype)
    flag[np.argsort(y)[::2]] = 1
    rows = SMOTE(random_state=0).fit_resample(pd.DataFrame(X * 10).assign(flag=flag), y)[0]
    assert rows["flag"][len(y) :].mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_integers_stay_between_their_parents(dtype):
    limits, y = np.iinfo(dtype), np.arange(200) < 20
    X = np.random.default_rng(0).integers(limits.min, limits.max, (200, 2), dtype, endpoint=True)
    rows = (smote := SMOTE(random_state=0)).fit_resample(X, y)[0][200:]
    source, neighbor, step = moves(smote)
    start, end = X[source].astype(float), X[neighbor].astype(float)
    assert (np.minimum(X[source], X[neighbor]) <= rows).all()
    assert (rows <= np.maximum(X[source], X[neighbor])).all()
    np.testing.assert_allclose(rows, start + step[:, None] * (end - start), 1e-9, 0.5)


def test_a_missing_cell_or_a_level_comes_from_the_nearer_parent():
    X, y = blobs(200, 20)
    X[::3, 1] = np.nan
    frame = pd.DataFrame(X).assign(code=pd.Categorical(np.resize([10, 20, 30, 20], 220)))
    rows = (smote := SMOTE(random_state=0)).fit_resample(frame, y)[0][220:]
    source, neighbor, step = moves(smote)
    nearer, gap = np.where(step > 0.5, neighbor, source), np.isnan(X[source, 1] + X[neighbor, 1])
    np.testing.assert_array_equal(rows[1][gap], X[nearer[gap], 1])
    assert rows["code"].tolist() == frame["code"].iloc[nearer].tolist()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("dtype", [float, int])
def test_smotenc_keeps_a_level_that_every_rare_row_has(unit, dtype):
    X, y = blobs(100, 20)
    frame = pd.DataFrame((X * unit).astype(dtype)).assign(word=np.array(["common", "rare"])[y])
    assert set(SMOTENC("auto").fit_resample(frame, y)[0]["word"][120:]) == {"rare"}


def test_smotenc_by_its_definition():
    X, y = blobs(600, 30, columns=3)
    X[:, 2] = np.random.default_rng(1).choice([10, 20, 30], 630)
    rows = (smote := SMOTENC([2], random_state=0)).fit_resample(X, y)[0][630:]
    rare, (source, neighbor, _) = np.flatnonzero(y), moves(smote)
    median = np.median(X[rare, :2].std(axis=0))
    squared = distances(X[rare, :2]) ** 2 + median**2 * (X[rare, 2, None] != X[rare, 2])
    near = dict(zip(rare, rare[np.argsort(squared, axis=1)[:, 1:6]], strict=True))
    for row, seed, other in zip(rows, source, neighbor, strict=True):
        votes = counts(X[near[seed], 2])
        assert other in near[seed] and votes[row[2]] == max(votes.values())
    assert smote.median_std_ == {1: pytest.approx(median)}
    assert smote.categorical_encoder_.categories_[0].tolist() == [10, 20, 30]


def test_smotenc_takes_categories_alone():
    X, y = [["a", "x"]] * 9 + [["b", "y"]] * 6, [0] * 9 + [1] * 6
    assert SMOTENC([0, 1]).fit_resample(X, y)[0][15:] == [["b", "y"]] * 3


def test_memory_does_not_grow_with_the_levels():
    X, y = blobs(4000, 400)

    def peak(levels):
        table = np.c_[X, np.arange(len(y)) % levels]
        tracemalloc.start()
        SMOTENC([2]).fit_resample(table, y)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(200)[0] < 1.5 * peak(4)[0]


def test_smoten_lets_the_seed_vote():
    X = [list(word) for word in ["ABCDE", "AFCGN", "HBCDN", *["ZZZZZ"] * 9]]
    rows = SMOTEN(k_neighbors=2).fit_resample(X, [1] * 3 + [0] * 9)[0]
    assert {"".join(row) for row in rows[12:]} == {"ABCDN"}


def test_smoten_breaks_ties_at_random():
    X = [["a"], ["b"]] + [["c"]] * 400
    rows = SMOTEN(k_neighbors=1, random_state=0).fit_resample(X, [1, 1] + [0] * 400)[0]
    assert rows.count(["a"]) == pytest.approx(200, abs=30)


@pytest.mark.parametrize("decimals", [0, 6])
def test_borderline_seeds_from_the_rows_in_danger(route, decimals):
    X, y = blobs(900, 100, apart=2)
    X = (2 * X).round(decimals)
    enemies = shared_votes(X, 10) @ (y == 0)
    danger = np.flatnonzero((y == 1) & (enemies >= 5 - 1e-9) & (enemies <= 9.5))
    (borderline := BorderlineSMOTE(random_state=0)).fit_resample(X, y)
    np.testing.assert_array_equal(borderline.in_danger_indices[1], danger)
    assert set(next(moves(borderline))) == set(danger)


def test_borderline_2_goes_up_to_half_way_toward_another_class():
    X, y = blobs(3000, 300)
    (borderline := BorderlineSMOTE(kind="borderline-2", random_state=0)).fit_resample(X, y)
    source, neighbor, step = moves(borderline)
    assert set(zip(source, neighbor, strict=True)) <= pairs_among(X, np.arange(3300), 5)
    quartiles = np.quantile(step[y[neighbor] == 0], [0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quartiles, [0.125, 0.25, 0.375, 0.5], atol=0.02)


def test_adasyn_seeds_in_proportion_to_difficulty():
    X, y = blobs(600, 60)
    (adasyn := ADASYN(random_state=0)).fit_resample(X, y)
    difficulty = (y[neighbours(X, 5)] == 0).sum(axis=1) * y
    source, neighbor, _ = moves(adasyn)
    assert (
        np.abs(np.bincount(source, minlength=660) - 540 * difficulty / difficulty.sum()).max() < 1
    )
    assert set(zip(source, neighbor, strict=True)) <= pairs_among(X, np.flatnonzero(y), 5)


def test_svm_smote_moves_endangered_support_vectors_in_and_safe_ones_out():
    X, y = blobs(600, 100, apart=2)
    (svm := SVMSMOTE(random_state=0)).fit_resample(X, y)
    source, _, step = moves(svm)
    enemies = (y[neighbours(X, 10)] == 0).sum(axis=1)[source]
    assert set(source) <= set(SVC().fit(X, y).support_) and enemies.max() < 10
    np.testing.assert_array_equal(step < 0, enemies < 5)
    assert -0.5 <= step.min() < -0.45


def test_kmeans_smote_fills_the_sparser_cluster_more():
    random = np.random.default_rng(0)
    parts = [
        random.normal(at, spread, (size, 2))
        for at, spread, size in [(0, 1, 540), (50, 1, 20), (-50, 2, 20)]
    ]
    X, y = np.vstack(parts), np.arange(580) >= 540
    (kmeans := KMeansSMOTE(kmeans_estimator=3, random_state=0)).fit_resample(X, y)
    source, neighbor, _ = moves(kmeans)
    tight, loose = (distances(part).sum() ** 2 for part in parts[1:])
    np.testing.assert_array_equal(source < 560, neighbor < 560)
    assert (source >= 560).sum() == pytest.approx(500 * loose / (tight + loose), abs=1)


def test_prowsyn_by_its_definition():
    X, y = blobs(900, 40, apart=6)
    left, levels = np.flatnonzero(y), np.full(940, 3)
    for level in range(3):
        close = np.unique(left[np.argsort(distances(X[y == 0], X[left]))[:, :2]])
        levels[close], left = level, np.setdiff1d(left, close)
    (prowsyn := ProWSyn(n_neighbors=2, n_levels=4, random_state=0)).fit_resample(X, y)
    source, neighbor, _ = moves(prowsyn)
    weights = np.exp(-levels) * y
    assert np.abs(np.bincount(source, minlength=940) - 860 * weights / weights.sum()).max() < 1
    assert (levels[source] == levels[neighbor]).all() and (source != neighbor).all()


def test_mgs_draws_from_the_local_gaussian():
    X, y = blobs(20_000, 8, columns=3)
    rows = (mgs := MGS(random_state=0)).fit_resample(X, y)[0][len(y) :]
    rare = np.flatnonzero(y)
    group = X[rare[[0, *neighbours(X[rare], 4)[0]]]]
    drawn = rows[next(moves(mgs)) == rare[0]]
    np.testing.assert_allclose(drawn.mean(axis=0), group.mean(axis=0), atol=0.06)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(group.T, bias=True), atol=0.08)


def test_shrinkage_by_class():
    X, y = blobs(200, 20, 10)
    over = RandomOverSampler(shrinkage={1: 0, 2: 1.5}, random_state=0)
    labels = over.fit_resample(X, y)[1]
    assert counts(labels[over.provenance_.synthetic]) == {2: 190}
    with pytest.raises(InputError, match=r"lacks \[2\]"):
        RandomOverSampler(shrinkage={1: 1}).fit_resample(X, y)


def test_three_dimensions():
    X, y = np.arange(60).reshape(5, 4, 3), [0, 0, 0, 0, 1]
    assert (RandomOverSampler().fit_resample(X, y)[0][5:] == X[4]).all()


@pytest.mark.parametrize("kind", [ADASYN, BorderlineSMOTE, SVMSMOTE])
def test_distant_classes_meet_the_count_with_one_warning(kind):
    with pytest.warns(SteelyardWarning, match="Class 1 has no") as caught:
        labels = kind().fit_resample(*blobs(60, 12, apart=30))[1]
    assert counts(labels) == {0: 60, 1: 60}
    assert [warning.filename for warning in caught] == [__file__]


def test_kmeans_smote_without_a_usable_cluster():
    with pytest.warns(SteelyardWarning, match="Class 1 holds 50% of no cluster"):
        assert counts(KMeansSMOTE(random_state=0).fit_resample(*blobs(190, 10))[1]) == {
            0: 190,
            1: 190,
        }


def test_a_class_too_small_for_k():
    with pytest.warns(SteelyardWarning, match="Class 2 has 4 rows.*k=3 was used"):
        assert counts(SMOTE().fit_resample(*blobs(30, 10, 4))[1]) == {0: 30, 1: 30, 2: 30}


@pytest.mark.parametrize("rare", [60, 80])
def test_adasyn_meets_the_count(rare):
    assert counts(ADASYN().fit_resample(*blobs(100, rare))[1]) == {0: 100, 1: 100}


@pytest.mark.parametrize(
    ("kind", "cleaner"), [(SMOTEENN, EditedNearestNeighbours), (SMOTETomek, TomekLinks)]
)
def test_a_combination_is_its_steps_and_honours_its_own_settings(kind, cleaner):
    X, y = blobs(200, 20)
    grown = SMOTE(sampling_strategy=0.5, random_state=0, k_neighbors=3).fit_resample(X, y)
    expected = cleaner(sampling_strategy="all").fit_resample(*grown)
    both = kind(sampling_strategy=0.5, random_state=0, smote=SMOTE(k_neighbors=3))
    for found, wanted in zip(both.fit_resample(X, y), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_a_combination_keeps_named_categories():
    X, y = blobs(200, 20)
    X[:, 1] = np.resize([10, 20, 30], 220)
    assert set(SMOTEENN(smote=SMOTENC([1])).fit_resample(X, y)[0][:, 1]) == {10, 20, 30}
