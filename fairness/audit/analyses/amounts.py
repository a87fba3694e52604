"""Amounts in place of decisions: each group's mean rate, fee or limit, beside the reference's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairness.audit import sections as show
from fairness.audit import wording as say
from fairness.audit.analysis import Analysis
from fairness.audit.disparity import Grouping, Study
from fairness.audit.findings import Pair, pairs_of
from fairness.audit.linear import group_means
from fairness.audit.lines import Lines, Members
from fairness.audit.options import FindColumn, invalid, listed
from fairness.audit.regression import Estimate
from fairness.audit.results import Amount, AuditResult, AuditTable, Finding, Linear, Severity
from fairness.audit.sections import Column, Section
from fairness.audit.tally import Frame
from fairness.core.arrays import Floats
from fairness.core.errors import quote
from fairness.core.metrics import FOUR_FIFTHS
from fairness.core.settings import Settings, option
from fairness.data.groups import MIN_REFERENCE_ROWS, comparable, looks_unstated

_FOR_DECISIONS = ("score", "cutoff", "truth", "strata", "time", "recommended")
_COLUMNS = [
    show.GROUP,
    Column("Rows", "rows", "count"),
    Column("Mean", "mean", "amount"),
    Column("Difference", "difference", "amount", interval=True),
    Column("p", "p_value", "p"),
    show.ADJUSTED,
    show.STATUS,
]
_LINEAR_COLUMNS = [
    show.GROUP,
    Column("Weighted difference", "weighted", "amount"),
    Column("Linear mean", "mean", "amount"),
    Column("Linear difference", "difference", "amount", interval=True),
    show.ADJUSTED,
]
_METHOD = (
    "A difference is the group's mean minus the reference's. Its interval and p use HC3 errors and "
    "the normal curve, or Student's t where either group has under 30 rows. The reference is the "
    "group that the request names, or else the comparable one with the most favorable mean."
)


class AmountSettings(Settings):
    amount: str | None = option(
        "Amount column", "A rate, fee or limit, in place of decisions.", column=True
    )


class Amounts(Analysis):
    label = "Amounts"
    settings = AmountSettings
    method = "Amounts", _METHOD
    codes = ("amount_gap",)

    def __init__(self, given: Any, find: FindColumn) -> None:
        for field in _FOR_DECISIONS:
            if listed(getattr(given, field)):
                raise invalid(field, f"`{field}` does not apply to an `amount`. Remove it.")
        self.assumed = given.higher_is_favorable is None
        higher = self.assumed or bool(given.higher_is_favorable)
        self.amount = Amount(column=find(given.amount, "amount"), higher_is_favorable=higher)
        self.uses = [("amount", self.amount.column, "number")]

    def read(self, frame: Frame) -> None:
        frame.columns["amount"] = frame.measures(self.amount.column, "amount")
        # The tally only needs to know which rows have an amount.
        frame.keys["decision"] = pl.when(pl.col("amount").is_not_null()).then(True)

    def measure(self, study: Study) -> None:
        study.more["amount"] = self.amount
        lines = Lines.read(study.cells, "amount")
        values, center, unit = standardized(lines.numbers("amount"))
        confidence, linear = study.options.confidence, []
        for table in study.tables:
            members = lines.members(table)
            means = [_mean(members, g, values, lines.rows) for g in range(len(table.groups))]
            for figures, mean in zip(table.figures, means, strict=True):
                figures["mean"] = center + unit * mean.value
            if not table.reference_named:
                table.reference = self._best(table, means)
            for g, r in table.pairs():
                own, other = means[g], means[r]
                error, rows = float(np.hypot(own.error, other.error)), min(own.rows, other.rows)
                gap = Estimate(own.value - other.value, error, rows)
                table.figures[g] |= difference(gap, unit, confidence)
                table.figures[g]["p_value"] = gap.p_value if study.tests else None
                table.figures[r]["difference"] = 0.0
            if not study.tests and table.pairs():
                fitted = group_means(members, values, lines.rows)
                linear = [
                    (table.figures[g], fitted.mean(g), fitted.difference(g, r))
                    for g, r in table.pairs()
                    if {g, r} <= fitted.terms.keys()
                ]
        study.adjust_gaps()
        adjusted = study.adjust([gap.p_value for *_, gap in linear])
        for (figures, mean, gap), p in zip(linear, adjusted, strict=True):
            found = difference(gap, unit, confidence)
            figures["linear"] = Linear(mean=center + unit * mean.value, p_value_adjusted=p, **found)

    def _best(self, table: Grouping, means: list[Estimate]) -> int | None:
        rows, labels = np.where(table.compared, table.rows, 0), table.groups.labels
        fit = comparable(rows, rows, labels, any_size=table.cells.options.min_share > 0)
        sign = 1 if self.amount.higher_is_favorable else -1
        codes: list[int] = np.flatnonzero(fit).tolist()
        ranks = {g: (not looks_unstated(labels[g]), sign * means[g].value, rows[g]) for g in codes}
        return max(codes, key=ranks.__getitem__, default=None)

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        if self.assumed:
            message = (
                f"A higher {quote(self.amount.column)} was taken as better for the applicant. For "
                "a price or a fee, audit again with the opposite of `higher_is_favorable`."
            )
            yield Finding("direction_assumed", "medium", message, [])
        if audit.min_impact_ratio != FOUR_FIFTHS:
            message = "An amount has no impact ratio, so `min_impact_ratio` was held to nothing."
            yield Finding("limit_unused", "medium", message, [])

    @staticmethod
    def findings(audit: AuditResult) -> Iterator[Finding]:
        assert audit.amount
        for table in audit.tables:
            pairs = sorted(pairs_of(audit, [table]), key=lambda p: -abs(p.group.difference or 0))
            for pair in pairs:
                yield from _gap(pair, audit.amount)
            if small := [pair.group for pair in pairs if _unsettled(pair)]:
                message = (
                    f"By {say.columns(table.sensitive)}, there are too few rows to tell whether a "
                    f"difference from the reference is real for: {say.named(small)}."
                )
                yield Finding("too_small_to_tell", "medium", message, [g.group for g in small])

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        def status(group: Any) -> str:
            unmeasured = "Not compared" if group.difference is None else ""
            return "Reference" if group.group == table.reference else unmeasured

        rows = [vars(group) | {"status": status(group)} for group in table.groups]
        yield Section("Groups", _COLUMNS, rows, show.raw_and_adjusted(audit, table, adjusted=False))
        rows = [
            vars(group.linear) | {"group": group.group, "weighted": group.difference}
            for group in table.groups
            if group.linear
        ]
        yield Section("Two estimators", _LINEAR_COLUMNS, rows)

    @classmethod
    def ran(cls, audit: AuditResult) -> bool:
        return audit.amount is not None


def standardized(values: Floats) -> tuple[Floats, float, float]:
    """The values as `(value - center) / unit`, with that center and unit."""
    center = float(np.median(values))
    unit = float(np.abs(values - center).mean()) or 1.0
    return (values - center) / unit, center, unit


def difference(gap: Estimate, unit: float, confidence: float) -> dict[str, Any]:
    ends = gap.interval(confidence)
    scaled = ends and (ends[0] * unit, ends[1] * unit)
    return {"difference": gap.value * unit, "difference_interval": scaled}


def harms(difference: float, amount: Amount) -> Severity:
    return "high" if (difference < 0) == amount.higher_is_favorable else "medium"


def _mean(members: Members, group: int, values: Floats, rows: Floats) -> Estimate:
    lines, shares = members.of(group)
    weights = rows[lines] * shares
    total, mean = float(weights.sum()), float(np.average(values[lines], weights=weights))
    scatter = np.sqrt(weights @ (values[lines] - mean) ** 2)
    return Estimate(mean, float(scatter / (total - 1)) if total > 1 else np.nan, total)


def _gap(pair: Pair, amount: Amount) -> Iterator[Finding]:
    group, linear = pair.group, pair.group.linear
    raw, p, also = group.difference or 0, (linear or group).p_value_adjusted, ""
    if linear and linear.difference_interval:
        ends = (*linear.difference_interval, *(group.difference_interval or ()))
        also = (
            f", weighted by probability, and {say.amount_gap(linear.difference or 0)} it by the "
            f"linear estimator: a difference of {say.amount(min(ends))} to {say.amount(max(ends))}"
        )
    if pair.significant(p):
        yield pair.finding(
            "amount_gap",
            harms((linear or group).difference or 0, amount),
            f"the mean {say.short(amount.column)} of {pair.applicants} is {say.amount_gap(raw)} "
            f"that of {pair.others} ({say.amount(group.mean or 0)}, against "
            f"{say.amount(pair.reference.mean or 0)}){also}. The difference is statistically "
            f"significant ({pair.p(p)}).",
        )


def _unsettled(pair: Pair) -> bool:
    p = (pair.group.linear or pair.group).p_value_adjusted
    few = min(pair.group.rows, pair.reference.rows) < MIN_REFERENCE_ROWS
    return (few or p is None) and not pair.significant(p)
