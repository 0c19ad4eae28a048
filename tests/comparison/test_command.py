import json

import pytest

from tests.cli.conftest import run as run

QUICK = "--models", "logistic", "--remedies", "smote,class-weight", "--folds", 3


@pytest.fixture
def file(customers, tmp_path):
    customers.write_csv(path := tmp_path / "customers.csv")
    return path


def test_prints_the_ranking_and_the_verdict(run, file):
    status, out, err = run("compare", file, "--target", "status", *QUICK)
    assert status == 0
    assert out.splitlines()[1].split()[0] == "logistic"
    assert "Nothing beats the baseline." in out
    assert "customer_id" in err
    assert run("compare", file, "--target", "status", *QUICK).out == out


def test_options_reach_the_comparison(run, file):
    options = "--cost", "gone=5", "--time", "day", "--drop", "plan", "--categories", "ordinal"
    result = json.loads(run("compare", file, "-t", -1, "--json", *QUICK, *options).out)
    assert len(result["strategies"]) == 3
    assert result["method"]["metric"] == "cost per row"
    assert "forward-only" in result["method"]["steps"][0]
    assert "plan" not in result["diagnosis"]["columns"]
    assert "ordinal" in result["code"]


def test_writes_the_report_but_replaces_nothing(run, file):
    page = file.with_name("report.html")
    assert run("compare", file, "-t", "status", "-o", page, *QUICK).status == 0
    assert "Nothing beats the baseline." in page.read_text()
    status, _, err = run("compare", file, "-t", "status", "-o", page, *QUICK)
    assert (status, "--force" in err) == (2, True)


@pytest.mark.parametrize(
    "options",
    [
        ("--cost", "5"),
        ("--cost", "lost=5"),
        ("--models", "svm"),
        ("--groups", "nope"),
        ("--drop", "status"),
    ],
)
def test_bad_usage(run, file, options):
    status, out, err = run("compare", file, "-t", "status", *options)
    assert (status, out) == (2, "")
    assert options[1].split("=")[0] in err


@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("raw/Telco-Customer-Churn.csv", "Churn", 0.6),
        ("sets/mammography.parquet", "target", 0.5),
        ("sets/covertype.parquet", "target", 0.7),
    ],
)
def test_real_files(run, shared_data, name, target, least):
    options = "--json", "--max-rows", 12_000
    result = json.loads(run("compare", shared_data / name, "-t", target, *QUICK, *options).out)
    assert result["strategies"][0]["average_precision"] > least
