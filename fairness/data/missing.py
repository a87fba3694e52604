"""Values that a user says mean "no value", such as `Exempt` or a bureau's -9."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from fairness.core.errors import InputError, quote
from fairness.core.values import PLAIN_MARKS, identity, number

# The identities of a column's values that mean "no value".
Codes = tuple[str, ...]

_AS_IDENTITY = {chr(mark): plain or "" for mark, plain in PLAIN_MARKS.items()} | {"ß": "ss"}


def codes_by_column(
    given: Any, find: Callable[[Any], str], usual: Iterable[str], barred: Mapping[str, str]
) -> dict[str, Codes]:
    """Read `missing`. A plain list is for the `usual` columns; `barred` gives others' roles."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(usual, codes) if (codes := _codes(given)) else {}
    found: dict[str, Codes] = {}
    for name, values in given.items():
        if (column := find(name)) in barred:
            detail = (
                f"`missing` does not apply to {quote(column)}, which is the `{barred[column]}`."
            )
            raise InputError("invalid_option", detail, "missing", ("missing", column))
        found[column] = (*found.get(column, ()), *_codes(values))
    return {column: codes for column, codes in found.items() if codes}


def _codes(values: Any) -> Codes:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(dict.fromkeys(filter(None, map(identity, values if several else [values]))))


def _number(value: object) -> float:
    with contextlib.suppress(ValueError):
        return number(value)
    return math.nan


@lru_cache(maxsize=1024)
def _numbers(codes: Codes) -> tuple[float, ...]:
    return tuple(each for each in map(_number, codes) if not math.isnan(each))


def is_listed(value: object, codes: Codes) -> bool:
    """For one value, what `blanked` does to a column."""
    key = identity(value)
    return key in codes or _number(key) in _numbers(codes)


def blanked(cells: pl.Expr, codes: Codes, *, numeric: bool) -> pl.Expr:
    """`cells`, with null for each of the codes."""
    if not codes:
        return cells
    numbers = pl.Series(_numbers(codes), dtype=pl.Float64).implode()
    if numeric:
        return pl.when(~cells.cast(pl.Float64).is_in(numbers)).then(cells)
    text = cells.cast(pl.String).str.normalize("NFKC").str.to_lowercase()
    text = text.str.replace_many(_AS_IDENTITY).str.replace_all(r"\s+", " ").str.strip_chars()
    listed = text.is_in(codes) | text.cast(pl.Float64, strict=False).is_in(numbers).fill_null(False)
    return pl.when(~listed).then(cells)


def without_codes(values: pl.Series, codes: Codes) -> pl.Series:
    if not codes:
        return values
    cells = blanked(pl.nth(0), codes, numeric=values.dtype.is_numeric())
    return values.to_frame().select(cells).to_series()
