import time

import numpy as np
import pytest
from imblearn import over_sampling as peer
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from steelyard.comparison._catalogue import choose_strategies
from steelyard.exceptions import InputError
from steelyard.over_sampling import SMOTE


def test_every_named_remedy_runs_on_a_raw_table(compare, customers):
    names = [each.remedy for each in choose_strategies("all", "logistic", 0, 2, {})]
    assert {"smote:ratio=0.25", "random-over:shrinkage=3", "anomaly", "auto"} <= set(names)
    result = compare(customers[:200], "status", remedies="all", folds=2)
    assert {row.remedy: row.status for row in result.strategies} == dict.fromkeys(names, "scored")


@pytest.mark.parametrize("encoding", ["onehot", "ordinal", "hashed"])
def test_every_named_model_learns(compare, customers, encoding):
    models = "all" if encoding == "onehot" else "logistic"
    result = compare(customers, "status", models=models, remedies=[], encoding=encoding, folds=2)
    assert min(row.roc_auc for row in result.strategies) > 0.6


def test_users_own_samplers_and_models(compare, customers):
    by_name = make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["visits"]))
    models = {
        "margins": LinearSVC(class_weight={"gone": 2}),
        "own encoding": make_pipeline(by_name, LogisticRegression()),
        "no class_weight": GaussianNB(),
    }
    remedies = [SMOTE(sampling_strategy={"gone": 200}), peer.SMOTE(), "class-weight"]
    result = compare(customers.to_pandas(), "status", models=models, remedies=remedies, folds=3)
    assert {row.remedy for row in result.strategies} == {"none", "SMOTE", "SMOTE 2", "class-weight"}
    *scored, on_text = result.strategies
    assert (on_text.name, on_text.status) == ("SMOTE 2 + own encoding", "failed")
    assert min(row.roc_auc for row in scored) > 0.7
    weighted, plain = result["class-weight + no class_weight"], result["no class_weight"]
    assert weighted.at_half.recall > plain.at_half.recall
    assert remedies[0].random_state is None


def test_a_failure_stays_in_its_row(compare, blobs):
    class Broken:
        def fit_resample(self, X, y):
            X[:] = 0
            raise RuntimeError("out of order")

    X, y = blobs(200, 40)
    models = {
        "logistic": "logistic",
        "knn": KNeighborsClassifier(),
        "bad": LogisticRegression(C=-1),
    }
    result = compare(X, y, remedies=[Broken(), "class-weight", "smote"], models=models)
    assert result["Broken + logistic"].note == "RuntimeError: out of order"
    assert "neither class_weight nor sample_weight" in result["class-weight + knn"].note
    assert result["bad"].status == result["smote + bad"].status == "failed"
    assert result["smote + logistic"].score == compare(X, y)["smote + logistic"].score
    assert "out of order" in repr(result)


def test_a_samplers_warning_goes_in_its_row(compare, blobs):
    result = compare(*blobs(200, 6), n_jobs=2)
    assert result["smote + logistic"].note
    assert result["smote + logistic"].status == "scored"


def test_a_time_limit_drops_the_losers_first(compare, blobs, monkeypatch):
    now = [0.0]
    for clock in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: now[0])

    class Slow(LogisticRegression):
        def fit(self, X, y):
            now[0] += len(X) / 400  # A second for each fold, and six for a whole strategy.
            return super().fit(X, y)

    class Scramble:
        def fit_resample(self, X, y):
            return X, 1 - y

    remedies = {"awful": Scramble(), "fine": "tomek"}
    calls = []
    options = {"models": {"slow": Slow()}, "remedies": remedies, "learning_curve": True}
    result = compare(
        *blobs(400, 100), time_limit=14, progress=lambda *c: calls.append(c), **options
    )
    assert [row.status for row in result.strategies] == ["scored", "scored", "dropped"]
    assert result["awful + slow"].status == "dropped"
    assert now[0] <= 14
    assert calls[-1][0] == calls[-1][1]

    rushed = compare(*blobs(400, 100), time_limit=0, **options)
    assert [row.status for row in rushed.strategies] == ["scored", "dropped", "dropped"]
    assert rushed.notices[-1].code == "time_limit"


@pytest.mark.parametrize("sizes", [(50, 2), (50, 3), (50, 20, 1)])
def test_very_few_rare_rows(compare, blobs, sizes):
    result = compare(*blobs(*sizes), learning_curve=True)
    assert all(np.isfinite([row.score, row.at_tuned.f1]).all() for row in result.strategies)
    assert result.verdict.code != "winner"
    assert len(result.best_pipeline.classes_) == len(sizes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"remedies": ["smot"]}, "no method 'smot'.*smote"),
        ({"remedies": ["smote:rato=1"]}, "no parameter 'rato'"),
        ({"remedies": [DummyClassifier()]}, "goes in models"),
        ({"models": ["svm"]}, "no model 'svm'"),
        ({"models": []}, "no baseline"),
        ({"models": LogisticRegression(C=-1)}, "No untreated model.*'C'"),
        ({"metric": "accuracy"}, "rewards ignoring"),
        ({"metric": "ap"}, "no metric 'ap'"),
        ({"metric": lambda a: a}, "cannot score"),
        ({"metric": "cost"}, "needs costs"),
        ({"costs": {"fraud": 5}}, "costs names 'fraud'"),
        ({"threshold": "best"}, "goal must be"),
        ({"groups": "branch"}, "no column 'branch'"),
        ({"time": "plan"}, "dates or numbers"),
        ({"sample_weight": np.arange(500)}, "zero at position 0"),
        ({"folds": 1}, "folds must be"),
        ({"encoding": "target"}, "encoding must be"),
        ({"time_limit": -1}, "time_limit must be"),
    ],
)
def test_bad_input_names_its_cause(compare, customers, options, message):
    with pytest.raises(InputError, match=message):
        compare(customers, "status", **options)


@pytest.mark.parametrize(
    "setting", [{"transform_output": "pandas"}, {"enable_metadata_routing": True}]
)
def test_scikit_learns_settings_change_nothing(compare, customers, setting):
    def scores():
        models = ["lightgbm", make_pipeline(StandardScaler(), GaussianNB())]
        table = customers.rename({"visits": "visits [a, b]"})
        result = compare(table, "status", models=models, remedies="class-weight", folds=2, n_jobs=2)
        return {row.name: row.score for row in result.strategies}

    expected = scores()
    with config_context(**setting):
        assert scores() == pytest.approx(expected)
