"""The stored description of a table. Every later release must be able to open it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from service.tables.options import DecimalMark

ColumnType = Literal["number", "category", "datetime", "text"]
Kind = Literal["number", "number_or_text", "category", "datetime", "id", "text"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ValueCount(_Frozen):
    value: str
    rows: int


class Column(_Frozen):
    name: str
    type: ColumnType
    missing: int = Field(description="Empty cells and, among numbers or dates, marks such as `NA`.")
    distinct: int = Field(description="Different values, not counting missing ones.")
    values: list[ValueCount] = Field(
        description="Every value, commonest first, if there are at most 200; otherwise a few."
    )
    identifier: bool = Field(default=False, description="Whether the column looks like an id.")
    problem: str | None = Field(
        default=None, description="Why the column cannot be used as its type, and what to do."
    )
    possibly_missing: list[str] = Field(
        default=[], description="Values among numbers that may belong in `missing`."
    )


class NumberStyle(_Frozen):
    """How one column writes its numbers."""

    plain: bool = False  # every cell is missing, or a number as a program would write it
    decimal: DecimalMark = "."
    unit: str = ""  # `%`, a currency, or nothing
    ambiguous: str | None = None  # a cell that has two readings, if nothing settles them


class DateStyle(_Frozen):
    """How one column writes its dates."""

    formats: tuple[str, ...] = ()
    ambiguous: str | None = None


class Reading(_Frozen):
    """Where a column's text is in the Parquet file, and how to read it."""

    key: str
    numbers: NumberStyle = NumberStyle()
    dates: DateStyle = DateStyle()
    estimated: bool = False  # added by an estimate of groups
    missing: tuple[str, ...] = Field(default=(), exclude=True)  # as one request lists them


class Profile(_Frozen):
    format_version: Literal[1] = 1
    rows: int
    notes: list[str]
    columns: list[Column]
    readings: list[Reading]  # one per column
    erased_rows: int = 0
    upload_sha256: str | None = None  # once an erasure has changed the table
    id_columns: list[str] = []  # those known at that erasure
