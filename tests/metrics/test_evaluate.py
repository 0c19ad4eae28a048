import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics as plain

from steelyard.exceptions import InputError
from steelyard.metrics import evaluate


def scored(seed, rows=300, share=0.15):
    random = np.random.default_rng(seed)
    truth = (random.random(rows) < share).astype(int)
    return truth, expit(random.normal(size=rows) + 2 * truth - 1.5)


def values(result):
    return {name: score.value for name, score in result.scores.items()}


@given(st.integers(0, 999), st.booleans())
def test_two_classes_equal_scikit_learn(seed, weighted):
    truth, scores = scored(seed)
    weights = {"sample_weight": np.random.default_rng(0).random(300) if weighted else None}
    result, pair = evaluate(truth, scores, n_resamples=20, **weights), (truth, scores >= 0.5)
    assert result.confusion_matrix == pytest.approx(plain.confusion_matrix(*pair, **weights))
    assert values(result) == pytest.approx(
        {
            "precision": plain.precision_score(*pair, **weights),
            "recall": plain.recall_score(*pair, **weights),
            "f1": plain.f1_score(*pair, **weights),
            "specificity": plain.recall_score(*pair, pos_label=0, **weights),
            "kappa": plain.cohen_kappa_score(*pair, **weights),
            "mcc": plain.matthews_corrcoef(*pair, **weights),
            "balanced_accuracy": plain.balanced_accuracy_score(*pair, **weights),
            "roc_auc": plain.roc_auc_score(truth, scores, **weights),
            "average_precision": plain.average_precision_score(truth, scores, **weights),
            "brier": plain.brier_score_loss(truth, scores, **weights),
        }
    )
    assert all(score.low <= score.value <= score.high for score in result.scores.values())


def test_many_classes_are_averaged_unless_one_is_named():
    random = np.random.default_rng(0)
    truth = random.choice(3, 400, p=[0.7, 0.2, 0.1])
    scores = softmax(random.normal(size=(400, 3)) + np.eye(3)[truth], axis=1)
    found, pair = values(evaluate(truth, scores)), (truth, scores.argmax(axis=1))
    assert found["f1"] == pytest.approx(plain.f1_score(*pair, average="macro"))
    assert found["mcc"] == pytest.approx(plain.matthews_corrcoef(*pair))
    assert found["roc_auc"] == pytest.approx(plain.roc_auc_score(truth, scores, multi_class="ovr"))
    assert found["brier"] == pytest.approx(np.square(scores - np.eye(3)[truth]).sum() / 400)
    one = values(evaluate(truth, scores, pos_label=1))
    assert one["recall"] == pytest.approx(plain.recall_score(*pair, average=None)[1])
    assert one["roc_auc"] == pytest.approx(plain.roc_auc_score(truth == 1, scores[:, 1]))


def test_labels_order_the_columns_and_may_name_an_absent_class():
    scores = [[0.1, 0.2, 0.7], [0.8, 0.1, 0.1], [0.2, 0.6, 0.2]]
    result = evaluate(["a", "c", "c"], scores, labels=["c", "b", "a"])
    assert result.confusion_matrix.tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 1]]
    assert result["recall"].value == 0.75


@pytest.mark.parametrize("classes", [2, 3])
def test_no_skill_is_what_shuffled_predictions_get(classes):
    random = np.random.default_rng(0)
    truth = random.choice(classes, 40_000, p=softmax(-np.arange(classes)))
    guessed = softmax(random.normal(size=(40_000, classes)) - np.arange(classes), axis=1)
    for name, score in evaluate(truth, guessed, n_resamples=2).scores.items():
        assert name == "brier" or score.value == pytest.approx(score.no_skill, abs=0.012)
    shares = np.tile(np.bincount(truth) / 40_000, (40_000, 1))
    brier = evaluate(truth, shares, n_resamples=2)["brier"]
    assert brier.value == pytest.approx(brier.no_skill)


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_the_rare_class_is_positive_whatever_its_name(column):
    truth, scores = scored(0)
    names, expected = np.array(["ok", "fraud"]), values(evaluate(truth, scores))
    y = column(names[truth].tolist())
    for given_scores in (column(scores.tolist()), np.c_[scores, 1 - scores]):
        assert values(evaluate(y, given_scores)) == pytest.approx(expected)
    labelled = evaluate(y, column(names[(scores >= 0.5) * 1].tolist()))
    assert labelled.pos_label == "fraud" and "roc_auc" not in labelled
    assert labelled["f1"].value == pytest.approx(expected["f1"])


def test_scores_for_the_other_class_are_caught():
    truth, scores = scored(0)
    with pytest.raises(InputError, match="seem to be for 1"):
        evaluate(1 - truth, 1 - scores)
    assert evaluate(1 - truth, 1 - scores, pos_label=1)["roc_auc"].value > 0.8


def test_margins_are_cut_at_zero_and_have_no_brier_score():
    result = evaluate([0, 0, 0, 1], [-2.0, -0.1, 0.1, 3.0])
    assert result["precision"].value == 0.5 and "brier" not in result
    assert evaluate([0, 0, 0, 1], [1, 5, 6, 9], threshold=7)["precision"].value == 1


def test_a_few_rare_rows_all_found_do_not_prove_perfect_recall():
    truth = [0] * 200 + [1] * 5
    result = evaluate(truth, np.multiply(truth, 0.9))
    assert 0.4 < result["recall"].low < 0.8 and result["roc_auc"].low < 0.9


def test_intervals_cover_the_truth():
    real = values(evaluate(*scored(0, 400_000, 0.05), n_resamples=1))
    samples = [evaluate(*scored(seed, 400, 0.05), n_resamples=300) for seed in range(1, 101)]
    for name, value in real.items():
        assert sum(result[name].low <= value <= result[name].high for result in samples) >= 85


def test_groups_widen_the_intervals_of_copied_rows():
    truth, scores = scored(0)
    rows = np.tile(np.arange(300), 9)
    loose, tied = (evaluate(truth[rows], scores[rows], groups=g)["f1"] for g in (None, rows))
    assert (tied.high - tied.low) / (loose.high - loose.low) == pytest.approx(3, rel=0.2)


def test_a_model_that_flags_nothing_prints_and_serialises():
    result = evaluate(["ok"] * 9 + ["\x1b"], ["ok"] * 10)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["pos_label"] == "\x1b"
    assert result["precision"].value == result["mcc"].value == 0
    assert "(10%)" in str(result) and "\x1b" not in str(result)


@pytest.mark.parametrize(
    ("truth", "given_values", "options", "message"),
    [
        ([0, 0, 1], [1, 1, 2], {}, "labels do not match: y_pred has label 2"),
        (["a", "b"], [0, 1], {}, "labels do not match"),
        ([0, 0], [0.1, 0.2], {}, "class 0 only"),
        ([0, 1], [0.1, np.nan], {}, "missing or infinite"),
        ([0, 1], [0.1, 0.2, 0.3], {}, "inconsistent numbers"),
        ([0, 1, 2], [0.1, 0.2, 0.3], {}, "a column of scores for each"),
        ([0, 1, 2], np.eye(3), {"threshold": 0.2}, "threshold needs two classes"),
        ([0, 1], [0, 1], {"pos_label": "1"}, "not a valid label"),
        ([0, 1], [0, 1], {"confidence": 95}, "confidence"),
        ([0, 1], [0, 1], {"groups": [1]}, "groups needs one value"),
        (np.linspace(0, 1, 30), [0, 1] * 15, {}, "true labels come first"),
    ],
)
def test_bad_input_is_named(truth, given_values, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(truth, given_values, **options)
