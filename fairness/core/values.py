"""What a single value means, whether it came from a file, from JSON or from an array."""

import contextlib
import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from fairness.core.errors import InputError, listing, quote

Value = str | int | float | bool

# These mean "missing" only among numbers; elsewhere `NA` can be Namibia.
MISSING_NUMBERS = frozenset({"na", "n/a", "#n/a", "nan", "none", "null", "-", "?"})

# Word processors swap these in as people type, and web pages leave the unseen ones behind.
PLAIN_MARKS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff")
)
_DECIMAL = re.compile(r"([+-]?)(0|[1-9][0-9]*)(?:\.([0-9]+))?")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")


def identity(value: object) -> str | None:
    """Return the key under which two spellings are one value, or None if it is empty.

    Padding, letter case, Unicode form, the style of quotes and dashes, and zero-width marks do not
    count, and `1`, `1.0` and `"1"` are the same. Leading zeros count, and digits never pass through
    a float.
    """
    if value is None:
        return None
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        value = format(Decimal(str(value)), "f")
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(PLAIN_MARKS)
    text = " ".join(text.split()).casefold()
    if decimal := _DECIMAL.fullmatch(text):
        sign, whole, fraction = decimal.groups("")
        digits = f"{whole}.{fraction}".rstrip("0").removesuffix(".")
        return f"-{digits}" if sign == "-" and digits != "0" else digits
    return text or None


def number(value: object) -> float:
    """Return the finite number that `value` is or spells, or NaN if it is missing.

    Raises ValueError for words, infinity and booleans.
    """
    if value is None:
        return math.nan
    if isinstance(value, str):
        text = value.strip().casefold()
        if not text or text in MISSING_NUMBERS:
            return math.nan
        if _NUMBER.fullmatch(text) and math.isfinite(parsed := float(text)):
            return parsed
    elif isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        with contextlib.suppress(OverflowError):
            if not math.isinf(value):
                return float(value)
    raise ValueError(f"{quote(value)} is not a finite number")


def find_column(name: str, columns: Iterable[str], *, field: str | None = None) -> str:
    """Return the column that `name` means, as the data spells it, or suggest the nearest."""
    by_identity = {identity(column) or "": column for column in columns}
    wanted = identity(name) or ""
    if wanted in by_identity:
        return by_identity[wanted]
    nearest = difflib.get_close_matches(wanted[:200], by_identity, n=1)
    hint = f" Did you mean {quote(by_identity[nearest[0]])}?" if nearest else ""
    raise InputError(
        "unknown_column",
        f"There is no column {quote(name)}.{hint} "
        f"The columns are {listing(by_identity.values(), most=20)}.",
        field,
    )
