import math
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.estimator_checks import check_estimator

from steelyard.classifiers import C45Classifier
from steelyard.classifiers._c45.tree import pessimistic_errors
from steelyard.exceptions import InputError

# The example that runs through Quinlan's book.
GOLF = {
    "outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5,
    "temperature": [75, 80, 85, 72, 69, 72, 83, 64, 81, 71, 65, 75, 68, 70],
    "humidity": [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96],
    "windy": [bool(int(flag)) for flag in "11000101011000"],
}
PLAY = ["play" if flag == "1" else "stay" for flag in "10001111100111"]


def weigh(cases):
    """The weight of each class among (row, class, weight) cases."""
    return np.bincount([c for _, c, _ in cases], [w for _, _, w in cases], 3)


def information(counts):
    return sum(count * math.log(sum(counts) / count) for count in counts if count)


def slow_test(cases, j, is_level):
    """A column's gain, split information and branches, or None."""
    known = [case for case in cases if not math.isnan(case[0][j])]
    values, total, penalty = sorted({case[0][j] for case in known}), weigh(known).sum(), 0
    if is_level:
        branches = [[case for case in known if case[0][j] == value] for value in values]
        options = [branches] if sum(weigh(b).sum() >= 2 - 1e-9 for b in branches) > 1 else []
    else:
        cuts = [[[c for c in known if (c[0][j] > v) == up] for up in (0, 1)] for v in values[:-1]]
        least = max(2, min(25, 0.1 * total / 3)) - 1e-9
        options = [cut for cut in cuts if min(weigh(side).sum() for side in cut) >= least]
        penalty = math.log(len(options) or 1)
    if not options:
        return None
    left_over = [round(sum(information(weigh(b)) for b in option), 9) for option in options]
    branches, gain = options[np.argmin(left_over)], information(weigh(known)) - min(left_over)
    unknown = [case for case in cases if math.isnan(case[0][j])]
    sizes = [weigh(branch).sum() for branch in branches]
    shared = [
        branch + [(row, c, w * size / total) for row, c, w in unknown]
        for branch, size in zip(branches, sizes, strict=True)
    ]
    if is_level or gain - penalty > 1e-8:
        return gain - penalty, information([*sizes, weigh(unknown).sum()]), shared
    return None


def slow_leaves(cases, levels):
    """The class weights in each leaf of an unpruned tree."""
    counts = weigh(cases)
    tests = [test for j, is_level in enumerate(levels) if (test := slow_test(cases, j, is_level))]
    average = np.mean([test[0] for test in tests] or [0])
    tests = [test for test in tests if test[0] > max(1e-8, average - 1e-8)]
    if not tests:
        return [counts]
    best = max(tests, key=lambda test: round(test[0] / test[1], 8))
    leaves = [leaf for branch in best[2] for leaf in slow_leaves(branch, levels)]
    return leaves if sum(leaf.max() for leaf in leaves) > counts.max() + 1e-3 else [counts]


def leaf_counts(model):
    return model.tree_.counts[model.tree_.column < 0]


@given(st.integers(0, 1000), st.sampled_from([0, 0.15]))
def test_growth_follows_the_definition(seed, gaps):
    random = np.random.default_rng(seed)
    X = np.column_stack(
        [
            random.normal(size=(60, 2)).round(1),
            random.integers(5, size=60) * (random.random(60) < 0.2),
            random.integers(4, size=60),
            random.random(60) < 0.15,
        ]
    )
    y = np.append(
        [0, 1, 2], ((X[:, 0] > 0) + (X[:, 3] == 1) + (X[:, 2] > 0) + X[:, 4])[3:] % 3
    ).astype(int)
    X[random.random(X.shape) < gaps] = np.nan
    weights = random.uniform(1, 2, 60)
    model = C45Classifier(confidence=None, categorical_features=[3, 4]).fit(X, y, weights)
    expected = slow_leaves(list(zip(X, y, weights, strict=True)), [0, 0, 0, 1, 1])
    found, wanted = (Counter(map(tuple, np.round(c, 6))) for c in (leaf_counts(model), expected))
    assert found == wanted
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_books_tree(frame):
    model = C45Classifier().fit(frame(GOLF), PLAY)
    assert str(model).splitlines() == [
        "if outlook = overcast then play (4 cases, 0 wrong)",
        "if outlook = rain and windy = False then play (3 cases, 0 wrong)",
        "if outlook = rain and windy = True then stay (2 cases, 0 wrong)",
        "if outlook = sunny and humidity <= 75 then play (2 cases, 0 wrong)",
        "if outlook = sunny and humidity > 75 then stay (3 cases, 0 wrong)",
    ]
    assert (model.get_depth(), model.get_n_leaves()) == (2, 5)
    assert model.predict(frame(GOLF)).tolist() == PLAY
    assert model.feature_importances_[1] == 0


def test_a_missing_value_takes_every_branch_and_a_new_level_none():
    model = C45Classifier().fit(pl.DataFrame(GOLF), PLAY)
    days = {"outlook": [None, "sunny", "fog"], "temperature": 70, "humidity": [90, None, 90]}
    shares = model.predict_proba(pl.DataFrame(days | {"windy": True}))
    np.testing.assert_allclose(shares[:, 0], [4 / 14, 2 / 5, 9 / 14])


def test_pruning_replaces_a_subtree_that_is_expected_to_err_more():
    # The levels hold 6:0, 9:0 and 1:2 rows. Splitting mends one error, but expects 4.6 for 3.6.
    X, y = [["a"]] * 6 + [["b"]] * 9 + [["c"]] * 3, [0] * 16 + [1] * 2
    assert C45Classifier(confidence=None).fit(X, y).get_n_leaves() == 3
    assert C45Classifier().fit(X, y).rules() == ["always 0 (18 cases, 2 wrong)"]


@pytest.mark.parametrize(("cases", "errors"), [(6, 0), (16, 1), (100, 10), (1000, 300)])
def test_the_error_limit_is_near_the_binomial_one(cases, errors):
    limit = pessimistic_errors(np.array([cases]), np.array([errors]), 0.25)[0]
    assert stats.binom.cdf(errors, cases, limit / cases) == pytest.approx(0.25, abs=0.02)


def test_small_weights_do_not_stop_growth():
    X, y = np.arange(60.0)[:, None], np.arange(60) // 20 % 2
    assert C45Classifier().fit(X, y, np.full(60, 1 / 60)).get_n_leaves() == 3
    assert AdaBoostClassifier(C45Classifier(max_depth=1), n_estimators=5).fit(X, y).score(X, y) == 1


def test_class_weight_is_a_weight_for_each_row():
    X, y = np.zeros((10, 1)), ["a"] * 8 + ["b"] * 2
    assert C45Classifier(class_weight={"a": 1, "b": 6}).fit(X, y).predict([[0]]) == ["b"]


def test_rules_join_bounds_and_show_dates_and_text_safely():
    days = np.datetime64("2024-01-01") + np.arange(30)
    model = C45Classifier().fit(pl.DataFrame({"d\x1bay": days}), np.arange(30) // 10)
    assert model.rules()[1] == r"if 2024-01-10 < d\x1bay <= 2024-01-20 then 1 (10 cases, 0 wrong)"


def test_a_column_of_identifiers_is_not_split():
    frame = pl.DataFrame(GOLF | {"id": list("abcdefghijklmn")})
    assert C45Classifier().fit(frame, PLAY).feature_importances_[-1] == 0


@pytest.mark.parametrize(
    "settings",
    [{"confidence": 0}, {"confidence": 0.6}, {"min_cases": -1}, {"max_depth": 0}],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        C45Classifier(**settings).fit(pl.DataFrame(GOLF), PLAY)


def test_text_in_a_column_of_numbers_is_refused_by_name():
    model = C45Classifier().fit(pl.DataFrame(GOLF), PLAY)
    with pytest.raises(InputError, match="'humidity'"):
        model.predict(pl.DataFrame(GOLF | {"humidity": "high"}))


def test_scikit_learns_checks():
    with warnings.catch_warnings(action="ignore"):
        check_estimator(C45Classifier())
