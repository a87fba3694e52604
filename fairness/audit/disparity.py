"""The tables of an audit: every figure for each sensitive column, and for their intersection."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from typing import Any

import numpy as np

from fairness.audit import intervals
from fairness.audit.cells import Cells, Codes, Scores
from fairness.audit.options import Options, Period
from fairness.audit.rates import Counts, exact, rate_tables
from fairness.audit.results import (
    AuditTable,
    Confusion,
    GroupResult,
    PeriodResult,
    RateTable,
    RowCounts,
    figure,
    interval,
)
from fairness.audit.strata import stratify
from fairness.audit.wording import significance_level
from fairness.core.arrays import Bools
from fairness.core.errors import InputError, quote
from fairness.core.significance import comparisons, exact_p_value, holm, pooled_z
from fairness.data.categories import MISSING
from fairness.data.groups import Groups, default_reference, describe, form_groups
from fairness.data.outcomes import FAVORABLE, UNFAVORABLE

# The figures that one step adds to each group of a table.
Figures = list[dict[str, Any]]


@dataclass(frozen=True)
class _Grouping:
    """One table's groups, and which of them are measured against which."""

    groups: Groups
    codes: Codes
    favorable: Counts
    rows: Counts
    compared: Bools
    reference: int | None
    reference_named: bool

    def pairs(self) -> list[tuple[int, int]]:
        """Each group that is measured against the reference, with the reference."""
        if (reference := self.reference) is None:
            return []
        return [(g, reference) for g in np.flatnonzero(self.compared).tolist() if g != reference]


def audit_tables(cells: Cells, counts: RowCounts, options: Options) -> list[AuditTable]:
    columns = list(cells.sensitive)
    layouts = [[column] for column in columns] + ([columns] if len(columns) > 1 else [])
    groupings = [_grouping(cells, layout, counts, options) for layout in layouts]
    _refuse_too_many_cells(sum(len(grouping.groups) for grouping in groupings), cells, options)

    figures = [_group_figures(cells, grouping, options) for grouping in groupings]
    family = sum(
        comparisons(int(grouping.compared.sum()), reference_named=grouping.reference_named)
        for grouping in groupings
    )
    _adjust([group for table in figures for group in table], family)
    return [
        _table(cells, grouping, found, options)
        for grouping, found in zip(groupings, figures, strict=True)
    ]


def _grouping(cells: Cells, columns: list[str], counts: RowCounts, options: Options) -> _Grouping:
    values = {column: cells.sensitive[column] for column in columns}
    groups, codes = form_groups(values, max_groups=options.max_groups)
    rows = cells.count(codes, len(groups), codes != MISSING)
    favorable = cells.count(codes, len(groups), cells.favorable)
    fewest = exact(options.min_share) * counts.analyzed
    compared = np.array([Fraction(size) >= fewest for size in rows.tolist()], dtype=bool)

    named = all(column in options.reference for column in columns)
    reference = None
    if named:
        wanted = {column: options.reference[column] for column in columns}
        reference = groups.find(wanted, field="reference")
        if not compared[reference]:
            detail = (
                f"The group {quote(describe(wanted))} is smaller than `min_share`, so it cannot be "
                "the reference. Name another, or lower `min_share`."
            )
            raise InputError("reference_too_small", detail, "reference")
    elif compared.any():
        reference = default_reference(
            favorable,
            np.where(compared, rows, 0),
            groups.labels,
            any_size=options.min_share > 0,
            alpha=significance_level(options.confidence),
        )
    if counts.refusals_lost(zip(favorable, rows, strict=True)):
        reference = None
    return _Grouping(groups, codes, favorable, rows, compared, reference, named)


def _refuse_too_many_cells(groups: int, cells: Cells, options: Options) -> None:
    for field, noun, size, advice in (
        ("strata", "strata", len(cells.strata), "fewer strata, or bands of their values"),
        ("period", "periods", len(cells.periods), "a longer `period`"),
    ):
        if groups * size > options.max_audit_cells:
            raise InputError(
                "too_many_cells",
                f"{groups:,} groups in {size:,} {noun} need more than the "
                f"{options.max_audit_cells:,} counts that `max_audit_cells` allows. "
                f"Use fewer sensitive columns, or {advice}.",
                field,
            )


def _group_figures(cells: Cells, grouping: _Grouping, options: Options) -> Figures:
    """Everything beyond rates and gaps. The p-values are not yet adjusted."""
    figures: Figures = [{"below_min_share": not compared} for compared in grouping.compared]
    tests = not options.group_probabilities
    x, n = grouping.favorable.tolist(), grouping.rows.tolist()
    for g, r in grouping.pairs() if tests else []:
        figures[g]["z"] = pooled_z(x[g], n[g], x[r], n[r])
        figures[g]["p_value"] = exact_p_value(x[g], n[g], x[r], n[r])
    if cells.truth is not None:
        _add_error_rates(figures, cells, grouping, options.confidence, tests=tests)
    if cells.scores:
        _add_scores(figures, cells.scores, grouping)
    if cells.stratum is not None:
        favorable, rows = _cross(cells, grouping, cells.stratum, len(cells.strata))
        for g, r in grouping.pairs():
            counts = np.stack([favorable[:, g], rows[:, g], favorable[:, r], rows[:, r]])
            figures[g]["stratified"] = stratify(
                cells.strata, counts, confidence=options.confidence, tests=tests
            )
    return figures


def _add_error_rates(
    figures: Figures, cells: Cells, grouping: _Grouping, confidence: float, *, tests: bool
) -> None:
    tp, fn, fp, tn = (
        cells.count(grouping.codes, len(figures), (cells.truth == truth) & decided).tolist()
        for truth in (FAVORABLE, UNFAVORABLE)
        for decided in (cells.favorable, ~cells.favorable)
    )
    for g, group in enumerate(figures):
        group["confusion"] = Confusion(
            true_positives=tp[g], false_negatives=fn[g], false_positives=fp[g], true_negatives=tn[g]
        )
    # With the truth for only one of a group's two decisions, its rates are 0 or 1 by construction.
    one_sided = (np.add(tp, fp) == 0) & (grouping.favorable > 0)
    one_sided |= (np.add(fn, tn) == 0) & (grouping.favorable < grouping.rows)
    for name, x, others in (("true_positive", tp, fn), ("false_positive", fp, tn)):
        x, n = np.where(one_sided, 0, [x, np.add(x, others)])
        low, high = intervals.rate_interval(x, np.where(n > 0, n, 1), confidence)
        for g in np.flatnonzero(n).tolist():
            figures[g][f"{name}_rate"] = float(x[g] / n[g])
            figures[g][f"{name}_rate_interval"] = interval(low[g], high[g])
        for g, r in grouping.pairs() if tests else []:
            figures[g][f"{name}_p_value"] = exact_p_value(x[g], n[g], x[r], n[r])


def _add_scores(figures: Figures, scores: Scores, grouping: _Grouping) -> None:
    known, n = grouping.codes != MISSING, grouping.rows
    sums, squares = (
        np.bincount(grouping.codes[known], terms[known], len(n))
        for terms in (scores.sums, scores.squares)
    )
    means = sums / n
    scatter = squares - sums * means
    scatter[scatter <= 1e-10 * squares] = 0  # equal scores leave only rounding error
    center, unit = scores.scale.center, scores.scale.unit
    for group, mean in zip(figures, means.tolist(), strict=True):
        group["mean_score"] = figure((mean + center / unit) * unit)
    for g, r in grouping.pairs():
        if scatter[g] + scatter[r] > 0 and n[g] + n[r] > 2:
            deviation = math.sqrt((scatter[g] + scatter[r]) / (n[g] + n[r] - 2))
            figures[g]["standardized_mean_difference"] = figure((means[g] - means[r]) / deviation)


def _cross(cells: Cells, grouping: _Grouping, codes: Codes, size: int) -> tuple[Counts, Counts]:
    """Favorable decisions and rows, each of the shape (size, groups)."""
    width = len(grouping.groups)
    known = (codes != MISSING) & (grouping.codes != MISSING)
    both = codes.astype(np.int64) * width + grouping.codes
    favorable, rows = (
        cells.count(both, size * width, where).reshape(size, width)
        for where in (known & cells.favorable, known)
    )
    return favorable, rows


def _adjust(groups: Figures, family: int) -> None:
    """Adjust each kind of test over all the audit's tables."""
    for group, p in zip(groups, holm([g.get("p_value") for g in groups], family), strict=True):
        group["p_value_adjusted"] = p

    errors = [(g, f"{name}_positive_p_value") for g in groups for name in ("true", "false")]
    adjusted = holm([group.pop(key, None) for group, key in errors], 2 * family)
    for (group, key), p in zip(errors, adjusted, strict=True):
        group[f"{key}_adjusted"] = p

    stratified = [group for group in groups if "stratified" in group]
    for key in ("p_value", "homogeneity_p_value"):
        adjusted = holm([getattr(group["stratified"], key) for group in stratified], family)
        for group, p in zip(stratified, adjusted, strict=True):
            group["stratified"] = replace(group["stratified"], **{f"{key}_adjusted": p})


def _table(cells: Cells, grouping: _Grouping, figures: Figures, options: Options) -> AuditTable:
    def compare(favorable: Counts, rows: Counts) -> list[RateTable]:
        return rate_tables(
            [grouping.groups.named(code) for code in range(len(grouping.groups))],
            favorable,
            rows,
            reference=grouping.reference,
            reference_named=grouping.reference_named,
            compared=grouping.compared,
            confidence=options.confidence,
            min_impact_ratio=options.min_impact_ratio,
        )

    [whole] = compare(grouping.favorable[np.newaxis], grouping.rows[np.newaxis])
    trend = None
    if cells.period is not None:
        by_period = compare(*_cross(cells, grouping, cells.period, len(cells.periods)))
        trend = [
            PeriodResult(
                period=_PERIOD_NAMES[options.period](start), start=start.isoformat(), **vars(table)
            )
            for start, table in zip(cells.periods, by_period, strict=True)
        ]
    return AuditTable(
        sensitive=list(grouping.groups.columns),
        reference=whole.reference,
        reference_named=grouping.reference_named,
        unknown=cells.rows[grouping.codes == MISSING].sum().item(),
        cvs=whole.cvs,
        cvs_interval=whole.cvs_interval,
        nmi=whole.nmi,
        groups=[
            GroupResult(**vars(rate), **more)
            for rate, more in zip(whole.groups, figures, strict=True)
        ],
        trend=trend,
    )


_PERIOD_NAMES: dict[Period, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda start: f"{start:%G-W%V}",
    "month": lambda start: f"{start:%Y-%m}",
    "quarter": lambda start: f"{start.year}-Q{(start.month + 2) // 3}",
}
