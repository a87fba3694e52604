"""One sheet of an xlsx or OpenDocument workbook."""

import re
from functools import lru_cache
from pathlib import Path

import fastexcel
import polars as pl
import pyarrow as pa

from fairness.core.errors import quote
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.archives import open_zip
from service.tables.formats.grid import (
    Grid,
    check_limit,
    damaged,
    float_text,
    unsupported,
    with_stated_mark,
)
from service.tables.formats.ods import prepare_ods
from service.tables.formats.sheets import Shape, choose_sheet, sheet_grid
from service.tables.formats.xlsx import prepare_xlsx
from service.tables.options import ReadOptions

_MIDNIGHT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[ T]00:00:00$"
_ERROR_TEXT = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?"}


def read_workbook(source: Path, scratch: Path, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("delimiter", "encoding", file_kind="a workbook")
    mended = scratch / "mended"
    with open_zip(source, limits) as archive:
        if "xl/workbook.xml" in archive.namelist():
            layouts = prepare_xlsx(archive, mended, limits)
        elif "content.xml" in archive.namelist():
            layouts = prepare_ods(archive, mended, limits)
        else:
            raise unsupported("an archive within an archive, or a document that is not xlsx or ods")
    notes: list[str] = []
    try:
        # Given bytes, the reader goes by the content and not by the file's name.
        book = fastexcel.read_excel((mended if mended.exists() else source).read_bytes())
        load = lru_cache(1)(lambda name: _load(book, name, "string"))
        names = book.sheet_names
        sheet = load(choose_sheet(names, lambda name: _shape(load(name)), options.sheet, notes))
        check_limit(sheet.width, limits, "max_columns")
        frame = _cell_text(book, sheet, options)
    except (fastexcel.FastExcelError, pa.ArrowException) as error:
        raise damaged("workbook", quote(str(error).partition("\n")[0], width=120)) from None
    merges, unsaved = layouts.get(sheet.name, ([], []))
    left = sheet.selected_columns[0].absolute_index  # the reader drops empty first columns
    merges = [
        merge._replace(columns=range(merge.columns.start - left, merge.columns.stop - left))
        for merge in merges
    ]
    return sheet_grid(frame, merges, options, limits, notes, unsaved)


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _shape(sheet: fastexcel.ExcelSheet) -> Shape:
    return Shape(sheet.visible == "visible", sheet.height, sheet.width)


def _cell_text(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, options: ReadOptions
) -> pl.DataFrame:
    batch, errors = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    # The reader's text rounds to nine decimals, so the numbers are read again as numbers.
    floats = _load(book, sheet.name, "float").to_polars().get_columns()
    # Only cells stored as numbers can be read as booleans, which tells 1.234 from "1.234".
    stored = _load(book, sheet.name, "boolean").to_polars() if options.decimal == "," else None

    for position, (rows, spellings) in _error_cells(errors).items():
        columns[position] = columns[position].scatter(rows, spellings)
    texts = []
    for position, (column, exact) in enumerate(zip(columns, floats, strict=True)):
        text = cells.storable(pl.lit(column)).str.replace(_MIDNIGHT, "$1")
        rounded = text.cast(pl.Float64, strict=False)
        was_rounded = (rounded != pl.lit(exact)) & rounded.is_finite()
        text = pl.when(was_rounded).then(float_text(pl.lit(exact))).otherwise(text)
        if stored is not None:
            is_number = pl.lit(stored.to_series(position)).is_not_null() & rounded.is_not_null()
            text = pl.when(is_number).then(with_stated_mark(text, options)).otherwise(text)
        texts.append(text.alias(cells.key(position)))
    return pl.select(texts)


def _error_cells(errors: fastexcel.CellErrors | None) -> dict[int, tuple[list[int], list[str]]]:
    """Per column, the rows that hold an error such as #DIV/0!, which must not pass as empty."""
    found: dict[int, tuple[list[int], list[str]]] = {}
    for error in errors.errors if errors else []:
        if kind := re.search(r"Error\((\w+)\)", error.detail):
            row, position = error.offset_position
            rows, spellings = found.setdefault(position, ([], []))
            rows.append(row)
            spellings.append(_ERROR_TEXT.get(kind[1], f"#{kind[1].upper()}!"))
    return found
