"""Figures and values as people read them. An undefined figure says so."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from markupsafe import Markup

from fairness.audit import wording
from fairness.core.metrics import FOUR_FIFTHS
from service.console.vocabulary import LABELS, OPTIONS, Choice, label_of, value_label

UNDEFINED = Markup('<span class="undefined">undefined</span>')


def _figure(write: Callable[[float], str]) -> Callable[[Any], str]:
    """A format for a figure, an interval of such figures, or None."""

    def written(value: Any) -> str:
        if value is None:
            return UNDEFINED
        ends = value if isinstance(value, tuple) else (value,)
        return "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}".join(
            write(end).replace("-", "\N{MINUS SIGN}") for end in ends
        )

    return written


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(value: datetime) -> str:
    return f"{day(value)}, {value:%H:%M} UTC"


def day(value: datetime) -> str:
    return f"{value.day} {value:%b %Y}"


def days_until(start: datetime, end: datetime) -> str:
    """People mean the last day to be included."""
    return " to ".join(dict.fromkeys([day(start), day(end - timedelta.resolution)]))


def window_start(start: datetime, length: str) -> str:
    return moment(start) if length == "hour" else day(start)


def plain(value: object) -> str:
    """A setting, or an applicant's value."""
    if isinstance(value, Mapping):
        pairs = (f"{LABELS.get(key, key)}: {plain(item)}" for key, item in value.items())
        return "; ".join(pairs) or "none"
    if isinstance(value, list):
        return ", ".join(map(plain, value)) or "none"
    if isinstance(value, float):
        return format(value, ",.12g" if abs(value) >= 10_000 else ".12g")
    return "empty" if value is None else str(value)


def in_form_words(message: str) -> str:
    """A message names fields as the API does; a form has labels for them."""

    def named(found: re.Match[str]) -> str:
        name, value = found["name"], found["value"]
        return f"“{label_of(name)}: {value_label(name, value)}”" if value else f"“{label_of(name)}”"

    def method(found: re.Match[str]) -> str:
        entry = OPTIONS[found[1]].get(found[2])
        return f"{found[1]} “{entry.label}”" if entry else found[0]

    message = re.sub(r"`(?P<name>[\w.]+|,)(?:: (?P<value>\w+))?`", named, message)
    return re.sub(r"\b(method|learner) '(\w+)'", method, message)


FILTERS: dict[str, Callable[..., object]] = {
    "percent": _figure(wording.percent),
    "decimal": _figure(wording.decimal),
    "fine": _figure(wording.fine),
    "signed": _figure(lambda value: format(value, "+z,.3f")),
    "points": _figure(lambda value: format(value * 100, "z.1f")),
    "ratio": _figure(lambda value: wording.ratio(value, FOUR_FIFTHS)),
    "number": _figure(wording.count),
    "group": wording.label,
    "pair": wording.pair,
    "as_choices": lambda values: [Choice(value, value) for value in values],
    "counted": counted,
    "moment": moment,
    "day": day,
    "days_until": days_until,
    "window_start": window_start,
    "plain": plain,
    "in_form_words": in_form_words,
}
