import json
import warnings

import imblearn.metrics as peer
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import accuracy_score, confusion_matrix, recall_score, roc_auc_score

from steelyard import metrics
from steelyard.exceptions import InputError
from steelyard.metrics._confusion import Confusion

SEEDS = st.integers(0, 9999)
IBA = metrics.make_index_balanced_accuracy()


def guesses(seed, classes, rows=60):
    random = np.random.default_rng(seed)
    true, predicted = random.integers(classes, size=(2, rows))
    true[:classes] = predicted[:classes] = range(classes)
    return true, predicted


def test_specificity_counts_weights_and_not_rows():
    true, predicted = [0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]
    assert metrics.specificity_score(true, predicted, sample_weight=[2] * 6) == 0.75


@pytest.mark.parametrize("average", ["macro", "weighted", "multiclass", "binary"])
def test_a_constant_predictor_has_no_gmean(average):
    assert metrics.geometric_mean_score([0] * 9 + [1], [0] * 10, average=average) == 0


@pytest.mark.parametrize("names", [(0, 1), (False, True), ("ok", "fraud")])
def test_default_index_balanced_gmean_uses_the_positive_class(names):
    true, predicted = np.array(names)[[[0] * 8 + [1] * 4, [0] * 11 + [1]]]
    assert IBA(metrics.geometric_mean_score)(true, predicted) == pytest.approx(0.23125)


@given(SEEDS, st.integers(2, 5), st.sampled_from([None, "micro", "macro", "weighted"]))
def test_unweighted_rates_equal_the_peers(seed, classes, average):
    pair = guesses(seed, classes)
    for name in ("sensitivity_score", "specificity_score"):
        for labels in (None, [classes - 1, 0]):
            ours, theirs = (
                getattr(module, name)(*pair, labels=labels, average=average)
                for module in (metrics, peer)
            )
            assert ours == pytest.approx(theirs)
    for name in ("geometric_mean_score", "macro_averaged_mean_absolute_error"):
        assert getattr(metrics, name)(*pair) == pytest.approx(getattr(peer, name)(*pair))


@given(SEEDS, st.integers(2, 5), st.integers(0, 4))
def test_the_report_is_the_peers_to_the_character(seed, classes, digits):
    pair = guesses(seed, classes)
    ours, theirs = (
        m.classification_report_imbalanced(*pair, output_dict=True) for m in (metrics, peer)
    )
    assert list(json.loads(json.dumps(ours))) == list(theirs)
    assert all(ours[key] == pytest.approx(theirs[key]) for key in theirs)
    pair = guesses(0, classes, rows=61)
    ours, theirs = (
        m.classification_report_imbalanced(*pair, digits=digits) for m in (metrics, peer)
    )
    assert ours == theirs


@given(SEEDS, st.integers(2, 4))
def test_a_weight_counts_as_that_many_rows(seed, classes):
    pair = guesses(seed, classes)
    weights = np.random.default_rng(seed).integers(1, 4, 60)
    repeated = [np.repeat(side, weights) for side in pair]
    for score, options in [
        (metrics.specificity_score, {"average": None}),
        (metrics.geometric_mean_score, {"average": "weighted"}),
        (IBA(metrics.geometric_mean_score), {}),
        (metrics.macro_averaged_mean_absolute_error, {}),
    ]:
        expected = score(*repeated, **options)
        assert score(*pair, sample_weight=weights, **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    "names", [[0, 1, 2], [-5, 3, 2**60], [-63, 9, 63], [1.0, 2.0, 4.0], ["a", "bb", "ç"]]
)
@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        lambda v: np.array(v, object),
        lambda v: np.array(v)[:, None],
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda v: pd.DataFrame({"y": v}),
    ],
)
def test_every_container_and_label_type_gives_one_matrix(names, container):
    pair = guesses(0, 3)
    true, predicted = ([names[code] for code in side] for side in pair)
    confusion = Confusion.of(container(true), np.array(predicted))
    assert confusion.classes == names
    assert confusion.matrix.tolist() == confusion_matrix(*pair).tolist()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.uint64, ">i4"])
def test_narrow_types_and_long_columns(dtype):
    pair = guesses(0, 2, rows=140_000)
    found = Confusion.of(*(side.astype(dtype)[::2] for side in pair)).matrix
    assert found.tolist() == confusion_matrix(*(side[::2] for side in pair)).tolist()


def test_a_word_too_rare_to_be_sampled_is_still_counted():
    true = np.array(["m"] * 5000 + ["z"] * 5000, "U2")
    true[[1, 2, 3]] = "a", "p", "zz"
    _, _, support = metrics.sensitivity_specificity_support(true, true)
    assert support.tolist() == [1, 4997, 1, 5000, 1]


def test_thousands_of_classes():
    pair = guesses(0, 3000, rows=9000)
    expected = recall_score(*pair, average="macro")
    assert metrics.sensitivity_score(*pair, average="macro") == pytest.approx(expected)


def test_absolute_error_averages_over_true_classes_only():
    assert metrics.macro_averaged_mean_absolute_error([1, 1, 2], [1, 5, 2]) == 1


def test_index_balanced_accuracy_wraps_other_scores():
    true, predicted = [0, 0, 1, 1], [0, 0, 1, 0]
    tilt = metrics.make_index_balanced_accuracy(alpha=0.5, squared=False)
    assert tilt(accuracy_score)(true, predicted) == 0.75 * 0.75
    assert tilt(recall_score)(true, predicted, average=None).tolist() == [1.25, 0.375]
    with pytest.raises(AttributeError, match="score of predicted labels"):
        tilt(roc_auc_score)(true, predicted)


def test_only_the_rate_asked_for_is_warned_about():
    assert metrics.sensitivity_score([1, 1], [1, 1]) == 1
    with pytest.warns(UndefinedMetricWarning, match="Specificity"):
        assert metrics.specificity_score([1, 1], [1, 1]) == 0


def test_the_report_fills_undefined_cells_and_keeps_labels_as_text():
    true, predicted = ["a", "\x1b[2J"], ["a", "a"]
    report = metrics.classification_report_imbalanced(true, predicted, zero_division=1)
    assert r"\x1b[2J       1.00      0.00" in report and "\x1b" not in report
    with warnings.catch_warnings(record=True, action="always") as caught:
        metrics.classification_report_imbalanced(true, predicted)
    assert [str(warning.message)[:9] for warning in caught] == ["Precision"]


@pytest.mark.parametrize(
    ("true", "predicted", "options", "message"),
    [
        ([0, 1], ["0", "1"], {}, "labels do not match"),
        (["no", "yes"], ["N", "Y"], {"average": "macro"}, "labels do not match"),
        ([0, 1], [0.2, 0.9], {}, "continuous values such as 0.2"),
        ([0, 1], [0, 1, 1], {}, "2 true labels and 3 predictions"),
        ([0, None], [0, 1], {}, "y_true has missing labels.*position 1"),
        ([], [], {}, "at least one label"),
        ([0, 1, 2], [0, 1, 2], {}, "multiclass but average='binary'"),
        (["a", "b"], ["a", "b"], {}, "pos_label=1 is not a valid label"),
        ([0, 1], [0, 1], {"average": "mean"}, "average must be one of"),
        ([0, 1], [0, 1], {"average": None, "labels": ["0"]}, "does not match"),
        ([0, 1], [0, 1], {"sample_weight": [1, -1]}, "not negative"),
        ([0, 1], [0, 1], {"sample_weight": [1]}, "an entry for each row"),
        ([[1, 1], [0, 1]], [[1, 1], [0, 1]], {}, "Multilabel"),
    ],
)
def test_bad_input_is_named(true, predicted, options, message):
    with pytest.raises(InputError, match=message):
        metrics.sensitivity_score(true, predicted, **options)


@pytest.mark.parametrize(("label", "positive"), [(0, 1), ("ok", "fraud")])
def test_a_fold_of_true_negatives_has_full_specificity(label, positive):
    assert metrics.specificity_score([label] * 3, [label] * 3, pos_label=positive) == 1
    with pytest.warns(UndefinedMetricWarning):
        assert metrics.sensitivity_score([label] * 3, [label] * 3, pos_label=positive) == 0
