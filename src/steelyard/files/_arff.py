"""Reading Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from steelyard._wording import count
from steelyard.exceptions import InputError
from steelyard.files import _limits
from steelyard.files._delimited import no_rows, scan_rows
from steelyard.files._grid import SAMPLE_ROWS, Grid, columns_of
from steelyard.files._layout import Layout, name_columns
from steelyard.files._text import Text

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(text: Text) -> bool:
    declares = re.match(r"(?i)(\s*%.*)*+\s*@relation\b", text.head.replace("\r", "\n"))
    return bool(declares) or text.source.suffix == ".arff"


def read_arff(text: Text) -> Grid:
    name = text.source.name
    numbered = ((number, line.strip()) for number, line in enumerate(text.lines(), 1))
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    names, types = _attributes(lines, name)
    # A sparse row leaves out zeros, and the first level of a nominal attribute.
    zeros = [_cells(kind.strip("{}"))[0] if kind[:1] == "{" else "0" for kind in types]
    rows = (_row(number, line, zeros, name) for number, line in lines)
    if not (first := list(islice(rows, SAMPLE_ROWS))):
        raise no_rows(name)
    layout = Layout([], header=names)
    name_columns(layout, names)
    cells = scan_rows(chain(first, rows), len(names), text.source)
    words = {place for place, kind in enumerate(types) if kind.lower().startswith(("{", "string"))}
    sample = columns_of(first, len(names))
    return Grid(text.source, layout, cells, sample, words=words, notices=text.notices)


def _attributes(lines: Iterator[tuple[int, str]], name: str) -> tuple[list[str], list[str]]:
    names: list[str] = []
    types: list[str] = []
    for _, line in lines:
        if line.lower().startswith("@data") and names:
            _limits.check_width(name, len(names))
            return names, types
        if found := _ATTRIBUTE.match(line):
            names.append(_unquoted(found[1]))
            types.append(found[2])
    raise InputError(f"{name} is truncated, or is not ARFF: it lacks @attribute or @data lines.")


def _row(number: int, line: str, zeros: list[str], name: str) -> list[str]:
    if line[0] == "{" and line[-1] == "}":
        given = {int(place): _unquoted(cell) for place, cell in _SPARSE_CELL.findall(line)}
        cells = [given.pop(place, zero) for place, zero in enumerate(zeros)] + [*given.values()]
    else:
        cells = _cells(line if "," in line else re.sub(rf"({_QUOTED}|\S+)\s+", r"\1,", line))
    if len(cells) != len(zeros):
        raise InputError(
            f"Ragged row at line {number} of {name}: it has {count(len(cells), 'cell')}, and the "
            f"file declares {count(len(zeros), 'attribute')}. Complete or remove that line."
        )
    return cells


def _cells(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split(",")]
    return list(map(_unquoted, _CELL.findall(line)))


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])
