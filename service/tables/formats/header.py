"""Which row names the columns, when a title or export details may stand above it."""

import re
from statistics import median_high, mode
from typing import NamedTuple

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import MISSING_NUMBERS, identity
from service.tables.formats.grid import empty_file

HEAD_ROWS = 100
_MOST_TITLE_ROWS = 20
_MOST_WIDE_TITLE_ROWS = 2
FIGURE = re.compile(r"\W*\d[\d\W]*")  # a number or a date, in any style
_CODE = re.compile(r"[A-Za-z]{1,8}[ _.]?\d[\w.]*")  # such as X1, Q12a or P9_005N
_UNIT = re.compile(
    r"[-%$€£¥]|\(\D+\)|\[\D+\]|(in )?(usd|eur|gbp|chf|years?|months?|days?|hours?|points|kg|cm)",
    re.IGNORECASE,
)


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> dict[int, str]:
        """The trimmed cells that are not empty, by position."""
        return {i: text for i, cell in enumerate(self.cells) if (text := cell.strip())}

    def shown(self) -> str:
        return quote(", ".join(self.filled.values()))


def find_header(
    head: list[Record], stated_row: int | None, notes: list[str], *, unit: str
) -> tuple[Record, int]:
    """Return the header, and the line after which data starts.

    `head` is the first records, from `stated_row` if that is given.
    """
    records = [record for record in head if record.filled]
    if stated_row and (not records or records[0].line != stated_row):
        detail = f"`header_row` is {stated_row:,}, but that {unit} is empty or past the end."
        raise InputError("invalid_header", detail, "header_row")
    if not records:
        raise empty_file()
    if stated_row == 0:
        width = mode(len(record.cells) for record in records)
        return Record(0, [f"column {number}" for number in range(1, width + 1)]), 0
    rows = [record.filled for record in records]
    index = 0 if stated_row else _header_index(rows, [record.line for record in records])
    if not stated_row and len(rows) > index + 2 and not _starts_with_units(rows[index + 1 :]):
        index += _prefer_next(records[index:], notes, unit)
    header = records[index]
    if index:
        notes.append(_skip_title(rows[:index], header, unit))
    elif stated_row and stated_row > 1:
        notes.append(f"Skipped everything above the header in {unit} {stated_row:,}.")
    if len(header.filled) > 1 and _looks_like_data(rows[index], rows[index + 1 :], share=0.75):
        doubt = (
            f"The header in {unit} {header.line:,} looks like a row of data: {header.shown()}. "
            "If it is one, set `header_row` to 0, which names the columns by number."
        )
        if not stated_row and len({identity(name) for name in rows[index].values()}) < len(
            rows[index]
        ):
            detail = f"{doubt} If not, set it to {header.line}."
            raise InputError("duplicate_column", detail, "header_row")
        notes.append(doubt)
    if len(header.filled) > 1 and _starts_with_units(rows[index + 1 :]):
        units = records[index + 1]
        notes.append(f"Skipped {unit} {units.line:,}, a row of units: {units.shown()}.")
        return header, units.line
    return header, header.line


def _prefer_next(records: list[Record], notes: list[str], unit: str) -> bool:
    """Whether the second record is the true header. If it only may be, note that."""
    header, row, *below = (record.filled for record in records)
    above_figures = strangers = figures = repeats = 0
    for position, cell in row.items():
        column = [each[position] for each in below if position in each]
        if cell in column or cell.lower() in MISSING_NUMBERS:
            repeats += 1
        elif FIGURE.fullmatch(cell):
            figures += 1
        elif _are_figures(column):
            above_figures += 1
        else:
            strangers += 0 < 3 * len(set(column)) <= len(column)
    are_codes = 2 * sum(bool(_CODE.fullmatch(cell)) for cell in header.values()) > len(header)
    is_weak = are_codes or bool(set(row) - set(header) - {0})
    if is_weak and above_figures > 1 and not figures + repeats:
        return True
    if len(row) > 1 and above_figures + strangers > (0 if is_weak else figures) and not repeats:
        notes.append(
            f"The header is {unit} {records[0].line:,}, but {unit} {records[1].line:,} may be it: "
            f"{records[1].shown()}. If so, set `header_row` to {records[1].line}."
        )
    return False


def _are_figures(column: list[str]) -> bool:
    return 2 * sum(bool(FIGURE.fullmatch(cell)) for cell in column) > len(column)


def _skip_title(above: list[dict[int, str]], header: Record, unit: str) -> str:
    """Return the note on the rows above the header, or refuse if they could be data."""
    if len(above) > _MOST_TITLE_ROWS or sum(len(row) > 2 for row in above) > _MOST_WIDE_TITLE_ROWS:
        detail = (
            f"The header seems to be {unit} {header.line:,}, {header.shown()}, but the rows above "
            "it look like a table too. Keep one table in the file, or set `header_row`."
        )
        raise InputError("ambiguous_header", detail, "header_row")
    shown = listing((", ".join(row.values()) for row in above), most=3)
    return (
        f"The header is {unit} {header.line:,}. Skipped above it: {shown}. "
        "Set `header_row` if that is wrong."
    )


def _starts_with_units(rows: list[dict[int, str]]) -> bool:
    """Whether the first row holds only units, each above a column of figures."""
    return len(rows) > 1 and all(
        _UNIT.fullmatch(cell) and any(FIGURE.fullmatch(row.get(i, "")) for row in rows[1:])
        for i, cell in rows[0].items()
    )


def _header_index(rows: list[dict[int, str]], lines: list[int]) -> int:
    """Take the first row that names every column; failing that, the first that names most."""
    usual = median_high(len(row) for row in rows)
    candidates = [i for i, row in enumerate(rows) if not _is_remark(row, usual)] or [0]
    for index in candidates:
        row, below = rows[index], rows[index + 1 :]
        if (
            _is_set_apart(lines[index:])
            and 1 < usual <= len(below[0])
            and _stands_out(below[0], below[1:])
        ):
            continue
        # A frame's index is often written as a first column with no name.
        unnamed = {position for each in below for position in each} - set(row) - {0}
        if not unnamed and 2 * len(row) > usual:
            if index == 0 or _stands_out(row, below):
                return index
            break
    index = next((i for i in candidates if 2 * len(rows[i]) > usual), 0)
    return 0 if _looks_like_data(rows[index], rows[index + 1 :]) else index


def _is_set_apart(lines: list[int]) -> bool:
    """Whether an empty line follows the first of these lines, and none the second."""
    return len(lines) > 2 and lines[1] > lines[0] + 1 and lines[2] == lines[1] + 1


def _is_remark(row: dict[int, str], usual: int) -> bool:
    first = next(iter(row.values()))
    labelled = first.endswith(":") and len(row) <= 2
    return labelled or (first.startswith("# ") and len(row) < usual)


def _stands_out(row: dict[int, str], below: list[dict[int, str]]) -> bool:
    """Whether `row` is all words, above some column of figures or of repeated values."""
    if any(FIGURE.fullmatch(cell) or cell.lower() in MISSING_NUMBERS for cell in row.values()):
        return False
    columns = {i: [each[i] for each in below if i in each and each != row] for i in row}
    return all(row[i] not in column for i, column in columns.items()) and any(
        len(set(column)) < len(column) or any(FIGURE.fullmatch(cell) for cell in column)
        for column in columns.values()
    )


def _looks_like_data(row: dict[int, str], below: list[dict[int, str]], share: float = 1) -> bool:
    others = [each for each in below if each != row]
    return share * len(row) <= sum(
        bool(FIGURE.fullmatch(cell)) or any(each.get(i) == cell for each in others)
        for i, cell in row.items()
    )
