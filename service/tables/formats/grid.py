"""What every reader returns, and the refusals that readers share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from service.kit.errors import TooLargeError
from service.kit.settings import Limits
from service.tables.options import ReadOptions

_EXCESS = {
    "max_upload_bytes": "is larger than the {:,} bytes",
    "max_unpacked_bytes": "unpacks to more than the {:,} bytes",
    "max_unpacked_ratio": "unpacks to more than the {:,} times its size",
    "max_columns": "has more than the {:,} columns",
    "max_cell_bytes": "has a cell of more than the {:,} bytes",
    "max_header_bytes": "has a header of more than the {:,} bytes",
    "max_sheet_cells": "has a sheet that spans more than the {:,} cells",
}
# A sheet is held as the whole rectangle up to its last cell, at this many bytes a cell.
_CELL_BYTES = 32
_LONGEST_NAME = 1_000


@dataclass(frozen=True)
class Grid:
    """A file's cells as text."""

    names: list[str]  # empty for a column that the header does not name
    frames: Iterator[pl.DataFrame]  # in `cells.schema`, with null for an empty cell
    notes: list[str]  # complete once `frames` is exhausted
    points_are_usual: bool = True  # whether this format suggests that `1.234` is a fraction
    unit: str | None = None  # `line` or `row`, if frames also have each row's number, as `line`


def column_names(header: Sequence[str], limits: Limits, notes: list[str], where: str) -> list[str]:
    """Tidy the header's cells, and number each name that comes again."""
    check_limit(len(header), limits, "max_columns")
    check_limit(len("".join(header).encode(errors="replace")), limits, "max_header_bytes")
    names = [" ".join(cell.replace("\0", "").split()) for cell in header]
    taken = {identity(name) for name in names}
    seen: Counter[str | None] = Counter()
    for position, name in enumerate(names, start=1):
        if len(name) > _LONGEST_NAME:
            detail = (
                f"{where} gives column {position} a name of more than {_LONGEST_NAME:,} "
                f"characters: {quote(name)}. Check that the file is a table."
            )
            raise InputError("invalid_header", detail, "file")
        key = identity(name)
        seen[key] += 1
        if key and seen[key] > 1:
            while identity(numbered := f"{name} ({seen[key]})") in taken:
                seen[key] += 1
            names[position - 1] = numbered
            notes.append(
                f"Column {position} repeats the name {quote(name)}, "
                f"and is called {quote(numbered)}."
            )
    return names


def float_text(values: pl.Expr) -> pl.Expr:
    """Write floats exactly, and whole ones as integers, since they may be ids."""
    return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")


def with_stated_mark(numbers: pl.Expr, options: ReadOptions) -> pl.Expr:
    """Write a format's own numbers like its text, so that `decimal` cannot misread them."""
    return numbers.str.replace(".", options.decimal or ".", literal=True)


def check_limit(amount: int, limits: Limits, setting: str) -> None:
    if amount > (most := getattr(limits, setting)):
        raise TooLargeError(
            "too_many_columns" if setting == "max_columns" else "file_too_large",
            f"The file {_EXCESS[setting].format(most)} that `{setting}` allows. "
            f"Leave out what is not needed, or raise EVENHAND_{setting.upper()}.",
            "file",
        )


def check_sheet(cells: int, limits: Limits) -> None:
    check_limit(cells * _CELL_BYTES, limits, "max_unpacked_bytes")
    check_limit(cells, limits, "max_sheet_cells")


def empty_file() -> InputError:
    return InputError("empty_file", "The file is empty. It needs a header and rows.", "file")


def damaged(what: str, where: str) -> InputError:
    detail = f"The {what} is truncated or damaged ({where}). Export or copy it again."
    return InputError("damaged_file", detail, "file")


def unsupported(what: str) -> InputError:
    detail = f"The file is {what}. Save it as CSV, xlsx, Parquet or JSON Lines."
    return InputError("unsupported_format", detail, "file")
