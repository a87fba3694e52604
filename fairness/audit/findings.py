"""Findings about the gaps between groups, in plain words.

A ratio under the limit, a significant difference and a group too small to tell are three separate
findings. None of them, nor their absence, is a verdict.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairness.audit import wording as say
from fairness.audit.headline import ratios_to_highest
from fairness.audit.rates import exact
from fairness.audit.results import (
    AuditResult,
    AuditTable,
    Finding,
    GroupResult,
    Severity,
    Stratified,
)
from fairness.data.groups import MIN_REFERENCE_ROWS

# Gravest first. Within a code, the largest shortfall comes first: it affects the most people.
_ORDER = [
    "below_min_ratio",
    "reference_below_min_ratio",
    "pair_below_min_ratio",
    "significant_difference",
    "stratified_reversal",
    "hidden_by_pooling",
    "error_rate_gap",
    "selective_truth",
    "sparse_strata",
    "strata_inconclusive",
    "explained_by_strata",
    "strata_differ",
    "period_below_min_ratio",
    "too_small_to_tell",
]
_SEVERITIES = ["high", "medium", "note"]
# Like-for-like figures from under this share of a group do not speak for the rest of it.
_LEAST_COVERAGE = 0.5


@dataclass(frozen=True)
class _Pair:
    """A group beside its reference, and the limits that they are held to."""

    table: AuditTable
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
        sentence = message[0].upper() + message[1:]
        return Finding(code=code, severity=severity, message=sentence, groups=[self.group.group])


def gravest_first(findings: list[Finding]) -> list[Finding]:
    def rank(finding: Finding) -> tuple[bool, int, int]:
        place = _ORDER.index(finding.code) if finding.code in _ORDER else len(_ORDER)
        # If a group is no group, the findings that follow change.
        return finding.code != "possibly_unknown", _SEVERITIES.index(finding.severity), place

    return sorted(findings, key=rank)


def gap_findings(audit: AuditResult) -> Iterator[Finding]:
    limit, alpha = audit.min_impact_ratio, say.significance_level(audit.confidence)
    everyone: list[_Pair] = []
    for table in audit.tables:
        pairs = [_Pair(table, *pair, limit, alpha) for pair in table.pairs()]
        yield from _beyond_reference(audit, table)
        yield from _too_small(table, pairs)
        everyone += pairs
    for pair in sorted(everyone, key=lambda pair: -(pair.group.shortfall or 0)):
        yield from _ratio(pair)
        yield from _significance(pair)
        yield from _error_rates(pair)
        if pair.group.stratified:
            yield from _strata(pair, pair.group.stratified)


def _ratio(pair: _Pair) -> Iterator[Finding]:
    group = pair.group
    if group.below_min_ratio and group.impact_ratio is not None:
        yield pair.finding("below_min_ratio", "high", pair.below_limit(group.impact_ratio))


def _beyond_reference(audit: AuditResult, table: AuditTable) -> Iterator[Finding]:
    """A reference without the highest rate must not hide a gap to the group that has it."""
    limit = audit.min_impact_ratio
    for ratio, group, best in ratios_to_highest(audit, table):
        if ratio >= exact(limit) or best.group == table.reference or best.cvs == 0:
            continue
        pair = _Pair(table, group, best, limit, say.significance_level(audit.confidence))
        if group.group == table.reference:
            message = pair.below_limit(float(ratio), f"the reference, {pair.applicants},")
            finding = pair.finding("reference_below_min_ratio", "high", message)
            yield replace(finding, groups=[best.group])
        else:
            finding = pair.finding("pair_below_min_ratio", "high", pair.below_limit(float(ratio)))
            yield replace(finding, groups=[group.group, best.group])


def _significance(pair: _Pair) -> Iterator[Finding]:
    group = pair.group
    if group.cvs and pair.significant(group.p_value_adjusted):
        yield pair.finding(
            "significant_difference",
            "high" if group.below_min_ratio else "medium",
            f"the favorable rate of {pair.applicants} is {_gap(group.cvs)} that of {pair.others} "
            f"{pair.counts}. The difference is statistically significant "
            f"({pair.p(group.p_value_adjusted)}).",
        )


def _too_small(table: AuditTable, pairs: list[_Pair]) -> Iterator[Finding]:
    def unsettled(pair: _Pair) -> bool:
        low, high = pair.group.impact_ratio_interval or (1, 1)
        few = min(pair.group.rows, pair.reference.rows) < MIN_REFERENCE_ROWS
        wide = low < pair.limit < 1 < high
        return (few or wide) and not pair.significant(pair.group.p_value_adjusted)

    if small := [pair.group for pair in pairs if unsettled(pair)]:
        named = say.several(f"{say.short(say.label(g.group))} ({say.share(g)})" for g in small)
        yield Finding(
            code="too_small_to_tell",
            severity="medium",
            message=f"By {say.columns(table.sensitive)}, there are too few rows to tell whether "
            f"a gap to the reference is real for: {named}. Audit a longer period to settle it.",
            groups=[group.group for group in small],
        )


def _error_rates(pair: _Pair) -> Iterator[Finding]:
    group, own, other = pair.group, pair.group.confusion, pair.reference.confusion
    if not own or not other:
        return
    for truth, p, counts in (
        (
            "favorable",
            group.true_positive_p_value_adjusted,
            [(c.true_positives, c.true_positives + c.false_negatives) for c in (own, other)],
        ),
        (
            "unfavorable",
            group.false_positive_p_value_adjusted,
            [(c.false_positives, c.false_positives + c.true_negatives) for c in (own, other)],
        ),
    ):
        if pair.significant(p):
            (x, n), (x0, n0) = counts
            yield pair.finding(
                "error_rate_gap",
                "medium",
                f"where the true outcome was {truth}, {say.percent(x / n)} of {pair.applicants} "
                f"received a favorable decision, against {say.percent(x0 / n0)} of {pair.others} "
                f"({x:,} of {n:,}, against {x0:,} of {n0:,}; {pair.p(p)}).",
            )


def _strata(pair: _Pair, within: Stratified) -> Iterator[Finding]:
    pooled = pair.group.cvs or 0
    if within.cvs is None:
        yield pair.finding(
            "no_shared_stratum",
            "medium",
            f"{pair.applicants} share no stratum with {pair.others} {pair.counts}, so they cannot "
            "be compared like for like.",
        )
        return
    strata = say.columns(within.strata[0].stratum)
    both = (
        f"the favorable rate of {pair.applicants} is {_gap(pooled)} that of {pair.others} overall "
        f"{pair.counts}, and {_gap(within.cvs)} it within the same {strata}."
    )
    overall = pair.significant(pair.group.p_value_adjusted)
    alike = pair.significant(within.p_value_adjusted)
    verdict = ""
    if within.p_value_adjusted is not None:
        verdict = (
            f" The like-for-like difference is {'' if alike else 'not '}statistically significant "
            f"({pair.p(within.p_value_adjusted)})."
        )
    low, high = within.cvs_interval or (-1, 1)
    moved = not low <= pooled <= high
    sparse = list(_sparse_strata(pair, within))
    yield from sparse
    if pooled * within.cvs < -1e-15 and (alike or (not sparse and (moved or not overall))):
        severity: Severity = "high" if overall or alike else "note"
        yield pair.finding(
            "stratified_reversal", severity, f"the direction reverses: {both}{verdict}"
        )
    elif alike and not overall:
        yield pair.finding("hidden_by_pooling", "high", both + verdict)
    elif overall and not alike and not sparse:
        if moved and abs(within.cvs) < abs(pooled):
            yield pair.finding("explained_by_strata", "medium", both + verdict)
        else:
            doubt = " That is too uncertain to show that the strata explain any of the gap."
            yield pair.finding("strata_inconclusive", "medium", both + doubt)
    if pair.significant(within.homogeneity_p_value_adjusted):
        yield pair.finding(
            "strata_differ",
            "medium",
            f"the gap between {pair.applicants} and {pair.others} {pair.counts} differs by "
            f"{strata} ({pair.p(within.homogeneity_p_value_adjusted)}), so one like-for-like "
            "figure hides real differences. Read each stratum's counts.",
        )


def _sparse_strata(pair: _Pair, within: Stratified) -> Iterator[Finding]:
    """The like-for-like figures must speak for most of whichever group is worse off."""
    shared = [stratum for stratum in within.strata if stratum.rows and stratum.reference_rows]
    worse, other, covered = pair.group, pair.reference, sum(s.rows for s in shared)
    if worse.rate > other.rate:
        worse, other, covered = other, worse, sum(s.reference_rows for s in shared)
    if covered < _LEAST_COVERAGE * worse.rows:
        yield pair.finding(
            "sparse_strata",
            "medium",
            f"the strata cover too few rows to explain a gap: only {say.count(covered)} of "
            f"{say.count(worse.rows)} applicants {say.whose(worse.group)} share one with those "
            f"{say.whose(other.group)}. Use fewer strata, or put numbers into bands with `bins`.",
        )


def _gap(cvs: float) -> str:
    if abs(cvs) < 1e-12:
        return "equal to"
    return f"{say.points(cvs)} {'below' if cvs > 0 else 'above'}"
