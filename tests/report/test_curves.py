from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from steelyard.metrics._thresholds import sweep
from steelyard.report._charts import Axis
from steelyard.report._curves import calibration, class_views, featured


def drawn_area(chart):
    x, y = np.transpose(chart.points(chart.lines[-1]))
    return np.trapezoid(100 - y, x) / 100**2


@pytest.mark.parametrize("weighted", [False, True])
def test_the_drawn_curves_enclose_their_scores(two_classes, weighted):
    predictions, code = two_classes.predictions, two_classes.classes.index(two_classes.rare_class)
    positive = predictions.truth == code
    weight = np.where(positive, 1.0, 1 + 4 * weighted)
    result = replace(two_classes, predictions=replace(predictions, weight=weight))
    (view,) = class_views(result, featured(result))
    scores = predictions.probabilities[result.verdict.baseline][:, code]
    for chart, score in (
        (view.precision_recall, average_precision_score),
        (view.roc, roc_auc_score),
    ):
        expected = score(positive, scores, sample_weight=weight)
        assert drawn_area(chart) == pytest.approx(expected, abs=0.003)
    assert view.counts[0]["negatives"] == weight[~positive].sum()


def test_true_probabilities_lie_on_the_diagonal():
    rng = np.random.default_rng(0)
    risk = rng.random(50_000) ** 6
    bands = calibration(sweep(rng.random(50_000) < risk, risk))
    assert bands.rows.sum() == 50_000
    assert len(bands.rows) == 12
    assert bands.observed == pytest.approx(bands.predicted, abs=0.04)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_an_axis_holds_its_values_in_a_few_steps(values):
    axis = Axis.around(values)
    assert axis.low - 1e-6 <= min(values) <= max(values) <= axis.high + 1e-6
    assert 2 <= len(axis.ticks) <= 6
