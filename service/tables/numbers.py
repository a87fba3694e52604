"""Numbers as people write them: `1.234,50 €`, `($1,200)`, `12%`."""

import re
from collections import Counter
from functools import cache

import polars as pl

from service.tables.cells import ROWS, TEXT
from service.tables.options import DecimalMark
from service.tables.profile import NumberStyle

_CURRENCY = r"(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|kr|zł|Kč"
_ANY_UNIT = f"%|{_CURRENCY}"
_LOOKALIKES = {
    **{chr(0xFEE0 + ord(character)): character for character in "0123456789.,+-%"},
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{NO-BREAK SPACE}": " ",
    "\N{NARROW NO-BREAK SPACE}": " ",
    "\N{THIN SPACE}": " ",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}


@cache
def _pattern(decimal: DecimalMark, unit: str, *, unit_optional: bool = True) -> str:
    """Match a whole cell that is a number with this decimal mark and unit (itself a pattern)."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    if decimal == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    digits = f"(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)"
    exponent = "(?:[eE][+-]?[0-9]+)?"

    def signed(amount: str) -> str:
        return rf"[+-]?{amount}|{amount}-|\({amount}\)"

    forms = [signed(digits), f"[+-]?{digits}{exponent}"] if unit_optional else [f"0(?:{point}0*)?"]
    if unit:
        forms += [
            signed(f"(?:(?:{unit}) *{digits}|{digits} *(?:{unit}))"),
            f"(?:{unit}) *(?:{signed(digits)})",
        ]
    return f"^(?:{'|'.join(forms)})$"


def _in_ascii(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_LOOKALIKES)


def _finite(text: pl.Expr) -> pl.Expr:
    value = text.cast(pl.Float64, strict=False)
    return pl.when(value.is_finite()).then(value)


def _spelled_plainly(text: pl.Expr, style: NumberStyle) -> pl.Expr:
    """Rewrite each number as a program would write it; anything else becomes null."""
    text = _in_ascii(text)
    percent = style.unit == "%"
    # Among percentages a bare 12 could be 12% or 1200%, so it is not a number there.
    pattern = _pattern(style.decimal, re.escape(style.unit), unit_optional=not percent)
    marks = {" ": "", "'": "", ".": "", ",": ""} | {style.decimal: "."}
    digits = text.str.extract("[0-9.,][0-9., ']*(?:[eE][+-]?[0-9]+)?", 0).str.replace_many(marks)
    sign = pl.when(text.str.contains(r"^[^0-9]*[-(]|-$")).then(pl.lit("-")).otherwise(pl.lit(""))
    # Shifting the exponent is exact, where dividing by 100 is not.
    plainly = sign + digits + "e-2" if percent else sign + digits
    return pl.when(text.str.contains(pattern)).then(plainly)


def as_number(text: pl.Expr, style: NumberStyle) -> pl.Expr:
    """Read trimmed text as Float64; what is not a finite number becomes null."""
    return _finite(text if style.plain else _spelled_plainly(text, style))


def as_label(text: pl.Expr, style: NumberStyle) -> pl.Expr:
    """Respell the numbers in trimmed text, so that `1,0` has the identity of `1.0`."""
    if style.plain or style.ambiguous:
        return text
    if style.unit == "%":
        return pl.coalesce(as_number(text, style).cast(pl.String), text)
    return pl.coalesce(_spelled_plainly(text, style), text)


class NumberSurvey:
    """Gathers, from tallies of a column's cells, the evidence of how it writes numbers."""

    def __init__(self) -> None:
        self.rows = 0  # that are numbers in some style
        self.zero_padded = False
        self.whole_range: tuple[int, int] | None = None  # while every cell is an integer
        self._plain = True
        self._whole = True
        self._votes: Counter[DecimalMark] = Counter()
        self._units: Counter[str] = Counter()
        self._two_way: str | None = None

    @property
    def mark(self) -> DecimalMark | None:
        """The decimal mark that the column's own cells show."""
        lead = self._votes["."] - self._votes[","]
        return None if lead == 0 else "." if lead > 0 else ","

    @property
    def has_marks(self) -> bool:
        """Whether any number has a fraction or a thousands mark."""
        return self._votes.total() > 0 or self._two_way is not None

    def add(self, tally: pl.DataFrame, *, plain: bool) -> None:
        """Take in a tally; `plain` says that a program would read all its cells as numbers."""
        if tally.is_empty():
            return
        self._plain &= plain
        integers = tally["text"].str.strip_suffix(".0").cast(pl.Int128, strict=False)
        if integers.has_nulls():
            self._whole, self.whole_range = False, None
            self._add_written(tally, plain)
        else:
            self._add_integers(tally, integers)
        if self.rows and not self.zero_padded:
            self.zero_padded = tally["text"].str.contains("^0[0-9]+$").any()

    def _add_integers(self, tally: pl.DataFrame, integers: pl.Series) -> None:
        rows = int(tally["rows"].sum())
        self.rows += rows
        self._units[""] += rows
        if self._whole:
            ends = (integers[integers.arg_min() or 0], integers[integers.arg_max() or 0])
            ends += self.whole_range or ends
            self.whole_range = min(ends), max(ends)

    def _add_written(self, tally: pl.DataFrame, plain: bool) -> None:
        if not plain:
            tally = tally.with_columns(_in_ascii(TEXT))
        unit = "" if plain else _ANY_UNIT
        point = pl.lit(True) if plain else TEXT.str.contains(_pattern(".", unit))
        cells = tally.with_columns(point=point, comma=TEXT.str.contains(_pattern(",", unit)))
        by_point, by_comma = pl.col("point"), pl.col("comma")
        if not plain:
            cells = cells.filter(by_point | by_comma)
        if cells.is_empty():
            return
        rows, points, commas, two_way = cells.select(
            rows=ROWS.sum(),
            points=ROWS.filter(~by_comma).sum(),
            commas=ROWS.filter(~by_point).sum(),
            two_way=TEXT.filter(by_point & by_comma & TEXT.str.contains("[.,]")).min(),
        ).row(0)
        self.rows += rows
        self._votes.update({".": points, ",": commas})
        self._two_way = self._two_way or two_way
        if plain:
            self._units[""] += rows
        else:
            units = cells.group_by(TEXT.str.extract(_ANY_UNIT, 0).fill_null("")).agg(ROWS.sum())
            self._units.update(dict(units.sort("text").iter_rows()))

    def style(self, stated: DecimalMark | None, *, points_are_usual: bool) -> NumberStyle:
        """Settle the style. `points_are_usual` lets `1.234` stand as it is, never `1,234`."""
        unit = self.unit
        decimal = stated or self.mark
        ambiguous = None
        if decimal is None and self._two_way is not None:
            if "," in self._two_way:
                settled = unit in ("$", "US$", "£")
            else:
                settled = points_are_usual and unit in ("", "%", "$", "US$", "£")
            ambiguous = None if settled and not self._votes[","] else self._two_way
        plain = self._plain and (self._whole or decimal != ",")
        return NumberStyle(plain=plain, decimal=decimal or ".", unit=unit, ambiguous=ambiguous)

    @property
    def unit(self) -> str:
        if 2 * self._units["%"] > self.rows:
            return "%"
        return next((unit for unit, _ in self._units.most_common() if unit not in ("", "%")), "")
