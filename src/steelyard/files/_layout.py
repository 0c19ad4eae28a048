"""Where a table starts among the first rows of a sheet or a text file, and its columns' names.

A heading is known by contrast with the rows below: it has words where they have numbers or dates,
and its cells do not come again in columns whose cells otherwise repeat.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count as count_from
from itertools import pairwise, zip_longest

from steelyard._wording import count, named
from steelyard.files._column import FLAGS, is_missing, tidy, trim
from steelyard.files._dates import is_date
from steelyard.files._numbers import PLAIN, is_number
from steelyard.files._options import ReadOptions

Row = Sequence[str]

_MOST_ABOVE = 40
_RULE = re.compile(r":?[-=]+:?")
_USUAL_TARGETS = {"label", "class", "target", "outcome"}
_GENERIC = re.compile(r"[A-Za-z_ :.]*\d+")


@dataclass
class Layout:
    """`above` rows come before the data. `filler` holds rows that are no data wherever they are.

    `header` is as typed, and `names` are trimmed and unique. The `spare` columns have no name and,
    so far, no values: they count only if one turns up.
    """

    names: list[str]
    header: Row | None = None
    header_row: int = 0
    above: int = 0
    spare: Collection[int] = ()
    repeated: Collection[str] = ()
    filler: list[Row] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def data(self, rows: Sequence[Row]) -> list[Row]:
        """The rows of data among a file's first rows."""
        return [row for row in rows[self.above :] if row not in self.filler and not is_blank(row)]


def is_blank(row: Row) -> bool:
    return not any(map(trim, row))


def find_layout(rows: Sequence[Row], known: Collection[str], options: ReadOptions) -> Layout:
    """`known` holds names that the header is expected to have."""
    skipped = options.skip_rows or 0
    top = _Top([list(map(trim, row)) for row in rows[skipped:]], known)
    start = top.start() if options.skip_rows is None else top.next_filled(0)
    headings = top.headings(start, options)
    above = top.next_filled(headings[-1] + 1 if headings else start)
    layout = Layout([], above=skipped + above)
    names: Row = [""] * top.width
    if headings:
        names = _read_header(layout, top, headings, rows[skipped:])
        layout.header_row += skipped
    used = {place for row in top.rows[above:] for place, cell in enumerate(row) if cell}
    layout.spare = {place for place, name in enumerate(names) if not name and place not in used}
    name_columns(layout, names)
    if ignored := sum(map(any, top.rows[:above])) - bool(headings):
        layout.notices.append(
            f"Skipped {count(ignored, 'row')} of titles or notes; the data starts in row "
            f"{layout.above + 1}. If that is wrong, pass --skip-rows."
        )
    return layout


def _read_header(layout: Layout, top: "_Top", headings: list[int], rows: Sequence[Row]) -> Row:
    """Give the layout its header, and return the names in it."""
    layout.header_row = best = max(headings, key=top.merit)
    layout.header = rows[best]
    if top.is_unlike_data(best):
        layout.filler.append(layout.header)
    names, first = top.names(best, headings), top.next_filled(headings[-1] + 1)
    if not top.lacks_row_names(best, first):
        return names
    if not top.rows[first][0].isdigit():
        layout.notices.append("The header lacks a name, so the first column is row names.")
    layout.header = ["row", *layout.header]  # Once rows are added, their names repeat.
    return ["row", *names]


def name_columns(layout: Layout, typed: Sequence[str]) -> None:
    names = [" ".join(tidy(name).split()) for name in typed]
    layout.repeated = [name for name, times in Counter(names).items() if name and times > 1]
    given, positions = set(names), count_from()
    taken: set[str] = set()
    for place, name in enumerate(names):
        unnamed = f"unnamed_{place}" if place in layout.spare else f"column_{next(positions)}"
        if not name or name in taken:
            name = unused(f"{name}_{place}" if name else unnamed, given)
        taken.add(name)
        given.add(name)
        layout.names.append(name)
    if layout.repeated:
        layout.notices.append(
            f"The header repeats the {named('name', layout.repeated)}; "
            "each repeat now ends in its position."
        )


def unused(name: str, taken: Collection[str]) -> str:
    """
    >>> unused("a", ["b"]), unused("a", ["a", "a_2"])
    ('a', 'a_3')
    """
    return next(
        new for n in count_from(1) if (new := f"{name}_{n}" if n > 1 else name) not in taken
    )


def count_filled(row: Row) -> int:
    return sum(1 for cell in row if trim(cell))


def sort_of(cell: str) -> str:
    if is_number(cell):
        return "number"
    return "date" if is_date(cell) else "flag" if cell.lower() in FLAGS else "word"


class _Top:
    """The first rows, trimmed."""

    def __init__(self, rows: list[list[str]], known: Collection[str]) -> None:
        self.rows = rows
        self.known = {name.strip().casefold() for name in known if not PLAIN.fullmatch(name)}
        filled = [row for row in rows if any(row)]
        lower = filled[len(filled) // 2 :][:30]
        self.width = Counter(map(len, lower)).most_common(1)[0][0] if lower else 0
        self.used = 0
        self.value_columns: dict[int, str] = {}
        for place, cells in enumerate(zip_longest(*lower, fillvalue="")):
            self.used += 2 * sum(map(bool, cells)) >= len(cells)
            present = [cell for cell in cells if not is_missing(cell)][-9:]
            for sort, times in Counter(map(sort_of, present)).items():
                if sort != "word" and 2 * times >= len(present):
                    self.value_columns[place] = sort
        self.contrast = cache(self._contrast)

    def next_filled(self, start: int) -> int:
        return next((i for i in range(start, len(self.rows)) if any(self.rows[i])), len(self.rows))

    def start(self) -> int:
        """The first row below any title and notes."""
        first = self.next_filled(0)
        rows = [i for i in range(first, len(self.rows)) if any(self.rows[i])]
        wide = [i for i in rows if self._is_wide(i)][:_MOST_ABOVE]
        if not wide:
            return first
        for row in wide[1:]:  # Notes may be as wide as a narrow table, but a gap follows them.
            after_gap = not any(self.rows[row - 1]) and self.rows[row] not in self.rows[:row]
            if after_gap and row - wide[0] < 15 and self._is_plain_heading(row):
                return row
        if self._is_heading(wide[0]):
            return wide[0]
        return next(i for i in rows if i == wide[0] or self._is_sparse_data(i))

    def headings(self, start: int, options: ReadOptions) -> list[int]:
        """The header, and any rows of group names or units that touch it."""
        if start >= len(self.rows) or options.header is False:
            return []
        if not (options.header or self._is_heading(start)):
            return []
        rows = [start]
        while len(rows) < 4 and rows[-1] + 2 < len(self.rows):
            if not self._continues_heading(rows[-1] + 1):
                break
            rows.append(rows[-1] + 1)
        return rows

    def merit(self, row: int) -> tuple[object, ...]:
        """Of several headings, the one with the most merit holds the names."""
        cells = self.rows[row]
        names = {cell for cell in cells if not is_missing(cell) and cell[0] not in "(["}
        generic = 2 * sum(1 for name in names if _GENERIC.fullmatch(name)) > len(names)
        return len(cells) == self.width, self._is_known(row), len(names), not generic

    def names(self, best: int, headings: list[int]) -> list[str]:
        """A name merged over two rows sits in the upper one; numpy starts its header with #."""
        names = [re.sub(r"^# (?=\S+$)", "", self.rows[best][0]), *self.rows[best][1:]]
        if names[0] == "#" and len(names) > self.width:
            del names[0]
        if best > headings[0] and len(self.rows[best - 1]) == len(names):
            names = [name or upper for name, upper in zip(names, self.rows[best - 1], strict=True)]
        return names

    def is_unlike_data(self, row: int) -> bool:
        """Whether no row of data could be the same as this one."""
        if self.value_columns:
            return self.contrast(row)[0] > 0
        return not any(self._recurrences(row))

    def lacks_row_names(self, header: int, above: int) -> bool:
        """R writes no name over its column of row names."""
        data = [row for row in self.rows[above:] if any(row)]
        longer = all(len(row) == len(self.rows[header]) + 1 and row[-1] for row in data)
        if len(data) < 2 or not longer:
            return False
        names = [row[0] for row in data]
        is_evident = all(map(str.isdigit, names)) or (
            len(names) >= 10 and 0 not in self.value_columns
        )
        return is_evident and len(set(names)) == len(names)

    def _is_wide(self, row: int) -> bool:
        cells = self.rows[row]
        is_comment = cells[0][:1] == "#" and len(cells) != self.width and not self._is_known(row)
        is_note = cells[0].endswith(":") or is_comment
        filled = count_filled(cells)
        return not is_note and 2 * filled >= self.used and filled >= min(2, self.used)

    def _is_sparse_data(self, row: int) -> bool:
        words, values = self.contrast(row)
        return values > 0 and not words and not self.rows[row][0].endswith(":")

    def _is_known(self, row: int) -> bool:
        return any(cell.casefold() in self.known for cell in self.rows[row])

    def _contrast(self, row: int) -> tuple[int, int]:
        """How many words and how many values a row has where the data has values."""
        cells = self.rows[row]
        alike = [
            sort_of(cells[place]) == sort
            for place, sort in self.value_columns.items()
            if place < len(cells) and not is_missing(cells[place])
        ]
        return alike.count(False), alike.count(True)

    def _recurrences(self, row: int) -> list[bool]:
        """For each column whose cells repeat, whether this row's cell is among them."""
        cells = self.rows[row]
        below = [other for other in self.rows[row + 1 :] if any(other)]
        if 10 * below.count(cells) <= len(below):  # Files that were joined repeat their header.
            below = [other for other in below if other != cells]
        columns = zip(cells, zip_longest(*below, fillvalue=""), strict=False)
        return [
            cell in levels
            for cell, column in columns
            if not is_missing(cell) and 3 * len(levels := set(column)) <= 2 * len(column)
        ]

    def _is_rule(self, cells: Row) -> bool:
        is_drawn = any(cells) and all(_RULE.fullmatch(cell) for cell in cells if cell)
        # In a table of words, single dashes may be negative results.
        return is_drawn and (bool(self.value_columns) or max(map(len, cells)) > 1)

    def _is_plain_heading(self, row: int) -> bool:
        words, values = self.contrast(row)
        return words > values and not any(self._recurrences(row))

    def _continues_heading(self, row: int) -> bool:
        cells, gained = (
            self.rows[row],
            count_filled(self.rows[row]) - count_filled(self.rows[row - 1]),
        )
        if self._is_rule(cells):
            return True
        if not self.value_columns:
            return gained > 0 and bool(recurs := self._recurrences(row)) and not any(recurs)
        # One word out of place may be a slip in the first row of data.
        return self._is_plain_heading(row) and (gained != 0 or self.contrast(row)[0] > 1)

    def _is_heading(self, row: int) -> bool:
        words, values = self.contrast(row)
        if words > values:
            return True
        recurs = self._recurrences(row)
        if self.rows[row] == list(map(str, range(max(3, self.width)))):  # as pandas names columns
            return self.width > 4 or not (recurs and all(recurs))
        if self._is_known(row):
            return not (values and not words and recurs and all(recurs))
        if words:
            return not any(recurs)
        if values:
            is_named = any(cell.lower() in _USUAL_TARGETS for cell in self.rows[row])
            return 2 * sum(recurs) < len(recurs) and (is_named or self._counts_up(row))
        return not recurs or 2 * sum(recurs) < len(recurs)

    def _counts_up(self, row: int) -> bool:
        """Whether a row's numbers rise evenly, as positions, years and wavelengths do."""
        numbers = [float(cell) for cell in self.rows[row] if PLAIN.fullmatch(cell)]
        steps = {round(after - before, 6) for before, after in pairwise(numbers)}
        if len(numbers) == 2:
            return steps == {1} and (numbers[0] == 0 or 1900 < numbers[0] < 2100)
        return len(steps) == 1 and steps.pop() > 0
