"""The contact sheet: one page that shows a few originals of each class beside their variants."""

import base64
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import jinja2

from steelyard.augment._manifest import CONTACT_SHEET, Entry, as_text
from steelyard.augment._media import is_audio, open_media
from steelyard.augment._workers import Workers

_ROWS = 40
_ROWS_PER_CLASS = 3
_VARIANTS_PER_ROW = 5
_SIDE = 128


def write_contact_sheet(folder: Path, entries: Sequence[Entry], workers: Workers) -> None:
    rows = _choose_rows(entries)
    shown = [entry for row in rows for entry in row]
    pictures = workers.map(
        "Drawing the contact sheet", lambda e: _thumbnail(folder / e.file), shown
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"text": as_text, "url": lambda path: quote(os.fsencode(path))}
    environment.tests["audio"] = is_audio
    template = files("steelyard.augment").joinpath("_sheet.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        rows=rows,
        thumbnails=dict(zip(shown, pictures, strict=True)),
        made=sum(entry.synthetic for entry in entries),
    )
    (folder / CONTACT_SHEET).write_text(page, encoding="utf-8")


def _choose_rows(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Rows of an original and then its variants. Entries list an original before its variants."""
    families: dict[PurePosixPath, list[Entry]] = defaultdict(list)
    for entry in entries:
        families[entry.source].append(entry)
    classes = defaultdict(list)
    for family in families.values():
        if len(family) > 1:
            classes[family[0].label].append(family[: 1 + _VARIANTS_PER_ROW])
    each = min(_ROWS_PER_CLASS, max(1, _ROWS // max(1, len(classes))))
    return [row for rows in classes.values() for row in rows[:each]][:_ROWS]


def _thumbnail(path: Path) -> str:
    """A data URL, since browsers show neither TIFF nor a waveform."""
    image, buffer = open_media(path).preview(_SIDE), io.BytesIO()
    kind = "jpeg" if image.mode == "RGB" and max(image.size) == _SIDE else "png"
    image.save(buffer, kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
