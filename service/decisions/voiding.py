"""Taking back a batch or a selection: its entries stay in the log, and no longer count."""

from typing import Any

from sqlalchemy import select, update

from service.access.activity import record_activity
from service.decisions.counts import recounting
from service.decisions.entries import ROWS_PER_COMMIT
from service.decisions.schemas import Voiding, VoidRequest
from service.kit.errors import ForbiddenError
from service.kit.ids import now
from service.storage.records import (
    AuditRecord,
    BatchRecord,
    DecisionRecord,
    JobRecord,
    SelectionRecord,
)
from service.storage.store import Store, require
from service.web.roles import Caller, Role


def void_batch(store: Store, batch_id: str, request: VoidRequest, caller: Caller) -> Voiding:
    with store.database.reading() as session:
        # The decisions of a batch whose file is deleted still count, and its job is still there.
        job = session.get(JobRecord, batch_id)
        finished = job and (job.kind, job.status) == ("batch", "succeeded")
        made = job if job and finished else require(session, BatchRecord, batch_id, "batch")
    return _void(store, made, BatchRecord, "batch", request, caller)


def void_selection(
    store: Store, selection_id: str, request: VoidRequest, caller: Caller
) -> Voiding:
    with store.database.reading() as session:
        made = require(session, SelectionRecord, selection_id, "selection")
    return _void(store, made, SelectionRecord, "selection", request, caller)


def _void(
    store: Store,
    made: JobRecord | BatchRecord | SelectionRecord,
    table: type[BatchRecord] | type[SelectionRecord],
    noun: str,
    request: VoidRequest,
    caller: Caller,
) -> Voiding:
    """The record says so last, so one that was interrupted is seen to need voiding again."""
    if caller.role is not Role.ADMIN and caller.name != made.created_by:
        raise ForbiddenError("forbidden", f"Only an admin may void another caller's {noun}.")
    voiding = Voiding(reason=request.reason, created_at=now(), created_by=caller.name)
    counting = DecisionRecord.origin == made.id, DecisionRecord.voided.is_(None)
    query = select(DecisionRecord.id).where(*counting).execution_options(yield_per=ROWS_PER_COMMIT)
    with store.database.reading() as reading:
        for ids in reading.scalars(query).partitions():
            with store.database.bulk_writing() as session, recounting(session.connection(), ids):
                these = update(DecisionRecord).where(DecisionRecord.id.in_(ids))
                session.connection().execute(these.values(voided=voiding.model_dump_json()))
    with store.database.writing() as session:
        record = session.get(table, made.id, with_for_update=True)
        if isinstance(record, BatchRecord | SelectionRecord):
            if earlier := record.result.get("voided"):
                return Voiding.model_validate(earlier)
            record.result = record.result | {"voided": voiding.model_dump(mode="json")}
            if audit := session.get(AuditRecord, record.result.get("audit_id") or ""):
                audit.summary, audit.result = _marked(audit.summary), _marked(audit.result)
        record_activity(session, caller.name, f"{noun}.voided", f"{made.model} ({made.id})")
    return voiding


def _marked(audit: dict[str, Any]) -> dict[str, Any]:
    """A selection's own audit must not pass for one of real offers."""
    return audit | {"source": audit["source"] | {"name": f"{audit['source']['name']} (voided)"}}
