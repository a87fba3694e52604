"""What an audit returns. Every value is plain Python, and an undefined figure is None.

Stored audits are read back into these classes, so a field added later needs a default.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal, SupportsFloat

from pydantic import Field

from fairness.data.groups import Group

Interval = tuple[float, float]
# Fractional only where groups are estimated.
Count = int | float
Severity = Literal["high", "medium", "note"]
ControlKind = Literal["number", "category"]


def figure(value: SupportsFloat) -> float | None:
    """Return a computed value as a plain float, or None if it is undefined."""
    return float(value) if math.isfinite(value) else None


def interval(low: SupportsFloat, high: SupportsFloat) -> Interval | None:
    return (float(low), float(high)) if math.isfinite(low) and math.isfinite(high) else None


@dataclass(frozen=True, kw_only=True)
class GroupRate:
    """A group's favorable rate, and how it compares with the reference group's."""

    group: Group
    rows: Count
    favorable: Count
    rate: float
    rate_interval: Interval
    cvs: float | None = None
    cvs_interval: Interval | None = None
    impact_ratio: float | None = None
    impact_ratio_interval: Interval | None = None
    below_min_ratio: bool | None = None
    shortfall: float | None = None


@dataclass(frozen=True, kw_only=True)
class Stratum:
    """The counts of a group and of the reference within one stratum."""

    stratum: dict[str, str]
    rows: Count
    favorable: Count
    rate: float | None
    reference_rows: Count
    reference_favorable: Count
    reference_rate: float | None


@dataclass(frozen=True, kw_only=True)
class Stratified:
    """A group against the reference, like for like within strata."""

    cvs: float | None = None
    cvs_interval: Interval | None = None
    odds_ratio: float | None = None
    odds_ratio_interval: Interval | None = None
    statistic: float | None = None
    p_value: float | None = None
    p_value_adjusted: float | None = None
    homogeneity_statistic: float | None = None
    homogeneity_p_value: float | None = None
    homogeneity_p_value_adjusted: float | None = None
    strata: list[Stratum]


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """A group's decisions against the truth. Positive means favorable."""

    true_positives: Count
    false_negatives: Count
    false_positives: Count
    true_negatives: Count


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """`to_favorable` is a share of the rows recommended unfavorably, and the other the reverse."""

    recommended_unfavorable: Count
    to_favorable_rows: Count
    to_favorable: float | None = None
    to_favorable_interval: Interval | None = None
    to_favorable_p_value: float | None = None
    to_favorable_p_value_adjusted: float | None = None
    recommended_favorable: Count
    to_unfavorable_rows: Count
    to_unfavorable: float | None = None
    to_unfavorable_interval: Interval | None = None
    to_unfavorable_p_value: float | None = None
    to_unfavorable_p_value_adjusted: float | None = None


@dataclass(frozen=True, kw_only=True)
class Adjusted:
    """A group against like applicants of the reference, over the `rows` that have every control.

    `raw_gap` is those rows' own CVS or difference, and `doubts` are codes of findings.
    """

    rows: Count
    raw_gap: float | None = None
    odds_ratio: float | None = None
    odds_ratio_interval: Interval | None = None
    cvs: float | None = None
    cvs_interval: Interval | None = None
    difference: float | None = None
    difference_interval: Interval | None = None
    p_value: float | None = None
    p_value_adjusted: float | None = None
    doubts: list[str]
    pairs: int | None = None


@dataclass(frozen=True, kw_only=True)
class Linear:
    """An estimated group's figures by regression on the probabilities: of decisions, or amounts."""

    rate: float | None = None
    rate_interval: Interval | None = None
    impact_ratio: float | None = None
    impact_ratio_interval: Interval | None = None
    impact_ratio_range: Interval | None = None
    mean: float | None = None
    difference: float | None = None
    difference_interval: Interval | None = None
    p_value_adjusted: float | None = None


@dataclass(frozen=True)
class LinearRatio:
    impact_ratio: float
    impact_ratio_interval: Interval
    against: Group


@dataclass(frozen=True, kw_only=True)
class GroupResult(GroupRate):
    """Every figure of one group. Those that the audit's options do not call for are None."""

    below_min_share: bool = False
    z: float | None = None
    p_value: float | None = None
    p_value_adjusted: float | None = None
    confusion: Confusion | None = None
    true_positive_rate: float | None = None
    true_positive_rate_interval: Interval | None = None
    true_positive_p_value_adjusted: float | None = None
    false_positive_rate: float | None = None
    false_positive_rate_interval: Interval | None = None
    false_positive_p_value_adjusted: float | None = None
    mean_score: float | None = None
    standardized_mean_difference: float | None = None
    stratified: Stratified | None = None
    overrides: Overrides | None = None
    adjusted: Adjusted | None = None
    linear: Linear | None = None
    lowest_linear: LinearRatio | None = None
    mean: float | None = None
    difference: float | None = None
    difference_interval: Interval | None = None


@dataclass(frozen=True, kw_only=True)
class AmountGroup(GroupResult):
    """A group in an audit of amounts, which has no decisions to count."""

    favorable: None = None  # type: ignore[assignment]
    rate: None = None  # type: ignore[assignment]
    rate_interval: None = None  # type: ignore[assignment]


# Only an audit of amounts lacks the counts, so programs that audit decisions need not check.
if TYPE_CHECKING:
    AnyGroup = GroupResult
else:
    AnyGroup = GroupResult | AmountGroup


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Groups against a reference, with the figures that sum them up."""

    cvs: float | None
    cvs_interval: Interval | None
    nmi: float | None


@dataclass(frozen=True, kw_only=True)
class RateTable(Comparison):
    """What can be said from the favorable decisions and the rows of each group alone."""

    reference: Group | None
    groups: list[GroupRate]


@dataclass(frozen=True, kw_only=True)
class PeriodResult(RateTable):
    """One period of a trend, against the reference of the whole log."""

    period: str
    start: str


@dataclass(frozen=True, kw_only=True)
class Headline:
    """The lowest ratio of any group to a comparable one, whatever the reference."""

    impact_ratio: float
    group: Group
    against: Group
    below_min_ratio: bool
    groups_below: int
    linear: bool = False


@dataclass(frozen=True, kw_only=True)
class AuditTable(Comparison):
    """The groups of one sensitive column, or of the intersection of them all."""

    sensitive: list[str]
    reference: Group | None
    reference_named: bool
    unknown: Count
    groups: list[AnyGroup]
    trend: list[PeriodResult] | None = None
    headline: Headline | None = None

    def counts(self) -> list[tuple[Count, Count]]:
        return [(group.favorable, group.rows) for group in self.groups]

    def compared(self) -> list[GroupResult]:
        """The groups that `min_share` does not set aside."""
        return [group for group in self.groups if not group.below_min_share]

    def pairs(self) -> list[tuple[GroupResult, GroupResult]]:
        """Each group that was measured against the reference, with the reference."""
        return [
            (group, reference)
            for reference in self.groups
            if reference.group == self.reference
            for group in self.groups
            if group is not reference and (group.cvs, group.difference) != (None, None)
        ]


@dataclass(frozen=True, kw_only=True)
class Excluded:
    """Rows that enter no figure."""

    missing_decision: int
    ignored: int


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """Where each input row went. The `missing_` rows are analyzed, except in that one respect."""

    total: int
    analyzed: int
    favorable: int
    excluded: Excluded
    missing_truth: int | None = None
    missing_stratum: int | None = None
    missing_time: int | None = None
    missing_recommendation: int | None = None
    missing_controls: int | None = None

    def refusals_lost(self, rates: Iterable[tuple[Count, Count]]) -> bool:
        """Whether groups with these favorable decisions and rows hold no refusal, though the log
        may: in rows that lack a decision or a group. Their rates are then equal by construction.
        """
        elsewhere = self.excluded.missing_decision > 0 or self.favorable < self.analyzed
        return elsewhere and all(favorable == rows for favorable, rows in rates)


@dataclass(frozen=True, kw_only=True)
class AmountRows(RowCounts):
    """The rows of an audit of amounts. An empty amount counts as a missing decision."""

    favorable: None = None  # type: ignore[assignment]


if TYPE_CHECKING:
    AnyRows = RowCounts
else:
    AnyRows = RowCounts | AmountRows


@dataclass(frozen=True, kw_only=True)
class Amount:
    column: str
    higher_is_favorable: bool


@dataclass(frozen=True)
class ReviewedFile:
    """`rating` is the chance of a favorable decision, were the applicant of the reference group."""

    id: str
    group: Group
    rating: float
    controls: dict[str, str | float]


@dataclass(frozen=True)
class FilePair:
    """`distance` is the declined applicant's rating less the approved one's."""

    declined: ReviewedFile
    approved: ReviewedFile
    distance: float


@dataclass(frozen=True, kw_only=True)
class Cutoff:
    """The score that a favorable row is strictly beyond."""

    value: float
    higher_is_favorable: bool
    tied_rows: int
    at_median: bool = False


@dataclass(frozen=True)
class Finding:
    """One thing that a reader should know, in plain words. `code` is stable, for programs."""

    code: str
    severity: Severity
    message: str
    groups: list[Group]


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    """One table per sensitive column, then one for their intersection; findings, gravest first."""

    rows: AnyRows
    confidence: float
    min_impact_ratio: float
    min_share: float
    groups_estimated: bool
    cutoff: Cutoff | None
    tables: list[AuditTable]
    findings: list[Finding]
    headline: Headline | None = None
    amount: Amount | None = None
    controls: dict[str, ControlKind] | None = None
    # They name applicants, so they are no part of an audit's JSON.
    pairs: Annotated[list[FilePair], Field(exclude=True)] = field(default_factory=list)
