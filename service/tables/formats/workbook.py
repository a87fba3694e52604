"""One sheet of an Excel workbook (xlsx)."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import fastexcel
import polars as pl
import pyarrow as pa

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.grid import (
    Grid,
    check_limit,
    column_names,
    damaged,
    empty_file,
    float_text,
    unsupported,
    with_stated_mark,
)
from service.tables.formats.header import HEAD_ROWS, Record, find_header
from service.tables.formats.margins import data_rows, numbered
from service.tables.formats.merges import CELL_BYTES, column_number, fill_merges, find_merges
from service.tables.options import ReadOptions

_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^/<>])?>"""
_MIDNIGHT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$"
_ERROR_TEXT = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?"}
_FRAME_ROWS = 2**17


def read_workbook(source: Path, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("delimiter", "encoding", file_kind="a workbook")
    _check_archive(source, limits)
    notes: list[str] = []
    try:
        # Given bytes, the reader goes by the content and not by the file's name.
        book = fastexcel.read_excel(source.read_bytes())
        sheet = _choose_sheet(book, options.sheet, notes)
        check_limit(sheet.width, limits, "max_columns")
        frame = _cell_text(book, sheet, options)
    except (fastexcel.FastExcelError, pa.ArrowException) as error:
        raise damaged("workbook", quote(str(error).partition("\n")[0], width=120)) from None

    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    top = min(options.header_row - 1, frame.height) if options.header_row else filled.arg_max() or 0
    rows = enumerate(frame.slice(top, HEAD_ROWS).fill_null("").iter_rows(), start=top + 1)
    head = [Record(line, list(row)) for line, row in rows]
    header, last_row = find_header(head, options.header_row, notes, unit="row")
    names = column_names(header.cells, limits, f"The header in row {header.line:,}")
    merges = find_merges(source, sheet.name, sheet.selected_columns[0].absolute_index)
    frame = fill_merges(frame, merges, names, last_row, limits, notes)
    return Grid(names, data_rows(_frames(frame, last_row), names, notes, unit="row"), notes)


def _frames(frame: pl.DataFrame, rows_above: int) -> Iterator[pl.DataFrame]:
    return numbered(frame, 1).slice(rows_above).iter_slices(_FRAME_ROWS)


def _check_archive(source: Path, limits: Limits) -> None:
    """Unpack every part once, unkept, so that the reader meets no more than the limit."""
    try:
        with zipfile.ZipFile(source) as archive:
            parts = archive.infolist()
            if "xl/workbook.xml" not in archive.namelist():
                raise unsupported("a zip archive, or a spreadsheet that is not xlsx")
            check_limit(sum(part.file_size for part in parts), limits, "max_unpacked_bytes")
            for part in parts:
                with archive.open(part) as content:
                    check_limit(_cells_spanned(content) * CELL_BYTES, limits, "max_unpacked_bytes")
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise damaged("workbook", quote(error, width=120)) from None


def _cells_spanned(content: IO[bytes]) -> int:
    rows = columns = 0
    unfinished = b""
    while block := content.read(2**22):
        xml = pl.Series([(unfinished + block).decode("latin-1")])
        unfinished = block[-256:]
        tags = xml.str.extract_all(_FILLED_CELL).explode().drop_nulls()
        letters = tags.str.extract(r"""\sr=.([A-Za-z]+)""").unique()
        columns = max([columns, *(column_number(each) for each in letters)])
        last = tags.str.extract(r"""\sr=.[A-Za-z]+([0-9]{1,12})""").cast(pl.Int64).top_k(1)
        rows = max([rows, *last])
    return rows * columns


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | None, notes: list[str]
) -> fastexcel.ExcelSheet:
    """Return the sheet asked for, or the only visible one that holds a table."""
    names = book.sheet_names
    if wanted is not None:
        choices = {identity(position): name for position, name in enumerate(names, start=1)}
        choices |= {identity(name): name for name in names}
        if identity(wanted) not in choices:
            detail = f"There is no sheet {quote(wanted)}. The sheets are {listing(names)}."
            raise InputError("unknown_sheet", detail, "sheet")
        return _load(book, choices[identity(wanted)], "string")

    chosen, best, rivals, others = None, (False, False, False), [], []
    for name in names:
        sheet = _load(book, name, "string")
        if sheet.width == 0:
            continue
        others.append(name)
        rank = (sheet.visible == "visible", sheet.height > 1, sheet.width > 1)
        if chosen is None or rank > best:
            chosen, best, rivals = sheet, rank, [name]
        elif rank == best:
            rivals.append(name)
    if chosen is None:
        raise empty_file()
    if len(rivals) > 1:
        detail = f"Several sheets hold data: {listing(rivals)}. Set `sheet` to the one to read."
        raise InputError("ambiguous_sheet", detail, "sheet")
    others.remove(chosen.name)
    if others:
        notes.append(
            f"Read the sheet {quote(chosen.name)}. Skipped sheets that are hidden or hold no "
            f"table: {listing(others)}. Set `sheet` to read one of those."
        )
    return chosen


def _cell_text(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, options: ReadOptions
) -> pl.DataFrame:
    if sheet.width == 0:
        raise empty_file()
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
