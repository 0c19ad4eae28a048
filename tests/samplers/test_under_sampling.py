import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from steelyard.exceptions import SteelyardWarning
from steelyard.neighbors import Index
from steelyard.under_sampling import (
    AllKNN,
    ClusterCentroids,
    CondensedNearestNeighbour,
    EditedNearestNeighbours,
    InstanceHardnessThreshold,
    NearMiss,
    NeighbourhoodCleaningRule,
    OneSidedSelection,
    RandomUnderSampler,
    RepeatedEditedNearestNeighbours,
    TomekLinks,
    _editing,
    _kmeans,
)
from tests.samplers.helpers import blobs, counts, distances, multiset, neighbours, shared_votes


def kept(sampler, X, y):
    sampler.fit_resample(X, y)
    return sorted(sampler.sample_indices_.tolist())


def column(*classes):
    y = np.repeat(np.arange(len(classes)), [len(values) for values in classes])
    return np.concatenate(classes)[:, None], y


def edit(X, y, k, kind):
    """Which rows stay, when class 0 is the largest and the last class is left alone."""
    tally = shared_votes(X, k) @ np.eye(y.max() + 1)[y]
    if kind == "all":
        return (k - tally[np.arange(len(y)), y] < 0.5 - 1e-9) | (y == y.max())
    return (tally.round(9).argmax(axis=1) == y) | (y == y.max())


@pytest.fixture(params=["votes", "shortcut"])
def editing(request, monkeypatch, route):
    monkeypatch.setattr(_editing, "_WORTH_A_SHORTCUT", np.inf if request.param == "votes" else 0)


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("kind", ["all", "mode"])
def test_the_edited_family_by_its_definition(editing, kind, decimals):
    X, y = blobs(500, 70, 10, apart=2)
    X = (2 * X).round(decimals)

    def rounds(sizes):
        rows = np.arange(len(y))
        for k in sizes:
            rows = rows[edit(X[rows], y[rows], k, kind)]
            if (y[rows] == 1).sum() < 10:
                break
        return multiset(X[rows], y[rows])

    assert multiset(*EditedNearestNeighbours(kind_sel=kind).fit_resample(X, y)) == rounds([3])
    assert multiset(*AllKNN(kind_sel=kind).fit_resample(X, y)) == rounds([1, 2, 3])
    repeated = RepeatedEditedNearestNeighbours(kind_sel=kind, max_iter=3)
    assert multiset(*repeated.fit_resample(X, y)) == rounds([3] * 3)


def test_repeated_editing_asks_again_only_where_neighbours_left(monkeypatch):
    asked, nearest = [], Index.nearest
    monkeypatch.setattr(Index, "nearest", lambda *a: asked.append(len(a[1])) or nearest(*a))
    (repeated := RepeatedEditedNearestNeighbours()).fit_resample(*blobs(1000, 100, apart=2))
    assert repeated.n_iter_ > 2 and asked[0] == 1000 and sum(asked[1:]) < 200


def test_one_odd_label_does_not_remove_thousands_of_identical_rows():
    X, y = column([0] * 3000, [0, 5, 6, 7])
    assert counts(EditedNearestNeighbours().fit_resample(X, y)[1]) == {0: 3000, 1: 4}
    assert counts(TomekLinks().fit_resample(X, y)[1]) == {0: 2999, 1: 4}
    assert counts(NeighbourhoodCleaningRule().fit_resample(X, y)[1]) == {0: 3000, 1: 4}


def test_editing_spares_a_class_that_would_vanish():
    with pytest.warns(SteelyardWarning, match="Class 1 would have lost all"):
        labels = EditedNearestNeighbours().fit_resample(*blobs(80, 12, 10, apart=0))[1]
    assert counts(labels)[1] == 12


@pytest.mark.parametrize("strategy", ["auto", "all"])
def test_tomek_links_by_their_definition(route, strategy):
    X, y = blobs(600, 200, 100)
    linked = TomekLinks.is_tomek(
        y, neighbours(X, 1)[:, 0], [0, 1] if strategy == "auto" else [0, 1, 2]
    )
    assert kept(TomekLinks(sampling_strategy=strategy), X, y) == np.flatnonzero(~linked).tolist()


def test_tomek_links_between_twins():
    X, y = column([0, 10, 20, 30, 40, 500, 510, 520], [0, 10, 20, 30, 40])
    assert kept(TomekLinks(), X, y) == list(range(5, 13))


def test_tomek_links_are_one_to_one(route):
    X, y = blobs(700, 300)
    after = counts(TomekLinks(sampling_strategy="all").fit_resample((4 * X).round(), y)[1])
    assert 700 - after[0] == 300 - after[1] > 0


def test_a_row_does_not_vote_for_itself():
    X, y = column([-1, -1.1, -1.2, -1.3, -1.4, -1.5], [0, 0.5, 30, 31])
    assert kept(NeighbourhoodCleaningRule(), X, y) == list(range(2, 10))


def test_neighbourhood_cleaning_by_its_definition():
    X, y = blobs(400, 80)
    near = neighbours(X, 3)
    outvoted = (y[near].sum(axis=1) >= 2) != y
    going = {*np.flatnonzero(outvoted), *near[outvoted & (y == 1)].ravel()}
    expected = [row for row in range(480) if y[row] or row not in going]
    assert kept(NeighbourhoodCleaningRule(), X, y) == expected
    own = NeighbourhoodCleaningRule(
        edited_nearest_neighbours=EditedNearestNeighbours(kind_sel="mode")
    )
    assert kept(own, X, y) == expected


@pytest.mark.parametrize("seeds", [1, 20])
@pytest.mark.parametrize("sizes", [(900, 60), (500, 300, 40)])
def test_condensing_ends_consistent_and_small(route, sizes, seeds):
    X, y = blobs(*sizes, apart=3)
    rows = np.array(kept(CondensedNearestNeighbour(n_seeds_S=seeds, random_state=0), X, y))
    assert len(set(rows)) == len(rows) < 0.3 * len(y)
    np.testing.assert_array_equal(y[rows[distances(X, X[rows]).argmin(axis=1)]], y)


def test_one_sided_selection_by_its_definition():
    X, y = blobs(120, 25, apart=2)
    found, rare = kept(OneSidedSelection(random_state=0), X, y), np.flatnonzero(y)

    def from_seed(seed):
        wrong = distances(X, X[rare]).min(axis=1) <= distances(X, X[[seed]])[:, 0]
        rows = np.flatnonzero(wrong | (np.arange(145) == seed))
        return rows[~TomekLinks.is_tomek(y[rows], neighbours(X[rows], 1)[:, 0], [0])].tolist()

    assert any(found == from_seed(seed) for seed in np.flatnonzero(y == 0))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_near_miss_by_its_definition(route, version):
    X, y = blobs(400, 30)
    common = np.flatnonzero(y == 0)
    apart = distances(X[common], X[y == 1])
    scores = np.sort(apart)[:, np.s_[-3:] if version == 2 else np.s_[:3]].sum(axis=1)
    if version == 3:
        scores = np.where(np.isin(np.arange(400), np.argsort(apart, axis=0)[:3]), -scores, np.inf)
    assert kept(NearMiss(version=version), X, y) == sorted(
        [*common[np.argsort(scores)[:30]], *np.flatnonzero(y)]
    )


def test_near_miss_3_meets_the_count_when_few_rows_are_put_forward():
    with pytest.warns(SteelyardWarning, match="Class 0 has only"):
        assert counts(NearMiss(version=3).fit_resample(*blobs(90, 30, apart=30))[1]) == {
            0: 30,
            1: 30,
        }


def test_instance_hardness_keeps_the_easiest_rows():
    X, y = blobs(600, 100, apart=2)
    rows, labels = InstanceHardnessThreshold(
        estimator=LogisticRegression(), random_state=0
    ).fit_resample(X, y)
    assert rows[labels == 0, 0].max() < np.quantile(X[y == 0, 0], 0.3)


def test_instance_hardness_meets_the_count_despite_tied_scores():
    labels = InstanceHardnessThreshold(random_state=0).fit_resample(*blobs(60, 12, apart=30))[1]
    assert counts(labels) == {0: 12, 1: 12}


def test_centroids_are_the_clusters_centres():
    X, y = blobs(200, 10)
    centres = KMeans(10, random_state=0).fit(X[y == 0]).cluster_centers_
    np.testing.assert_allclose(ClusterCentroids(random_state=0).fit_resample(X, y)[0][:10], centres)
    hard = ClusterCentroids(random_state=0, voting="hard").fit_resample(X, y)[0]
    np.testing.assert_array_equal(
        hard[:10], X[y == 0][distances(centres, X[y == 0]).argmin(axis=1)]
    )


def test_replacement():
    X, y = blobs(60, 50)
    assert len(set(kept(RandomUnderSampler(random_state=0), X, y))) == 100
    assert len(set(kept(RandomUnderSampler(random_state=0, replacement=True), X, y))) < 100


@pytest.mark.parametrize(
    "make",
    [
        lambda random: random.normal(size=(3000, 4)),
        lambda random: random.standard_t(1.5, (3000, 4)).astype(np.float32),
        lambda random: random.integers(0, 8, (3000, 3)) + 1e9,
    ],
)
def test_many_centroids_fit_as_closely_as_scikit_learns(monkeypatch, make):
    monkeypatch.setattr(_kmeans, "_PAIRS_WORTH_SEARCHING", 0)
    X, y = make(np.random.default_rng(0)), np.arange(3000) < 100
    rows, labels = ClusterCentroids(random_state=0).fit_resample(X, y)
    cost = (distances(X[~y], rows[~labels]).min(axis=1) ** 2).sum()
    assert counts(labels) == {False: 100, True: 100}
    assert cost < 1.05 * KMeans(100, random_state=0).fit(X[~y]).inertia_


@pytest.mark.parametrize("pairs", [0, np.inf])
def test_centroids_of_fewer_distinct_rows_than_clusters(monkeypatch, pairs):
    monkeypatch.setattr(_kmeans, "_PAIRS_WORTH_SEARCHING", pairs)
    X, y = np.arange(300)[:, None] % 3 * 1.0, np.arange(300) < 10
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        rows, labels = ClusterCentroids(random_state=0).fit_resample(X, y)
    assert counts(labels) == {False: 10, True: 10}
    assert set(rows[~labels, 0].round(9)) == {0, 1, 2}


@pytest.mark.parametrize(("rows", "classes"), [(400, 2), (400, 3), (4200, 2)])
def test_default_hardness_is_that_of_scikit_learns_forest(rows, classes):
    random = np.random.default_rng(0)
    y = random.choice(classes, rows, p=[0.4, 0.3, 0.3] if classes == 3 else [0.7, 0.3])
    X = random.normal(size=(rows, 2)) + y[:, None]
    ours = InstanceHardnessThreshold(random_state=0)
    forest = RandomForestClassifier(40, random_state=0)
    theirs = InstanceHardnessThreshold(estimator=forest, random_state=0)
    assert np.isin(kept(ours, X, y), kept(theirs, X, y)).mean() > 0.92


def test_hardness_does_not_depend_on_threads_or_sparsity():
    X, y = blobs(4000, 200)
    expected = kept(InstanceHardnessThreshold(random_state=0, cv=2, n_jobs=1), X, y)
    sampler = InstanceHardnessThreshold(random_state=0, cv=2, n_jobs=3)
    np.testing.assert_array_equal(kept(sampler, sparse.csr_array(X), y), expected)
