"""What a search finds. An impact ratio is the lowest over the judged groups of every column."""

from dataclasses import dataclass
from typing import Any, Literal

from fairness.audit.results import Finding
from fairness.data.groups import Group

Interval = tuple[float, float]


@dataclass(frozen=True)
class PartSizes:
    train: int
    select: int
    confirm: int


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How a score does on some rows when it approves the search's share of them."""

    auc: float
    impact_ratio: float
    unfavorable_among_approved: float | None  # among those of them who have an outcome
    approvals_without_outcome: float


@dataclass(frozen=True, kw_only=True)
class Candidate(Standing):
    """A model that was tried, with its figures on the selection rows."""

    number: int
    change: str
    attribute_use: Literal["selection", "training"]
    dropped: list[str]
    spec: dict[str, Any]  # the options of its fit
    within_limit: bool
    on_frontier: bool  # no other candidate is as good in AUC and in ratio, and better in one
    checksum: float  # of its scores, which an adoption must give again


@dataclass(frozen=True)
class Swap:
    """A group's applicants whom only the alternative approves, and only the incumbent."""

    group: Group
    rows: int
    gained: int
    lost: int
    incumbent_rate: float
    rate: float
    judged: bool  # whether it is large enough to count in the impact ratio


@dataclass(frozen=True)
class ColumnChange:
    """The lowest ratio among one sensitive column's groups."""

    column: str
    incumbent_impact_ratio: float
    impact_ratio: float
    impact_ratio_change_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Confirmation(Standing):
    """A candidate on the confirmation rows. Intervals are 95%, for it less the incumbent."""

    number: int
    change: str
    attribute_use: Literal["selection", "training"]
    auc_change_interval: Interval
    impact_ratio_change_interval: Interval
    columns: list[ColumnChange]
    swaps: list[Swap]


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    rows: PartSizes
    selection_rate: float
    max_auc_loss: float
    attribute_use: Literal["selection", "training"]
    features: list[str]
    incumbent: Standing  # on the confirmation rows, to compare with `chosen`
    incumbent_on_selection: Standing  # to compare with `candidates`
    candidates: list[Candidate]
    chosen: Confirmation | None  # the highest ratio within the limit, confirmed or not
    recommended: Confirmation | None  # the same, if it was confirmed
    detectable_gain: float  # a gain in the ratio that these rows would confirm four times in five
    findings: list[Finding]
    rows_with_outcome: int | None = None  # of all the rows in use
