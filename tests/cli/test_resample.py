import os
from collections import Counter

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from steelyard import balance, read_table


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        f"C{n:03};{rng.normal():.2f};{rng.integers(99) if n % 9 else '?'};"
        + ("no" if n % 5 else "yes")
        for n in range(100)
    ]
    path = tmp_path / "in.csv"
    path.write_text("\n".join(["id;x;age;Churn", *lines, ""]).replace(".", ","))
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def test_rows_are_kept_as_typed_and_counted(run, table, out):
    done = run("resample", table, "--target", "churn", "-o", out)
    assert done.status == 0
    assert done.out.split("\n")[2].split() == ["yes", "20", "20%", "80", "50%"]
    assert "training only" in done.err
    assert "identifier column 'id'" in done.err
    assert out.read_text().startswith(table.read_text())
    assert_frame_equal(read_table(out), balance(read_table(table), "Churn", random_state=0))


def test_an_identifier_takes_no_part_in_distances(run, table, out, tmp_path):
    frame = read_table(table).drop("id")
    frame.insert_column(0, pl.int_range(100, eager=True).alias("id")).write_csv(tmp_path / "n.csv")
    run("resample", tmp_path / "n.csv", "-t", "-1", "-o", out)
    expected = balance(frame.drop("id"), "Churn", random_state=0)
    assert_frame_equal(read_table(out).drop("id"), expected)


def test_the_seed_decides_the_output(run, table, out):
    def written(*options):
        run("resample", table, "-t", "churn", "-o", out, "--force", *options)
        return out.read_bytes()

    assert written() == written() != written("--seed", 1)


@pytest.mark.parametrize(
    ("method", "origins"),
    [
        ("smote", {"original": 100, "synthetic": 20}),
        ("random-over", {"original": 100, "copy": 20}),
        ("random-under", {"original": 60}),
    ],
)
def test_marks_name_the_rows_behind_each_row(run, table, out, method, origins):
    run("resample", table, "-t", "churn", "-o", out, "--method", method, "--ratio", 0.5, "--mark")
    before, after = read_table(table)["x"], read_table(out)
    assert Counter(after["row_origin"]) == origins
    source = before.gather(after["source_row"] - 1)
    neighbor = before.gather(after["neighbor_row"] - 1).fill_null(source)
    assert ((after["x"] - source) * (after["x"] - neighbor) <= 0).all()


def test_held_out_rows_are_untouched_and_unused(run, table, out):
    done = run("resample", table, "-t", "churn", "-o", out, "--holdout", 0.2, "--mark")
    assert "training only" not in done.err
    lines = table.read_text().splitlines()
    held = {lines.index(line) for line in out.with_suffix(".holdout.csv").read_text().splitlines()}
    assert Counter(lines[n][-2:] for n in held - {0}) == {"no": 16, "es": 4}
    written = read_table(out)
    assert {*written["source_row"], *written["neighbor_row"].drop_nulls()} == {*range(101)} - held
    assert "earlier run" in run("resample", table, "-t", "churn", "-o", out, "--force").err


def test_the_input_is_never_the_output(run, table, tmp_path):
    (tmp_path / "soft.csv").symlink_to(table)
    os.link(table, tmp_path / "hard.csv")
    before = table.read_bytes()
    for name in ("in.csv", f"../{tmp_path.name}/in.csv", "soft.csv", "hard.csv"):
        done = run("resample", table, "-t", "churn", "-o", tmp_path / name, "--force")
        assert (done.status, "the input" in done.err) == (2, True)
    table = table.rename(tmp_path / "a.holdout.csv")
    done = run("resample", table, "-t", 3, "-o", tmp_path / "a.csv", "--holdout", 0.2, "--force")
    assert (done.status, table.read_bytes()) == (2, before)


@pytest.mark.parametrize("name", ["out.csv", "out.holdout.csv"])
def test_replacing_a_file_takes_force(run, table, out, name):
    (earlier := out.with_name(name)).write_text("earlier")
    command = ("resample", table, "-t", "churn", "-o", out, "--holdout", 0.2)
    assert "--force" in run(*command).err
    assert earlier.read_text() == "earlier"
    assert run(*command, "--force").status == 0
    assert earlier.read_text().startswith("id;")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-t", "chrun"], "Did you mean 'Churn'"),
        (["-t", "x"], "continuous"),
        (["-t", "churn", "--method", "smoot"], "Did you mean 'smote'"),
        (["-t", "churn", "--ratio", "-1"], "ratio"),
        (["-t", "churn", "--holdout", "20"], "between 0 and 1"),
        (["-t", "churn", "--nonsense"], "No such option"),
    ],
)
def test_bad_input_writes_nothing(run, table, out, options, message):
    done = run("resample", table, "-o", out, *options)
    assert (done.status, done.out, message in done.err) == (2, "", True)
    assert list(out.parent.iterdir()) == [table]


def test_labels_reach_the_terminal_as_text(run, table, out):
    table.write_text(table.read_text().replace("yes", "[red]\x1b[2J"))
    assert r"[red]\x1b[2J" in run("resample", table, "-t", "churn", "-o", out).out


@pytest.mark.parametrize(
    ("name", "target"),
    [("raw/Telco-Customer-Churn.csv", "Churn"), ("sets/mammography.parquet", -1)],
)
def test_real_files(run, shared_data, tmp_path, name, target):
    output = tmp_path / "out.parquet"
    assert run("resample", shared_data / name, "-t", target, "-o", output).status == 0
    before, after = read_table(shared_data / name), pl.read_parquet(output)
    assert_frame_equal(after.head(len(before)), before)
    assert len(set(Counter(after[:, -1]).values())) == 1
