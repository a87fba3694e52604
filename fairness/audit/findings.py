"""Findings about the gaps between groups, in plain words.

A ratio under the limit, a significant difference and a group too small to tell are three separate
findings. None of them, nor their absence, is a verdict.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairness.audit import wording as say
from fairness.audit.headline import ratios_to_highest
from fairness.audit.rates import exact
from fairness.audit.results import AuditResult, AuditTable, Finding, GroupResult, Severity
from fairness.data.groups import MIN_REFERENCE_ROWS


@dataclass(frozen=True)
class Pair:
    """A group beside its reference, and the limits that they are held to."""

    group: GroupResult
    reference: GroupResult
    limit: float
    alpha: float

    @property
    def applicants(self) -> str:
        return f"applicants {say.whose(self.group.group)}"

    @property
    def others(self) -> str:
        return f"those {say.whose(self.reference.group)}"

    @property
    def counts(self) -> str:
        return f"({say.share(self.group)}, against {say.share(self.reference)})"

    def below_limit(self, ratio: float, subject: str | None = None) -> str:
        return (
            f"{subject or self.applicants} received favorable decisions at "
            f"{say.ratio(ratio, self.limit)} times the rate of {self.others} {self.counts}, which "
            f"is below the limit of {self.limit:g}."
        )

    def significant(self, adjusted: float | None) -> bool:
        return adjusted is not None and adjusted < self.alpha

    def p(self, adjusted: float | None) -> str:
        shown = say.p_value(adjusted or 0, self.alpha)
        return f"adjusted p {shown if shown.startswith('<') else '= ' + shown}"

    def finding(self, code: str, severity: Severity, message: str) -> Finding:
        return Finding(code, severity, message[0].upper() + message[1:], [self.group.group])


def pairs_of(audit: AuditResult, tables: list[AuditTable]) -> list[Pair]:
    limit, alpha = audit.min_impact_ratio, say.significance_level(audit.confidence)
    return [Pair(*pair, limit, alpha) for table in tables for pair in table.pairs()]


def worst_first(audit: AuditResult) -> list[Pair]:
    """Within a code, the largest shortfall comes first: it affects the most people."""
    return sorted(pairs_of(audit, audit.tables), key=lambda pair: -(pair.group.shortfall or 0))


def gap_findings(audit: AuditResult) -> Iterator[Finding]:
    if audit.amount:
        return
    for table in audit.tables:
        yield from _beyond_reference(audit, table)
        yield from _too_small(table, pairs_of(audit, [table]))
    for pair in worst_first(audit):
        if pair.group.below_min_ratio and (ratio := pair.group.impact_ratio) is not None:
            yield pair.finding("below_min_ratio", "high", pair.below_limit(ratio))
        yield from _significance(pair)


def _beyond_reference(audit: AuditResult, table: AuditTable) -> Iterator[Finding]:
    """A reference without the highest rate must not hide a gap to the group that has it."""
    limit = audit.min_impact_ratio
    for ratio, group, best in ratios_to_highest(audit, table):
        if ratio >= exact(limit) or best.group == table.reference or best.cvs == 0:
            continue
        pair = Pair(group, best, limit, say.significance_level(audit.confidence))
        if group.group == table.reference:
            message = pair.below_limit(float(ratio), f"the reference, {pair.applicants},")
            finding = pair.finding("reference_below_min_ratio", "high", message)
            yield replace(finding, groups=[best.group])
        else:
            finding = pair.finding("pair_below_min_ratio", "high", pair.below_limit(float(ratio)))
            yield replace(finding, groups=[group.group, best.group])


def _significance(pair: Pair) -> Iterator[Finding]:
    group = pair.group
    if group.cvs and pair.significant(group.p_value_adjusted):
        yield pair.finding(
            "significant_difference",
            "high" if group.below_min_ratio else "medium",
            f"the favorable rate of {pair.applicants} is {gap(group.cvs)} that of {pair.others} "
            f"{pair.counts}. The difference is statistically significant "
            f"({pair.p(group.p_value_adjusted)}).",
        )


def _too_small(table: AuditTable, pairs: list[Pair]) -> Iterator[Finding]:
    def unsettled(pair: Pair) -> bool:
        low, high = pair.group.impact_ratio_interval or (1, 1)
        few = min(pair.group.rows, pair.reference.rows) < MIN_REFERENCE_ROWS
        wide = low < pair.limit < 1 < high
        return (few or wide) and not pair.significant(pair.group.p_value_adjusted)

    if small := [pair.group for pair in pairs if unsettled(pair)]:
        named = say.named(small)
        message = (
            f"By {say.columns(table.sensitive)}, there are too few rows to tell whether "
            f"a gap to the reference is real for: {named}. Audit a longer period to settle it."
        )
        yield Finding("too_small_to_tell", "medium", message, [group.group for group in small])


def gap(cvs: float) -> str:
    if abs(cvs) < 1e-12:
        return "equal to"
    return f"{say.points(cvs)} {'below' if cvs > 0 else 'above'}"
