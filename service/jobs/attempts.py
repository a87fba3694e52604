"""One try at a job. Only the latest attempt of a running job may store anything."""

import contextlib
import time
from typing import Any

from sqlalchemy import ColumnElement, and_, select, update
from sqlalchemy.orm import Session

from fairness.core.errors import InputError
from service.jobs.messages import queue_message
from service.jobs.schemas import UNFINISHED, JobError
from service.kit.errors import ConflictError
from service.kit.ids import now
from service.storage.database import STORAGE_FAULTS
from service.storage.records import WAITING, JobRecord
from service.storage.store import Store, require

MAX_ATTEMPTS = 3
_REPORT_EVERY_SECONDS = 0.2


class Attempt:
    def __init__(self, store: Store, job: JobRecord) -> None:
        self.store = store
        self.job = job
        self._reported_at = 0.0

    @classmethod
    def begin(cls, store: Store, job_id: str) -> "Attempt | None":
        """Start the next attempt, or return None if the job has ended."""
        with store.database.writing() as session:
            job = require(session, JobRecord, job_id, "job", lock=True)
            if job.status not in UNFINISHED:
                return None
            job.status, job.stage, job.progress = "running", "Starting", 0.0
            job.attempt += 1
        return cls(store, job)

    @property
    def _is_mine(self) -> ColumnElement[bool]:
        return and_(
            JobRecord.id == self.job.id,
            JobRecord.attempt == self.job.attempt,
            JobRecord.status == "running",
        )

    def is_current(self) -> bool:
        with self.store.database.reading() as session:
            return session.scalar(select(JobRecord.id).where(self._is_mine)) is not None

    def report(self, progress: float, stage: str) -> None:
        """Show progress. A report that cannot be stored is no reason to stop the work."""
        if time.monotonic() - self._reported_at >= _REPORT_EVERY_SECONDS:
            with contextlib.suppress(*STORAGE_FAULTS):
                self._update(progress=min(progress, 0.99), stage=stage)
            self._reported_at = time.monotonic()

    def hold(self, session: Session) -> JobRecord:
        """Refuse the transaction if the job was cancelled or has moved to another attempt."""
        job = session.scalar(select(JobRecord).where(self._is_mine).with_for_update())
        if job is None:
            raise ConflictError("job_ended", "The job was cancelled or taken over.")
        return job

    def succeed(self, session: Session, result_url: str, stage: str = "Done") -> None:
        """End the job in the transaction that stores its result, so that both happen once."""
        job = self.hold(session)
        job.status, job.stage, job.progress = "succeeded", stage, 1.0
        job.result_url, job.finished_at = result_url, now()

    def fail(self, error: InputError) -> None:
        shown = JobError(code=error.code, detail=error.detail, field=error.field)
        with self.store.database.writing() as session:
            if job := session.scalar(select(JobRecord).where(self._is_mine).with_for_update()):
                job.status, job.stage = "failed", "Failed"
                job.error, job.finished_at = shown.model_dump(), now()
                queue_message(
                    self.store,
                    session,
                    "job.failed",
                    job_id=job.id,
                    kind=job.kind,
                    model=job.model,
                    code=error.code,
                )

    def hand_back(self) -> None:
        """Return the job to the queue; an orderly stop does not count against it."""
        attempt = self.job.attempt - 1
        self._update(status="queued", stage=WAITING, progress=0.0, attempt=attempt)

    def _update(self, **values: Any) -> None:
        with self.store.database.writing() as session:
            session.execute(update(JobRecord).where(self._is_mine).values(**values))
