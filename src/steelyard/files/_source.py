"""From a path, a pipe or an archive to bytes that can be read twice, and their format."""

import bz2
import gzip
import lzma
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from steelyard._atomic import StrPath
from steelyard.exceptions import InputError
from steelyard.files import _limits

ZIP = b"PK\x03\x04"
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_FORMATS = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    ZIP: "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"%PDF": "binary",
}
_CHUNK = 2**20
DAMAGE = (
    EOFError,
    NotImplementedError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
)


class Source:
    """An input, unpacked, at `path`. Any temporary copy lives as long as this object."""

    def __init__(self, given: StrPath) -> None:
        self.path = Path(given).expanduser()
        self.name = "standard input" if str(given) == "-" else str(given)
        self.suffix = self.path.suffix.lower()
        if str(given) == "-":
            self._copy(sys.stdin.buffer)
        elif not self.path.exists():
            raise InputError(f"There is no file {self.name}.")
        elif self.path.is_dir():
            self._check_parquet_folder()
            return
        elif not self.path.is_file():  # a pipe can be read only once
            with self.path.open("rb") as pipe:
                self._copy(pipe)
        try:
            self._unpack()
        except DAMAGE as error:
            raise self.damaged(error) from error
        if not self.head(1):
            raise InputError(f"{self.name} is empty.")

    @cached_property
    def format(self) -> str:
        """What the first bytes say that this is, whatever its name."""
        if self.path.is_dir():
            return "parquet"
        head = self.head(8)
        return next((name for magic, name in _FORMATS.items() if head.startswith(magic)), "text")

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    def parts(self) -> list[Path]:
        """The files of a folder, without the markers and checksums that Spark leaves."""
        found = (path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file())
        visible = (path for path in found if not any(part[0] in "._" for part in path.parts))
        return [self.path / path for path in sorted(visible)]

    def scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="steelyard-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder, "copy")

    def damaged(self, cause: object) -> InputError:
        reason = str(cause).partition("\n")[0][:200]
        return InputError(f"{self.name} is truncated or damaged ({reason}). Save or copy it again.")

    def _check_parquet_folder(self) -> None:
        if {path.suffix.lower() for path in self.parts()} != {".parquet"}:
            raise InputError(
                f"{self.name} is a folder. Name a file, or a folder that holds only Parquet files."
            )

    def _unpack(self) -> None:
        head = self.head(8)
        for magic, unpacker in _UNPACKERS.items():
            if head.startswith(magic):
                self.suffix = Path(Path(self.name).stem).suffix.lower()
                with unpacker(self.path) as packed:
                    self._copy(packed)
        if head.startswith(ZIP):
            with zipfile.ZipFile(self.path) as archive:
                self._unzip(archive)

    def _unzip(self, archive: zipfile.ZipFile) -> None:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        names = [name for name in names if not name.endswith("/")]
        if any(name.startswith("xl/") or name == "content.xml" for name in names):
            return
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
            raise InputError(
                f"{self.name} is an archive of several files, or has a password. "
                "Unpack it, and name the table."
            )
        self.suffix = Path(names[0]).suffix.lower()
        with archive.open(names[0]) as packed:
            self._copy(packed)

    def _copy(self, stream: IO[bytes]) -> None:
        copy, since_line_end = self.scratch(), 0
        with copy.open("wb") as file:
            chunk = stream.read(_CHUNK)
            is_text = not chunk.startswith((*_FORMATS, *_UNPACKERS, b"["))
            while chunk:
                file.write(chunk)
                since_line_end = 0 if has_line_end(chunk) else since_line_end + len(chunk)
                if is_text and since_line_end > _limits.LONGEST_LINE:
                    raise _limits.long_line(self.name)
                chunk = stream.read(_CHUNK)
        self.path = copy


def has_line_end(chunk: bytes) -> bool:
    return b"\n" in chunk or b"\r" in chunk
