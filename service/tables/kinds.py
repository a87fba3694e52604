"""A column's cells as the kind that a caller asks for, and the refusal where they are not."""

import polars as pl
import pyarrow.parquet as pq

from fairness.core.errors import InputError, quote
from fairness.data.missing import blanked
from service.tables import cells
from service.tables.dates import as_datetime
from service.tables.numbers import as_label, as_number
from service.tables.profile import ColumnType, Kind, Reading

_CELLS_SHOWN = 5
_CELL_WIDTH = 60


def typed(raw: pl.Expr, kind: Kind, reading: Reading, column_type: ColumnType) -> pl.Expr:
    # Among plain numbers a word is empty anyway, and the numbers are quicker to compare.
    text = cells.trimmed(raw) if kind == "number" and reading.numbers.plain else _text(raw, reading)
    match kind:
        case "text":
            return raw
        case "number":
            return blanked(_parsed(text, kind, reading), reading.missing, numeric=True)
        case "datetime":
            return _parsed(text, kind, reading)
        case "number_or_text":
            number = as_number(text, reading.numbers).cast(pl.String)
            either = pl.coalesce(number, cells.unless_marked_missing(text))
            return blanked(either, reading.missing, numeric=False)
        case "category" if column_type == "number":
            return as_label(cells.unless_marked_missing(text), reading.numbers)
        case "category" if column_type == "datetime":
            return cells.unless_marked_missing(text)
        case _:
            return text


def _text(raw: pl.Expr, reading: Reading) -> pl.Expr:
    return blanked(cells.trimmed(raw), reading.missing, numeric=False)


def _parsed(text: pl.Expr, kind: Kind, reading: Reading) -> pl.Expr:
    if kind == "number":
        return as_number(text, reading.numbers)
    return as_datetime(text, reading.dates)


def _unreadable(raw: pl.Expr, kind: Kind, reading: Reading) -> pl.Expr:
    text = _text(raw, reading)
    return _parsed(text, kind, reading).is_null() & ~text.str.contains(cells.MISSING_MARK)


def cell_error(raw: pl.Expr, kind: Kind, reading: Reading, name: str) -> pl.Expr:
    """Say why each cell is not a number or date; null where it is one, or is missing."""
    message = pl.concat_str(
        pl.lit(f"Column {quote(name)} holds '"),
        raw.str.strip_chars().str.head(_CELL_WIDTH),
        pl.lit(f"', which is not {_expected(kind, reading)}."),
    )
    return pl.when(_unreadable(raw, kind, reading)).then(message)


def _expected(kind: Kind, reading: Reading) -> str:
    if kind == "datetime":
        return "a date"
    unit = reading.numbers.unit
    noun = "a percentage" if unit == "%" else f"an amount in {unit}" if unit else "a finite number"
    return f"{noun} with a decimal comma" if reading.numbers.decimal == "," else noun


def ambiguity(name: str, kind: Kind, reading: Reading) -> InputError | None:
    """Return the refusal of a column that could be read as this kind in two ways."""
    if kind in ("number", "number_or_text") and (cell := reading.numbers.ambiguous):
        mark = "comma" if "," in cell else "point"
        return InputError(
            "ambiguous_number",
            f"In column {quote(name)}, the {mark} in {quote(cell)} could mark decimals or "
            "thousands, and nothing in the column settles it. "
            "Upload the file again with `decimal` set to its decimal mark, `.` or `,`.",
            "decimal",
        )
    if kind == "datetime" and (cell := reading.dates.ambiguous):
        return InputError(
            "ambiguous_date",
            f"In column {quote(name)}, {quote(cell)} could have the day or the month first, and "
            "nothing in the column settles it. "
            "Upload the file again with `date_order` set to `dmy` or `mdy`.",
            "date_order",
        )
    return None


def bad_cells(file: pq.ParquetFile, name: str, kind: Kind, reading: Reading) -> str | None:
    """Describe the first cells that are not numbers or dates, if there are any."""
    found: list[str] = []
    first_row = 1
    for piece in cells.slices(file, reading.key):
        bad = piece.with_row_index("row", first_row).filter(_unreadable(cells.TEXT, kind, reading))
        shown = bad.head(_CELLS_SHOWN + 1).iter_rows()
        found += [f"{quote(cell.strip())} in {cells.place(file, row)}" for row, cell in shown]
        first_row += piece.height
        if len(found) > _CELLS_SHOWN:
            found[_CELLS_SHOWN:] = ["and more"]
            break
    if not found:
        return None
    advice = (
        "Correct or empty those cells, or list in `missing` any that mean no value. "
        "In a fit, you can instead list the column in `categorical` or in `exclude`."
        if kind == "number"
        else "Write them as dates, such as 2026-03-31, or empty them."
    )
    return (
        f"Column {quote(name)} has cells that are not {_expected(kind, reading)}: "
        f"{', '.join(found)}. {advice}"
    )
