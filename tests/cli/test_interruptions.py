"""An interrupt or a full disk leaves no partial output, and harms no earlier one."""

import gc
import os
import signal
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

from steelyard import _atomic, comparison
from steelyard.cli import COMMANDS, main
from steelyard.files import TableWriter

resource = pytest.importorskip("resource")

FORMATS = ["csv", "tsv", "csv.gz", "parquet", "arrow", "xlsx", "jsonl", "arff"]
LINES = [
    *(f"resample {{}}/t.csv -t y --holdout 0.2 -o out.{suffix}" for suffix in FORMATS),
    *(f"predict {{}}/model {{}}/t.csv -o out.{suffix}" for suffix in FORMATS),
    "fit {}/t.csv -t y -o model",
    "compare {}/t.csv -t y --remedies smote --models logistic --folds 2 -o report.html",
    "augment {}/images -o out",
    "demo",
]


def test_every_command_that_writes_is_covered():
    assert {line.split()[0] for line in LINES} == set(COMMANDS) - {"diagnose"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    y = np.arange(80) % 4 == 0
    pl.DataFrame({"a": rng.normal(y), "b": rng.normal(y), "y": y}).write_csv(folder / "t.csv")
    assert main(["fit", str(folder / "t.csv"), "-t", "y", "-o", str(folder / "model")]) == 0
    for number, label in enumerate("aaab"):
        (folder / "images" / label).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(256, size=(16, 16), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / "images" / label / f"{number}.png")
    return folder


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextmanager
def room_for(size):
    """The system refuses any write past this size, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def signal_after(owner, name, number):
    original = getattr(owner, name)

    def interrupted(*arguments):
        original(*arguments)
        signal.raise_signal(number)

    usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
    inherited = signal.signal(number, usual)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, interrupted)
            yield
    finally:
        signal.signal(number, inherited)


# When the disk fills, XlsxWriter leaves its temporary file for the collector to close.
@pytest.mark.filterwarnings("ignore:unclosed file.*steelyard-.*tmp:ResourceWarning")
@pytest.mark.parametrize("line", LINES)
def test_a_run_that_fails_changes_nothing(run, inputs, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    brief = partial(comparison.compare, remedies=["smote"], models=["logistic"], folds=2)
    monkeypatch.setattr(comparison, "compare", brief)
    command = [*(word.format(inputs) for word in line.split()), "--force"]
    assert run(*command).status == 0
    earlier = snapshot()
    largest = max(len(content or b"") for content in earlier.values())
    failures = [(room_for(largest // 2), 2), (signal_after(_atomic, "_settle", signal.SIGINT), 130)]
    if "out." in line:
        failures += [(room_for(largest - 1), 2), (room_for(1), 2)]
        failures += [(signal_after(TableWriter, "keep", signal.SIGTERM), 143)]
    identities = {path: path.stat().st_ino for path in earlier}
    for failure, status in failures:
        with failure:
            done = run(*command)
        assert done.status == status, done.err
        assert status != 2 or "too large" in done.err
        assert snapshot() == earlier
        assert {path: path.stat().st_ino for path in earlier} == identities
    if "xlsx" in line:
        gc.collect()


@pytest.mark.parametrize("renames", [1, 2, 3])
def test_outputs_appear_together_or_not_at_all(tmp_path, monkeypatch, renames):
    monkeypatch.chdir(tmp_path)
    Path("old").write_text("earlier")
    earlier, done, rename = snapshot(), [], os.replace

    def interrupted(*paths):
        done.append(rename(*paths))
        if len(done) == renames:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), _atomic.atomic_together(["old", "new"]) as drafts:
        for draft in drafts:
            draft.write_text("later")
    assert snapshot() == earlier
