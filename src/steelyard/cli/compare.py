"""`steelyard compare`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from steelyard.cli._options import (
    File,
    Force,
    Json,
    OptionalOutput,
    Reading,
    Seed,
    Target,
    Weight,
    parse_cost,
    read_input,
    text_option,
)
from steelyard.cli._terminal import console, notice, print_json, print_table, say, working
from steelyard.exceptions import InputError

if TYPE_CHECKING:
    from steelyard.comparison import Comparison


def compare(
    file: File,
    target: Target,
    reading: Reading,
    output: OptionalOutput = None,
    json: Json = False,
    remedies: Annotated[
        str, text_option("NAMES", "Such as smote,random-under:ratio=0.5,class-weight; or all.")
    ] = "default",
    models: Annotated[
        str, text_option("NAMES", "Any of logistic,tree,forest,lightgbm; or all.")
    ] = "default",
    everything: Annotated[bool, Option("--all", help="Every remedy with every model.")] = False,
    metric: Annotated[
        str | None, text_option("NAME", "Rank by roc_auc, f1, kappa or another metric.")
    ] = None,
    cost: Annotated[
        list[str] | None,
        text_option(
            "LABEL=COST", "Rank by cost. Missing a row of LABEL costs this; others cost 1."
        ),
    ] = None,
    threshold: Annotated[
        str | None,
        text_option("GOAL", "Tune for f1, f2, gmean, recall=0.9, precision=0.8, alerts=0.01."),
    ] = None,
    groups: Annotated[
        str | None, text_option("COLUMN", "Keep each group on one side of every split.")
    ] = None,
    time: Annotated[
        str | None, text_option("COLUMN", "Train on the past, test on what follows.")
    ] = None,
    weight: Weight = None,
    drop: Annotated[
        list[str] | None, text_option("COLUMN", "Leave a column out. May be repeated.")
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="The number of folds.")] = 5,
    categories: Annotated[
        str, Option(metavar="ENCODING", help="How models get them: onehot, ordinal or hashed.")
    ] = "onehot",
    max_rows: Annotated[
        int, Option(metavar="N", help="Past this, use a sample that keeps every rare row.")
    ] = 50_000,
    time_limit: Annotated[
        float | None, text_option("SECONDS", "Drop the least promising strategies to end in time.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Measure which remedy helps, without leaks.

    Untreated models and each remedy meet the same folds. Resampling, encoding and thresholds see
    training rows only. A winner is named only if its gain is more than luck. With -o, the report
    is written as one HTML page.
    """
    from steelyard.files import atomic, check_output

    if output is not None:
        check_output(output, [file], force=force)
        if output.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The report is a web page, so {output.name} should end in .html.")
    table = read_input(file, reading, target, seed)
    columns = {"groups": groups, "time": time, "sample_weight": weight}
    named: dict[str, Any] = {role: table.find(name) for role, name in columns.items() if name}
    dropped = {table.find(name) for name in drop or ()}
    if table.target in (*named.values(), *dropped):
        raise InputError(f"Column {table.target!r} is the target, so it can have no other role.")
    X = table.X.drop(dropped - {*named.values()})
    if weight:
        X = X.with_columns(table.weighted(named["sample_weight"]))
    else:
        named["sample_weight"] = table.weights
    with working("Comparing") as advance:
        from steelyard import comparison

        result = comparison.compare(
            X,
            table.y,
            remedies=_names(remedies, everything),
            models=_names(models, everything),
            metric=metric,
            costs=dict(parse_cost(table, each) for each in cost) if cost else None,
            threshold=threshold,
            folds=folds,
            encoding=categories,
            max_rows=max_rows,
            time_limit=time_limit,
            random_state=seed,
            progress=advance,
            **named,
        )
    if json:
        print_json(result.to_dict())
    else:
        print_comparison(result)
    if output is not None:
        with working("Writing the report"), atomic(output) as draft:
            draft.write_text(result.to_html(), encoding="utf-8")
        notice(f"Wrote the report to {output}.")


def _names(typed: str, everything: bool) -> list[str]:
    names = [name.strip() for name in typed.split(",") if name.strip()]
    return ["all" if everything and name == "default" else name for name in names]


def print_comparison(result: "Comparison") -> None:
    from steelyard.comparison._text import LEGEND, ranking, remarks

    for each in result.notices:
        notice(each.message)
    header, rows = ranking(result)
    widths = [max(map(len, column)) + 2 for column in zip(header, *rows, strict=True)]
    # The scores, then the decisions: side by side if the terminal is wide enough.
    cut = len(header) if sum(widths) <= console().width else header.index("Precision")
    print_table(header[:cut], [row[:cut] for row in rows])
    if header[cut:]:
        say()
        print_table([header[0], *header[cut:]], [[row[0], *row[cut:]] for row in rows])
    say(f"\n{LEGEND}", "dim")
    for remark in remarks(result):
        say(remark, "dim")
    say(f"\n{result.verdict.headline}", "bold")
    say(result.verdict.detail)
    if result.learning_curve:
        say(result.learning_curve.advice)
