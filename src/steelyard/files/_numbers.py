"""Numbers as people type them: 1234.5, 1.234,5, $1,234.50, (12), 12 %, 3 kg."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import polars as pl

LARGEST_WHOLE = 1e15  # Longer strings of digits are codes; and floats hold all shorter ones.
CODE = r"^(?:0[0-9]+|\+[0-9]{9,})$"
PLAIN = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))")

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₦₱]|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|BRL|Rs\.?|kr\.?))"
_UNIT_BEFORE = re.compile(rf"[-+(]?\s*((?:{_CURRENCY}|%)\s?)")
# Any short word may follow a space, but 12A and 1st are not measurements.
_UNIT_AFTER = re.compile(
    rf"[0-9)-](\s?(?:{_CURRENCY}|%|°[CF]?|[kmμ]?g|[kcm]m|ml|ms|lbs?)|\s[^\W\d][\w/.]{{0,7}})\)?$"
)
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY}\s*-|-\s*{_CURRENCY}")
_MINUS = "\N{MINUS SIGN}\N{EN DASH}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_TO_HYPHEN = str.maketrans(dict.fromkeys(_MINUS, "-"))


@dataclass(frozen=True)
class NumberStyle:
    """How a column spells its numbers. In a `plain` one, they are as a program prints them."""

    decimal: str = "."
    before: str = ""
    after: str = ""
    plain: bool = True

    @property
    def percent(self) -> bool:
        return "%" in self.before + self.after

    def fits(self, cell: str) -> bool:
        return bool((PLAIN if self.plain else _pattern(self)).fullmatch(_normal(cell)))

    def is_whole(self, cells: Collection[str]) -> bool:
        fraction = rf"[{self.decimal}][0-9]*[1-9]|[0-9.,][eE][-+0-9]|(?i:inf)"
        return not self.percent and not re.search(fraction, "\n".join(cells))

    def parse(self, cell: pl.Expr) -> pl.Expr:
        """Trimmed cells as floats, or null where they are spelled another way."""
        if self.plain:
            return cell.cast(pl.Float64, strict=False).fill_nan(None)
        cell = cell.str.normalize("NFKC").str.replace_all(f"[{_MINUS}]", "-")
        digits = cell.str.extract(f"({_magnitude(self.decimal)})")
        digits = digits.str.replace_all(f"[{_group_marks(self.decimal)}]", "")
        digits = digits.str.replace(",", ".", literal=True)
        size = digits.cast(pl.Float64, strict=False)
        if self.percent:  # Moving the point is exact, which 1.1 / 100 is not.
            moved = (digits + "e-2").cast(pl.Float64, strict=False).fill_null(size / 100)
            size = pl.when(cell.str.contains("%", literal=True)).then(moved).otherwise(size)
        negative = cell.str.contains("^[^0-9]*[-(]|-[^0-9]*$")
        signed = pl.when(negative).then(-size).otherwise(size)
        return pl.when(cell.str.contains(f"^(?:{_pattern(self).pattern})$")).then(
            signed.fill_null(0.0)
        )

    def spell(self, number: pl.Expr) -> pl.Expr:
        if self.percent:
            number = (number * 100).round_sig_figs(15)
        digits = number.cast(pl.String).str.replace(".", self.decimal, literal=True)
        return pl.lit(self.before) + digits + pl.lit(self.after)


def number_styles(cells: Collection[str], decimal: str | None = None) -> list[NumberStyle]:
    """The ways to read all these cells as numbers: none, one, or two where 1,234 leaves it open."""
    if all(map(PLAIN.fullmatch, cells)):
        first = NumberStyle()
    elif all(map(is_number, cells)):
        first = _style_of(cells)
    else:
        return []
    styles = [first, NumberStyle(",", first.before, first.after, plain=False)]
    if decimal == ",":
        del styles[0]
    elif decimal == "." or not has_marks(cells):
        del styles[1]
    return [style for style in styles if style.plain or all(map(style.fits, cells))]


def is_number(cell: str) -> bool:
    if PLAIN.fullmatch(cell):
        return True
    if _ACCOUNTING_ZERO.fullmatch(cell):
        return True
    if len(cell) > 40 or not any(map(str.isdigit, cell)):
        return False
    point = _style_of([cell])
    return point.fits(cell) or NumberStyle(",", point.before, point.after, False).fits(cell)


def are_whole(numbers: pl.Series) -> bool:
    return bool(((numbers == numbers.floor()) & (numbers.abs() < LARGEST_WHOLE)).all())


def has_marks(cells: Collection[str]) -> bool:
    return any("." in cell or "," in cell for cell in cells)


def units_of(cells: Collection[str]) -> set[str]:
    """The units and currencies of these numbers. A bare number's is empty."""
    styles = (_style_of([cell]) for cell in cells)
    return {(style.before + style.after).strip() for style in styles}


def _style_of(cells: Collection[str]) -> NumberStyle:
    normal = list(map(_normal, cells))
    amounts = (cell for cell in normal if cell[:1] != "-" or not _ACCOUNTING_ZERO.fullmatch(cell))
    before = next((found[1] for found in map(_UNIT_BEFORE.match, amounts) if found), "")
    after = next((found[1] for found in map(_UNIT_AFTER.search, normal) if found), "")
    return NumberStyle(".", before, after, plain=False)


def _normal(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_TO_HYPHEN)


def _group_marks(decimal: str) -> str:
    return ("," if decimal == "." else ".") + " " + _APOSTROPHES


def _magnitude(decimal: str) -> str:
    mark = f"[{_group_marks(decimal)}]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    if decimal == ",":
        grouped = grouped.partition("|")[0]  # The second form is India's, which uses a point.
    whole = f"(?:{grouped}|[0-9]+)"
    return f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


@cache
def _pattern(style: NumberStyle) -> re.Pattern[str]:
    """A pattern that Python and polars read alike."""
    before, after = (re.escape(unit.strip()) for unit in (style.before, style.after))
    # 12 k or 12 DR among bare numbers means something else than 12. A zero needs no unit.
    is_word = style.after.strip().isalpha() and not re.fullmatch(_CURRENCY, style.after.strip())
    unit = f"(?: ?{after}){'' if is_word else '?'}"
    forms = [rf"[-+(]? ?(?:{before} *[-+(]?)?{_magnitude(style.decimal)}[-)]?{unit}\)?", "0"]
    if before or after:  # A spreadsheet's accounting format shows zero as a dash.
        forms.append(f"{before} *-" if before else f"- *{after}")
    return re.compile("|".join(forms))
