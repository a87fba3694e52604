"""Scores in place of decisions: a cutoff decides, and each group gets its mean."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from pydantic import StrictBool, StrictFloat

from fairness.audit import wording as say
from fairness.audit.analysis import Analysis
from fairness.audit.caveats import severity_of
from fairness.audit.disparity import Study
from fairness.audit.options import FindColumn, invalid, is_number
from fairness.audit.results import AuditResult, AuditTable, Cutoff, Finding, figure
from fairness.audit.sections import GROUP, Column, Section, plain
from fairness.audit.tally import Frame
from fairness.core.errors import InputError, quote
from fairness.core.settings import Settings, option
from fairness.core.values import identity, number
from fairness.data.categories import MISSING

_COLUMNS = [
    GROUP,
    Column("Rows", "rows", "count"),
    Column("Mean score", "mean_score", "score"),
    Column("Standardized mean difference", "standardized_mean_difference", "decimal"),
]
_METHOD = (
    "A favorable score is strictly beyond the cutoff; a median is that of all analyzed rows. The "
    "standardized mean difference is the group's mean minus the reference's, over their pooled "
    "standard deviation."
)


class ScoreSettings(Settings):
    score: str | None = option("Score column", "Scores, in place of decisions.", column=True)
    cutoff: StrictFloat | Literal["median"] | None = option(
        "Cutoff", "A number, or the word median. A favorable score is strictly beyond it."
    )
    higher_is_favorable: StrictBool | None = option(
        "Favorable side",
        "Whether a high score or amount is the favorable one, as it is by default.",
        labels={"true": "Above the cutoff", "false": "Below the cutoff"},
    )


class Scores(Analysis):
    label = "Scores"
    settings = ScoreSettings
    method = "Scores", _METHOD

    def __init__(self, given: ScoreSettings, find: FindColumn) -> None:
        if given.score is None:
            field = "higher_is_favorable" if given.cutoff is None else "cutoff"
            raise invalid(field, f"`{field}` applies to a `score`, not to a `decision`.")
        self.column = find(given.score, "score")
        self.uses = [("score", self.column, "number")]
        self.higher = given.higher_is_favorable is None or bool(given.higher_is_favorable)
        self.at_median = identity(given.cutoff) == "median"
        self.cutoff = number(given.cutoff) if is_number(given.cutoff) else math.nan
        if math.isnan(self.cutoff) and not self.at_median:
            raise invalid("cutoff", "A `score` needs a `cutoff`: a number, or 'median'.")

    def read(self, frame: Frame) -> None:
        """Scores are summed as (score - median) / unit, which neither overflows nor cancels."""
        frame.columns["score"], score = frame.numbers(self.column, "score"), pl.col("score")
        scored = frame.cleaned().select("score", "rows").drop_nulls().collect(engine="streaming")
        if scored.is_empty():
            raise InputError("no_rows", f"Column {quote(self.column)} holds no scores.", "score")
        scored = scored.sort("score")
        values, ranks = scored["score"].to_numpy(), scored["rows"].cum_sum().to_numpy()
        middle = np.searchsorted(ranks, [(ranks[-1] + 1) // 2, ranks[-1] // 2 + 1])
        low, high = values[middle].tolist()
        median = low / 2 + high / 2
        _, exponent = math.frexp(max(-values[0], values[-1]))
        self.unit = math.ldexp(1, max(exponent - 1, -1000))
        self.center = median / self.unit
        self.cutoff = median if self.at_median else self.cutoff
        beyond = score > self.cutoff if self.higher else score < self.cutoff
        frame.keys |= {"decision": beyond, "tied": score == self.cutoff}
        scaled = score / self.unit - self.center
        frame.sums |= {"sum": scaled, "squares": scaled**2}

    def measure(self, study: Study) -> None:
        cells = study.cells
        tied = cells.total(cells.tally["tied"].to_numpy())
        study.more["cutoff"] = Cutoff(
            value=self.cutoff,
            higher_is_favorable=self.higher,
            tied_rows=tied,
            at_median=self.at_median,
        )
        for table in study.tables:
            known, n = table.codes != MISSING, table.rows
            sums, squares = (
                np.bincount(table.codes[known], cells.sums(name)[known], len(n))
                for name in ("sum", "squares")
            )
            means = sums / n
            scatter = squares - sums * means
            scatter[scatter <= 1e-10 * squares] = 0  # equal scores leave only rounding error
            for group, mean in zip(table.figures, means.tolist(), strict=True):
                group["mean_score"] = figure((mean + self.center) * self.unit)
            for g, r in table.pairs():
                if scatter[g] + scatter[r] > 0 and n[g] + n[r] > 2:
                    deviation = math.sqrt((scatter[g] + scatter[r]) / (n[g] + n[r] - 2))
                    difference = figure((means[g] - means[r]) / deviation)
                    table.figures[g]["standardized_mean_difference"] = difference

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        # One row sits on the median of any odd number of rows.
        if audit.cutoff and (tied := audit.cutoff.tied_rows) > self.at_median:
            message = (
                f"The score equals the cutoff, {say.plain_number(self.cutoff)}, in "
                f"{tied:,} of {say.rows(audit.rows.analyzed)}. Ties count as unfavorable: a "
                f"favorable score is strictly {'above' if self.higher else 'below'} it."
            )
            yield Finding("ties_at_cutoff", severity_of(tied, audit.rows.analyzed), message, [])

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        yield Section("Scores", _COLUMNS, [plain(group) for group in table.groups])

    @classmethod
    def ran(cls, audit: AuditResult) -> bool:
        return audit.cutoff is not None
