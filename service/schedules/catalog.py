"""Setting, reading and deleting a model's schedule."""

from datetime import timedelta

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from fairness.audit.analyses import AuditSettings
from fairness.core.errors import InputError, quote
from service.access.activity import record_activity
from service.audits.schemas import AuditOptions
from service.decisions.catalog import require_log
from service.kit.errors import NotFoundError
from service.kit.ids import now
from service.models.catalog import version_numbers
from service.schedules.periods import period_around
from service.schedules.running import WITHOUT_RESULT, start_due_audits
from service.schedules.schemas import SHOWN_PERIODS, EndedPeriod, Schedule, ScheduleRequest
from service.storage.records import JobRecord, ModelRecord, ScheduleRecord
from service.storage.records import ScheduledPeriodRecord as Ended
from service.storage.store import Store

_ENDED = select(Ended, JobRecord).outerjoin(JobRecord, JobRecord.id == Ended.job_id)


def set_schedule(store: Store, name: str, request: ScheduleRequest, actor: str) -> Schedule:
    options = request.audit or AuditOptions()
    AuditSettings.of(options.arguments())
    _check_periods(store, request)
    if not version_numbers(store, name):
        raise NotFoundError("model_not_found", f"There is no model {quote(name)}.")
    with store.database.writing() as session:
        session.get(ModelRecord, name, with_for_update=True)  # or two first requests would clash
        record = session.get(ScheduleRecord, name, with_for_update=True)
        begin = request.since or (min(record.next_start, now()) if record else now())
        record = record or ScheduleRecord(model=name)
        record.period = request.period
        record.audit = options.model_dump(mode="json", exclude_none=True)
        record.next_start, record.next_end = period_around(begin, request.period)
        session.add(record)
        record_activity(session, actor, "schedule.set", f"{name}, each {request.period}")
    start_due_audits(store)
    return get_schedule(store, name)


def _check_periods(store: Store, request: ScheduleRequest) -> None:
    start, end = period_around(now(), request.period)
    if request.since and request.since < start - SHOWN_PERIODS * (end - start):
        detail = f"`since` may be at most {SHOWN_PERIODS} periods ago."
        raise InputError("invalid_period", detail, "since")
    for setting in ("retention_days", "sensitive_retention_days"):
        if (days := getattr(store.settings, setting)) and timedelta(days=days) <= end - start:
            detail = (
                f"EVENHAND_{setting.upper()} is {days:g}, so part of each {request.period} would "
                "expire before its audit. Choose a shorter `period`."
            )
            raise InputError("invalid_period", detail, "period")


def get_schedule(store: Store, name: str) -> Schedule:
    latest = _ENDED.where(Ended.model == name).order_by(Ended.until.desc(), Ended.since.desc())
    with store.database.snapshot() as session:
        record = _require(session, name)
        return Schedule.model_validate(
            {
                "model": name,
                "period": record.period,
                "audit": record.audit,
                "next_since": record.next_start,
                "next_until": record.next_end,
                "periods": [_present(*row) for row in session.execute(latest.limit(SHOWN_PERIODS))],
            }
        )


def delete_schedule(store: Store, name: str, actor: str) -> None:
    """Which periods have an audit is remembered, for a later schedule."""
    with store.database.writing() as session:
        session.delete(_require(session, name, lock=True))
        record_activity(session, actor, "schedule.deleted", name)


def missed_lately(store: Store) -> dict[str, EndedPeriod]:
    """By model, a schedule's latest period if it ended without an audit."""
    own = Ended.model == ScheduleRecord.model
    last = select(func.max(Ended.until)).where(own).correlate(ScheduleRecord).scalar_subquery()
    missed = or_(Ended.job_id.is_(None), JobRecord.status.in_(WITHOUT_RESULT))
    query = _ENDED.join(ScheduleRecord, own).where(Ended.until == last, missed)
    with store.database.reading() as session:
        found = session.execute(query.order_by(Ended.model))
        return {ended.model: _present(ended, job) for ended, job in found}


def _require(session: Session, name: str, *, lock: bool = False) -> ScheduleRecord:
    require_log(session, name)
    if (record := session.get(ScheduleRecord, name, with_for_update=lock or None)) is None:
        raise NotFoundError("schedule_not_found", f"Model {quote(name)} has no schedule.")
    return record


def _present(ended: Ended, job: JobRecord | None) -> EndedPeriod:
    return EndedPeriod.model_validate(
        {
            "since": ended.since,
            "until": ended.until,
            "status": job.status if job else "no_decisions",
            "job_id": ended.job_id,
            "audit_id": job and job.result_url and job.result_url.rpartition("/")[2],
            "error": job and job.error,
        }
    )
