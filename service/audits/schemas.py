from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from fairness.audit.analyses import AuditSettings
from fairness.audit.results import AuditResult, Headline, Severity
from fairness.core.errors import InputError
from fairness.core.settings import option
from service.kit.derived import request_of
from service.kit.schemas import Created, Moment, Request, VersionNumber, example


class AuditOptions(request_of("Options", [AuditSettings])):  # type: ignore[misc]
    """What to audit in a log. `fairness.audit_decisions` takes the same."""

    def arguments(self) -> dict[str, Any]:
        """The options that were given, as the library's keyword arguments."""
        return {
            name: value
            for name, value in self
            if name in AuditSettings.model_fields and value is not None
        }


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

    unlimited: ClassVar[str] = "records"  # only by the size of the body

    dataset_id: str | None = Field(default=None, description="An uploaded log.")
    records: list[dict[str, Any]] | None = Field(
        default=None,
        description="The log itself. Kept: its SHA-256, its length, any files to review.",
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


_Text = Annotated[str, Field(max_length=2000)]


class Layout(Request):
    """How to lay out the HTML report, with what only the employer knows."""

    layout: Literal["ll144"] | None = option(
        "Layout", "ll144 is the summary that New York City's Local Law 144 has employers publish."
    )
    distribution_date: date | None = option(
        "Distribution date", "When the employer began to use the tool, such as 2026-03-31."
    )
    data_source: _Text | None = option(
        "Source of the data", "Whose applicants they are, of what period, and if it is test data."
    )
    auditor: _Text | None = option("Independent auditor", "Who made the audit.")

    def check(self, kind: str) -> None:
        given = [name for name, value in self if name in Layout.model_fields and value is not None]
        if given and (kind != "html" or self.layout is None):
            detail = f"`{given[0]}` applies only to an HTML report whose `layout` is ll144."
            raise InputError("invalid_option", detail, given[0])
