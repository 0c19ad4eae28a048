"""`steelyard resample`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from steelyard._atomic import atomic_together, check_output
from steelyard._wording import count, named, percent
from steelyard.cli._options import File, Force, Output, Reading, Seed, Target, open_input
from steelyard.cli._terminal import notice, print_table, say, working
from steelyard.exceptions import InputError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from steelyard.files import TableFile
    from steelyard.files._resample import Resampled
    from steelyard.streaming._command import Streamed

Method = Annotated[
    str,
    Option(
        metavar="NAME",
        help="smote, random-over, random-under, borderline-smote, adasyn, tomek, enn, smote-enn "
        "and more. A wrong name lists them all.",
    ),
]
Ratio = Annotated[
    float | None,
    Option(metavar="R", help="The smaller classes' size over the largest's.  [default: 1]"),
]
Holdout = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="First set this share of the real rows aside, untouched, in a second file: "
        "out.holdout.csv beside out.csv.",
    ),
]
Mark = Annotated[
    bool,
    Option("--mark", help="Add columns that say which rows are new, and the rows they came from."),
]
Stream = Annotated[
    bool | None,
    Option(
        "--stream/--no-stream",
        help="Work in batches, in little memory.  [default: past 32,000,000 cells]",
    ),
]


def resample(
    file: File,
    target: Target,
    output: Output,
    reading: Reading,
    method: Method = "smote",
    ratio: Ratio = None,
    holdout: Holdout = None,
    mark: Mark = False,
    stream: Stream = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Write a copy of a table with its classes balanced.

    The output's extension picks its format. Rows that are kept stay as they were typed, and new
    rows follow them. Train on the output, and measure on rows that were never resampled.
    """
    from steelyard.files import TableFile, check_table_output

    if holdout is not None and not 0 < holdout < 1:
        raise InputError(f"--holdout takes a share between 0 and 1, such as 0.2; got {holdout:g}.")
    check_output(output, [file], force=force)
    check_table_output(output)
    outputs = [output] if holdout is None else [output, holdout_path(output)]
    for path in outputs[1:]:
        check_output(path, [file], force=force)

    from steelyard.strategies import make_sampler

    sampler = make_sampler(method, ratio, seed)
    table = open_input(file, reading, target, streams=partial(_streams, sampler, stream))
    with atomic_together(outputs) as drafts:
        if isinstance(table, TableFile):
            result: Resampled | Streamed = _in_memory(table, sampler, drafts, holdout, mark, seed)
        else:
            from steelyard.streaming._command import resample_file

            result = resample_file(
                table, sampler, drafts, holdout=holdout, mark=mark, seed=seed, working=working
            )
    _report(result, outputs, mark)


def _streams(sampler: Any, asked: bool | None, is_large: bool) -> bool:
    if streams := is_large if asked is None else asked:
        from steelyard.streaming._changes import streamable

        streamable(sampler, "If the table fits in memory, pass --no-stream.")
    return streams


def _in_memory(
    table: "TableFile",
    sampler: Any,
    drafts: list[Path],
    holdout: float | None,
    mark: bool,
    seed: int,
) -> "Resampled":
    from steelyard.files._resample import resample_table

    with working("Resampling"):
        result = resample_table(table, sampler, holdout, seed)
    with working("Writing") as advance:
        result.write(drafts[0], mark, advance)
        if holdout is not None:
            result.write_held_out(drafts[1])
    return result


def holdout_path(output: Path) -> Path:
    """
    >>> holdout_path(Path("out.csv")).name, holdout_path(Path("v1.2.csv.gz")).name
    ('out.holdout.csv', 'v1.2.holdout.csv.gz')
    """
    suffix = "".join(output.suffixes[-2 if output.suffix.lower() == ".gz" else -1 :])
    return output.with_name(f"{output.name.removesuffix(suffix)}.holdout{suffix}")


def print_counts(columns: "Mapping[str, Mapping[object, int]]") -> None:
    """Print each class's rows, and its share, under each heading."""
    first = next(iter(columns.values()))
    totals = [sum(counts.values()) for counts in columns.values()]
    rows = [[label] for label in sorted(first, key=lambda label: -first[label])]
    for counts, total in zip(columns.values(), totals, strict=True):
        for row in rows:
            row += [f"{counts[row[0]]:,}", percent(counts[row[0]] / total)]
    print_table(["Class", *(cell for heading in columns for cell in (heading, "Share"))], rows)


def _report(result: "Resampled | Streamed", outputs: list[Path], mark: bool) -> None:
    counts = result.counts()
    print_counts(counts)
    say(f"\nWrote {count(sum(counts['After'].values()), 'row')} to {outputs[0]}.")
    if result.identifiers:
        notice(f"The identifier {named('column', result.identifiers)} took no part in distances.")
    for message in result.notices:
        notice(message)
    if mark:
        notice("Leave the marking columns out of a model: they give the answer away.")
    if len(outputs) > 1:
        held_out = sum(counts["Held out"].values())
        say(f"Set aside {count(held_out, 'real row')} in {outputs[1]}, to test on.")
    else:
        notice(
            "The output is for training only: a score measured on resampled rows is too good. "
            "--holdout 0.2 first sets real rows aside to test on."
        )
        if (earlier := holdout_path(outputs[0])).exists():
            notice(f"{earlier} is from an earlier run. Do not test on it: its rows may be in use.")
