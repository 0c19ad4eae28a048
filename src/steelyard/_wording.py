"""Small pieces of the sentences that users read."""

import re
from collections.abc import Iterable

_MOST_LISTED = 6
# Control codes, and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(value: object) -> str:
    r"""Return a value as one line of text, with any control code spelled out.

    >>> print(plain("\x1b[31mred\n"))
    \x1b[31mred\n
    """
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float, decimals: int = 0) -> str:
    """A share with at least so many decimals, never rounded to none or to all.

    >>> percent(0.25), percent(0.0312), percent(0.00004), percent(0.99996)
    ('25%', '3.1%', '0.004%', '99.996%')
    """
    if not (0.1 <= share <= 0.9 or share in (0, 1)):
        decimals = max(decimals, 1)
    while 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{share:.{decimals}%}"


def listed(phrases: Iterable[str]) -> str:
    """
    >>> listed("ab"), listed("abcdefgh")
    ('a and b', 'a, b, c, d, e and 3 more')
    """
    parts = list(phrases)
    if len(parts) > _MOST_LISTED:
        parts[_MOST_LISTED - 1 :] = [f"{len(parts) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def named(noun: str, names: Iterable[object]) -> str:
    """
    >>> named("class", [1]), named("column", ["id", "key"])
    ('class 1', "columns 'id' and 'key'")
    """
    quoted = [repr(name) for name in names]
    plural = "" if len(quoted) == 1 else "es" if noun.endswith("s") else "s"
    return f"{noun}{plural} {listed(quoted)}"


def aligned(rows: list[list[str]]) -> str:
    """Rows as lines of columns, the first flush left and the others flush right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows
    )
