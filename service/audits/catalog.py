"""Making, keeping and finding audits."""

import threading
from typing import get_args

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from fairness.audit.conclusions import conclude
from fairness.audit.results import Severity
from service.access.activity import record_activity
from service.audits.auditing import Data, run_audit
from service.audits.pairs import keep_pairs
from service.audits.schemas import Audit, AuditOptions, AuditRequest, AuditSummary, Source
from service.audits.sources import open_source
from service.jobs.attempts import Attempt
from service.jobs.messages import queue_message
from service.kit.paging import Page, Paging, paginate
from service.storage.records import AuditRecord, ScheduledPeriodRecord
from service.storage.store import Store, require

_AUDIT = TypeAdapter(Audit)

# A median or a check of ids holds a whole column in memory, so only so many audits run at once.
_AUDITORS = threading.Semaphore(2)
# And those that wait have not yet read their log.
_READERS = threading.Semaphore(2)


def create_audit(store: Store, request: AuditRequest, actor: str) -> Audit:
    with _READERS:
        return audit_and_keep(store, *open_source(store, request), actor)


def audit_and_keep(
    store: Store,
    data: Data,
    options: AuditOptions,
    source: Source,
    actor: str,
    attempt: Attempt | None = None,
) -> Audit:
    """Audit a log that the caller already holds. Only its files to review are stored."""
    with _AUDITORS:
        audit = run_audit(data, options, source, store.settings, actor)
    record = AuditRecord(
        id=audit.id,
        created_at=audit.created_at,
        created_by=actor,
        summary=_summarize(audit).model_dump(mode="json"),
        result=_AUDIT.dump_python(audit, mode="json"),
    )
    with store.database.writing() as session:
        session.add(record)
        keep_pairs(session, audit)
        record_activity(session, actor, "audit.created", f"{source.name} ({audit.id})")
        if attempt:
            attempt.succeed(session, f"/v1/audits/{audit.id}")
            _tell_if_scheduled(attempt, session, audit)
    return audit


def _tell_if_scheduled(attempt: Attempt, session: Session, audit: Audit) -> None:
    """Whoever asks for an audit reads it, but nobody waits for a scheduled one."""
    period = session.scalar(select(ScheduledPeriodRecord).filter_by(job_id=attempt.job.id))
    if period and (high := _summarize(audit).findings["high"]):
        queue_message(
            attempt.store,
            session,
            "audit.high_finding",
            audit_id=audit.id,
            model=period.model,
            since=period.since,
            until=period.until,
            high_findings=high,
        )


def get_audit(store: Store, audit_id: str) -> Audit:
    with store.database.reading() as session:
        return _read(require(session, AuditRecord, audit_id, "audit"))


def list_audits(store: Store, paging: Paging) -> Page[AuditSummary]:
    query = select(AuditRecord).options(defer(AuditRecord.result))
    with store.database.reading() as session:
        return paginate(session, query, AuditRecord.id, paging, _read_summary)


def _read(record: AuditRecord) -> Audit:
    """An audit that was stored without a headline gets one, and the findings that go with it."""
    audit = _AUDIT.validate_python(record.result)
    return audit if "headline" in record.result else conclude(audit)


def _read_summary(record: AuditRecord) -> AuditSummary:
    if "headline" in record.summary:
        return AuditSummary(**record.summary)
    return _summarize(_read(record))


def _summarize(audit: Audit) -> AuditSummary:
    headline = audit.headline
    severities = [finding.severity for finding in audit.findings]
    return AuditSummary(
        id=audit.id,
        created_at=audit.created_at,
        created_by=audit.created_by,
        source=audit.source,
        sensitive=audit.tables[-1].sensitive,
        analyzed=audit.rows.analyzed,
        lowest_impact_ratio=headline.impact_ratio if headline else None,
        below_min_ratio=headline.below_min_ratio if headline else None,
        headline=headline,
        findings={severity: severities.count(severity) for severity in get_args(Severity)},
    )
