"""From bytes to lines of text."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._source import Source

_HEAD = 2**16
_CONTROL_CODES = re.compile("[\x00\x02-\x08\x0e-\x1a\x1c\x1d\ufffd]")
# Left to choose among every code page, the detector takes "Zürich" for Baltic.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]


@dataclass
class Text:
    source: Source
    encoding: str
    head: str
    notices: list[str]

    def lines(self) -> Iterator[str]:
        """Each line, with its own ending."""
        name = self.source.name
        with self.source.path.open(encoding=self.encoding, newline="") as file:
            try:
                while line := file.readline(_limits.LONGEST_LINE + 1):
                    if len(line) > _limits.LONGEST_LINE:
                        raise _limits.long_line(name)
                    yield line
            except UnicodeError as error:
                raise InputError(
                    f"Part of {name} is not {self.encoding} text: it is truncated, or in another "
                    "encoding. Name that with --encoding, or save the file as UTF-8."
                ) from error


def open_text(source: Source, encoding: str | None, whole: bool = True) -> Text:
    """Unless `whole`, only the start of the file has a say in its encoding."""
    start, notices = source.head(_HEAD), []
    if encoding is None:
        encoding = _detect(source, start, whole)
        if encoding == "cp1252":
            notices.append(
                f"{source.name} is not UTF-8, so it was read as Windows-1252. "
                "If its letters look wrong, pass --encoding."
            )
    if encoding == "utf-8" and start.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    head = start.decode(encoding, "ignore")
    if source.format == "binary" or 20 * len(_CONTROL_CODES.findall(head)) > len(head):
        raise _not_text(source)
    if re.match(r"(?i)\s*<(!doctype|html|\?xml)", head):
        raise InputError(f"{source.name} is a web page or XML, whatever its name. Save it as CSV.")
    if len(start) < _HEAD and not head.strip():
        raise InputError(f"{source.name} is empty.")
    return Text(source, encoding, head, notices)


def _detect(source: Source, start: bytes, whole: bool) -> str:
    from charset_normalizer import from_bytes

    wide = start.startswith((codecs.BOM_LE, codecs.BOM_BE)) or 5 * start.count(0) > len(start)
    candidates = _WIDE if wide else _NARROW
    # A cut must not split a character.
    sample = start[: start.rfind(b"\n") // 4 * 4] if wide else _lines_beyond_ascii(source, whole)
    if not sample and not wide:
        return "utf-8"
    matches = from_bytes(sample or start, cp_isolation=candidates, threshold=10)
    found = [match.encoding for match in matches]
    if not found:
        raise _not_text(source)
    return codecs.lookup("utf_8" if "utf_8" in found else found[0]).name


def _lines_beyond_ascii(source: Source, whole: bool) -> bytes:
    found = b""
    with source.path.open("rb") as file:
        while chunk := file.read(_HEAD) + file.readline(_limits.LONGEST_LINE):
            if not chunk.isascii():
                found += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
            if len(found) > _HEAD or not whole:
                break
    return found


def _not_text(source: Source) -> InputError:
    return InputError(
        f"{source.name} is binary, or text in an unusual encoding (name that with --encoding). "
        "The formats read are delimited text, xlsx, Parquet, Arrow, JSON Lines and ARFF."
    )
