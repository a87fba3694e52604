from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, model_validator

from fairness.audit.options import Period
from fairness.audit.results import AuditResult, Headline, Severity
from service.kit.schemas import Created, Label, Moment, Request, VersionNumber, example

Labels = Label | list[Label]
Columns = str | Annotated[list[str], Field(max_length=20)]


class AuditOptions(Request):
    """What to audit in a log. `fairness.audit_decisions` takes the same, and holds the defaults."""

    decision: str | None = Field(default=None, description="The column of decisions.")
    favorable: Labels | None = None
    unfavorable: Labels | None = Field(
        default=None, description='Needed with 3 values or more. `""` lists empty cells.'
    )
    ignore: Labels | None = Field(default=None, description="Decisions to leave out.")
    sensitive: Columns | None = Field(default=None, description="The columns that hold groups.")
    reference: dict[str, Label] | None = Field(
        default=None, description="The group to measure against. Default: the highest rate."
    )
    score: str | None = Field(default=None, description="In place of `decision` and `favorable`.")
    cutoff: StrictFloat | Literal["median"] | None = Field(
        default=None, description="A favorable score is strictly beyond it."
    )
    higher_is_favorable: StrictBool | None = Field(default=None, description="Default true.")
    truth: str | None = Field(default=None, description="True outcomes, which add error rates.")
    truth_favorable: Labels | None = None
    truth_unfavorable: Labels | None = None
    truth_ignore: Labels | None = None
    strata: Columns | None = Field(default=None, description="Columns to compare within.")
    count: str | None = Field(default=None, description="Row counts, for a tallied log.")
    id_column: str | None = Field(default=None, description="A column in which no id may repeat.")
    unknown: Labels | dict[str, Labels] | None = Field(
        default=None, description="Values that mean 'not stated', for all columns or by column."
    )
    bins: dict[str, list[StrictFloat]] | None = Field(
        default=None, description="Cut points for numeric sensitive or strata columns."
    )
    time: str | None = Field(default=None, description="A column of dates, which adds a trend.")
    period: Period | None = Field(default=None, description="Default `month`.")
    group_probabilities: Columns | None = Field(
        default=None, description="In place of `sensitive`: columns of estimated membership."
    )
    min_share: StrictFloat | None = Field(
        default=None, description="A smaller group is shown but not compared. Default 0."
    )
    min_impact_ratio: StrictFloat | None = Field(default=None, description="Default 0.8.")
    confidence: StrictFloat | None = Field(default=None, description="Default 0.95.")

    def arguments(self) -> dict[str, Any]:
        """The options that were given, as the library's keyword arguments."""
        return self.model_dump(include=set(AuditOptions.model_fields), exclude_none=True)


class AuditRequest(AuditOptions):
    model_config = example(
        records=[
            {"sex": "Female", "outcome": "approved"},
            {"sex": "Female", "outcome": "denied"},
            {"sex": "Male", "outcome": "approved"},
        ],
        decision="outcome",
        favorable="approved",
        sensitive="sex",
    )

    dataset_id: str | None = Field(default=None, description="An uploaded log.")
    records: list[dict[str, Any]] | None = Field(
        default=None, description="The log itself. Only its SHA-256 and length are kept."
    )
    model: str | None = Field(default=None, description="A model, for its own decision log.")
    version: VersionNumber | None = Field(default=None, description="Default: every version.")
    since: Moment | None = Field(default=None, description="Decisions from this time on.")
    until: Moment | None = Field(default=None, description="Decisions before this time.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.dataset_id, self.records, self.model)) != 1:
            raise ValueError("Give exactly one of `dataset_id`, `records` and `model`")
        if self.model is None and (self.version or self.since or self.until):
            raise ValueError("`version`, `since` and `until` apply only to a `model`")
        return self


@dataclass(frozen=True, kw_only=True)
class Source:
    """What an audit keeps of the log that it read."""

    kind: Literal["dataset", "records", "model", "selection", "file"]
    name: str
    rows: int
    sha256: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _Origin:
    id: str
    created_at: datetime
    created_by: str
    software_version: str
    source: Source
    request: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Audit(AuditResult, _Origin):
    """An audit's figures and findings, with where they came from. Its counts never change."""


class AuditSummary(Created):
    source: Source
    sensitive: list[str]
    analyzed: int
    lowest_impact_ratio: float | None
    below_min_ratio: bool | None = Field(description="Null if no ratio could be computed.")
    headline: Headline | None = Field(description="The lowest ratio, with its pair of groups.")
    findings: dict[Severity, int] = Field(description="How many there are of each severity.")
