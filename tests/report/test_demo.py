import pytest


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "steelyard-demo.html"


def test_the_demo_balances_compares_and_replaces_its_own_report(run, report, two_classes):
    report.write_text(two_classes.to_html(), encoding="utf-8")
    status, out, _ = run("demo")
    assert status == 0
    assert all(word in out for word in ("Before", "smote + ", "baseline", report.name))
    assert list(report.parent.iterdir()) == [report]
    assert "card_age" in report.read_text(encoding="utf-8")


def test_the_demo_spares_another_file_of_that_name(run, report):
    report.write_text("my notes")
    status, _, err = run("demo")
    assert (status, report.read_text()) == (2, "my notes")
    assert "--force" in err
