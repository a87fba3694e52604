"""Erasing decisions, or only what they hold of the sensitive attribute."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from service.access.activity import record_activity
from service.decisions.catalog import require_log
from service.decisions.counts import recounting
from service.decisions.entries import ROWS_PER_COMMIT
from service.decisions.schemas import Erasure, ErasureRequest
from service.kit.ids import id_floor
from service.storage.records import (
    BatchRecord,
    DecisionCountRecord,
    DecisionRecord,
    IdempotencyRecord,
)
from service.storage.store import Store


def erase(store: Store, request: ErasureRequest, actor: str) -> Erasure:
    chosen = []
    if request.applicant_id is not None:
        chosen.append(DecisionRecord.applicant_id == str(request.applicant_id).strip())
    if request.model is not None:
        chosen.append(DecisionRecord.model == request.model)
    origins = select(DecisionRecord.origin).where(*chosen)
    with store.database.reading() as session:
        if request.model is not None:
            require_log(session, request.model)
        batches = session.scalars(select(BatchRecord.id).where(BatchRecord.id.in_(origins))).all()
    erased = _erase(store, chosen, only_sensitive=request.scope == "sensitive")
    with store.database.writing() as session:
        # The record must not keep the very id that was erased.
        subject = f"{erased:,} decisions ({request.scope})"
        record_activity(session, actor, "decisions.erased", subject)
    store.database.flush_journal()
    return Erasure(decisions=erased, batches=list(batches))


def erase_before(store: Store, cutoff: datetime, *, only_sensitive: bool) -> None:
    chosen = [DecisionRecord.id < id_floor(cutoff)]
    if only_sensitive:
        # The tally knows where the groups begin, which spares reading all that is erased already.
        first_hour = select(func.min(DecisionCountRecord.hour))
        with store.database.reading() as session:
            first = session.scalar(first_hour.where(DecisionCountRecord.sensitive != ""))
        chosen.append(DecisionRecord.id >= id_floor(first or cutoff))
    if _erase(store, chosen, only_sensitive=only_sensitive):
        store.database.flush_journal()


def discard_decisions(store: Store, origin: str) -> None:
    """Remove the decisions of a batch or a selection that was never handed over."""
    _erase(store, [DecisionRecord.origin == origin], only_sensitive=False)


def _erase(store: Store, chosen: Sequence[ColumnElement[bool]], *, only_sensitive: bool) -> int:
    """Work in short transactions, between which new decisions can be committed."""
    query = select(DecisionRecord.id).where(*chosen)
    if only_sensitive:
        query = query.where(DecisionRecord.sensitive.is_not(None))
    erased = 0
    with store.database.reading() as session:
        for ids in session.scalars(query.execution_options(yield_per=ROWS_PER_COMMIT)).partitions():
            with store.database.bulk_writing() as writing:
                _erase_ids(writing.connection(), ids, only_sensitive=only_sensitive)
            erased += len(ids)
    return erased


def _erase_ids(connection: Connection, ids: Sequence[str], *, only_sensitive: bool) -> None:
    these = DecisionRecord.id.in_(ids)
    # A request's digest would confirm a guess at what the request held.
    retried = IdempotencyRecord.digest.in_(select(DecisionRecord.origin).where(these))
    connection.execute(update(IdempotencyRecord).where(retried).values(request_digest=""))
    with recounting(connection, ids):
        if only_sensitive:
            blanks = {"sensitive": None, "bias": None, "explanation": None}
            connection.execute(update(DecisionRecord).where(these).values(blanks))
        else:
            connection.execute(delete(DecisionRecord).where(these))
