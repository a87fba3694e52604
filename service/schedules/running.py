"""Turning each ended period into one audit job.

A period is claimed, its job queued and the schedule moved on in one transaction. The job then
stores its audit once, as every job does. So no timer has to fire on time, or at all.
"""

from datetime import datetime, timedelta

from sqlalchemy import Exists, SQLColumnExpression, exists, func, select
from sqlalchemy.orm import Session

from service.access.activity import record_activity
from service.decisions.counts import NOT_REAL
from service.jobs import durable
from service.jobs.schemas import UNFINISHED
from service.kit.ids import now
from service.schedules.periods import period_around
from service.storage.records import DecisionCountRecord as Count
from service.storage.records import JobRecord, ScheduleRecord, VersionRecord
from service.storage.records import ScheduledPeriodRecord as Ended
from service.storage.store import Store

_ACTOR = "schedule"
# For decisions that were being logged as the period ended, and for clocks that differ.
_GRACE = timedelta(minutes=5)
# Or a month's end with many models would fill the queue, and people's own jobs would be refused.
_MOST_UNFINISHED = 2


def start_due_audits(store: Store) -> None:
    """Oldest first, while there is room. Workers call it every minute, and after each job."""
    # A batch that fails takes its decisions out of the log again.
    undecided = exists().where(
        JobRecord.status.in_(UNFINISHED),
        JobRecord.kind == "batch",
        JobRecord.model == ScheduleRecord.model,
        JobRecord.created_at < ScheduleRecord.next_end,
    )
    due = select(ScheduleRecord).where(ScheduleRecord.next_end <= now() - _GRACE, ~undecided)
    due = due.order_by(ScheduleRecord.next_end, ScheduleRecord.model).limit(1)
    unfinished = select(func.count(Ended.job_id)).join(JobRecord, JobRecord.id == Ended.job_id)
    unfinished = unfinished.where(JobRecord.status.in_(UNFINISHED))
    while True:
        with store.database.reading() as session:
            if not session.scalar(due) or session.scalars(unfinished).one() >= _MOST_UNFINISHED:
                return
        with store.database.bulk_writing() as session:
            if schedule := session.scalar(due.with_for_update(of=ScheduleRecord)):
                _claim_period(store, session, schedule)


def _claim_period(store: Store, session: Session, schedule: ScheduleRecord) -> None:
    name, since, until = schedule.model, schedule.next_start, schedule.next_end
    earlier = session.get(Ended, (name, since, until))
    job = session.get(JobRecord, earlier.job_id) if earlier and earlier.job_id else None
    if job is None or job.status in ("failed", "cancelled"):
        has_decisions = session.scalar(select(decided(name, since).where(Count.hour < until)))
        job_id = _queue_audit(store, session, schedule) if has_decisions else None
        session.merge(Ended(model=name, since=since, until=until, job_id=job_id))
    schedule.next_start, schedule.next_end = period_around(until, schedule.period)
    # A deleted model's log stays, so its schedule runs until the last decision is covered.
    if not session.scalar(
        select(exists().where(VersionRecord.name == name) | decided(name, until))
    ):
        session.delete(schedule)
        record_activity(session, _ACTOR, "schedule.deleted", name)


def decided(name: str, since: datetime | SQLColumnExpression[datetime]) -> Exists:
    return exists().where(
        Count.model == name, Count.hour >= since, Count.source != NOT_REAL, Count.rows > 0
    )


def _queue_audit(store: Store, session: Session, schedule: ScheduleRecord) -> str:
    period = {"since": schedule.next_start.isoformat(), "until": schedule.next_end.isoformat()}
    request = schedule.audit | period | {"model": schedule.model}
    job = JobRecord(kind="audit", model=schedule.model, request=request, created_by=_ACTOR)
    session.add(job)
    session.flush()
    durable.enqueue(store.database, session, job.id)
    return job.id
