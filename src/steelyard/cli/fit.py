"""`steelyard fit`."""

from typing import Annotated, Any

from steelyard.cli._options import (
    File,
    Force,
    Json,
    Output,
    Reading,
    Seed,
    Target,
    Weight,
    parse_cost,
    read_input,
    text_option,
)
from steelyard.cli._terminal import notice, print_json, say, working
from steelyard.exceptions import InputError


def fit(
    file: File,
    target: Target,
    output: Output,
    reading: Reading,
    threshold: Annotated[
        str | None,
        text_option(
            "GOAL", "f1 (the default), f2, gmean, recall=0.9, precision=0.8, alerts=0.01 or 0.3."
        ),
    ] = None,
    cost: Annotated[
        list[str] | None,
        text_option(
            "LABEL=COST", "Decide by cost. Missing a row of LABEL costs this; others cost 1."
        ),
    ] = None,
    positive: Annotated[
        str | None, text_option("LABEL", "Of two classes, the one to flag. By default the rarer.")
    ] = None,
    groups: Annotated[str | None, text_option("COLUMN", "Keep each group in one fold.")] = None,
    time: Annotated[
        str | None, text_option("COLUMN", "Score on rows later than those learnt.")
    ] = None,
    weight: Weight = None,
    drop: Annotated[
        list[str] | None, text_option("COLUMN", "Do not use it. May be repeated.")
    ] = None,
    time_limit: Annotated[
        float | None, text_option("SECONDS", "Stop training early, to end at about this time.")
    ] = None,
    json: Json = False,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fit a model that ranks the rare class well, and save it.

    It prints the out-of-fold scores, the threshold, the blend of models and the columns that
    matter. `steelyard predict` puts the saved model to work.
    """
    from steelyard.files import check_output

    check_output(output, [file], force=force)
    table = read_input(file, reading, target, seed)
    given = {"groups": groups, "time": time, "weight": weight}
    roles = {role: table.find(name) for role, name in given.items() if name}
    dropped = {table.find(name) for name in drop or ()} - {table.target, *roles.values()}
    if table.target in roles.values():
        raise InputError(
            f"Column {table.target!r} is the target, so it cannot split or weigh rows."
        )
    X = table.X
    weights = table.weighted(roles.get("weight"))
    X = X[[name for name in X.columns if name not in {*dropped, roles.get("weight")}]]
    with working("Fitting") as advance:
        from steelyard.auto import AutoClassifier, save

        model = AutoClassifier(
            threshold=_goal(threshold),
            costs=dict(parse_cost(table, each) for each in cost) if cost else None,
            pos_label=None if positive is None else table.find_label(positive),
            groups=roles.get("groups"),
            time=roles.get("time"),
            time_limit=time_limit,
            random_state=seed,
        ).fit(X, table.y, weights, progress=advance)
        model._file_columns = table.describe(column["name"] for column in model._encoder.columns_)
        save(model, output)
    for each in model.notices_:
        if each.code not in model._warned:
            notice(each.message)
    if json:
        print_json(model.to_dict())
    else:
        say(model.summary())


def _goal(typed: str | None) -> Any:
    return float(typed) if typed and typed.replace(".", "", 1).isdecimal() else typed
