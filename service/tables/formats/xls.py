"""One sheet of an Excel 97-2003 workbook."""

import io
from pathlib import Path
from typing import Any

import polars as pl
import xlrd

from fairness.core.errors import InputError, quote
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.grid import Grid, check_sheet, damaged, unsupported
from service.tables.formats.merges import Merge
from service.tables.formats.sheets import Shape, choose_sheet, display, sheet_grid
from service.tables.options import ReadOptions


def read_xls(source: Path, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("delimiter", "encoding", file_kind="a workbook")
    content, notes = source.read_bytes(), list[str]()
    if "EncryptedPackage".encode("utf-16-le") in content:
        raise unsupported("a password-protected workbook")
    try:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
        names = book.sheet_names()
        chosen = choose_sheet(names, lambda n: _shape(book.sheet_by_name(n)), options.sheet, notes)
        sheet = book.sheet_by_name(chosen)
        check_sheet(sheet.nrows * sheet.ncols, limits)
        frame = _cell_text(book, sheet, options.decimal or ".")
    except InputError:
        raise
    except Exception as error:  # the library lets damage surface as any error at all
        raise damaged("xls workbook", quote(error, width=120)) from None
    merges = [
        Merge(xlrd.cellname(top, left), range(top, bottom), range(left, right))
        for top, bottom, left, right in sheet.merged_cells
    ]
    return sheet_grid(frame, merges, options, limits, notes)


def _shape(sheet: Any) -> Shape:
    """A cell that only has a format does not count."""
    rows = (sheet.row_values(row) for row in range(sheet.nrows))
    widths = [width for row in rows if (width := len(row) - row.count(""))]
    return Shape(sheet.visibility == 0, len(widths), max(widths, default=0))


def _cell_text(book: Any, sheet: Any, decimal: str) -> pl.DataFrame:
    displays = [display(book.format_map[each.format_key].format_str) for each in book.xf_list]

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "true" if cell.value else "false"
        if isinstance(cell.value, str):
            return cell.value
        if (show := displays[int(cell.xf_index)]) and (shown := show(cell.value)):
            return shown
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:  # the year 10000
            return str(xlrd.xldate_as_datetime(cell.value, book.datemode)).removesuffix(" 00:00:00")
        return repr(cell.value).removesuffix(".0").replace(".", decimal)

    rows = [[*map(text, row), *[""] * (sheet.ncols - len(row))] for row in sheet.get_rows()]
    frame = pl.DataFrame(rows, cells.schema(sheet.ncols), orient="row")
    return frame.select(cells.storable(pl.all()))
