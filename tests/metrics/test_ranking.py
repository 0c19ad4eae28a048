import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from steelyard.metrics._bootstrap import Bootstrap
from steelyard.metrics._ranking import Ranking, precision_area, roc_area


def scored(seed, rows, share=0.2, decimals=9):
    random = np.random.default_rng(seed)
    truth = random.random(rows) < share
    truth[:2] = True, False
    return truth, (random.normal(size=rows) + 1.5 * truth).round(decimals), random.random(rows)


@given(st.integers(0, 999), st.integers(2, 80), st.sampled_from([0, 1, 9]), st.booleans())
def test_areas_equal_scikit_learns(seed, rows, decimals, weighted):
    truth, scores, weights = scored(seed, rows, decimals=decimals)
    weights = weights if weighted else None
    ranking = Ranking(truth, scores)
    assert ranking.average_precision(weights) == pytest.approx(
        average_precision_score(truth, scores, sample_weight=weights)
    )
    assert ranking.roc_auc(weights) == pytest.approx(
        roc_auc_score(truth, scores, sample_weight=weights)
    )


def test_a_mask_scores_its_rows_alone():
    truth, scores, weights = scored(0, 200)
    mask = weights > 0.5
    assert Ranking(truth, scores).average_precision(mask) == pytest.approx(
        average_precision_score(truth[mask], scores[mask])
    )


def test_many_classes_average_over_those_present():
    random = np.random.default_rng(0)
    codes, scores = random.choice([0, 1, 3], 90), random.random((90, 4))
    each = [average_precision_score(codes == code, scores[:, code]) for code in (0, 1, 3)]
    assert Ranking(codes, scores).average_precision() == pytest.approx(np.mean(each))


def test_no_positive_row_is_undefined():
    ranking = Ranking([0, 0], [0.1, 0.2])
    assert np.isnan(ranking.average_precision()) and np.isnan(ranking.roc_auc())


@pytest.mark.parametrize("rows", [300, 6000])
def test_intervals_match_a_plain_bootstrap(rows):
    truth, scores, weights = scored(1, rows)
    ranking, random = Ranking(truth, scores), np.random.default_rng(0)
    draws = [np.bincount(random.integers(rows, size=rows), minlength=rows) for _ in range(1000)]
    areas = precision_area, roc_area
    found = Bootstrap(rows, weights=weights).areas(ranking, *areas)
    for area, interval in zip(areas, found, strict=True):
        low, high = np.quantile([ranking.area(area, d * weights) for d in draws], [0.025, 0.975])
        assert interval[1:] == pytest.approx((low, high), abs=0.12 * (high - low))


def test_copies_in_one_group_do_not_narrow_the_interval():
    truth, scores, _ = scored(2, 150)
    rows = np.tile(np.arange(150), 10)
    once = Bootstrap(150).areas(Ranking(truth, scores), roc_area)
    copied = Bootstrap(1500, groups=rows).areas(Ranking(truth[rows], scores[rows]), roc_area)
    assert copied[0] == pytest.approx(once[0])
