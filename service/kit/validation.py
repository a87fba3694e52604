"""Pydantic's findings about a request, as one message that names the field at fault."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fairness.core.errors import InputError, quote

M = TypeVar("M", bound=BaseModel)

_MOST_FAULTS = 5


def validated(schema: type[M], values: Mapping[str, object]) -> M:
    """Build a request from a form's or a command's values, refusing as the API does."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise explain_invalid(error.errors()) from None


def explain_invalid(faults: Sequence[Any], *, skip: int = 0) -> InputError:
    """`skip` drops leading parts of each location, such as FastAPI's `body` or `query`."""
    by_field: dict[str, list[Any]] = {}
    for fault in faults:
        by_field.setdefault(str(next(iter(fault["loc"][skip:]), "")), []).append(fault)
    shown = list(by_field.items())[:_MOST_FAULTS]
    detail = " ".join(_sentence(field, found, skip) for field, found in shown)
    field, found = shown[0]
    location = max((fault["loc"][skip:] for fault in found), key=len)
    return InputError("invalid_request", detail, field or None, location)


def _sentence(field: str, faults: list[Any], skip: int) -> str:
    # A union fails once per member; the deepest failure is the one that the caller meant.
    depth = max(len(fault["loc"]) for fault in faults)
    first = next(fault for fault in faults if len(fault["loc"]) == depth)
    name = f"`{field[:60]}`" if field else "The request body"
    name += "".join(f" item {part + 1}" for part in first["loc"][skip:] if isinstance(part, int))
    if first["type"] in ("missing", "extra_forbidden"):
        nested = f"{quote(first['loc'][-1])} in " if depth > skip + 1 else ""
        verdict = "required" if first["type"] == "missing" else "not a known field"
        return f"{nested}{name} is {verdict}."
    messages = dict.fromkeys(
        fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        for fault in faults
        if len(fault["loc"]) == depth
    )
    given = first["input"]
    shown = f" (got {quote(given)})" if isinstance(given, str | int | float) else ""
    expected = "; or ".join(list(messages)[:_MOST_FAULTS])
    return (
        f"{name}: {expected}{shown}." if field or first["type"] != "value_error" else f"{expected}."
    )
