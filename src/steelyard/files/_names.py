"""Finding what a user means by a column or a class."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

from steelyard._wording import listed
from steelyard.exceptions import InputError
from steelyard.files._column import tidy


def fold(name: str) -> str:
    return " ".join(tidy(name).casefold().split())


def find_column(typed: str | int, names: Sequence[str], has_header: bool = True) -> str:
    """Resolve a name in any case, or a position."""
    if isinstance(typed, str) and (found := _matches(typed, names)):
        if len(found) > 1:
            raise InputError(f"{typed!r} could be {_either(found)}. Type it in its own case.")
        return found[0]
    if re.fullmatch(r"-?\d+", str(typed)):
        if -len(names) <= int(typed) < len(names):
            return names[int(typed)]
        raise InputError(
            f"There is no column at position {typed}: they run from 0 to {len(names) - 1}."
        )
    if not has_header:
        raise InputError(
            f"There is no column {typed!r}: the file seems to have no header. Give a position "
            "(0 is the first, -1 the last), or pass --header."
        )
    raise InputError(f"There is no column {typed!r}. {suggestion(str(typed), names, 'columns')}")


def find_label(typed: str, labels: Sequence[Any]) -> Any:
    """Resolve a class, in any case and with or without its quotes."""
    spelled = {str(label): label for label in labels}
    bare = {text.strip("'"): label for text, label in spelled.items()}
    for table in (spelled, bare):
        if len(found := _matches(typed, list(table))) == 1:
            return table[found[0]]
    if re.fullmatch(r"[-+]?\d+(\.\d*)?", typed) and float(typed) in labels:
        return labels[labels.index(float(typed))]
    raise InputError(f"There is no class {typed!r}. {suggestion(typed, list(spelled), 'classes')}")


def suggestion(typed: str, names: Sequence[str], plural: str) -> str:
    folded = {fold(name): name for name in names}
    near = difflib.get_close_matches(fold(typed), folded, n=1)
    near = near or [name for name in folded if fold(typed) in name]
    if near:
        return f"Did you mean {folded[near[0]]!r}?"
    shown = ", ".join(repr(name[:40]) for name in names[:30])
    return f"The {plural} are {shown}{', ...' if len(names) > 30 else '.'}"


def _matches(typed: str, names: Sequence[str]) -> list[str]:
    return [typed] if typed in names else [name for name in names if fold(name) == fold(typed)]


def _either(names: Sequence[str]) -> str:
    return listed(map(repr, names)).replace("' and '", "' or '")
