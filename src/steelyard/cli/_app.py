"""What surrounds every command: parsing, notices, and errors without a traceback."""

import io
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer

from steelyard.cli import COMMANDS
from steelyard.cli._options import with_reading_options
from steelyard.cli._terminal import notice, report_error
from steelyard.exceptions import InputError, SteelyardWarning

BAD_INPUT = 2


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # labels may not fit the locale
    try:
        with _warnings_as_notices(), _termination_as_exit():
            _build_app()(arguments, prog_name="steelyard")
    except SystemExit as stop:
        return int(stop.code or 0)
    except InputError as error:
        report_error(str(error))
    except OSError as error:
        cause = error.strerror or str(error)
        report_error(f"{error.filename}: {cause}." if error.filename else cause)
    except MemoryError:
        report_error("There is not enough memory for this input.")
    return BAD_INPUT


def _build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_steelyard)
    for name, summary in COMMANDS.items():
        command = getattr(import_module(f"steelyard.cli.{name}"), name)
        app.command(short_help=summary)(with_reading_options(command))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"steelyard {version('steelyard')}")
        raise typer.Exit


def _steelyard(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Classification where one class is rare."""


@contextmanager
def _warnings_as_notices() -> Iterator[None]:
    """Show each different warning once, as a sentence with no file name or source line."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            notice(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", SteelyardWarning)
        warnings.showwarning = show
        yield


@contextmanager
def _termination_as_exit() -> Iterator[None]:
    """Unwind on `kill` or a closed terminal as on Ctrl-C, so that unfinished output is removed."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
