"""An erasure. It is recorded before anything goes, and whoever finds it unfinished finishes it."""

from contextlib import suppress

from pydantic import BaseModel
from sqlalchemy import func, select, update

from fairness.core.errors import quote
from service.access.activity import record_activity
from service.applicants.places import places
from service.applicants.places.place import Found, Place, Subject
from service.applicants.receipts import Plan, get_erasure, receipt
from service.applicants.schemas import Erasure, ErasureRequest, Remainder
from service.applicants.search import as_logged, check_model
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import UNFINISHED, Job
from service.kit.errors import BusyError, NotFoundError
from service.kit.ids import new_id, now
from service.storage.records import (
    BatchRecord,
    DatasetRecord,
    DecisionRecord,
    ErasureRecord,
    JobRecord,
)
from service.storage.store import Store, require

# What a restore needs to apply an erasure again.
_IN_LEDGER = ("id", "created_at", "created_by", "model", "scope", "datasets", "until", "digest")


class _Order(BaseModel):
    erasure_id: str


def erase(store: Store, request: ErasureRequest, actor: str) -> Erasure:
    if request.preview:
        record = _record(store, request, actor)
        record.result = _plan(store, record)[0].model_dump(mode="json")
        return receipt(store, record)
    return finish(store, begin(store, request, actor))


def submit_erasure(store: Store, request: ErasureRequest, actor: str) -> Job | Erasure:
    """If the queue is full, it is done at once."""
    order = _Order(erasure_id=begin(store, request, actor))
    try:
        return submit_job(store, "erasure", order, model=request.model, actor=actor)
    except BusyError:
        return finish(store, order.erasure_id)


def run_erasure(attempt: Attempt) -> None:
    attempt.report(0.1, "Erasing")
    done = finish(attempt.store, _Order.model_validate(attempt.job.request).erasure_id)
    with attempt.store.database.writing() as session:
        attempt.succeed(session, f"/v1/erasures/{done.id}")


def begin(store: Store, request: ErasureRequest, actor: str) -> str:
    record = _record(store, request, actor)
    if record.applicant_id is not None:
        record.digest = store.ledger.digest(record.applicant_id)
    batches = select(JobRecord.id).where(
        JobRecord.kind.in_(("batch", "outcomes")), JobRecord.status.in_(UNFINISHED)
    )
    with store.database.writing() as session:
        # What such a job commits from here on, it checks against this erasure.
        session.execute(batches.order_by(JobRecord.id).with_for_update())
        # Another machine's clock may be ahead.
        latest = session.scalar(select(func.max(DecisionRecord.id)))
        record.id = new_id()
        record.until = max(record.id, latest or "")
        session.add(record)
    _write_to_ledger(store, record)
    return record.id


def finish(store: Store, erasure_id: str) -> Erasure:
    with store.erasing():
        with store.database.reading() as session:
            record = require(session, ErasureRecord, erasure_id, "erasure")
        if record.finished_at is None:
            _carry_out(store, record)
    _flush(store)
    return get_erasure(store, erasure_id)


def finish_erasures(store: Store) -> None:
    """Those that a crash or a fault interrupted."""
    query = select(ErasureRecord.id).where(ErasureRecord.finished_at.is_(None))
    with store.database.reading() as session:
        unfinished = session.scalars(query.order_by(ErasureRecord.id)).all()
    for erasure_id in unfinished:
        finish(store, erasure_id)
    _flush(store)


def _record(store: Store, request: ErasureRequest, actor: str) -> ErasureRecord:
    check_model(store, request.model)
    return ErasureRecord(
        created_at=now(),
        created_by=actor,
        model=request.model,
        scope=request.scope,
        datasets=request.datasets,
        until=Subject.until,
        applicant_id=None if request.applicant_id is None else as_logged(request.applicant_id),
        result={},
    )


def _subject(record: ErasureRecord) -> Subject:
    return Subject(record.applicant_id, record.model, record.scope, record.until)


def _plan(store: Store, record: ErasureRecord) -> tuple[Plan, list[tuple[Place, Found]]]:
    """The whole of it, with what an interrupted try already took, and the work that is left."""
    plan, work = Plan.model_validate(record.result), []
    counted = {(each.place, each.id, each.model) for each in plan.found}
    plan.remaining = []
    if record.digest and record.applicant_id is None:  # a restore found nobody with that hash
        return plan, []
    for place in places(store):
        for found in place.find(_subject(record)):
            if isinstance(found, Remainder):
                plan.remaining.append(found)
            elif found.place == "datasets" and not record.datasets:
                message = f"The dataset {quote(found.name)} keeps their rows: {found.rows:,}."
                kept = Remainder(place="datasets", id=found.id, code="kept", message=message)
                plan.remaining.append(kept)
            else:
                work.append((place, found))
                plan.replaced_files.update(filter(None, [found.file]))
                if (found.place, found.id, found.model) not in counted:
                    plan.found.append(found)
    if record.applicant_id:
        plan.mask(record.applicant_id)
    return plan, work


def _carry_out(store: Store, record: ErasureRecord) -> None:
    _write_to_ledger(store, record)
    plan, work = _plan(store, record)
    own = update(ErasureRecord).where(ErasureRecord.id == record.id)
    with store.database.writing() as session:
        session.execute(own.values(result=plan.model_dump(mode="json")))
    for place, found in work:
        with suppress(NotFoundError):  # deleted meanwhile
            place.erase(_subject(record), found)
    with store.database.reading() as session:
        named = select(BatchRecord.file).union(select(DatasetRecord.file))
        replaced = plan.replaced_files - {*session.scalars(named)}
    for file in replaced:
        store.volume.remove(file)
    decisions = sum(each.rows for each in plan.found if each.place == "decisions")
    with store.database.writing() as session:
        session.execute(own.values(applicant_id=None, finished_at=now()))
        subject = f"{decisions:,} decisions ({record.scope})"
        record_activity(session, record.created_by, "decisions.erased", subject)


def _write_to_ledger(store: Store, record: ErasureRecord) -> None:
    store.ledger.write("erasure", record.id, {name: getattr(record, name) for name in _IN_LEDGER})


def _flush(store: Store) -> None:
    waiting = (ErasureRecord.finished_at.is_not(None), ~ErasureRecord.flushed)
    with store.database.reading() as session:
        latest = session.scalar(select(func.max(ErasureRecord.finished_at)).where(*waiting))
    if latest and store.database.flush_journal():
        flushed = update(ErasureRecord).where(*waiting, ErasureRecord.finished_at <= latest)
        with store.database.writing() as session:
            session.execute(flushed.values(flushed=True))
