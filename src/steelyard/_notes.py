"""One warning for all the ways in which a sampler had to fall short."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from steelyard._table import Labels
from steelyard._wording import count
from steelyard.exceptions import SteelyardWarning


class Notes:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self.sentences: dict[str, None] = {}

    def add(self, code: int, predicate: str) -> None:
        self.sentences[f"Class {self._labels.name(code)!r} {predicate}."] = None

    def neighbours(self, code: int, wanted: int, available: int) -> int:
        """How many neighbours can be used, noting it if that is fewer than `wanted`."""
        if available < wanted:
            remedy = f"k={available} was used" if available else "its row was copied"
            rows = count(self._labels.counts[code], "row")
            self.add(code, f"has {rows}, too few for {wanted} neighbours, so {remedy}")
        return min(wanted, available)


@contextmanager
def taking_notes(labels: Labels) -> Iterator[Notes]:
    yield (notes := Notes(labels))
    if notes.sentences:
        warnings.warn(" ".join(notes.sentences), SteelyardWarning, stacklevel=_users_level())


def _users_level() -> int:
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith(("steelyard.", "contextlib")):
        frame, level = frame.f_back, level + 1
    return level
