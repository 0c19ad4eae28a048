"""Telling a column that names its rows from one that describes them."""

import re
from collections.abc import Callable, Hashable

import numpy as np

from steelyard._arrays import Floats
from steelyard._table.levels import Levels

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDENTIFYING_WORDS = {"id", "uid", "uuid", "guid", "identifier", "key", "rowid", "unnamed"}
_IDENTIFYING_NAMES = {"", "index", "row", "rownumber", "no", "__index_level_0__"}
_ENOUGH_ROWS = 30  # With fewer, any column may have no repeats by chance.


def is_identifying_name(name: Hashable) -> bool:
    """Whether a name reads like `id`, `customerID` or `SK_ID_CURR`, but not like `paid`."""
    if not isinstance(name, str):
        return False
    words = {word.lower() for word in _WORDS.findall(name)}
    return bool(words & _IDENTIFYING_WORDS) or name.strip().lower() in _IDENTIFYING_NAMES


def text_identifies(name: Hashable, levels: Levels) -> bool:
    """Whether levels are too many to be categories. Copied rows may repeat up to half of them."""
    distinct, present = len(levels.values), len(levels.codes)
    if levels.values[-1] is None:
        distinct, present = distinct - 1, present - int((levels.codes == distinct - 1).sum())
    return levels_identify(name, distinct, present)


def levels_identify(name: Hashable, distinct: float, present: int) -> bool:
    return 2 * distinct > present and (distinct >= _ENOUGH_ROWS or is_identifying_name(name))


def numbers_identify(name: Hashable, numbers: Floats) -> bool:
    """Whether whole numbers count the rows, or seldom repeat under an identifier's name."""
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return False

    def count_distinct() -> int:
        whole = (numbers == np.rint(numbers)).all()
        return 1 + int(np.count_nonzero(np.diff(np.sort(numbers)))) if whole else 0

    return counts_identify(name, len(numbers), numbers.min(), numbers.max(), count_distinct)


def counts_identify(
    name: Hashable, present: int, least: float, greatest: float, count_distinct: Callable[[], float]
) -> bool:
    """`numbers_identify`, from a summary. `count_distinct` gives 0 unless all numbers are whole."""
    named = is_identifying_name(name)
    counts_rows = present >= _ENOUGH_ROWS and 1 <= (greatest - least + 1) / present <= 2
    if not (named or counts_rows) or not (distinct := count_distinct()):
        return False
    # Floats cannot tell the largest identifiers apart.
    return bool(2 * distinct > present or greatest > 2**53) if named else distinct == present
