"""Checks of one option's value. Each returns the value in its plain type, or refuses it."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

from fairness.core.errors import InputError, listing, quote

Check = Callable[[str, Any], Any]


def invalid(name: str, value: object, expected: str) -> InputError:
    return InputError("invalid_option", f"`{name}` must be {expected}, not {quote(value)}.", name)


def one_of(*choices: str) -> Check:
    def check(name: str, value: object) -> str:
        if not isinstance(value, str) or value not in choices:
            raise invalid(name, value, f"one of {listing(choices)}")
        return value

    return check


def number_in(
    low: float, high: float, *, above: bool = False, below: bool = False, otherwise: str = ""
) -> Check:
    """A number from `low` to `high`. `above` and `below` leave out the ends."""
    expected = (
        f"a number {'above' if above else 'of at least'} {low:g} and "
        f"{'below' if below else 'at most'} {high:g}{otherwise}"
    )
    excluded = (low if above else math.nan, high if below else math.nan)

    def check(name: str, value: Any) -> float:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not is_number or not low <= value <= high or value in excluded:
            raise invalid(name, value, expected)
        return float(value)

    return check


def whole_number_in(low: int, high: int) -> Check:
    def check(name: str, value: Any) -> int:
        is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
        if isinstance(value, bool) or not is_whole or not low <= int(value) <= high:
            raise invalid(name, value, f"a whole number from {low:,} to {high:,}")
        return int(value)

    return check


def column_name(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise invalid(name, value, "the name of a column")
    return value


def refuse_others(
    given: Iterable[str], allowed: Iterable[str], *, owner: str, at: str = ""
) -> None:
    """Refuse the first option that `owner` does not take. `at` is the path to nested options."""
    names = list(allowed)
    for name in given:
        if name not in names:
            takes = f"It takes {listing(names, most=20)}." if names else "It takes no options."
            detail = f"{quote(f'{at}{name}')} does not apply to {owner}. Remove it. {takes}"
            raise InputError("option_not_applicable", detail, f"{at}{name}")
