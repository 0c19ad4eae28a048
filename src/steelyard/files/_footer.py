"""What people and programs put below a table: a row of totals, a source, "(40 rows)".

The last line of a truncated file is short too, and must stay an error. So a row is set aside only
if it could not be the start of a row of data.
"""

import re
from collections.abc import Sequence

from steelyard._wording import count
from steelyard.files._column import trim
from steelyard.files._layout import Layout, Row, count_filled, is_blank, sort_of

TAIL_ROWS = 30
"""How many of the last rows may be footer."""

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale?)\b[:.]?")
_NOTE = re.compile(r"[#*†©]|[^\W\d][\w ]{0,30}: \S|\(?\d+ (rows?|records?)\b")


def set_footer_aside(layout: Layout, top: Sequence[Row], tail: Sequence[Row]) -> None:
    """`top` has the file's first rows, and `tail` its last rows of data, empty ones included."""
    filled = [index for index, row in enumerate(tail) if not is_blank(row)]
    data = layout.data(top)
    is_double_spaced = any(map(is_blank, top[layout.above : layout.above + 2]))
    whole = (index for index in reversed(filled) if _is_whole(tail[index], layout))
    end = next(whole, 0)
    notes = []
    for index in reversed(filled):
        row = tail[index]
        above = data[: data.index(row)] if row in data else data
        after_gap = not is_double_spaced and any(map(is_blank, tail[end:index]))
        if _is_total(row, above):
            layout.notices.append(f"Left out {_first_cell(row)[1]!r}, as a last row of totals.")
        elif index > end and _is_note(row, above, after_gap):
            notes.append(_first_cell(row)[1])
        else:
            break
        layout.filler.append(row)
    if notes:
        layout.notices.append(
            f"Skipped {count(len(notes), 'row')} of notes below the table: {notes[-1][:50]!r}."
        )


def _is_whole(row: Row, layout: Layout) -> bool:
    return len(row) == len(layout.names) and count_filled(row) > 1


def _first_cell(row: Row) -> tuple[int, str]:
    return next((place, trim(cell)) for place, cell in enumerate(row) if trim(cell))


def _column(rows: Sequence[Row], place: int) -> list[str]:
    return [trim(row[place]) for row in rows if len(row) > place]


def _is_total(row: Row, above: Sequence[Row]) -> bool:
    place, text = _first_cell(row)
    if not (above and _TOTAL.match(text)) or any(map(_TOTAL.match, _column(above, place))):
        return False
    if count_filled(row) < min(map(count_filled, above)):
        return True
    # A whole row may be about Total Energies, or a total loss.
    return place == 0 and (bool(_TOTAL.fullmatch(text)) or _are_values(_column(above, place)))


def _is_note(row: Row, above: Sequence[Row], after_gap: bool) -> bool:
    place, text = _first_cell(row)
    column = _column(above, place)
    if not above or count_filled(above[0]) < 2 or any(cell.startswith(text) for cell in column):
        return False
    if _NOTE.match(text) and not any(map(_NOTE.match, column[:10])):
        return True
    if sort_of(text) != "word":
        return False
    if _are_values(column):
        return after_gap or (text[0].isalpha() and text.count(" ") >= 2)
    return after_gap and count_filled(row) == 1


def _are_values(column: list[str]) -> bool:
    return all(sort_of(cell) != "word" for cell in column[:10])
