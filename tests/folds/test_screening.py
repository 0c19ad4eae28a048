import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE, RandomOverSampler
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from steelyard import balance
from steelyard._folds import make_folds, screen

ROWS = 1500


def noise(columns=5, rows=ROWS, rare=150, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.permutation(rows) < rare


def coarse(rows=4000, levels=(3, 4, 2), seed=0):
    """A few small columns whose every combination has a risk of its own."""
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, len(levels)))
    risk = (rng.random(levels) ** 4 * 0.6)[tuple(X.T)]
    return X, rng.random(rows) < risk, risk


def codes(screening):
    return [notice.code for notice in screening.notices()]


def cross_validated_auc(X, y, model):
    return np.mean(
        [
            roc_auc_score(y[test], model.fit(X[train], y[train]).predict_proba(X[test])[:, 1])
            for train, test in make_folds(X, y).splits
        ]
    )


def assert_only_new_rows_go(screening, real=ROWS, order=None, lost=3):
    gone = screening.interpolated.mask[slice(None) if order is None else order.argsort()]
    assert gone[real:].mean() >= 0.98
    assert gone[:real].sum() <= lost


def test_an_untouched_table_loses_nothing():
    screening = screen(*noise())
    assert len(screening.rows) == ROWS
    assert codes(screening) == []


@pytest.mark.parametrize("sampler", [None, RandomOverSampler, SMOTE, ADASYN, BorderlineSMOTE])
def test_over_sampled_noise_scores_as_noise(sampler):
    X, y = noise()
    if sampler:
        X, y = sampler(random_state=0).fit_resample(X, y)
    assert cross_validated_auc(X, y, KNeighborsClassifier()) == pytest.approx(0.5, abs=0.07)


SAVED = {
    "exact": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "decimals": lambda X: X.round(3),
    "digits": lambda X: np.char.mod("%.4g", X).astype(float),
    "integers": lambda X: (X * 1000).astype(int),
    "rescaled": lambda X: X * [1e-6, 1, 1e6, 1, 1] + 1000,
    "sparse": sparse.csr_array,
    "polars": pl.from_numpy,
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("shuffled", [False, True])
def test_interpolated_rows_are_found_however_they_were_saved(saved, shuffled):
    X, y = SMOTE(random_state=0).fit_resample(*noise())
    order = np.random.default_rng(0).permutation(len(y)) if shuffled else np.arange(len(y))
    screening = screen(SAVED[saved](X[order]), y[order])
    # Once rounded, a row made right beside its parent may stay in the parent's place.
    swapped = shuffled and saved in ("decimals", "integers")
    assert_only_new_rows_go(screening, order=order, lost=15 if swapped else 3)
    assert y[order][screening.rows].sum() >= 140
    assert "interpolated_rows" in codes(screening)


def test_row_order_does_not_hide_them():
    X, y = SMOTE(random_state=0).fit_resample(*noise(columns=3))
    order = np.random.default_rng(0).permutation(len(y))
    gone = screen(X[order], y[order]).interpolated.mask
    assert np.array_equal(np.sort(order[gone]), np.arange(ROWS, len(y)))


def test_categories_and_gaps_do_not_hide_them():
    X, y = noise()
    frame = pd.DataFrame(X).add_prefix("x").assign(shop=np.resize(list("abc"), ROWS))
    frame, y = SMOTENC(["shop"], random_state=0).fit_resample(frame, y)
    frame.loc[::50, "x0"] = np.nan
    assert_only_new_rows_go(screen(frame, y))


def test_an_identifier_that_chose_the_neighbours_does_not_hide_them():
    X, y = noise(rows=4000, rare=800)
    frame = pd.DataFrame(X).add_prefix("x").assign(customer_id=np.arange(4000) * 7)
    assert_only_new_rows_go(screen(*SMOTE(random_state=0).fit_resample(frame, y)), real=4000)


def test_each_of_many_classes_is_swept():
    X, _ = noise()
    y = np.repeat([0, 1, 2], [1200, 200, 100])
    screening = screen(*SMOTE(random_state=0).fit_resample(X, y))
    assert screening.interpolated.counts == {1: 1000, 2: 1100}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("columns", [2, 3, 8])
def test_a_grid_lines_up_by_chance_and_is_left_alone(columns, seed):
    X, y = noise(columns, seed=seed)
    assert not screen((X * 4).round(), y).interpolated.counts


@pytest.mark.parametrize(("rows", "rare"), [(72, 30), (300, 150), (1500, 400)])
@pytest.mark.parametrize(
    "derived",
    [
        lambda a, b: [a, b],
        lambda a, b: [a, b, a + b, a - 2 * b],
        lambda a, b: [a, 1.8 * a + 32, np.exp(a), a**3],
    ],
    ids=["a plane", "a tilted plane", "a curve"],
)
def test_rows_that_line_up_for_lack_of_room_are_left_alone(derived, rows, rare):
    for seed in range(4):
        X, y = noise(2, rows, rare, seed)
        y = np.sort(y) if seed % 2 else y
        assert not screen(np.column_stack(derived(*X.T)), y).interpolated.counts


@pytest.mark.parametrize("sort", [False, True])
def test_an_appended_block_is_found_on_a_coarse_grid(sort):
    X, y = noise(columns=10)
    X, y = SMOTE(random_state=0).fit_resample((X * 4).round(), np.sort(y) if sort else y)
    assert_only_new_rows_go(screen(X.round(), y))


@pytest.mark.parametrize(
    ("columns", "tight", "wide"), [(2, 4, 15), (3, 2, 15), (4, 2, 50), (6, 1, 6)]
)
def test_level_classes_of_unlike_spread_on_a_grid_are_left_alone(columns, tight, wide):
    X, y = noise(columns, 3000, 1500)
    assert len(screen((X * np.where(y, wide, tight)[:, None]).round(), y).rows) == 3000


def test_level_classes_raise_a_doubt():
    assert codes(screen(*noise(rows=600, rare=300))) == ["equal_classes"]
    assert codes(screen(*noise(rows=600, rare=300), sampled=True)) == []


@pytest.mark.parametrize("columns", [5, 20])
@pytest.mark.parametrize(("shrinkage", "ratio"), [(0.5, 1.0), (1, 1.0), (2, 0.5)])
def test_jittered_copies_are_left_out(columns, shrinkage, ratio):
    sampler = RandomOverSampler(shrinkage=shrinkage, sampling_strategy=ratio, random_state=0)
    screening = screen(*sampler.fit_resample(*noise(columns)))
    assert_only_new_rows_go(screening)
    assert "already over-sampled" in next(screening.notices()).message


@pytest.mark.parametrize("columns", [20, 50])
def test_a_cleaned_table_loses_its_made_rows_and_raises_a_doubt(columns):
    screening = screen(*SMOTEENN(random_state=0).fit_resample(*noise(columns)))
    assert screening.labels.codes[screening.rows].sum() <= 170
    assert codes(screening) == ["interpolated_rows", "cleaned_rows"]


def test_a_rare_class_that_keeps_to_few_values_was_not_copied():
    rng, (X, y) = np.random.default_rng(1), noise()
    amount = np.where(y, rng.choice([1, 5, 10, 50, 99], ROWS), np.exp(3 + X[:, 0]).round(2))
    screening = screen(np.column_stack([amount, rng.integers((3, 2), size=(ROWS, 2))]), y)
    assert len(screening.rows) == ROWS
    assert not screening.copies.repeated


@pytest.mark.parametrize("name", ["telco_churn", "bank_marketing"])
@pytest.mark.parametrize("method", ["smote", "adasyn"])
def test_our_own_output_is_undone(shared_data, name, method):
    frame = pl.read_parquet(shared_data / "sets" / f"{name}.parquet").sample(3000, seed=0)
    frame = balance(frame, "target", method=method, random_state=0)
    assert_only_new_rows_go(screen(frame.drop("target"), frame["target"]), real=3000)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0, 0.5), (0.5, 1), (0.5, 1.5)])
def test_real_rows_added_later_are_left_alone_with_a_doubt(shift, scale):
    X, y = noise(rows=2700)
    X[ROWS:], y[ROWS:] = X[ROWS:] * scale + shift, True
    assert codes(screen(X, y)) == ["appended_rows"]


@pytest.mark.parametrize("rounds", [2, 3])
@pytest.mark.parametrize("error", [0.01, 0.2])
def test_a_table_that_was_measured_again_loses_nothing(rounds, error):
    X, y = noise(rows=300, rare=60)
    X = np.random.default_rng(1).normal(np.tile(X, (rounds, 1)), error)
    assert not screen(X, np.tile(np.sort(y), rounds)).interpolated.counts


def test_noisy_copies_of_several_classes_are_left_out():
    y = np.repeat([0, 1, 2], [1200, 200, 100])
    screening = screen(*RandomOverSampler(shrinkage=1, random_state=0).fit_resample(noise(8)[0], y))
    assert screening.interpolated.counts == {1: 1000, 2: 1100}


def test_readings_that_drift_before_a_failure_are_left_alone():
    rng = np.random.default_rng(0)
    start, pace = rng.normal(size=(2, 50, 1, 4))
    fails = np.arange(50) % 5 == 0
    wear = np.where(fails[:, None, None], pace * np.c_[:30], rng.normal(size=(50, 30, 4)))
    assert codes(screen((10 * start + wear).reshape(-1, 4).round(2), fails.repeat(30))) == []


@pytest.mark.parametrize(("columns", "decimals"), [(3, 3), (5, 2), (10, 1), (25, 1)])
def test_rounded_and_shuffled_noise_scores_as_noise(columns, decimals):
    X, y = SMOTE(random_state=0).fit_resample(*noise(columns, 3000, 300))
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order].round(decimals), y[order]
    assert cross_validated_auc(X, y, KNeighborsClassifier()) == pytest.approx(0.5, abs=0.07)
    assert y[screen(X, y).rows].sum() == pytest.approx(300, rel=0.4)


@pytest.mark.parametrize("columns", [10, 25])
def test_shuffled_noisy_copies_score_as_noise(columns):
    sampler = RandomOverSampler(shrinkage=0.1, random_state=0)
    X, y = sampler.fit_resample(*noise(columns, 3000, 400))
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    assert cross_validated_auc(X, y, KNeighborsClassifier()) == pytest.approx(0.5, abs=0.07)
    assert codes(screen(X, y)) == ["oversampled_copies"]
    assert codes(screen(X, y, sampled=True)) == []


@pytest.mark.parametrize(("dimensions", "columns"), [(2, 5), (3, 8), (4, 20)])
def test_a_level_class_that_keeps_to_a_surface_loses_nothing(dimensions, columns):
    X, y = noise(columns, 2000, 1000)
    X[y] = np.sin(X[y, :dimensions] @ np.random.default_rng(1).normal(size=(dimensions, columns)))
    assert not screen(X, y).interpolated.crowded


def test_rows_too_coarse_to_find_them_all_come_with_that_doubt():
    X, y = SMOTE(random_state=0).fit_resample(*noise(columns=10))
    order = np.random.default_rng(0).permutation(len(y))
    notice = next(screen((X[order] * 10).round(), y[order]).notices())
    assert "may still be too high" in notice.message


@pytest.mark.parametrize("name", ["letter_img", "mammography", "thyroid_multi", "telco_churn"])
def test_real_tables_are_left_alone(shared_data, name):
    frame = pl.read_parquet(shared_data / "sets" / f"{name}.parquet")
    screening = screen(frame.drop("target"), frame["target"])
    assert not screening.interpolated.counts
    assert not screening.copies.repeated


def test_copies_are_found_behind_fresh_identifiers():
    X, y = RandomOverSampler(random_state=0).fit_resample(*noise())
    frame = pl.from_numpy(X).with_row_index("id").with_columns(key=pl.format("k{}", "id"))
    screening = screen(frame, y)
    assert screening.rows.tolist() == list(range(ROWS))
    assert screening.identifiers == ["id", "key"]
    assert screening.copies.repeated == {1: len(y) - ROWS}
    assert codes(screening) == ["identifier_columns", "oversampled_copies"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("levels", [(2, 2), (3, 4, 2), (5, 5, 4)])
def test_a_coarse_table_scores_as_its_true_risks_do(levels, seed):
    X, y, risk = coarse(levels=levels, seed=seed)
    assert codes(screen(X, y)) == ["natural_repeats"]
    found = cross_validated_auc(X, y, DecisionTreeClassifier(random_state=0))
    assert found == pytest.approx(roc_auc_score(y, risk), abs=0.04)


def test_over_sampled_coarse_noise_scores_as_noise():
    X = np.random.default_rng(0).integers(5, size=(3000, 4))
    X, y = RandomOverSampler(random_state=0).fit_resample(X, np.arange(3000) < 100)
    assert cross_validated_auc(X, y, DecisionTreeClassifier(random_state=0)) < 0.57


def test_a_file_appended_to_itself_is_not_coarse():
    X, y = noise()
    screening = screen(np.vstack([X, X]), np.tile(y, 2))
    assert codes(screening) == ["copies_grouped"]
    assert screening.surplus == ROWS
