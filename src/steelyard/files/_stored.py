"""Matching the columns that a model was fitted on to those of a new file."""

from collections.abc import Mapping, Sequence
from typing import Any

from steelyard._wording import count, named
from steelyard.exceptions import InputError
from steelyard.files._grid import Grid
from steelyard.files._layout import unused
from steelyard.files._names import fold, suggestion

Stored = Mapping[str, Any]


def match_stored(grid: Grid, stored: Sequence[Stored]) -> dict[int, Stored]:
    """Find each stored column's place in the file, and give it its stored name."""
    layout = grid.layout
    places = _by_name(grid, stored) if layout.header else _by_position(grid, stored)
    matched = dict(zip(places, stored, strict=True))
    wanted = {str(column["name"]) for column in stored}
    taken = wanted | set(layout.names)
    for place, name in enumerate(layout.names):
        if place in matched:
            layout.names[place] = str(matched[place]["name"])
        elif name in wanted:
            layout.names[place] = unused(name, taken)
    layout.spare = set(layout.spare) - set(matched)
    return matched


def _by_name(grid: Grid, stored: Sequence[Stored]) -> list[int]:
    names, wanted = grid.layout.names, [str(column["name"]) for column in stored]
    exact = {name: place for place, name in enumerate(names)}
    left = {name: exact[name] for name in exact.keys() - set(wanted)}
    loose = {fold(name): left[name] for name in sorted(left)}
    places = [exact.get(name, loose.get(fold(name), -1)) for name in wanted]
    if absent := [name for name, place in zip(wanted, places, strict=True) if place < 0]:
        hint = suggestion(absent[0], list(left), "other columns") if left else ""
        raise InputError(
            f"{grid.source.name} lacks the {named('column', absent)}, which the model needs. {hint}"
        )
    return places


def _by_position(grid: Grid, stored: Sequence[Stored]) -> list[int]:
    everywhere = range(len(grid.layout.names))
    for places in (everywhere, [place for place in everywhere if place not in grid.layout.spare]):
        if len(places) == len(stored):
            return list(places)
        # The same layout as the training file, labels and all.
        if all(column.get("of") == len(places) for column in stored):
            return [places[column["position"]] for column in stored]
    raise InputError(
        f"{grid.source.name} has no header and {count(len(everywhere), 'column')}, but the model "
        f"needs {len(stored):,}. Add a header, or give just the model's columns, in their order."
    )
