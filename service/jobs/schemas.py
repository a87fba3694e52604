from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from service.jobs.kinds import KINDS
from service.kit.schemas import Created

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]

UNFINISHED = ("queued", "running")


class JobError(BaseModel):
    code: str
    detail: str
    field: str | None = None


class Job(Created):
    kind: str = Field(json_schema_extra={"enum": [*KINDS]})
    model: str | None
    dataset_id: str | None
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    stage: str
    error: JobError | None
    result_url: str | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED
