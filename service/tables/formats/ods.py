"""What the workbook reader would get wrong in an OpenDocument file, or take too much memory for."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from xlsxwriter.utility import xl_col_to_name

from fairness.core.errors import quote
from service.kit.settings import Limits
from service.tables.formats.grid import check_sheet, damaged
from service.tables.formats.merges import Layout, Merge

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
# A cell also stores the text that it shows, which is the value of a code such as 00501 or an error.
_MISREAD = re.compile(
    rb"(<table:table-cell\b[^<>]*)(?=>\s*<text:p>(?:0[0-9][-0-9]*|#[A-Z][^<]*|Err:[0-9]+)</text:p>)"
)
_DURATION = re.compile(rb'office:time-value="(-?)PT([0-9]+)H([0-9]+)M([0-9.]+)S"')
_VALUE = re.compile(rb'\soffice:(?:string-)?value(?:-type)?="[^"]*"')


def prepare_ods(archive: zipfile.ZipFile, mended: Path, limits: Limits) -> dict[str, Layout]:
    """Describe each sheet. If the reader would misread cells, write a `mended` copy for it."""
    try:
        layouts = _layouts(archive, limits)
    except ElementTree.ParseError as error:
        raise damaged("workbook", quote(error)) from None
    content, changes = _MISREAD.subn(_as_shown, archive.read("content.xml"))
    content, durations = _DURATION.subn(rb'office:string-value="\1\2:\3:\4"', content)
    if changes or durations:
        with zipfile.ZipFile(mended, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
            for part in dict.fromkeys(archive.namelist()):
                copy.writestr(part, content if part == "content.xml" else archive.read(part))
    return layouts


def _as_shown(cell: re.Match[bytes]) -> bytes:
    if re.search(rb'office:(?:(?:date|time)-value|value="[^"]*\.)', cell[1]):
        return cell[1]
    return _VALUE.sub(b"", cell[1]) + b' office:value-type="string"'


def _count(element: ElementTree.Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))


def _layouts(archive: zipfile.ZipFile, limits: Limits) -> dict[str, Layout]:
    layouts, layout = {}, Layout([], [])
    row = column = width = 0
    held = spanned = 0  # the reader holds every sheet at once
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag in (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
                _describe(element, row, column, layout)
                column += _count(element, "columns-repeated")
                if any(key.startswith(_OFFICE) for key in element.attrib) or len(element):
                    width, spanned = max(width, column), -1
            elif element.tag == f"{_TABLE}table-row":
                row, column = row + _count(element, "rows-repeated"), 0
                spanned = row * width if spanned < 0 else spanned
                check_sheet(held + spanned, limits)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                layouts[element.get(f"{_TABLE}name", "")], layout = layout, Layout([], [])
                held, spanned, row, width = held + spanned, 0, 0, 0
    return layouts


def _describe(cell: ElementTree.Element, row: int, column: int, layout: Layout) -> None:
    rows, columns = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
    if rows * columns > 1:
        name = f"{xl_col_to_name(column)}{row + 1}"
        layout.merges.append(Merge(name, range(row, row + rows), range(column, column + columns)))
    if cell.get(f"{_TABLE}formula") and not (cell.get(f"{_OFFICE}value-type") or len(cell)):
        layout.unsaved.append((xl_col_to_name(column), row + 1))
