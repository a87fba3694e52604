"""What the tallied values mean: who is in which group, and which decisions are favorable."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.audit.options import ESTIMATED_GROUP, Outcome, is_number
from fairness.audit.rates import Counts
from fairness.audit.results import Excluded, RowCounts
from fairness.audit.tally import Frame
from fairness.audit.wording import plain_number
from fairness.core.arrays import Bools, Floats, Ints
from fairness.core.errors import InputError, quote
from fairness.core.values import MISSING_NUMBERS, Value, identity
from fairness.data.categories import MISSING, Categories, categorize
from fairness.data.groups import UNSTATED_CODES
from fairness.data.outcomes import EMPTY, FAVORABLE, IGNORED, UNFAVORABLE, read_outcomes
from fairness.data.pools import pooled

# An estimated share of a person below this is rounding error.
_NEGLIGIBLE = 1e-9


class Cells:
    """The analyzed part of a tally. Codes may be MISSING.

    A row of `tally` is one cell, or with estimated groups one for each of its shares. `rows`,
    `favorable` and `sensitive` have an entry for each cell, and `origin` its row of `tally`.
    """

    def __init__(
        self, frame: Frame, tally: pl.DataFrame, *, refuse_the_rest: bool = False, pool: bool = True
    ) -> None:
        """`refuse_the_rest` counts empty and ignored decisions as unfavorable."""
        self.frame, self.options, self.tally = frame, frame.options, tally
        # By column, the spellings of each value that was written in more than one way.
        self.merged: dict[str, dict[str, tuple[str, ...]]] = {}
        # By outcome column, a mark such as `NA` that counted as unfavorable.
        self.doubtful: dict[str, str] = {}
        decisions = self._decisions()
        if refuse_the_rest:
            decisions = np.maximum(decisions, UNFAVORABLE)
        empty, ignored, analyzed, favorable = map(
            self.total,
            (decisions == EMPTY, decisions == IGNORED, decisions >= 0, decisions == FAVORABLE),
        )
        if not analyzed:
            noun = "amount" if self.options.of_amounts else "decision"
            detail = (
                f"The log has no {noun} to audit: {empty:,} rows have none, "
                f"and {ignored:,} are ignored."
            )
            raise InputError("no_rows", detail, noun)
        self.counts = RowCounts(
            total=analyzed + empty + ignored,
            analyzed=analyzed,
            favorable=favorable,
            excluded=Excluded(missing_decision=empty, ignored=ignored),
        )
        self.tally = tally.with_columns(favorable=decisions == FAVORABLE).filter(decisions >= 0)
        weights = self.tally.select(r"^weight_\d+$").to_numpy()
        self.origin, self.share = np.nonzero(weights > _NEGLIGIBLE)
        self.rows: Counts = self.sums("weight").astype(np.float64 if frame.shared else np.int64)
        self.favorable: Bools = self.tally["favorable"].to_numpy()[self.origin]
        self.sensitive = self.categories("sensitive", self.options.sensitive)
        for column, values in self.sensitive.items() if pool else ():
            self.sensitive[column] = pooled(column, values, self.options.pool.get(column, {}))
        if frame.shared:
            codes = np.where(self.share < len(frame.shared), self.share, MISSING)
            self.sensitive = {ESTIMATED_GROUP: _labelled(codes, frame.shared)}

    def count(self, codes: Ints, size: int, where: Bools) -> Counts:
        """The rows under each code, among the cells marked in `where`."""
        where = where & (codes != MISSING)
        return np.bincount(codes[where], self.rows[where], size).astype(self.rows.dtype)

    def sums(self, name: str) -> Floats:
        """One of the frame's `sums`, for each cell."""
        return self.tally.select(rf"^{name}_\d+$").to_numpy()[self.origin, self.share]

    def total(self, where: Bools) -> int:
        """The rows of the log in the marked rows of `tally`."""
        return int(self.tally["rows"].filter(where).sum())

    def outcomes(self, key: str, outcome: Outcome) -> NDArray[np.int8]:
        """What each row of `tally` means."""
        values = categorize(self.tally[key], weights=self.tally["rows"])
        self.merged[outcome.column] = values.merged
        # A lone unlisted value is unfavorable, even one that is often written for "missing".
        unlisted = MISSING_NUMBERS - outcome.labels.meanings(blanks=True).keys()
        if marks := [label for label in values.labels if identity(label) in unlisted]:
            self.doubtful[outcome.column] = marks[-1]
        return read_outcomes(outcome.column, values, outcome.labels, blanks=True)

    def categories(self, field: str, columns: list[str]) -> dict[str, Categories]:
        """The value of each row of `tally` in each of the frame's groupings."""
        found = {}
        for i, column in enumerate(columns):
            values = self.tally[f"{field}_{i}"]
            if cuts := self.options.bins.get(column):
                found[column] = _labelled(values.fill_null(MISSING).to_numpy(), _band_labels(cuts))
            else:
                spelled = categorize(values, weights=self.tally["rows"])
                found[column] = _stated_in_order(spelled, self.options.unknown.get(column, []))
                self.merged[column] = found[column].merged
        return found

    def _decisions(self) -> NDArray[np.int8]:
        if not (decision := self.options.decision):
            return self.tally["decision"].cast(pl.Int8).fill_null(EMPTY).to_numpy()
        try:
            return self.outcomes("decision", decision)
        except InputError as error:
            values = categorize(self.tally["decision"]).identities
            if error.code != "invalid_label" and len(values) > 2 and all(map(is_number, values)):
                hint = (
                    f"If {quote(decision.column)} holds scores, name it in `score`, with a "
                    "`cutoff`, in place of `decision` and `favorable`."
                )
                raise InputError(error.code, f"{error.detail} {hint}", error.field) from error
            raise


def _band_labels(cuts: list[float]) -> list[str]:
    points = [plain_number(cut) for cut in cuts]
    between = [f"{low} to under {high}" for low, high in pairwise(points)]
    return [f"under {points[0]}", *between, f"{points[-1]} and over", *map(str, UNSTATED_CODES)]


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
