import json

import numpy as np
import polars as pl
import pytest

from steelyard import AutoClassifier, load, save


@pytest.fixture
def folder(claims, quick, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = claims()
    X.with_columns(verdict=y).write_csv("claims.csv", date_format="%d/%m/%Y")
    return tmp_path


@pytest.fixture
def printed(folder, run):
    outcome = run("fit", "claims.csv", "--target", "verdict", "-o", "model")
    assert outcome.status == 0
    return outcome


def as_typed(path):
    return pl.read_csv(path, infer_schema=False)


def test_fit_prints_scores_and_threshold(printed):
    assert printed.out.strip() == load("model").summary()
    assert "claim_id" in printed.err


def test_predict_adds_to_the_rows_as_typed(printed, run, claims):
    assert run("predict", "model", "claims.csv", "-o", "out.csv").status == 0
    out, model, (X, _) = as_typed("out.csv"), load("model"), claims()
    assert out.drop("probability", "prediction").equals(as_typed("claims.csv"))
    np.testing.assert_allclose(out["probability"].cast(float), model.predict_proba(X)[:, 0])
    assert out["prediction"].to_list() == model.predict(X).tolist()


def test_one_row_means_what_it_meant_in_training(printed, run, folder):
    row = "filed,Extra,AGE,shop,plan,amount\n03/04/2024,x,,25000,new,2\n"
    (folder / "one.csv").write_text(row)
    assert run("predict", "model", "one.csv", "-o", "out.csv").status == 0
    meant = pl.select(
        amount=2.0, plan=pl.lit("new"), shop=pl.lit("25000"), age=None, filed=pl.date(2024, 4, 3)
    )
    expected = load("model").predict_proba(meant)[0, 0]
    assert pl.read_csv("out.csv")["probability"].item() == pytest.approx(expected, rel=1e-9)


def test_bad_input_leaves_no_output(printed, run, folder):
    as_typed("claims.csv").drop("plan").write_csv("less.csv")
    (folder / "cut").write_bytes((folder / "model").read_bytes()[:500])
    for model, file, cause in [
        ("model", "less.csv", "'plan'"),
        ("cut", "claims.csv", "cut short"),
        ("claims.csv", "claims.csv", "not a Steelyard model"),
        ("absent", "claims.csv", "No such file"),
    ]:
        outcome = run("predict", model, file, "-o", "out.csv")
        assert (outcome.status, outcome.out) == (2, "")
        assert cause in outcome.err
        assert not (folder / "out.csv").exists()
    assert run("fit", "claims.csv", "-t", "verdict", "-o", "model").status == 2
    assert run("fit", "claims.csv", "-t", "verdict", "-o", "claims.csv", "--force").status == 2


def test_options(folder, run):
    options = "--cost", "fraud=4", "--groups", "shop", "--drop", "age", "--json"
    result = json.loads(run("fit", "claims.csv", "-t", "verdict", "-o", "model", *options).out)
    assert result["threshold"] == pytest.approx(0.2)
    assert set(result["importances"]) == {"amount", "plan", "filed"}
    as_typed("claims.csv").drop("shop", "age").write_csv("new.csv")
    assert run("predict", "model", "new.csv", "-o", "out.csv").status == 0


def test_many_classes_get_a_column_each(folder, run):
    assert run("fit", "claims.csv", "-t", "plan", "-o", "model").status == 0
    assert run("predict", "model", "claims.csv", "-o", "out.parquet").status == 0
    added = ["probability_basic", "probability_gold", "probability_trial", "prediction"]
    assert pl.read_parquet("out.parquet").columns[-4:] == added


@pytest.mark.parametrize("named", [True, False])
def test_a_model_fitted_in_python_reads_files(named, folder, run, claims):
    X, y = claims()
    X = X if named else X.select("amount", "age")
    given = X if named else X.to_numpy()
    save(model := AutoClassifier().fit(given, y), "model")
    X.write_csv("new.csv")
    assert run("predict", "model", "new.csv", "-o", "out.csv").status == 0
    found = pl.read_csv("out.csv")["probability"]
    np.testing.assert_allclose(found, model.predict_proba(given)[:, 0])
