"""Progress for a call from Python."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int, int], None]


@contextmanager
def reporting(progress: bool | Advance, doing: str, steps: str) -> Iterator[Advance]:
    """Keep one line up to date in a terminal or notebook. A log gets a line now and then."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    pause = 1 if live else 10
    due, shown = time.monotonic() + pause, ""

    def advance(done: int, total: int) -> None:
        nonlocal due, shown
        if progress and time.monotonic() >= due:
            due, shown = time.monotonic() + pause, f"{doing}: {done:,} of {total:,} {steps}"
            print(shown, end="\r" if live else "\n", file=sys.stderr, flush=True)

    yield progress if callable(progress) else advance
    if live and shown:
        print(" " * len(shown), end="\r", file=sys.stderr)
