"""Reading each control, as a number or as a category."""

from dataclasses import dataclass

import polars as pl

from fairness.audit.lines import Lines
from fairness.audit.results import ControlKind
from fairness.audit.tally import Frame
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import MISSING_NUMBERS, identity

MOST_TERMS = 500


@dataclass(frozen=True)
class Control:
    column: str
    key: str  # in the cleaned frame
    kind: ControlKind


def add_controls(frame: Frame, columns: list[str], coded: list[str]) -> list[Control]:
    controls = []
    for place, column in enumerate(columns):
        key, numeric = f"control_{place}", column not in coded and _holds_numbers(frame, column)
        frame.columns[key] = (frame.measures if numeric else frame.cells)(column, "controls")
        controls.append(Control(column, key, "number" if numeric else "category"))
    return controls


def complete_lines(lines: Lines, controls: list[Control]) -> Lines:
    """The lines that have every control."""
    filled = lines.frame.select(_is_filled(lines.frame[c.key], c) for c in controls)
    kept = filled.select(pl.all_horizontal(pl.all())).to_series()
    if not kept.any():
        emptiest = min(controls, key=lambda control: filled[control.key].sum())
        detail = f"No row has every control. The emptiest is {quote(emptiest.column)}."
        raise InputError("no_rows", detail, "controls")
    return lines.where(kept)


def _is_filled(cells: pl.Series, control: Control) -> pl.Series:
    if control.kind == "number":
        return cells.is_not_null()
    values = cells.drop_nulls().unique()
    if len(values) > 10 * MOST_TERMS:
        detail = (
            f"The control {quote(control.column)} has {len(values):,} different values. "
            "Leave it out, or put its values into fewer categories."
        )
        raise InputError("too_many_terms", detail, "controls")
    stated = values.filter(pl.Series([bool(identity(v)) for v in values], dtype=pl.Boolean))
    return cells.is_in(stated.implode()).fill_null(False)


def _holds_numbers(frame: Frame, column: str) -> bool:
    """Text may spell numbers. Numbers with a few words among them are neither, until told."""
    cells = frame.cells(column, "controls")
    if frame.is_numeric(column):
        return True
    distinct = frame.frame.select(text=cells).unique().collect(engine="streaming")["text"]
    texts = distinct.drop_nulls().str.strip_chars()
    texts = texts.filter(~texts.str.to_lowercase().is_in(["", *MISSING_NUMBERS]))
    words = texts.filter(texts.cast(pl.Float64, strict=False).is_null()).sort()
    # A leading zero marks a code, such as a ZIP code.
    if 2 * len(words) >= len(texts) or texts.str.contains(r"^0\d+$").any():
        return False
    if len(words):
        detail = (
            f"The control {quote(column)} holds numbers, and also {listing(words.head(20))}. List "
            "those in `missing` if they mean no value, or else the column in `categorical`."
        )
        raise InputError("invalid_number", detail, "controls")
    return True
