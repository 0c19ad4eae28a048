"""The list of output files. It also proves which files a later run may replace."""

import csv
import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from steelyard._wording import listed
from steelyard.exceptions import InputError

MANIFEST = "manifest.csv"
CONTACT_SHEET = "contact_sheet.html"
SHEET_MARK = '<meta name="generator" content="steelyard augment">'

_COLUMNS = ["file", "class", "split", "source", "synthetic", "transforms", "sha256"]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_FILE_BROWSER_CACHES = {".DS_Store", "Thumbs.db"}


class Entry(NamedTuple):
    """`file` is within the output folder, and `source` within the input folder.

    `split` is empty without a holdout, and `transforms` is None for an original.
    """

    file: PurePosixPath
    source: PurePosixPath
    split: str
    sha256: str
    transforms: str | None = None

    @property
    def label(self) -> str:
        return self.source.parts[0]

    @property
    def synthetic(self) -> bool:
        return self.transforms is not None


def as_text(name: object) -> str:
    """A name that can be encoded, even if its bytes on disk are not UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def write_manifest(folder: Path, entries: Iterable[Entry]) -> None:
    with (folder / MANIFEST).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        writer.writerows(
            [
                _path_cell(entry.file),
                _label_cell(entry.label),
                entry.split or "train",
                _path_cell(entry.source),
                str(entry.synthetic).lower(),
                entry.transforms,
                entry.sha256,
            ]
            for entry in entries
        )


def _path_cell(path: PurePath) -> str:
    """No spreadsheet reads `./=name` as a formula, and it is still the file's path."""
    text = as_text(path.as_posix())
    return f"./{text}" if _FORMULA.match(text) else text


def _label_cell(label: str) -> str:
    text = as_text(label)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but the unchanged output of an earlier run."""
    ours = _read_checksums(folder)

    def is_ours(path: Path) -> bool:
        name = path.relative_to(folder)
        if path.is_symlink() or not path.is_file():
            return not path.is_symlink() and path.is_dir() and os.access(path, os.R_OK)
        if str(name) == CONTACT_SHEET:
            return SHEET_MARK.encode() in path.read_bytes()
        if str(name) == MANIFEST or path.name in _FILE_BROWSER_CACHES:
            return bool(ours)
        return _path_cell(name) in ours and ours[_path_cell(name)] == _checksum(path)

    if others := sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if not is_ours(p)):
        raise InputError(
            f"{folder} holds files that this command did not write, or that have changed since "
            f"({listed(others)}), so it is not replaced. Move them, or choose another output."
        )


def _read_checksums(folder: Path) -> dict[str, str]:
    with (
        suppress(OSError, UnicodeError, csv.Error),
        (folder / MANIFEST).open(encoding="utf-8", newline="") as file,
    ):
        rows = csv.DictReader(file)
        if rows.fieldnames == _COLUMNS:
            return {row["file"]: row["sha256"] for row in rows}
    return {}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
