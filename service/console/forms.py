"""A form's fields as typed, read as a request's values, and the error to show beside one."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from urllib import parse

from fairness.core.errors import InputError, quote
from fairness.core.values import identity, number

Fields = list[tuple[str, str]]

# The control that stands for several of a request's fields.
_SAME_CONTROL = {"exclude": "features", "categorical": "features"} | {
    f"{prefix}{option}": f"{prefix}favorable"
    for prefix in ("", "truth_")
    for option in ("unfavorable", "ignore")
}


def control_at(field: str, *within: object) -> str:
    """A control is named after its place in the request, as in `reference.race`.

    So an error finds it, and an answer stays with its column when the file is changed.
    """
    parts = (parse.quote(identity(part) or "", safe="", errors="replace") for part in within)
    return ".".join([field, *(part.replace(".", "%2E") for part in parts)])


class Form:
    """A blank field is an absent one, and reads as None."""

    def __init__(self, fields: Iterable[tuple[str, str]]) -> None:
        self.fields: Fields = []
        self._values: dict[str, list[str]] = {}
        self._keys: dict[str, list[str]] = {}
        self.extend(fields)
        self.error: InputError | None = None
        self.notices: list[str] = []
        self.faulty_control: str | None = None
        self._shown: list[str] = []

    def extend(self, fields: Iterable[tuple[str, str]]) -> None:
        for name, value in fields:
            if value.strip():
                if name not in self._values:
                    above, _, key = name.rpartition(".")
                    self._keys.setdefault(above, []).append(key)
                self.fields.append((name, value))
                self._values.setdefault(name, []).append(value)

    def pop(self, name: str) -> str | None:
        self.fields = [pair for pair in self.fields if pair[0] != name]
        return next(iter(self._values.pop(name, ())), None)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Keep a refusal, to show with the form."""
        try:
            yield
        except InputError as error:
            self.error = error

    def error_at(self, control: str) -> InputError | None:
        self._shown.append(control)
        return self.error if control == self.faulty_control else None

    def place_error(self) -> None:
        """Of the controls that have asked for an error, choose the nearest to its location."""
        assert self.error
        found = [self._nearest(*self.error.location)] if self.error.location else []
        if (column := self.error.column) is not None:
            holders = (control for control in self._shown if self.holds(control, column))
            found += [self._nearest("bins", column), *holders, self._nearest("features")]
        self.faulty_control = next(filter(None, found), None)

    def _nearest(self, *location: str | int) -> str | None:
        field = str(location[0])
        place = control_at(_SAME_CONTROL.get(field, field), *location[1:])
        parts = place.split(".")
        # A location may hold more than a control's name does, such as the member of a union.
        around = [
            control
            for control in self._shown
            if (own := control.split("."))[0] == parts[0] and set(own) <= set(parts)
        ]
        inside = (control for control in self._shown if control.startswith(f"{place}."))
        return max(around, key=len, default=None) or next(inside, None)

    def keys_under(self, control: str) -> list[str]:
        """The columns or values that have an answer directly below `control`."""
        return [parse.unquote(key) for key in self._keys.get(control, ())]

    def texts(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def text(self, name: str) -> str | None:
        return next(iter(self.texts(name)), None)

    def trimmed(self, name: str) -> str | None:
        return (self.text(name) or "").strip() or None

    def required(self, name: str, what: str) -> str:
        if (text := self.text(name)) is None:
            raise refusal("invalid_request", f"Choose {what}.", name)
        return text

    def flag(self, name: str) -> bool:
        return name in self._values

    def holds(self, name: str, value: object) -> bool:
        """Compared as cells are, since a browser rewrites the line breaks of what it sends."""
        return any(identity(text) == identity(value) for text in self.texts(name))

    def number(self, name: str, *, or_word: str | None = None) -> float | str | None:
        text = self.trimmed(name)
        if text is None or identity(text) == or_word:
            return text and or_word
        return _number(text, name)

    def numbers(self, name: str) -> list[float] | None:
        parts = re.split(r",\s+|[;\s]+", " ".join(self.texts(name)).strip(" ,;"))
        return [_number(part, name) for part in parts if part] or None

    def whole(self, name: str) -> int | None:
        text = self.trimmed(name)
        if text is not None and not re.fullmatch(r"-?[0-9]{1,15}", text):
            detail = f"{quote(text)} is not a whole number. Write digits only, such as 1200."
            raise refusal("invalid_number", detail, name)
        return None if text is None else int(text)

    def period(self) -> dict[str, Any]:
        """The filters of a decision log. People mean the last day to be included."""
        since, until = self._midnight("since", 0), self._midnight("until", 1)
        if since and until and until <= since:
            raise InputError("invalid_period", "The last day is before the first.", "until")
        return {"version": self.whole("version"), "since": since, "until": until}

    def _midnight(self, name: str, days_later: int) -> datetime | None:
        if (text := self.trimmed(name)) is None:
            return None
        try:
            return datetime.combine(date.fromisoformat(text) + timedelta(days_later), time(), UTC)
        except (ValueError, OverflowError):
            detail = f"{quote(text)} is not a date. Write it as 2026-03-31."
            raise InputError("invalid_date", detail, name) from None


def refusal(code: str, detail: str, control: str) -> InputError:
    return InputError(code, detail, control, map(parse.unquote, control.split(".")))


def _number(text: str, field: str) -> float:
    try:
        value = number(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        detail = (
            f"{quote(text)} is not a number. Write decimals with a point, as in 0.05, and "
            "thousands without a mark. In a list, put a space between numbers."
        )
        raise refusal("invalid_number", detail, field)
    return value


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Drop what was left blank, so that the request's own defaults hold."""
    return {name: value for name, value in values.items() if value not in (None, [], {})}
