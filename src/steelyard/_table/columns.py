"""Taking one column out of a data frame, and putting it back."""

from typing import Any

from steelyard._table.containers import as_table, is_frame, is_instance
from steelyard.exceptions import InputError


def split_column(frame: Any, column: Any) -> tuple[Any, Any, int]:
    """Return the other columns, the one given by name or else position, and its position."""
    if not is_frame(frame):
        raise InputError(
            f"Expected a pandas, polars or Arrow frame; got {type(frame).__name__}. For arrays, "
            "call a sampler's fit_resample(X, y)."
        )
    table = as_table(frame)
    if (named := table.names.count(column)) > 1:
        raise InputError(f"{named} columns are named {column!r}. Give the target's position.")
    place = table.names.index(column) if named else table.positions([column])[0]
    others = [other for other in range(table.shape[1]) if other != place]
    if is_instance(frame, "pandas", "DataFrame"):
        return frame.iloc[:, others], frame.iloc[:, place], place
    name = table.names[place]
    rest = frame.drop(name) if is_instance(frame, "polars", "DataFrame") else frame.select(others)
    return rest, frame[name], place


def join_column(rest: Any, column: Any, place: int, like: Any) -> Any:
    """Undo `split_column` of the frame `like`. This may modify `rest`."""
    if is_instance(rest, "pandas", "DataFrame"):
        rest.insert(place, like.columns[place], column, allow_duplicates=True)
        rest.columns = like.columns
        return rest
    if is_instance(rest, "polars", "DataFrame"):
        return rest.insert_column(place, column)
    return rest.add_column(place, like.field(place), column)
