"""A comparison's figures against scikit-learn's, computed from its out-of-fold predictions."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier


def fold_mean(result, name, metric):
    said = result.predictions
    folds = (said.fold == fold for fold in range(result.method.folds))
    parts = ((said.truth[f], said.probabilities[name][f], said.weight[f]) for f in folds)
    return np.mean([metric(*part) for part in parts])


def of_rare(metric):
    return lambda truth, p, weight: metric(truth == 1, p[:, 1], sample_weight=weight)


@pytest.mark.parametrize("weighted", [False, True])
def test_two_class_figures(compare, blobs, weighted):
    X, y = blobs(400, 60)
    weights = np.random.default_rng(0).uniform(1, 5, len(y)) if weighted else None
    result = compare(X, y, sample_weight=weights)
    assert result.predictions.rows.tolist() == list(range(len(y)))
    for row in result.strategies:
        precision = fold_mean(result, row.name, of_rare(metrics.average_precision_score))
        assert row.score == row.average_precision == pytest.approx(precision)
        assert row.roc_auc == pytest.approx(
            fold_mean(result, row.name, of_rare(metrics.roc_auc_score))
        )
        flagged = result.predictions.probabilities[row.name][:, 1] >= 0.5
        for rate in ("precision", "recall", "f1", "kappa"):
            expected = getattr(metrics, f"{rate.replace('kappa', 'cohen_kappa')}_score")
            assert getattr(row.at_half, rate) == pytest.approx(
                expected(y, flagged, sample_weight=weights)
            )
    baseline, smote = result.strategies
    assert smote.gain.estimate == pytest.approx(smote.score - baseline.score)


def test_many_classes_get_macro_figures(compare, blobs):
    X, y = blobs(400, 60, 30)
    result = compare(X, y)
    row = result["logistic"]
    macro = fold_mean(
        result, row.name, lambda t, p, _: metrics.average_precision_score(np.eye(3)[t], p)
    )
    assert result.method.metric == "macro average precision"
    assert row.average_precision == pytest.approx(macro)
    guessed = result.predictions.probabilities[row.name].argmax(axis=1)
    assert row.at_half.f1 == pytest.approx(metrics.f1_score(y, guessed, average="macro"))
    assert row.at_tuned.recall > row.at_half.recall


@pytest.mark.parametrize(
    ("own", "foreign"),
    [
        ("average_precision", metrics.average_precision_score),
        ("f1", metrics.f1_score),
        ("f1", metrics.make_scorer(metrics.f1_score)),
        ("kappa", metrics.cohen_kappa_score),
    ],
)
def test_users_metrics_are_about_the_rare_class(compare, customers, own, foreign):
    ours, theirs = (
        compare(customers, "status", metric=m, remedies=[], folds=3) for m in (own, foreign)
    )
    assert ours.rare_class == "gone"
    assert theirs["logistic"].score == pytest.approx(ours["logistic"].score)


@pytest.mark.parametrize("metric", [metrics.log_loss, "neg_brier_score"])
def test_a_loss_is_ranked_the_right_way_round(compare, blobs, metric):
    result = compare(*blobs(400, 40), metric=metric, folds=3)
    assert result["smote + logistic"].gain.high < 0


@pytest.mark.parametrize("sizes", [(900, 100), (900, 100, 50)])
def test_costs_rank_and_move_the_threshold(compare, blobs, sizes):
    X, y = blobs(*sizes)
    result = compare(X, y, costs={1: 10})
    row, cost = result["logistic"], np.array([1, 10, 1])[y]
    untuned = result.predictions.probabilities[row.name].argmax(axis=1)
    assert not result.method.greater_is_better
    assert 0 < row.score < 0.8 * np.mean(cost * (untuned != y))
    assert result["smote + logistic"].gain.estimate == pytest.approx(
        row.score - result["smote + logistic"].score
    )


def test_a_threshold_goal_is_followed_or_reported(compare, blobs):
    X, y = blobs(900, 200)
    assert compare(X, y, threshold="recall=0.9")["logistic"].at_tuned.recall > 0.8
    unmet = compare(X, y, threshold="alerts=0.0001")["logistic"]
    assert "stayed at 0.5" in unmet.note
    assert unmet.at_tuned == unmet.at_half


@pytest.mark.parametrize("model", ["logistic", KNeighborsClassifier(50)])
def test_a_sample_keeps_rare_rows_and_scores_like_the_whole(compare, blobs, model):
    X, y = blobs(8000, 200, apart=2.5, columns=2)
    whole, part = (compare(X, y, models=model, remedies=[], max_rows=n) for n in (None, 2000))
    said = part.predictions
    assert len(said.rows) == 2000
    assert np.bincount(said.truth, said.weight) == pytest.approx([8000, 200])
    assert set(np.flatnonzero(y)) <= set(said.rows)
    assert "sampled" in [notice.code for notice in part.notices]
    assert part.strategies[0].score == pytest.approx(whole.strategies[0].score, abs=0.07)
    recalls = [result.strategies[0].at_half.recall for result in (whole, part)]
    assert recalls[1] == pytest.approx(recalls[0], abs=0.07)


def test_a_samples_weights_do_not_undo_a_remedy(compare, blobs):
    X, y = blobs(400, 100)
    options = {"remedies": ["smote", "class-weight", "tomek"]}
    plain, weighted = (
        compare(X, y, sample_weight=w, **options) for w in (None, np.where(y, 1, 20))
    )
    assert weighted.diagnosis.classes == {0: 8000, 1: 100}
    for name in ("smote + logistic", "class-weight + logistic"):
        assert weighted[name].at_half.recall == plain[name].at_half.recall
    assert (
        weighted["tomek + logistic"].at_half.recall < plain["tomek + logistic"].at_half.recall / 2
    )


def test_the_unit_of_the_weights_does_not_matter(compare, blobs):
    X, y = blobs(200, 40)
    plain, tiny = (compare(X, y, sample_weight=w, remedies=[]) for w in (None, np.full(240, 1e-4)))
    np.testing.assert_equal(tiny.predictions.probabilities, plain.predictions.probabilities)


def test_threads_and_containers_change_nothing(compare, customers):
    X, y = customers.drop("status").cast({"day": pl.Datetime}), customers["status"]
    models = ["logistic", RandomForestClassifier(3)]
    first, *others = (
        compare(table, y, models=models, n_jobs=n_jobs, folds=3)
        for table, n_jobs in [(X, 1), (X.to_pandas(), 3), (X.to_arrow(), 1)]
    )
    for other in others:
        np.testing.assert_equal(other.predictions.probabilities, first.predictions.probabilities)
        assert other.verdict == first.verdict


def test_a_sparse_matrix(compare, blobs):
    X, y = blobs(300, 60, apart=3)
    result = compare(sparse.csr_array(np.where(X > 0.5, X, 0)), y)
    assert min(row.roc_auc for row in result.strategies) > 0.9


def test_a_result_is_data(compare, customers):
    result = compare(customers, "status", learning_curve=True)
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert {"name", "average_precision", "roc_auc"} <= plain["strategies"][0].keys()
    assert result.table["name"].to_list() == ["logistic", "smote + logistic"]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert repr(result).startswith(result.verdict.headline)
