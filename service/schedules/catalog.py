"""Setting, reading and deleting a model's schedule."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from fairness.audit.analyses import AuditSettings
from fairness.core.errors import InputError, quote
from service.access.activity import record_activity
from service.audits.schemas import AuditOptions
from service.decisions.catalog import require_log
from service.kit.errors import NotFoundError
from service.kit.ids import now
from service.models.catalog import version_numbers
from service.schedules.periods import MOST_DAYS, period_around
from service.schedules.running import decided, start_due_audits
from service.schedules.schemas import SHOWN_PERIODS, EndedPeriod, Schedule, ScheduleRequest
from service.storage.records import AuditRecord, JobRecord, ModelRecord, ScheduleRecord
from service.storage.records import DecisionCountRecord as Count
from service.storage.records import ScheduledPeriodRecord as Ended
from service.storage.store import Store

_ENDED = (
    select(Ended, JobRecord, AuditRecord.id, AuditRecord.summary)
    .outerjoin(JobRecord, JobRecord.id == Ended.job_id)
    .outerjoin(AuditRecord, AuditRecord.id == func.replace(JobRecord.result_url, "/v1/audits/", ""))
    .order_by(Ended.model, Ended.until.desc(), Ended.since.desc())
)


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
        if (days := getattr(store.settings, setting)) and days <= MOST_DAYS[request.period]:
            detail = (
                f"EVENHAND_{setting.upper()} is {days:g}, so part of a {request.period} would "
                "expire before its audit. Choose a shorter `period`."
            )
            raise InputError("invalid_period", detail, "period")


def get_schedule(store: Store, name: str) -> Schedule:
    latest = _ENDED.where(Ended.model == name).limit(SHOWN_PERIODS)
    with store.database.snapshot() as session:
        record = _require(session, name)
        return Schedule.model_validate(
            {
                "model": name,
                "period": record.period,
                "audit": record.audit,
                "next_since": record.next_start,
                "next_until": record.next_end,
                "periods": [_present(*row) for row in session.execute(latest)],
            }
        )


def delete_schedule(store: Store, name: str, actor: str) -> None:
    """Which periods have an audit is remembered, for a later schedule."""
    with store.database.writing() as session:
        session.delete(_require(session, name, lock=True))
        record_activity(session, actor, "schedule.deleted", name)


def latest_troubles(store: Store) -> dict[str, EndedPeriod]:
    """By model, a schedule's latest period if it has no audit, or one with a high finding."""
    own = Ended.model == ScheduleRecord.model
    last = select(func.max(Ended.until)).where(own).correlate(ScheduleRecord).scalar_subquery()
    query = _ENDED.join(ScheduleRecord, own).where(Ended.until == last)
    with store.database.reading() as session:
        found = ((row[0].model, _present(*row)) for row in session.execute(query))
        return {name: period for name, period in found if period.needs_attention}


def periods_of_version(store: Store, name: str, version: int) -> list[EndedPeriod]:
    """Those in which it made a real decision, under any schedule that there has been."""
    used = decided(name, Ended.since).where(Count.hour < Ended.until, Count.version == version)
    with store.database.reading() as session:
        return [_present(*row) for row in session.execute(_ENDED.where(Ended.model == name, used))]


def _require(session: Session, name: str, *, lock: bool = False) -> ScheduleRecord:
    require_log(session, name)
    if (record := session.get(ScheduleRecord, name, with_for_update=lock or None)) is None:
        raise NotFoundError("schedule_not_found", f"Model {quote(name)} has no schedule.")
    return record


def _present(
    ended: Ended, job: JobRecord | None, audit_id: str | None, summary: dict[str, Any] | None
) -> EndedPeriod:
    return EndedPeriod.model_validate(
        {
            "since": ended.since,
            "until": ended.until,
            "status": job.status if job else "no_decisions",
            "job_id": ended.job_id,
            "audit_id": audit_id,
            "high_findings": summary and summary["findings"]["high"],
            "error": job and job.error,
        }
    )
