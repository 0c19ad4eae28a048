"""How a delimited file separates, quotes and ends its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from steelyard.exceptions import InputError
from steelyard.files._options import ReadOptions
from steelyard.files._text import Text

_SEPARATORS = [",", ";", "\t", "|"]
_DECLARED = re.compile(r'"?sep=(.)"?[\r\n]')
# A run of spaces, or two numbers side by side that are not the thousands of one.
_SEVERAL_CELLS = re.compile(r"\S  +\S|(?<!\S)-?\d[\d.]* (?!\d{3}\b)-?\d[\d.]*(?!\S)")
_SNIFFED_LINES = 60
_SNIFFED_CHARACTERS = 20_000


@dataclass(frozen=True)
class Dialect:
    """A separator of one space stands for runs of them. `gap` is the separator with its padding."""

    separator: str = ","
    gap: str = ","
    quote: str = '"'
    escape: str | None = None
    newline: str = "\n"
    encoding: str = "utf-8"
    quoted: Sequence[bool] = ()
    """Which columns have quotes whether or not they need them."""
    quoted_header: bool = False


def sniff(text: Text, options: ReadOptions) -> Dialect:
    from clevercsv import Detector

    sample = _sample(text.head, options.skip_rows or 0)
    declared = _DECLARED.match(text.head)
    stated = options.separator or (declared[1] if declared else None)
    stated = stated or (" " if _mixes_tabs_and_spaces(sample) else None)
    found = Detector().detect(sample, delimiters=[stated] if stated else _candidates(text, sample))
    if found is None and not stated:
        raise InputError(
            f"It is not clear what separates the cells of {text.source.name}. Pass --separator."
        )
    separator = stated or (found and found.delimiter) or ","
    quote = _quote(sample, separator, found.quotechar if found else '"')
    ending = re.search(r"\r?\n|\r(?!\r*\n)", text.head)
    return Dialect(
        separator,
        _gap(sample, separator),
        quote if options.quote is None else options.quote,
        "\\" if found and found.escapechar == "\\" and f"\\{quote}" in sample else None,
        ending[0] if ending else "\n",
        text.encoding,
    )


def quoted_cells(record: str, dialect: Dialect) -> list[bool]:
    """Which cells of a row, given as typed, are in quotes."""
    quote, separator = dialect.quote or "\0", re.escape(dialect.separator)
    cell = rf" *({quote}[^{quote}]*{quote})*[^{separator}]*(?:{separator}|$)"
    return [bool(found[1]) for found in re.finditer(cell, record)]


def _candidates(text: Text, sample: str) -> list[str]:
    """Prose has more spaces than a row has commas or tabs, so a file's name may rule some out."""
    everywhere = [mark for mark in _SEPARATORS if all(mark in line for line in sample.splitlines())]
    if "\t" in everywhere and text.source.suffix == ".tsv":
        return ["\t"]
    is_named = text.source.suffix in (".csv", ".tsv")
    return _SEPARATORS if everywhere and is_named else [*_SEPARATORS, " "]


def _mixes_tabs_and_spaces(sample: str) -> bool:
    """Whether any white space separates cells, which the sniffer would take for tabs alone."""
    lines = [line.strip() for line in _unquoted(sample).splitlines()]
    rows = [line for line in lines[1:] if not re.search(r"[,;|]\s", line)]
    if 2 * len(rows) < len(lines) or len({len(line.split()) for line in lines}) > 1:
        return False
    tabs = {row.count("\t") for row in rows}
    return len(tabs) > 1 or (tabs != {0} and all(map(_SEVERAL_CELLS.search, rows)))


def _unquoted(sample: str) -> str:
    return re.sub(r'"[^"]*"', "x", sample)


def _sample(head: str, skipped: int) -> str:
    # The sniffer's time grows with the text, and long cells tell it nothing.
    head = re.sub(r'"[^"]*"', lambda cell: cell[0] if len(cell[0]) < 200 else '"x"', head)
    lines = re.split(r"\r*\n|\r", head.replace("\0", ""))[skipped:]
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if line[0] != "#"] or lines
    lines = [line if len(line) < 2000 else line[:1000] + line[-1000:] for line in lines]
    text = "\n".join(lines[:_SNIFFED_LINES]) + "\n"
    return text[: text.rfind("\n", 0, _SNIFFED_CHARACTERS) + 1]


def _quote(sample: str, separator: str, sniffed: str | None) -> str:
    if sniffed == "'":
        # Apostrophes around one column's labels, as in '-1' and '1', are part of those labels.
        lines = [re.findall("'([^']*)'", line) for line in sample.split("\n")]
        if any(len(cells) > 1 or separator in "".join(cells) for cells in lines):
            return "'"
    # Tab-separated text often has quotes that mean nothing. Elsewhere they may yet turn up.
    return "" if separator == "\t" and not sniffed and re.search('(?m)(^|\t)"', sample) else '"'


def _gap(sample: str, separator: str) -> str:
    unquoted = _unquoted(sample)
    if separator == " ":
        return "  " if 4 * unquoted.count("  ") > unquoted.count(" ") else " "
    padded = 5 * unquoted.count(separator + " ") > 3 * unquoted.count(separator)
    return separator + " " * padded
