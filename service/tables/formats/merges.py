"""A sheet's merged cells, which show one value over a range but store it only in the first cell."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from fairness.core.errors import quote
from service.kit.settings import Limits
from service.tables.formats.grid import check_limit, damaged
from service.tables.formats.margins import TOTAL

# The reader holds the whole rectangle up to a sheet's last cell, at this many bytes a cell.
CELL_BYTES = 32
_CELL = rb"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})"
_MERGE = re.compile(rb"""mergeCell\s+ref\s*=\s*["'](%b:%b)["']""" % (_CELL, _CELL))


class Merge(NamedTuple):
    name: str
    rows: range
    columns: range


def column_number(letters: str) -> int:
    return sum((ord(each) - 64) * 26**i for i, each in enumerate(reversed(letters[:8].upper())))


def find_merges(source: Path, sheet: str, first_column: int) -> list[Merge]:
    """The sheet's merged ranges. Rows count from 0, and columns from `first_column`."""
    found: dict[bytes, Merge] = {}
    with zipfile.ZipFile(source) as archive, archive.open(_part(archive, sheet)) as content:
        unfinished = b""
        while block := content.read(2**22):
            for name, left, top, right, bottom in _MERGE.findall(unfinished + block):
                start, end = (column_number(each.decode()) - first_column for each in (left, right))
                rows = range(int(top) - 1, int(bottom))
                found[name] = Merge(name.decode(), rows, range(start - 1, end))
            unfinished = block[-256:]
    return [merge for merge in found.values() if merge.rows and merge.columns]


def _part(archive: zipfile.ZipFile, sheet: str) -> str:
    """Where in the archive a sheet is. Like the reader, this ignores the case of paths."""
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    try:
        book, links = (
            ElementTree.fromstring(archive.read(parts[f"xl/{name}"]))
            for name in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        path = PurePosixPath("/" if target.startswith("xl/") else "/xl", target)
        return parts[str(path).lstrip("/").lower()]
    except (ElementTree.ParseError, KeyError, StopIteration, ValueError):
        raise damaged("workbook", f"its index does not lead to {quote(sheet)}") from None


def fill_merges(
    frame: pl.DataFrame,
    merges: list[Merge],
    names: list[str],
    rows_above: int,
    limits: Limits,
    notes: list[str],
) -> pl.DataFrame:
    """Copy each merged value below the header to the empty cells of its range."""
    merges = [
        merge
        for merge in merges
        if rows_above <= merge.rows.start < frame.height and 0 <= merge.columns.start < frame.width
    ]
    if not merges:
        return frame
    # The last rows may hold nothing but their share of a merged cell.
    height = max(frame.height, *(merge.rows.stop for merge in merges))
    area = sum(len(merge.rows) * len(merge.columns) for merge in merges)
    check_limit(max(area, height * frame.width) * CELL_BYTES, limits, "max_unpacked_bytes")
    columns = pl.concat([frame, frame.clear(height - frame.height)]).get_columns()
    filled = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    named = {position for position, name in enumerate(names) if name}

    covered = np.zeros(height, dtype=np.int64)
    for merge in merges:
        covered[merge.rows.start + 1 : merge.rows.stop] += len(named.intersection(merge.columns))
    # A row that is merged with the one above in every column only makes that one taller.
    own_row = (covered < len(named)).tolist()

    copies: defaultdict[int, dict[int, str]] = defaultdict(dict)
    used = []
    for merge in merges:
        top, left = merge.rows.start, merge.columns.start
        value, across = columns[left][top], sorted(named.intersection(merge.columns) | {left})
        # A banner or a total across columns must still be known for what it is.
        if value is None or (
            len(across) > 1 and (filled[top] == 1 or TOTAL.fullmatch(value.strip()))
        ):
            continue
        rows = [row for row in merge.rows if own_row[row]]
        if len(rows) * len(across) > 1:
            used.append(merge.name)
            for position in across:
                copies[position].update(dict.fromkeys(rows, value))
    for position, values in copies.items():
        column = columns[position]
        copied = column.clear(height).scatter(sorted(values), [values[r] for r in sorted(values)])
        columns[position] = column.fill_null(copied)
    if used:
        notes.append(
            f"Merged cells, such as {used[0]}, gave their value to each cell of their range: "
            f"{len(used):,}."
        )
    return pl.DataFrame(columns)
