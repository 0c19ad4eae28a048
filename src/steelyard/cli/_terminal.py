"""Printing. Results go to standard output; notices and progress go to standard error.

Whatever passes through here is shown as text: never as markup, and never as a control code.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from steelyard._wording import plain as plain

if TYPE_CHECKING:
    from rich.console import Console

_SECONDS_BETWEEN_LOG_LINES = 10


def console(stderr: bool = False) -> "Console":
    """Return a rich console that reads no markup. Pass users' text through `plain` first."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 10_000  # a pipe gets whole lines
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str = "", style: str | None = None) -> None:
    """Print part of the result."""
    console().print(_plain_lines(text), style=style)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a table. The first `left` columns are aligned left, and the others right."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, title in enumerate(header):
        table.add_column(
            plain(title), justify="left" if position < left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)


def notice(text: str) -> None:
    print(f"Note: {_plain_lines(text)}", file=sys.stderr)


def report_error(text: str) -> None:
    print(f"Error: {_plain_lines(text)}", file=sys.stderr)


@contextmanager
def working(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show that work is going on. The block may report its progress as `advance(done, total)`."""
    display = _progress_bar if sys.stderr.isatty() else _progress_log
    with display(plain(description)) as advance:
        yield advance


@contextmanager
def _progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    from rich import progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def _progress_log(description: str) -> Iterator[Callable[[int, int], None]]:
    last_line = time.monotonic()

    def advance(done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            print(f"{description}: {done:,} of {total:,}", file=sys.stderr)

    yield advance


def _plain_lines(text: str) -> str:
    return "\n".join(map(plain, text.split("\n")))
