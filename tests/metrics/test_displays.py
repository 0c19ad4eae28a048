import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.svm import LinearSVC

from steelyard import metrics
from steelyard.exceptions import InputError
from steelyard.over_sampling import RandomOverSampler

MARKUP = r"$\broken{$"  # matplotlib fails to draw this if it reads it as mathematics.
RARE = np.arange(300) < 40
X = np.random.default_rng(0).normal(size=(300, 3)) + RARE[:, None]
Y = np.where(RARE, MARKUP, "ok")
MODEL = LogisticRegression().fit(X, Y)
SCORES = MODEL.predict_proba(X)[:, 0]
CURVES = [
    metrics.PrecisionRecallDisplay,
    metrics.RocCurveDisplay,
    metrics.CalibrationDisplay,
    metrics.ThresholdDisplay,
]


def blank(panels=1):
    return Figure().subplots(1, panels)


@pytest.mark.parametrize("kind", CURVES)
def test_curves_take_the_rare_class_and_keep_its_name_as_text(kind):
    display = kind.from_estimator(MODEL, X, Y, ax=blank(), name=MARKUP)
    display.figure_.draw_without_rendering()
    assert isinstance(display, kind) and display.pos_label == MARKUP
    for scores in (SCORES, MODEL.predict_proba(X)):
        same = kind.from_predictions(Y, scores, ax=blank())
        assert np.array_equal(same.ax_.lines[-1].get_xydata(), display.ax_.lines[-1].get_xydata())


@pytest.mark.parametrize("kind", CURVES)
def test_curves_catch_scores_for_the_other_class(kind):
    with pytest.raises(InputError, match="seem to be for 'ok'"):
        kind.from_predictions(Y, 1 - SCORES, ax=blank())


def test_curves_hold_the_right_figures():
    precision = metrics.PrecisionRecallDisplay.from_predictions(Y, SCORES, ax=blank())
    assert precision.average_precision == pytest.approx(average_precision_score(RARE, SCORES))
    assert precision.chance_level_.get_ydata()[0] == pytest.approx(40 / 300)
    svm = LinearSVC().fit(X, Y)
    roc = metrics.RocCurveDisplay.from_estimator(svm, X, Y, ax=blank())
    assert roc.roc_auc == pytest.approx(roc_auc_score(RARE, -svm.decision_function(X)))
    swept = metrics.ThresholdDisplay.from_predictions(Y, SCORES, ax=blank(), threshold=0.3)
    assert swept.curves["f1"][50] == pytest.approx(f1_score(RARE, swept.thresholds[50] <= SCORES))


def test_of_many_classes_the_rarest_is_drawn_against_the_rest():
    y = np.where(RARE, 7, np.arange(300) % 2)
    model = LogisticRegression().fit(X, y)
    roc = metrics.RocCurveDisplay.from_estimator(model, X, y, ax=blank())
    assert roc.roc_auc == pytest.approx(roc_auc_score(RARE, model.predict_proba(X)[:, 2]))


def test_class_counts():
    display = metrics.ClassCountsDisplay.from_labels(pl.Series(Y), ax=blank(), log=True)
    display.figure_.draw_without_rendering()
    assert [bar.get_width() for bar in display.bars_] == [260, 40]
    assert [label.get_text() for label in display.ax_.get_yticklabels()] == ["ok", MARKUP]


@pytest.mark.parametrize(
    "table",
    [
        X,
        X[:, :1],
        sparse.csr_array(X),
        pl.DataFrame({MARKUP: X[:, 0], "b": X[:, 1]}),
        pl.DataFrame({"a": X[:, 0], "b": Y}),
    ],
)
def test_both_panels_share_one_plane(table):
    sampler = RandomOverSampler(random_state=0)
    display = metrics.ResamplingDisplay.from_sampler(sampler, table, Y, ax=blank(2))
    display.figure_.draw_without_rendering()
    assert display.after.counts == {MARKUP: 260, "ok": 260}
    assert display.after.points[:300] == pytest.approx(display.before.points, abs=1e-4)


def test_large_tables_are_thinned_but_keep_their_rare_rows():
    table, y = np.random.default_rng(0).random((20_000, 3)), np.arange(20_000) < 50
    display = metrics.ResamplingDisplay.from_resampled(
        table, y, table, y, synthetic=y, columns=[2, 0], max_points=1000, ax=blank(2)
    )
    assert 900 < len(display.after.points) < 1200
    assert np.array_equal(display.after.points[display.after.synthetic], table[:50, [2, 0]])


def test_importing_the_metrics_loads_no_plotting_library():
    code = "import sys, steelyard.metrics; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
