"""Lists come a page at a time. A cursor is the sort key of the last item seen."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from fairness.core.errors import InputError, quote
from service.kit.schemas import Request

T = TypeVar("T")
R = TypeVar("R")


class Paging(Request):
    limit: int = Field(default=50, ge=1, le=1000, description="Items per page.")
    cursor: str | None = Field(default=None, description="The previous page's `next_cursor`.")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None


def paginate(
    session: Session,
    query: Select[R],
    key: InstrumentedAttribute[Any],
    paging: Paging,
    present: Callable[[R], T],
    *,
    descending: bool = True,
) -> Page[T]:
    """Run `query` in the order of `key`, which must be unique, and present one page of it."""
    if paging.cursor:
        last = _read_cursor(paging.cursor, key)
        query = query.where(key < last if descending else key > last)
    query = query.order_by(key.desc() if descending else key).limit(paging.limit + 1)
    records = session.scalars(query).all()
    shown = records[: paging.limit]
    cursor = str(getattr(shown[-1], key.key)) if len(records) > len(shown) else None
    return Page(items=[present(record) for record in shown], next_cursor=cursor)


def _read_cursor(cursor: str, key: InstrumentedAttribute[Any]) -> str | int:
    if key.type.python_type is not int:
        return cursor
    if cursor.isascii() and cursor.isdigit() and len(cursor) < 10:
        return int(cursor)
    detail = f"The cursor {quote(cursor)} is not a `next_cursor` of this list."
    raise InputError("invalid_cursor", detail, "cursor")
