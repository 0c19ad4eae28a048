"""What a user may say about a file, to settle what its bytes leave open."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from steelyard.exceptions import InputError

_NAMED_MARKS = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "point": ".",
    "semicolon": ";",
    "none": "",
}


@dataclass
class ReadOptions:
    """The keywords of `read_table`. None leaves a choice to the reader."""

    sheet: str | int | None = None
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    quote: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    keep_case: bool = False
    skip_unlabelled: bool = False

    def __post_init__(self) -> None:
        self.separator, self.quote, self.decimal = (
            mark and _NAMED_MARKS.get(mark.lower(), mark)
            for mark in (self.separator, self.quote, self.decimal)
        )
        self.missing = tuple(str(cell).strip() for cell in _several(self.missing))
        self.text = _several(self.text)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in "\"'\r\n"):
            raise InputError("--separator takes one character, or 'tab' or 'space'.")
        if self.quote not in (None, '"', "'", ""):
            raise InputError("--quote takes a double quote, a single quote, or 'none'.")
        if self.decimal not in (None, ".", ","):
            raise InputError("--decimal takes 'point' or 'comma'.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(
                    f"There is no encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252."
                ) from None
            self.encoding = codecs.lookup(self.encoding).name


def _several(values: Sequence[str] | None) -> Sequence[str]:
    return (values,) if isinstance(values, str) else tuple(values or ())
