"""The commands, on files that count as large."""

import json

import numpy as np
import polars as pl
import pytest

from steelyard import read_table
from steelyard.files import _limits
from tests.cli.conftest import run as run
from tests.streaming.tables import assert_same_rows, floats, mixed, twins


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(_limits, "BATCH_CELLS", 2000)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(_limits, "MOST_CELLS_IN_MEMORY", 2000)


def both_ways(run, file, suffix, *options):
    outcomes = [
        run("resample", file, "-t", "y", "-o", f"{way}.{suffix}", f"--{way}", *options)
        for way in ("stream", "no-stream")
    ]
    assert [outcome.status for outcome in outcomes] == [0, 0], outcomes
    assert outcomes[0].out == outcomes[1].out.replace("no-stream", "stream")
    assert outcomes[0].err == outcomes[1].err


@pytest.mark.parametrize("method", ["smote", "random-over", "borderline-smote-2", "tomek"])
def test_text_comes_out_as_it_does_in_memory(run, tmp_path, method):
    labels = pl.when(pl.col("row") % 50 > 0).then(pl.col("y").replace("ok", "OK")).alias("y")
    table = mixed().with_columns(pl.when(pl.col("row") % 7 > 0).then("y").otherwise(labels))
    table.write_csv("in.csv", separator=";", decimal_comma=True, float_precision=3)
    both_ways(run, "in.csv", "csv", "--method", method, "--mark", "--skip-unlabelled")
    assert (tmp_path / "stream.csv").read_text() == (tmp_path / "no-stream.csv").read_text()


def test_a_folder_of_parquet_files(run):
    mixed().write_parquet("parts", partition_by="plan")
    both_ways(run, "parts", "parquet", "--method", "adasyn")
    assert pl.read_parquet("stream.parquet").equals(pl.read_parquet("no-stream.parquet"))


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_a_large_file_refuses_a_method_that_cannot_stream(run, tmp_path, little_memory, name):
    getattr(floats(), f"write_{name[3:]}")(name)
    command = "resample", name, "-t", "y", "-o", "out.csv", "--method", "enn"
    status, _, err = run(*command)
    assert status == 2
    assert all(words in err for words in ("cannot stream", "smote, ", "tomek", "--no-stream"))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert run(*command, "--no-stream").status == 0


def test_held_out_rows_have_no_copy_among_the_others(run, little_memory):
    table = pl.concat([floats(), floats()]).with_row_index("id")
    table.write_parquet("in.parquet")
    options = "-t", "y", "-o", "out.parquet", "--holdout", 0.25, "--method", "random-over"
    assert run("resample", "in.parquet", *options).status == 0
    training, held = read_table("out.parquet"), read_table("out.holdout.parquet")
    assert len(held) == pytest.approx(300, abs=70)
    assert training["y"].mean() == 0.5
    assert training.join(held, ["a", "b", "c"]).is_empty()
    assert_same_rows(pl.concat([training.unique(), held]), table)


def test_a_table_too_coarse_to_hold_rows_out(run, tmp_path, little_memory):
    pl.concat([twins()] * 3).select(pl.col("a") > 3, "y").write_parquet("in.parquet")
    status, _, err = run("resample", "in.parquet", "-t", "y", "-o", "o.csv", "--holdout", 0.2)
    assert (status, "too few different rows" in err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


@pytest.fixture
def sampled(monkeypatch):
    """A table of pure noise, of which every rare row and a tenth of the others will be used."""
    random = np.random.default_rng(0)
    y = np.arange(3200) % 16 == 0
    table = pl.DataFrame({"a": random.normal(size=3200), "b": random.normal(size=3200), "y": y})
    table.with_columns(gap=pl.when(~pl.col("y")).then(pl.col("a") * 0)).write_parquet("gap.parquet")
    table.write_parquet("in.parquet")
    monkeypatch.setattr(_limits, "MOST_CELLS_IN_MEMORY", 1500)
    monkeypatch.setattr(_limits, "BATCH_CELLS", 3000)


def test_diagnose_describes_the_whole_table(run, sampled):
    _, out, err = run("diagnose", "in.parquet", "-t", "y", "--json")
    result = json.loads(out)
    assert "500 of its 3,200 rows" in err
    assert (result["rows"], result["imbalance_ratio"]) == (3200, 15)
    (company,) = result["neighborhoods"].values()
    assert company["outlier"] == pytest.approx((15 / 16) ** 5, abs=0.15)
    assert "imbalanced" in {finding["code"] for finding in result["findings"]}
    gappy = json.loads(run("diagnose", "gap.parquet", "-t", "y", "--json").out)
    assert gappy["missing"]["gap"] == pytest.approx(1 / 16)


def test_compare_scores_at_the_whole_tables_rate(run, sampled):
    options = "--remedies", "class-weight", "--models", "logistic", "--folds", 2, "--json"
    result = json.loads(run("compare", "in.parquet", "-t", "y", *options).out)
    assert result["diagnosis"]["rows"] == 3200
    assert result["strategies"][0]["score"] == pytest.approx(1 / 16, abs=0.03)


def test_fit_learns_the_whole_tables_rate_and_predict_streams(run, sampled, monkeypatch):
    assert run("fit", "in.parquet", "-t", "y", "-o", "model.steelyard").status == 0
    streamed = run("predict", "model.steelyard", "in.parquet", "-o", "out.parquet")
    predicted = read_table("out.parquet")
    assert predicted["probability"].mean() == pytest.approx(1 / 16, abs=0.02)
    monkeypatch.setattr(_limits, "MOST_CELLS_IN_MEMORY", 10**9)
    assert (
        run("predict", "model.steelyard", "in.parquet", "-o", "out.parquet", "--force") == streamed
    )
    assert read_table("out.parquet").equals(predicted)
