"""What the tallied values mean: who is in which group, and which decisions are favorable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.audit.options import ESTIMATED_GROUP, Options, Outcome, Score, is_number
from fairness.audit.rates import Counts
from fairness.audit.results import Cutoff, Excluded, RowCounts
from fairness.audit.tally import ScoreScale, Tally
from fairness.audit.wording import plain_number
from fairness.core.arrays import Bools, Floats, Ints
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import MISSING_NUMBERS, Value, identity
from fairness.data.categories import MISSING, Categories, categorize
from fairness.data.groups import UNSTATED_CODES, form_groups
from fairness.data.outcomes import EMPTY, FAVORABLE, IGNORED, UNFAVORABLE, read_outcomes

Codes = NDArray[np.int32]
# By column, the spellings of each value that was written in more than one way.
Merged = dict[str, dict[str, tuple[str, ...]]]

# An estimated share of a person below this is rounding error.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Scores:
    scale: ScoreScale
    sums: Floats
    squares: Floats


@dataclass(frozen=True)
class Cells:
    """The analyzed rows. Every array has one entry for each cell; codes may be MISSING."""

    rows: Counts
    favorable: Bools
    sensitive: dict[str, Categories]
    truth: NDArray[np.int8] | None
    scores: Scores | None
    strata: list[dict[str, str]]
    stratum: Codes | None
    periods: list[date]
    period: Codes | None

    def count(self, codes: Ints, size: int, where: Bools) -> Counts:
        """The rows under each code, among the cells marked in `where`."""
        where = where & (codes != MISSING)
        return np.bincount(codes[where], self.rows[where], size).astype(self.rows.dtype)


@dataclass(frozen=True)
class Reading:
    """The cells, and what reading them left out or merged."""

    cells: Cells
    rows: RowCounts
    cutoff: Cutoff | None
    merged: Merged
    doubtful: dict[str, str]  # by outcome column, a mark such as `NA` that counted as unfavorable


def read_cells(tally: Tally, options: Options, *, refuse_the_rest: bool = False) -> Reading:
    """`refuse_the_rest` counts empty and ignored decisions as unfavorable."""
    merged: Merged = {}
    decisions = _decisions(tally.cells, options.decision, merged)
    if refuse_the_rest:
        decisions = np.maximum(decisions, UNFAVORABLE)
    excluded = Excluded(
        missing_decision=_rows(tally.cells, decisions == EMPTY),
        ignored=_rows(tally.cells, decisions == IGNORED),
    )
    frame = tally.cells.with_columns(favorable=decisions == FAVORABLE).filter(decisions >= 0)
    if frame.is_empty():
        detail = (
            f"The log has no decision to audit: {excluded.missing_decision:,} rows have none, "
            f"and {excluded.ignored:,} are ignored."
        )
        raise InputError("no_rows", detail, "decision")

    truth = _truth(frame, options.truth, merged) if options.truth else None
    sensitive = _categories(frame, "sensitive", options.sensitive, options, merged)
    strata, stratum = _strata(
        _categories(frame, "strata", options.strata, options, merged), options
    )
    periods, period = _periods(frame)
    favorable = frame["favorable"].to_numpy()
    rows = RowCounts(
        total=int(tally.cells["rows"].sum()),
        analyzed=int(frame["rows"].sum()),
        favorable=_rows(frame, favorable),
        excluded=excluded,
        missing_truth=None if truth is None else _rows(frame, truth < 0),
        missing_stratum=None if stratum is None else _rows(frame, stratum == MISSING),
        missing_time=None if period is None else _rows(frame, period == MISSING),
    )

    # With estimated groups, each tallied row becomes one cell for each of its shares.
    weights = frame.select(r"^weight_\d+$").to_numpy()
    row, share = np.nonzero(weights > _NEGLIGIBLE)
    if options.group_probabilities:
        sensitive = {ESTIMATED_GROUP: _estimated(share, options.group_probabilities)}
    scores = cutoff = None
    if tally.scale and isinstance(options.decision, Score):
        sums, squares = (frame.select(rf"^{name}_\d+$").to_numpy() for name in ("sum", "squares"))
        scores = Scores(tally.scale, sums[row, share], squares[row, share])
        cutoff = Cutoff(
            value=tally.scale.cutoff,
            higher_is_favorable=options.decision.higher_is_favorable,
            tied_rows=_rows(frame, frame["tied"].to_numpy()),
        )
    cells = Cells(
        rows=weights[row, share].astype(np.float64 if options.group_probabilities else np.int64),
        favorable=favorable[row],
        sensitive=sensitive,
        truth=None if truth is None else truth[row],
        scores=scores,
        strata=strata,
        stratum=None if stratum is None else stratum[row],
        periods=periods,
        period=None if period is None else period[row],
    )
    merged = {column: found for column, found in merged.items() if found}
    return Reading(cells, rows, cutoff, merged, _doubtful(frame, options))


def _doubtful(frame: pl.DataFrame, options: Options) -> dict[str, str]:
    """A lone unlisted value is unfavorable, even one that is often written for "missing"."""
    return {
        outcome.column: label
        for key, outcome in (("decision", options.decision), ("truth", options.truth))
        if isinstance(outcome, Outcome)
        for label in categorize(frame[key].unique()).labels
        if identity(label) in MISSING_NUMBERS - outcome.labels.meanings(blanks=True).keys()
    }


def _rows(frame: pl.DataFrame, where: Bools) -> int:
    return int(frame["rows"].filter(where).sum())


def _decisions(frame: pl.DataFrame, decision: Outcome | Score, merged: Merged) -> NDArray[np.int8]:
    if isinstance(decision, Score):
        return frame["decision"].cast(pl.Int8).fill_null(EMPTY).to_numpy()
    try:
        return _outcomes(frame, "decision", decision, merged)
    except InputError as error:
        values = categorize(frame["decision"]).identities
        if error.code != "invalid_label" and len(values) > 2 and all(map(is_number, values)):
            hint = (
                f"If {quote(decision.column)} holds scores, name it in `score`, with a `cutoff`, "
                "in place of `decision` and `favorable`."
            )
            raise InputError(error.code, f"{error.detail} {hint}", error.field) from error
        raise


def _truth(frame: pl.DataFrame, truth: Outcome, merged: Merged) -> NDArray[np.int8]:
    try:
        return _outcomes(frame, "truth", truth, merged)
    except InputError as error:
        detail = re.sub(r"`(favorable|unfavorable|ignore)`", r"`truth_\1`", error.detail)
        raise InputError(error.code, detail, f"truth_{error.field}") from error


def _outcomes(frame: pl.DataFrame, key: str, outcome: Outcome, merged: Merged) -> NDArray[np.int8]:
    values = categorize(frame[key], weights=frame["rows"])
    merged[outcome.column] = values.merged
    return read_outcomes(outcome.column, values, outcome.labels, blanks=True)


def _categories(
    frame: pl.DataFrame, field: str, columns: list[str], options: Options, merged: Merged
) -> dict[str, Categories]:
    found = {}
    for i, column in enumerate(columns):
        values = frame[f"{field}_{i}"]
        if column in options.bins:
            bands = values.fill_null(MISSING).to_numpy()
            found[column] = _labelled(bands, _band_labels(options.bins[column]))
        else:
            spelled = categorize(values, weights=frame["rows"])
            found[column] = _stated_in_order(spelled, options.unknown.get(column, []))
            merged[column] = found[column].merged
    return found


def _band_labels(cuts: list[float]) -> list[str]:
    points = [plain_number(cut) for cut in cuts]
    between = [f"{low} to under {high}" for low, high in pairwise(points)]
    return [f"under {points[0]}", *between, f"{points[-1]} and over", *map(str, UNSTATED_CODES)]


def _estimated(share: NDArray[np.intp], columns: list[str]) -> Categories:
    labels = columns if len(columns) > 1 else [columns[0], f"not {columns[0]}"]
    return _labelled(np.where(share < len(labels), share, MISSING), labels)


def _labelled(codes: Ints, labels: list[str]) -> Categories:
    return Categories(
        codes=codes.astype(np.int32),
        identities=tuple(identity(label) or "" for label in labels),
        spellings=tuple((label,) for label in labels),
        rows=np.bincount(codes[codes != MISSING], minlength=len(labels)),
    )


def _stated_in_order(values: Categories, unknown: Sequence[Value]) -> Categories:
    """Drop the values that mean "not stated", and put 2 before 10, as a reader expects."""
    unstated = {identity(value) for value in unknown}
    kept = [code for code, key in enumerate(values.identities) if key not in unstated]
    kept.sort(
        key=lambda code: re.sub(r"\d+", lambda run: run[0].zfill(20), values.identities[code])
    )
    recoded = np.full(len(values.identities) + 1, MISSING, dtype=np.int32)
    recoded[kept] = np.arange(len(kept))
    return Categories(
        codes=recoded[values.codes],
        identities=tuple(values.identities[code] for code in kept),
        spellings=tuple(values.spellings[code] for code in kept),
        rows=values.rows[kept],
    )


def _strata(
    columns: dict[str, Categories], options: Options
) -> tuple[list[dict[str, str]], Codes | None]:
    if not columns:
        return [], None
    try:
        strata, codes = form_groups(columns, max_groups=options.max_audit_cells)
    except InputError as error:
        detail = (
            f"The values of {listing(columns)} form more strata than the "
            f"{options.max_audit_cells:,} counts that `max_audit_cells` allows. Use fewer columns."
        )
        raise InputError("too_many_cells", detail, "strata") from error
    return [strata.named(code) for code in range(len(strata))], codes


def _periods(frame: pl.DataFrame) -> tuple[list[date], Codes | None]:
    if "period" not in frame.columns:
        return [], None
    starts = frame["period"].drop_nulls().unique().sort()
    if not starts.dt.year().is_between(1, 9999).all():
        raise InputError(
            "invalid_date", "The `time` column holds a year outside 1 to 9999.", "time"
        )
    ranks = frame["period"].rank("dense").cast(pl.Int32) - 1
    return starts.to_list(), ranks.fill_null(MISSING).to_numpy()
