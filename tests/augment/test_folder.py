import errno
import hashlib
import os
import shutil
import struct
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def folder(make_folder):
    return make_folder({"cat": 10, "dog": 3, "emu": 1})


def contents(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_classes_are_balanced_with_distinct_files(run, folder, out, manifest):
    before = contents(folder)
    status, printed, notices = run("augment", folder, "-o", out)
    assert (status, notices) == (0, "")
    assert printed.splitlines()[2].split() == ["dog", "3", "7", "10"]
    written, rows = contents(out), manifest()
    assert contents(folder) == before
    assert before.items() <= written.items()
    assert len(set(written.values())) == len(written)
    assert {row["file"] for row in rows} | {"manifest.csv", "contact_sheet.html"} == set(written)
    assert Counter(row["class"] for row in rows) == {"cat": 10, "dog": 10, "emu": 10}
    for row in rows:
        assert row["sha256"] == hashlib.sha256(written[row["file"]]).hexdigest()
        assert row["source"] in before
        assert (
            (row["synthetic"] == "true") == bool(row["transforms"]) == (row["file"] not in before)
        )
        assert "flip" not in row["transforms"]
    uses = Counter(row["source"] for row in rows if row["class"] == "dog")
    assert sorted(uses.values()) == [3, 3, 4]


def test_ratio(run, folder, out, manifest):
    run("augment", folder, "-o", out, "--ratio", 0.29)
    assert Counter(row["class"] for row in manifest()) == {"cat": 10, "dog": 3, "emu": 2}


def test_output_depends_on_the_seed_and_not_on_the_workers(run, folder, tmp_path):
    for name, options in {"a": ["--workers", 1], "b": ["--workers", 5], "c": ["--seed", 1]}.items():
        run("augment", folder, "-o", tmp_path / name, *options)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


@pytest.mark.parametrize("seed", range(6))
def test_holdout_leaks_nothing(run, make_folder, out, manifest, seed):
    folder = make_folder({"cat": 14, "dog": 3, "emu": 1})
    for index in range(3):
        shutil.copy(folder / f"cat/{index}.png", folder / f"cat/copy{index}.png")
        with Image.open(folder / f"cat/{index}.png") as image:
            image.save(folder / f"dog/same_pixels{index}.bmp")
    assert "class 'emu'" in run("augment", folder, "-o", out, "--holdout", 0.3, "--seed", seed).err
    sides = {"train": set(), "test": set()}
    for row in manifest():
        assert row["file"].startswith(f"{row['split']}/{row['class']}/")
        assert row["split"] == "train" or row["synthetic"] == "false"
        with Image.open(folder / row["source"]) as image:
            sides[row["split"]].add(image.tobytes())
    assert not sides["train"] & sides["test"]
    sizes = Counter((row["split"], row["class"]) for row in manifest())
    assert (sizes["test", "cat"], sizes["test", "dog"]) == (5, 2)
    assert sizes["train", "cat"] == sizes["train", "dog"] == sizes["train", "emu"] == 12


def test_clutter_is_counted_and_damage_is_named(run, folder, out):
    for name in ".DS_Store", "dog/._0.png", "dog/notes.txt", "cover.png", "dog/text.jpg":
        (folder / name).write_text("clutter")
    (folder / "dog/cut.png").write_bytes((folder / "dog/0.png").read_bytes()[:200])
    (folder / "dog/gone.png").symlink_to("nowhere")
    (folder / "empty").mkdir()
    status, _, notices = run("augment", folder, "-o", out)
    assert status == 0
    for part in "2 hidden files", "(.txt)", "1 file outside", "text.jpg", "cut.png", "gone.png":
        assert part in notices
    assert "folder 'empty'" in notices
    assert len(list((out / "dog").iterdir())) == 10


@pytest.mark.parametrize("side", [8001, 10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(run, folder, out, side):
    data = bytearray((folder / "dog/0.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (folder / "dog/huge.png").write_bytes(data)
    notices = run("augment", folder, "-o", out).err
    assert (
        notices == "Note: Skipped dog/huge.png: it has more pixels than the limit of 64,000,000.\n"
    )


def test_a_file_that_cannot_be_varied_is_copied_and_passed_over(run, folder, out):
    Image.fromarray(np.full((4, 4), np.nan, np.float32)).save(folder / "emu/gaps.tif")
    assert "Made nothing new from emu/gaps.tif" in run("augment", folder, "-o", out).err
    assert Counter(path.suffix for path in (out / "emu").iterdir()) == {".png": 9, ".tif": 1}


def test_nested_linked_and_clashing_names(run, make_folder, photo, out, manifest):
    folder = make_folder({"cat": 12, "dog/2023/may": 1})
    for seed, name in enumerate(["0_AUG1.png", "0_aug2.png", "é" * 125 + ".png"]):
        photo(seed + 9).save(folder / "dog/2023/may" / name)
    (folder / "dog/loop").symlink_to(folder)
    assert run("augment", folder, "-o", out).status == 0
    files = {row["file"].lower() for row in manifest() if row["class"] == "dog"}
    assert len(files) == len(list((out / "dog/2023/may").iterdir())) == 12
    assert (out / "dog/2023/may/0_aug2.png").read_bytes() == (
        folder / "dog/2023/may/0_aug2.png"
    ).read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_stay_text(run, make_folder, out, manifest):
    names = ["=1+1", "<script>x", "[red]\x1b[2J", os.fsdecode(b"caf\xe9"), 'a,"b"\nc', "-1"]
    folder = make_folder({"common": 2} | dict.fromkeys(names, 1))
    (folder / "=1+1/0.png").rename(folder / '=1+1/"><b>.png')
    status, printed, _ = run("augment", folder, "-o", out)
    assert status == 0
    assert "[red]\\x1b[2J" in printed
    page = (out / "contact_sheet.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page
    assert "<script" not in page and "<b>" not in page
    rows = {row["class"]: row for row in manifest()}
    assert set(rows) == {"common", "'=1+1", "caf\\xe9", *names[1:3], *names[4:]}
    assert rows["'=1+1"]["file"].startswith("./=")
    assert (out / rows["'=1+1"]["file"]).exists()
    assert run("augment", folder, "-o", out, "--force").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ratio", 2], "from 0 to 1"),
        (["--ratio", "nan"], "from 0 to 1"),
        (["--holdout", 1], "below 1"),
        (["--strength", 0], "would be a copy"),
        (["--transforms", "pitch"], "'rotation'"),
        (["--transforms", ""], "'rotation'"),
        (["--transforms", "flip"], "Class 'dog' needs 7 new files, but the transforms gave only 3"),
    ],
)
def test_bad_settings_leave_nothing(run, make_folder, out, options, message):
    folder = make_folder({"cat": 10, "dog": 3})
    status, _, error = run("augment", folder, "-o", out, *options)
    assert status == 2 and message in error
    assert list(out.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [({"cat": 2}, "only class 'cat'"), ({"train/cat": 2, "test/cat": 1}, "parts of a split")],
)
def test_other_layouts_are_refused(run, make_folder, out, sizes, message):
    assert message in run("augment", make_folder(sizes), "-o", out).err


def test_output_may_not_touch_the_input(run, folder, tmp_path):
    (folder / "dog").rename(tmp_path / "dogs")
    (folder / "dog").symlink_to(tmp_path / "dogs")
    before = contents(tmp_path)
    for output in folder, folder / "cat/new", tmp_path, tmp_path / "dogs/new":
        status, _, error = run("augment", folder, "-o", output, "--force")
        assert status == 2 and "the input" in error
    assert contents(tmp_path) == before


def test_replacing_takes_force(run, folder, out, manifest):
    out.mkdir()
    assert run("augment", folder, "-o", out).status == 0
    assert "--force" in run("augment", folder, "-o", out).err
    assert run("augment", folder, "-o", out, "--force", "--ratio", 0.3).status == 0
    assert len(contents(out)) == len(manifest()) + 2 == 18


@pytest.mark.parametrize("name", ["dog/mine.png", ".notes", "dog/0.png", "contact_sheet.html"])
def test_force_spares_other_files(run, folder, out, name):
    run("augment", folder, "-o", out)
    (out / name).write_text("the user's work")
    before = contents(out)
    status, _, error = run("augment", folder, "-o", out, "--force")
    assert status == 2 and name in error
    assert contents(out) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_run_leaves_the_earlier_output(run, folder, out, monkeypatch, failure):
    run("augment", folder, "-o", out)
    before = contents(out.parent)

    def fail(*_):
        raise failure

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert run("augment", folder, "-o", out, "--force", "--seed", 1).status in (2, 130)
    assert contents(out.parent) == before
    assert sorted(out.parent.iterdir()) == [folder, out]
