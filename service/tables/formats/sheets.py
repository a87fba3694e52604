"""What all spreadsheet formats share: which sheet to read, and how its cells become a table."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from service.kit.settings import Limits
from service.tables.formats.grid import Grid, column_names, empty_file
from service.tables.formats.header import HEAD_ROWS, Record, find_header
from service.tables.formats.margins import TOTAL, data_rows, numbered
from service.tables.formats.merges import Merge, fill_merges
from service.tables.options import ReadOptions

_FRAME_ROWS = 2**17
_CLOCK = re.compile(r"(\[?(h+|m+)\]?:)(mm:)?(mm|ss)(\.0+)?( am/pm)?|\[(h+|m+|s+)\]")
_CODE = re.compile(r"0[-0 ]*0")


class Shape(NamedTuple):
    visible: bool
    height: int
    width: int


def choose_sheet(
    names: list[str], shape_of: Callable[[str], Shape], wanted: str | None, notes: list[str]
) -> str:
    """Return the sheet asked for, or the only visible one that holds a table."""
    if wanted is not None:
        choices = {identity(position): name for position, name in enumerate(names, start=1)}
        choices |= {identity(name): name for name in names}
        if identity(wanted) not in choices:
            detail = f"There is no sheet {quote(wanted)}. The sheets are {listing(names)}."
            raise InputError("unknown_sheet", detail, "sheet")
        names = [choices[identity(wanted)]]
    ranks = {
        name: (shape.visible, shape.height > 1, shape.width > 1)
        for name in names
        if (shape := shape_of(name)).width
    }
    if not ranks:
        raise empty_file()
    best = max(ranks.values())
    rivals = [name for name, rank in ranks.items() if rank == best]
    if len(rivals) > 1:
        detail = f"Several sheets hold data: {listing(rivals)}. Set `sheet` to the one to read."
        raise InputError("ambiguous_sheet", detail, "sheet")
    if others := [name for name in ranks if name != rivals[0]]:
        notes.append(
            f"Read the sheet {quote(rivals[0])}. Skipped sheets that are hidden or hold no "
            f"table: {listing(others)}. Set `sheet` to read one of those."
        )
    return rivals[0]


def display(number_format: str) -> Callable[[float], str | None] | None:
    """How a format shows a number, if that makes it a code, a duration or a time of day."""
    pattern = re.sub(r'\[\$[^\]]*\]|[\\"]|;@$', "", number_format).lower()
    if _CLOCK.fullmatch(pattern):
        # Only a format in brackets counts past a day. Any other hides a date, which is kept.
        return lambda days: clock(days * 86_400) if "[" in pattern or 0 <= days < 2 else None
    if not _CODE.fullmatch(pattern):
        return None

    def code(number: float) -> str | None:
        digits = f"{number:.0f}".zfill(pattern.count("0"))
        if number < 0 or not number.is_integer() or len(digits) > pattern.count("0"):
            return None
        return pattern.replace("0", "{}").format(*digits)

    return code


def clock(seconds: float) -> str:
    minutes, rest = divmod(abs(round(seconds, 3)), 60)
    text = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:06.3f}".removesuffix(".000")
    return f"-{text}" if seconds < 0 else text


def sheet_grid(
    frame: pl.DataFrame,
    merges: list[Merge],
    options: ReadOptions,
    limits: Limits,
    notes: list[str],
    unsaved: Sequence[tuple[str, int]] = (),
) -> Grid:
    """`unsaved` has the column letters and the row of each formula that has no result."""
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    top = min(options.header_row - 1, frame.height) if options.header_row else filled.arg_max() or 0
    rows = enumerate(frame.slice(top, HEAD_ROWS).fill_null("").iter_rows(), start=top + 1)
    head = [Record(line, list(row)) for line, row in rows]
    header, last_row = find_header(head, options.header_row, notes, unit="row")
    _refuse_unsaved([cell for cell in unsaved if cell[1] >= header.line], frame)
    names = column_names(header.cells, limits, notes, f"The header in row {header.line:,}")
    frame = fill_merges(frame, merges, names, last_row, limits, notes)
    frames = numbered(frame, 1).slice(last_row).iter_slices(_FRAME_ROWS)
    return Grid(names, data_rows(frames, names, notes, unit="row"), notes, unit="row")


def _refuse_unsaved(unsaved: list[tuple[str, int]], frame: pl.DataFrame) -> None:
    """Such a cell would pass as empty, or as 0. Only a final total can do without."""
    ends_in_total = any(TOTAL.fullmatch(cell.strip()) for cell in frame.row(-1) if cell)
    names = [f"{left}{row}" for left, row in unsaved if not (ends_in_total and row == frame.height)]
    if names:
        detail = (
            f"The formulas in {listing(names)} have no saved result. Open the workbook in a "
            "spreadsheet program, recalculate it and save it, or replace them with values."
        )
        raise InputError("unsaved_formula", detail, "file")
