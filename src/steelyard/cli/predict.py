"""`steelyard predict`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from steelyard._wording import count
from steelyard.cli._options import File, Force, Output, Reading, open_input
from steelyard.cli._terminal import say, working

if TYPE_CHECKING:
    import polars as pl

    from steelyard.auto import AutoClassifier

_BATCH = 50_000
# A file's kinds, for a model that was fitted in Python and so has seen no file.
_KINDS = {
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "date": "datetime",
    "category": "text",
}


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `steelyard fit` wrote.")],
    file: File,
    output: Output,
    reading: Reading,
    force: Force = False,
) -> None:
    """Add a saved model's predictions to a table.

    The rows are written in order, as they were typed, with `probability` (of the rare class, or a
    column for each class if there are many) and `prediction`. Columns are matched by name, and
    read as they were in training.
    """
    from steelyard.auto import load
    from steelyard.files import TableFile, TableWriter, atomic, check_output, check_table_output

    check_output(output, [model, file], force=force)
    check_table_output(output)
    fitted = load(model)
    table = open_input(file, reading, columns=stored_columns(fitted))
    plan, totals = table.plan if isinstance(table, TableFile) else table, Counter[Any]()
    with working("Predicting") as advance, atomic(output) as draft, TableWriter(draft, plan) as out:
        for cells, values in table.batches(min(_BATCH, plan.grid.batch_rows)):
            out.keep(cells, added := predictions(fitted, values))
            totals.update(dict(added["prediction"].value_counts().rows()))
            advance(totals.total(), plan.rows)
    say(f"Wrote {count(totals.total(), 'row')} to {output}.")
    for label, rows in sorted(totals.items()):
        say(f"  predicted {label!r}: {rows:,}")


def stored_columns(model: "AutoClassifier") -> list[dict[str, Any]] | None:
    """How to read a file for this model. None if it takes every column, by position."""
    if model._file_columns is not None or not model._encoder.named_:
        return model._file_columns
    return [
        {"name": column["name"], "kind": _KINDS.get(column["kind"])}
        for column in model._encoder.columns_
    ]


def predictions(model: "AutoClassifier", frame: "pl.DataFrame") -> "pl.DataFrame":
    """The columns to add to some rows."""
    import polars as pl

    if columns := stored_columns(model):
        frame = pl.DataFrame([frame[column["name"]] for column in columns])
    probabilities, labels = model.predict_proba(frame), model.classes_.tolist()
    added: dict[str, Any]
    if len(labels) == 2:
        added = {"probability": probabilities[:, labels.index(model.pos_label_)]}
    else:
        added = {
            f"probability_{label}": p for label, p in zip(labels, probabilities.T, strict=True)
        }
    return pl.DataFrame(added | {"prediction": model.decide(probabilities).tolist()})
