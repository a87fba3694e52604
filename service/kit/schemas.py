"""The shapes that requests and answers of every feature share."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StrictBool,
    StrictInt,
    StrictStr,
)

from fairness.core.values import Value
from service.kit.errors import TooLargeError
from service.kit.settings import Limits

T = TypeVar("T")

Label = StrictStr | StrictBool | StrictInt | Annotated[float, Field(allow_inf_nan=False)]
"""A value of an outcome or sensitive column, as a caller names it."""


def label_text(label: Value) -> str:
    """A label where only text fits. A boolean is spelled as JSON and Polars spell it."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def _not_a_number(given: object) -> object:
    """Pydantic would read 2026, or 20261224, as that many seconds into 1970."""
    if isinstance(given, int | float) or re.fullmatch(r"[-+\d.][\d.]*", str(given)):
        raise ValueError("give a date or a time, such as 2026-12-24 or 2026-12-24T09:30:00Z")
    return given


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("the year must be from 1970 to 8999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[
    datetime,
    BeforeValidator(_not_a_number),
    AfterValidator(_in_utc),
    Field(description="UTC unless it says."),
]

VersionNumber = Annotated[StrictInt, Field(ge=1, lt=2**31)]


def _failing_fast(schema: Any) -> Any:
    """Stop at a list's first bad item: a million faults would take a gigabyte to describe."""
    if isinstance(schema, dict) and schema.get("type") in ("list", "dict"):
        schema["fail_fast"] = True
    if isinstance(schema, dict | list | tuple):
        for part in schema.values() if isinstance(schema, dict) else schema:
            _failing_fast(part)
    return schema


Trial = Annotated[
    StrictBool, Field(description="Log it as no real decision: audits and the monitor skip it.")
]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it may not be blank")
    return text.strip()


Words = Annotated[StrictStr, Field(min_length=1, max_length=2_000), AfterValidator(_not_blank)]
"""What a person writes for another to read."""


class FailingFast(BaseModel):
    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return _failing_fast(handler(source))


class Request(FailingFast):
    """A request body. Unknown fields are refused, so that a typing slip is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Created(BaseModel):
    """An answer about something that a caller made."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    created_at: datetime
    created_by: str

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """Build the answer from a record that keeps the rest of it as JSON in `result`."""
        own = {name: getattr(record, name) for name in Created.model_fields}
        return cls.model_validate(record.result | own)


def example(**body: Any) -> ConfigDict:
    """The configuration that shows `body` as a request's example in the API reference."""
    return ConfigDict(json_schema_extra={"examples": [body]})


def check_record_count(count: int, limits: Limits, field: str) -> None:
    if count > limits.max_records:
        raise TooLargeError(
            "too_many_records",
            f"`{field}` holds {count:,} items, more than the {limits.max_records:,} that "
            "EVENHAND_MAX_RECORDS allows in one call. Send fewer at a time.",
            field,
        )


def as_list(value: T | list[T] | None) -> list[T]:
    """Read a field that takes one value or a list of them."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
