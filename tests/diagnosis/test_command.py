import json

import polars as pl
import pytest

HOSTILE = "[red]x[/red]\x1b[2J"


@pytest.fixture
def file(tmp_path):
    labels = [HOSTILE if row % 10 == 0 else "no" for row in range(200)]
    frame = pl.DataFrame({"age": [row % 47 for row in range(200)], HOSTILE: labels, "y": labels})
    frame.write_parquet(tmp_path / "table.parquet")
    return tmp_path / "table.parquet"


def test_json_has_rows_classes_columns_and_findings(run, file):
    status, out, _ = run("diagnose", file, "--target", "y", "--json")
    result = json.loads(out)
    assert (status, result["rows"], result["classes"]) == (0, 200, {"no": 180, HOSTILE: 20})
    assert result["columns"] == {"age": "integer", HOSTILE: "category"}
    assert result["findings"][0]["code"] == "leaking_column"
    assert result["findings"][0]["columns"] == [HOSTILE]


def test_names_stay_text_in_the_terminal(run, file):
    status, out, _ = run("diagnose", file, "--target", "-1")
    assert status == 0
    assert "\x1b" not in out
    assert r"Column '[red]x[/red]\x1b[2J' gives the answer away" in out


def test_an_unknown_target_is_bad_input(run, file):
    status, out, err = run("diagnose", file, "--target", "label")
    assert (status, out) == (2, "")
    assert "label" in err


def test_a_published_file(run, shared_data):
    path = shared_data / "raw" / "Telco-Customer-Churn.csv"
    result = json.loads(run("diagnose", path, "--target", "Churn", "--json").out)
    assert result["classes"] == {"No": 5174, "Yes": 1869}
    assert result["columns"]["customerID"] == "identifier"
    assert result["missing"]["TotalCharges"] == 11 / 7043
    assert not [each for each in result["findings"] if each["level"] == "problem"]
