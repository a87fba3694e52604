"""Jobs as callers see them: submitted, watched and cancelled."""

from pydantic import BaseModel
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from service.access.activity import record_activity
from service.jobs import durable
from service.jobs.schemas import UNFINISHED, Job
from service.kit.errors import BusyError, ConflictError, ForbiddenError
from service.kit.ids import now
from service.kit.paging import Page, Paging, paginate
from service.storage.records import WAITING, DatasetRecord, JobRecord
from service.storage.store import Store, require
from service.web.roles import Caller, Role


def submit_job(
    store: Store,
    kind: str,
    request: BaseModel,
    *,
    dataset_id: str | None = None,
    model: str | None = None,
    actor: str,
    **columns: str | None,
) -> Job:
    """Record a job and queue it in one transaction. Its task gets `request` back as JSON."""
    with store.database.writing() as session:
        if dataset_id is not None:
            require(session, DatasetRecord, dataset_id, "dataset", lock=True)
        limit = store.settings.max_queued_jobs
        if session.scalars(select(func.count()).where(JobRecord.status == "queued")).one() >= limit:
            raise BusyError(
                "too_many_jobs",
                f"{limit:,} jobs are waiting, which is all that EVENHAND_MAX_QUEUED_JOBS allows. "
                "Wait, or cancel some.",
            )
        record = JobRecord(
            kind=kind,
            model=model,
            dataset_id=dataset_id,
            request=request.model_dump(mode="json", exclude_none=True),
            created_by=actor,
            **columns,
        )
        session.add(record)
        session.flush()
        durable.enqueue(store.database, session, record.id)
        return Job.model_validate(record)


def requeue_unfinished(store: Store, session: Session) -> None:
    """Queue again the jobs of restored records. A backup does not hold the queue itself."""
    for job in session.scalars(select(JobRecord).where(JobRecord.status.in_(UNFINISHED))).all():
        job.status, job.stage, job.progress, job.attempt = "queued", WAITING, 0.0, 0
        durable.enqueue(store.database, session, job.id)


def get_job(store: Store, job_id: str) -> Job:
    with store.database.reading() as session:
        job = Job.model_validate(require(session, JobRecord, job_id, "job"))
    if job.status == "succeeded":
        # Whoever learns this may use the result in their very next request.
        store.database.note_change()
    return job


def list_jobs(store: Store, paging: Paging) -> Page[Job]:
    with store.database.reading() as session:
        return paginate(session, select(JobRecord), JobRecord.id, paging, Job.model_validate)


def cancel_job(store: Store, job_id: str, caller: Caller) -> Job:
    """From this commit on the job can store nothing, and its worker soon ends the process."""
    with store.database.writing() as session:
        record = require(session, JobRecord, job_id, "job", lock=True)
        if caller.role is not Role.ADMIN and caller.name != record.created_by:
            raise ForbiddenError("forbidden", "Only an admin may cancel another caller's job.")
        if record.status in UNFINISHED:
            record.status, record.stage, record.finished_at = "cancelled", "Cancelled", now()
            record_activity(session, caller.name, "job.cancelled", f"{record.kind} ({record.id})")
        elif record.status != "cancelled":
            raise ConflictError("job_ended", f"The job has already {record.status}.")
        return Job.model_validate(record)


def refuse_while_in_use(
    session: Session, needs_it: ColumnElement[bool], noun: str, *, version: int | None = None
) -> None:
    jobs = session.scalars(
        select(JobRecord).where(JobRecord.status.in_(UNFINISHED), needs_it)
    ).all()
    # The request is read here, because PostgreSQL cannot look into JSON that holds a NUL.
    job = next((each for each in jobs if version in (None, each.request.get("version"))), None)
    if job:
        raise ConflictError(
            f"{noun}_in_use",
            f"The {job.kind} job {job.id} needs this {noun}. Wait for it to end, or cancel it.",
        )
