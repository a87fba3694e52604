"""An audit as a job, for logs too large to wait for."""

from sqlalchemy import func, select

from service.audits.catalog import audit_and_keep
from service.audits.schemas import AuditRequest
from service.audits.sources import open_source
from service.datasets.catalog import open_dataset
from service.decisions.catalog import require_log
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.storage.records import DecisionCountRecord as Count
from service.storage.store import Store

# Below this, an audit takes less time than a job's process needs to start.
LARGE_LOG_ROWS = 200_000


def is_large(store: Store, request: AuditRequest) -> bool:
    if request.dataset_id is not None:
        return open_dataset(store, request.dataset_id)[0].rows >= LARGE_LOG_ROWS
    with store.database.reading() as session:
        rows = session.scalar(select(func.sum(Count.rows)).where(Count.model == request.model))
    return (rows or 0) >= LARGE_LOG_ROWS


def submit_audit(store: Store, request: AuditRequest, actor: str) -> Job:
    """Not for inline records: a job keeps its request, and no audited row may be kept."""
    if request.model is not None:
        with store.database.reading() as session:
            require_log(session, request.model)
    return submit_job(
        store, "audit", request, dataset_id=request.dataset_id, model=request.model, actor=actor
    )


def run_audit_job(attempt: Attempt) -> None:
    source = open_source(attempt.store, AuditRequest.model_validate(attempt.job.request))
    attempt.report(0.2, "Auditing")
    audit_and_keep(attempt.store, *source, attempt.job.created_by, attempt)
