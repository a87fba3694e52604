"""The rows below a header that are not data: empty ones, the header again, totals and footers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from fairness.core.errors import InputError
from service.tables.formats.header import FIGURE, Record

TOTAL = re.compile(
    r"((grand |sub-? ?)?totals?|sum|summe|gesamt|totaal|totale"
    r"|(total|(total )?(number|no\.?) of) (cases|rows|records|count|number|people|persons|loans"
    r"|applicants|applications|candidates|employees|students|accounts|customers|amount)) ?:?",
    re.IGNORECASE,
)
_FOOTER = re.compile(
    r"(source|notes?) ?:|(generated|exported|printed|created|report run) (on|by|at|from|\d)"
    r"|page \d|end of |confidential|total\b.*\d|\(?\d[\d,.]* (rows?|records?)\b|# |```|\x1a",
    re.IGNORECASE,
)
_MOST_FOOTER_ROWS = 20
_LOCATION = ["line", "ragged", "position"]


def numbered(frame: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Add what `data_rows` needs to whole rows on consecutive lines."""
    line = pl.int_range(first_line, first_line + frame.height)
    return frame.with_columns(line=line, ragged=pl.lit(None, pl.Int64))


def data_rows(
    frames: Iterable[pl.DataFrame], names: list[str], notes: list[str], *, unit: str
) -> Iterator[pl.DataFrame]:
    """Yield the rows that are data, refuse ragged ones, and note all that is skipped.

    Besides its cells a row has `line`, and `ragged`: its count of cells, if not the header's.
    """
    fillers = {"empty rows": [""] * len(names)}
    # In a lone column, the header's word or `Total` may well be a value.
    is_lone = sum(map(bool, names)) == 1
    if not is_lone:
        fillers["rows that repeat the header"] = names
    skipped: Counter[str] = Counter()
    held: list[pl.DataFrame] = []  # the latest rows, which may prove to be the footer
    position = 0
    for frame in frames:
        rows = frame.with_columns(position=pl.int_range(position, position + frame.height))
        position += frame.height
        # The first column rules out nearly all rows.
        suspects = rows.filter(_trimmed(0).is_in(["", names[0]]))
        for what, words in fillers.items():
            if len(found := _rows_spelling(suspects, words)):
                skipped[what] += len(found)
                rows = rows.filter(~pl.col("position").is_in(found.implode()))
        held.append(rows)
        while sum(each.height for each in held[1:]) > _MOST_FOOTER_ROWS:
            yield _whole_rows(held.pop(0), len(names))
    notes += [f"Skipped {what}: {count:,}." for what, count in skipped.items()]
    if held:
        rows = pl.concat(held)
        footer = [] if is_lone else _footer(rows, len(names))
        notes += [
            f"Skipped {unit} {row.line:,}, a total or footer: {row.shown()}." for row in footer
        ]
        yield _whole_rows(rows.head(rows.height - len(footer)), len(names))


def _trimmed(position: int) -> pl.Expr:
    return pl.nth(position).str.strip_chars().fill_null("")


def _rows_spelling(rows: pl.DataFrame, words: list[str]) -> pl.Series:
    """Find the rows whose cells are `words`."""
    if not rows.is_empty():
        cells = (_trimmed(position) == word for position, word in enumerate(words))
        rows = rows.filter(pl.all_horizontal(pl.col("ragged").fill_null(0) <= len(words), *cells))
    return rows["position"]


def _whole_rows(rows: pl.DataFrame, width: int) -> pl.DataFrame:
    if rows["ragged"].count():
        row = rows.drop_nulls("ragged").row(0, named=True)
        advice = (
            "Put quotes around a cell that holds the delimiter"
            if row["ragged"] > width
            else "Complete or delete that line"
        )
        raise InputError(
            "ragged_row",
            f"The header has {width:,} {'cell' if width == 1 else 'cells'}, but line "
            f"{row['line']:,} has {row['ragged']:,}: {_record(row).shown()}. "
            f"{advice}, or set `delimiter` or `header_row` if the header was misread.",
            "file",
        )
    return rows.drop("ragged", "position")


def _record(row: dict[str, Any]) -> Record:
    return Record(row["line"], [cell or "" for name, cell in row.items() if name not in _LOCATION])


def _footer(frame: pl.DataFrame, width: int) -> list[Record]:
    """Return the last rows, from the first that is surely no data, if none after it can be."""
    rows = frame.tail(_MOST_FOOTER_ROWS + 1).to_dicts()
    start = len(rows)
    for index in range(len(rows) - 1, 0, -1):
        row = rows[index]
        filled = _record(row).filled
        if not filled:
            break
        first = next(iter(filled.values()))
        is_short = row["ragged"] is not None and row["ragged"] < width
        is_remark = len(filled) == 1 and " " in first and not FIGURE.fullmatch(first)
        after_gap = row["position"] - rows[index - 1]["position"] > 1
        is_count = (
            len(filled) == 2 and (is_short or width > 4) and first.lower().startswith("total ")
        )
        announced = (is_short or len(filled) == 1) and _FOOTER.match(first)
        announced = announced or (is_count and FIGURE.fullmatch(filled[max(filled)]))
        if announced or (is_remark and after_gap) or _is_total(filled, frame):
            start = index
        elif not is_remark:
            break
    return [_record(row) for row in rows[start:]]


def _is_total(filled: dict[int, str], frame: pl.DataFrame) -> bool:
    """Whether a row is a word such as `Total`, which no other row has there, and figures."""
    words = [(i, cell) for i, cell in filled.items() if not FIGURE.fullmatch(cell)]
    if len(words) != 1 or not TOTAL.fullmatch(words[0][1]):
        return False
    position, word = words[0]
    return (frame.to_series(position).str.strip_chars() == word).sum() == 1
