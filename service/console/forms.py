"""A form's fields as typed, read as a request's values, and the error to show beside one."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from fairness.core.errors import InputError, quote
from fairness.core.values import identity, number

# A list of outcomes is one control, whichever of its options is at fault.
_SAME_CONTROL = {
    f"{prefix}{option}": f"{prefix}favorable"
    for prefix in ("", "truth_")
    for option in ("unfavorable", "ignore")
}


class Form:
    """A blank field is an absent one, and reads as None."""

    def __init__(self, fields: Iterable[tuple[str, str]]) -> None:
        self.fields = [(name, value) for name, value in fields if value.strip()]
        self._values: dict[str, list[str]] = {}
        for name, value in self.fields:
            self._values.setdefault(name, []).append(value)
        self.error: InputError | None = None
        self.faulty_control: str | None = None

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Keep a refusal, to show with the form."""
        try:
            yield
        except InputError as error:
            self.error = error

    def claim_error(self, control: str) -> InputError | None:
        """The error, for the first control that belongs to the field at fault."""
        field = self.error and self.error.field
        if field and self.faulty_control is None:
            field = _SAME_CONTROL.get(field, field)
            if control == field or control.startswith(f"{field}."):
                self.faulty_control = control
                return self.error
        return None

    def texts(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def text(self, name: str) -> str | None:
        return next(iter(self.texts(name)), None)

    def trimmed(self, name: str) -> str | None:
        return (self.text(name) or "").strip() or None

    def required(self, name: str, what: str) -> str:
        if (text := self.text(name)) is None:
            raise InputError("invalid_request", f"Choose {what}.", name)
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
        parts = re.split(r",\s+|[;\s]+", (self.text(name) or "").strip(" ,;"))
        return [_number(part, name) for part in parts if part] or None

    def whole(self, name: str) -> int | None:
        text = self.trimmed(name)
        if text is not None and not re.fullmatch(r"-?[0-9]{1,15}", text):
            detail = f"{quote(text)} is not a whole number. Write digits only, such as 1200."
            raise InputError("invalid_number", detail, name)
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
        raise InputError("invalid_number", detail, field)
    return value


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Drop what was left blank, so that the request's own defaults hold."""
    return {name: value for name, value in values.items() if value not in (None, [], {})}
