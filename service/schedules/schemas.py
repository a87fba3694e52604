from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from service.audits.schemas import AuditOptions
from service.jobs.schemas import UNFINISHED, JobError, JobStatus
from service.kit.schemas import Moment, Request, example
from service.schedules.periods import Period

SHOWN_PERIODS = 400


class ScheduleRequest(Request):
    model_config = example(period="month", audit={"min_impact_ratio": 0.9})

    period: Period = Field(description="In UTC; a week begins on Monday.")
    audit: AuditOptions | None = Field(default=None, description="The options of each audit.")
    since: Moment | None = Field(
        default=None,
        description="Begin with the period that holds this time, and skip those that have an "
        "audit. Default: where the schedule has got to, or else the present period.",
    )


class EndedPeriod(BaseModel):
    since: datetime
    until: datetime
    status: JobStatus | Literal["no_decisions"] = Field(description="Its job's, if it has one.")
    job_id: str | None
    audit_id: str | None
    high_findings: int | None = Field(description="Null without an audit.")
    error: JobError | None

    @property
    def needs_attention(self) -> bool:
        return self.status not in UNFINISHED and self.high_findings != 0


class Schedule(BaseModel):
    model: str
    period: Period
    audit: dict[str, Any]
    next_since: datetime
    next_until: datetime = Field(description="If this is past, the audit is due.")
    periods: list[EndedPeriod] = Field(description=f"The latest {SHOWN_PERIODS}, newest first.")
