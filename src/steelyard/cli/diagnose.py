"""`steelyard diagnose`."""

from typing import TYPE_CHECKING

from steelyard._wording import count, percent
from steelyard.cli._options import File, Json, Reading, Target, read_input
from steelyard.cli._terminal import print_json, print_table, say, working

if TYPE_CHECKING:
    from steelyard.diagnosis import Diagnosis

_HEADINGS = {
    "problem": ("Problems", "bold red"),
    "warning": ("Warnings", "bold yellow"),
    "info": ("Good to know", "bold"),
    "advice": ("What to try", "bold green"),
}


def diagnose(file: File, target: Target, reading: Reading, json: Json = False) -> None:
    """Say what is wrong with a table, and what to try.

    Reports the balance of the classes, each column's kind and gaps, columns that give the answer
    away, identical rows, signs of earlier over-sampling, and how the rare rows lie among the rest.
    """
    table = read_input(file, reading, target)
    with working("Diagnosing"):
        from steelyard import diagnosis

        result = diagnosis.diagnose(table.X, table.y, sample_weight=table.weights)
    if json:
        print_json(result.to_dict())
    else:
        _print_tables(result)
        _print_findings(result)


def _print_tables(result: "Diagnosis") -> None:
    say(f"{count(result.rows, 'row')}, {count(len(result.columns), 'column')} and the target\n")
    classes = result.classes.items()
    print_table(
        ["Class", "Rows", "Share"],
        [(label, f"{rows:,}", percent(rows / result.rows, 1)) for label, rows in classes],
    )
    say()
    print_table(
        ["Column", "Kind", "Missing"],
        [(name, kind, percent(result.missing[name])) for name, kind in result.columns.items()],
        left=2,
    )


def _print_findings(result: "Diagnosis") -> None:
    for level, (heading, style) in _HEADINGS.items():
        if messages := [each.message for each in result.findings if each.level == level]:
            say(f"\n{heading}", style)
            say("\n".join(f"- {message}" for message in messages))
