"""Small files for the tests of reading."""

import io
import zipfile

import openpyxl


def workbook(merged=(), **sheets):
    """The bytes of a workbook with these rows. A sheet named `hidden…` is hidden.

    The `merged` ranges are those of the last sheet.
    """
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title.startswith("hidden") else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def one_column(cells, delimiter=","):
    """A CSV file whose column `x` holds these cells, beside one that is never empty."""
    return f"x{delimiter}y\n" + "".join(f'"{cell}"{delimiter}other\n' for cell in cells)


def values(table, name, kind):
    return table.select({name: kind}).collect().to_series().to_list()


def rows(table):
    return table.select(dict.fromkeys(table.names, "text")).collect().rows()


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return archive.getvalue()
