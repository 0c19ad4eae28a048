"""The arguments that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from steelyard.cli._terminal import notice, working
from steelyard.exceptions import InputError

if TYPE_CHECKING:
    from steelyard.files import TableFile, TablePlan

File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="CSV or other delimited text, xlsx, Parquet, Arrow, JSON Lines or ARFF; "
        "- is standard input.",
    ),
]
Target = Annotated[
    str,
    Option(
        "--target",
        "-t",
        metavar="COLUMN",
        help="The column of class labels: a name, or a position (0 is the first, -1 the last).",
    ),
]
Output = Annotated[Path, Option("--output", "-o", metavar="PATH", help="Where to write.")]
OptionalOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="PATH", help="Where to write.")
]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
]

Reading = dict[str, Any]
"""A command's parameter `reading: Reading` stands for all the options of `_reading_options`."""


def text_option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


Weight = Annotated[str | None, text_option("COLUMN", "How many rows each row stands for.")]


def parse_cost(table: "TableFile", typed: str) -> tuple[Any, float]:
    label, equals, amount = typed.rpartition("=")
    if not (equals and amount.replace(".", "", 1).isdecimal()):
        raise InputError(f"--cost takes a label and a number, as in fraud=5; got {typed!r}.")
    return table.find_label(label), float(amount)


def _reading_options(
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")
    ] = None,
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether the table starts with column names."),
    ] = None,
    skip_rows: Annotated[
        int | None, Option(min=0, metavar="N", help="The number of lines above the table.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="CHARACTER", help="What separates cells, or 'tab' or 'space'.")
    ] = None,
    quote: Annotated[
        str | None, Option(metavar="CHARACTER", help="What encloses cells, or 'none'.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, such as cp1252.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark: 'point' or 'comma'.")
    ] = None,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="Whether 03/04/2024 is in April or in March."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="One more spelling of a missing value. May be repeated."),
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to read as text. May be repeated."),
    ] = None,
    keep_case: Annotated[
        bool, Option("--keep-case", help="Keep labels such as Yes and yes apart.")
    ] = False,
    skip_unlabelled: Annotated[
        bool, Option("--skip-unlabelled", help="Leave out the rows that have no label.")
    ] = False,
) -> None: ...


_ABOUT_LABELS = {"keep_case", "skip_unlabelled"}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the reading options in place of `reading`, and hand them back as one value."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    if own.pop("reading", None) is None:
        return command
    shared = {
        name: parameter
        for name, parameter in inspect.signature(_reading_options).parameters.items()
        if "target" in own or name not in _ABOUT_LABELS
    }

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        reading = {name: values.pop(name) for name in shared}
        command(**values, reading=reading)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (own | shared).values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def open_input(
    file: Path, reading: Reading, target: str | None = None, **how: Any
) -> "TableFile | TablePlan":
    """Read a command's FILE or, if it is large, only decide how to."""
    with working(f"Reading {file.name}"):
        from steelyard.files import open_or_plan

        return open_or_plan(file, target, **how, **reading)


def read_input(file: Path, reading: Reading, target: str, seed: int = 0) -> "TableFile":
    """Read a command's FILE or, if it is large, a weighted sample of it."""
    table = open_input(file, reading, target)
    from steelyard.files import TableFile

    if isinstance(table, TableFile):
        return table
    from steelyard.streaming._file import sample_file

    sample = sample_file(table, seed, working)
    if sample.weights is not None:
        notice(
            f"{file.name} is large, so {len(sample.frame):,} of its {table.rows:,} rows are used: "
            "a random sample of each large class, weighted to stand for it, and the rest whole."
        )
    return sample
