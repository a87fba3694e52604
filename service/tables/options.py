"""What a user can say about a file, where the file does not say it itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from fairness.core.errors import InputError, quote

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
SPACES = "space"


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    encoding: str | None = Field(
        default=None,
        description="The encoding of a text file, such as `cp1250`. "
        "UTF-8, UTF-16 and Windows-1252 are recognized without it.",
    )
    delimiter: str | None = Field(
        default=None,
        description="The character between cells, `tab`, or `space` for runs of spaces. "
        "Commas, semicolons, tabs and bars are recognized without it.",
    )
    header_row: int | None = Field(
        default=None,
        ge=0,
        description="The line of the file, or row of the sheet, that names the columns, from 1. "
        "With 0 there is none, and the columns are named by number.",
    )
    sheet: str | None = Field(
        default=None,
        description="The sheet of a workbook, by name or by position from 1. "
        "Needed when several sheets hold tables.",
    )
    decimal: DecimalMark | None = Field(
        default=None, description="The decimal mark, which settles numbers such as `1,234`."
    )
    date_order: DateOrder | None = Field(
        default=None,
        description="Day first (`dmy`) or month first (`mdy`), "
        "which settles dates such as `03/04/2026`.",
    )

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: object) -> object:
        """A form sends its untouched fields as empty text."""
        return None if value == "" else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{quote(encoding)} is not a known text encoding") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        if delimiter.lower() in ("tab", r"\t"):
            return "\t"
        if delimiter.lower() in (SPACES, "spaces"):
            return SPACES
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError("give one ASCII character other than a quote, `tab` or `space`")
        return delimiter

    def refuse(self, *fields: str, file_kind: str) -> None:
        """Refuse any of `fields` that is set, since it means nothing for this kind of file."""
        for field in fields:
            if getattr(self, field) is not None:
                detail = f"`{field}` does not apply to {file_kind}. Leave it out."
                raise InputError("inapplicable_option", detail, field)
