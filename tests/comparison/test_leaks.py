import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier

from steelyard._folds import make_folds
from steelyard.comparison._study import make_study

MEMORISER = {"memoriser": KNeighborsClassifier(3, weights="distance")}


def codes(result):
    return [notice.code for notice in result.notices]


def test_pure_noise_shows_no_skill(compare, blobs):
    result = compare(*blobs(900, 100, apart=0), models=MEMORISER, remedies=["smote", "random-over"])
    assert result.verdict.code == "no_skill"
    assert all(abs(row.roc_auc - 0.5) < 0.07 for row in result.strategies)


@pytest.mark.parametrize(
    ("sampler", "notice"),
    [(SMOTE, "interpolated_rows"), (RandomOverSampler, "oversampled_copies")],
)
def test_noise_that_was_already_oversampled_shows_no_skill(compare, blobs, sampler, notice):
    X, y = sampler(random_state=0).fit_resample(*blobs(900, 100, apart=0))
    frame = pl.DataFrame(X.round(5)).with_row_index("id")
    result = compare(frame, y, models=MEMORISER)
    assert {notice, "identifier_columns"} <= set(codes(result))
    assert result.rare_class == 1
    assert result.verdict.code == "no_skill"
    assert all(row.average_precision < 0.2 for row in result.strategies)


def test_coarse_rows_that_repeat_by_nature_are_scored_rightly(compare):
    random = np.random.default_rng(0)
    X, risk = random.integers(0, 3, (4000, 3)), random.choice([0.01, 0.01, 0.5], (3, 3, 3))
    truth = risk[tuple(X.T)]
    y = random.random(len(X)) < truth
    result = compare(X, y, models=ExtraTreesClassifier(1), remedies=[])
    assert result.strategies[0].average_precision == pytest.approx(0.5, abs=0.06)


def test_groups_stop_a_model_from_recognising_them(compare, blobs):
    centres, labels = blobs(160, 40, apart=0)
    groups = np.repeat(np.arange(200), 4)
    X, y = centres[groups] + np.random.default_rng(1).normal(0, 0.01, (800, 4)), labels[groups]
    assert compare(X, y, models=MEMORISER, remedies=[]).strategies[0].roc_auc > 0.9
    assert compare(X, y, models=MEMORISER, groups=groups).verdict.code == "no_skill"


@pytest.mark.parametrize("splitting", [{}, {"groups": "shop"}, {"time": "day"}])
def test_samplers_see_training_rows_with_their_categories(compare, customers, splitting):
    seen = []

    class Spy:
        def fit_resample(self, X, y):
            seen.append(X)
            return X, y

    marked = customers.with_columns(mark=pl.int_range(pl.len()) / 1000)
    said = compare(marked, "status", remedies=Spy(), **splitting).predictions
    assert seen[0]["plan"].dtype == pl.String
    assert not {"customer_id", "status", *splitting.values()} & set(seen[0].columns)
    for fold in range(5):
        train, test = (
            marked[(seen[fold]["mark"] * 1000).round().cast(int)],
            marked[said.rows[said.fold == fold]],
        )
        assert set(train["mark"]).isdisjoint(test["mark"])
        assert "groups" not in splitting or set(train["shop"]).isdisjoint(test["shop"])
        assert "time" not in splitting or train["day"].max() < test["day"].min()


@pytest.mark.parametrize("n_folds", [2, 3, 4, 5, 10])
@pytest.mark.parametrize("splitting", [(), ("groups",), ("time",), ("groups", "time")])
def test_thresholds_are_tuned_within_training_rows(blobs, n_folds, splitting):
    X, y = blobs(600, 200)
    columns = {"groups": np.random.default_rng(0).integers(0, 700, 800), "time": np.arange(800)}
    folds = make_folds(X, y, n_folds, **{name: columns[name] for name in splitting})
    study = make_study(
        folds, n_folds=n_folds, weights=None, max_rows=None, left_out=[], grouped=True, seed=0
    )
    for (train, _), sources in zip(folds.splits, study.tuning, strict=True):
        assert sources
        for index, places in sources.items():
            fitted, judged = study.splits[index].train, study.splits[index].test[places]
            assert {*fitted, *judged} <= set(train)
            assert set(folds.units[fitted]).isdisjoint(folds.units[judged])


def test_a_column_that_gives_the_answer_away_is_named_first(compare, customers):
    result = compare(customers.with_columns(closed=pl.col("status") == "gone"), "status")
    assert codes(result)[0] == "leaking_column"
    assert "closed" in result.notices[0].message
