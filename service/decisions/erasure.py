"""Erasing decisions, or only what they hold of the sensitive attribute."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from service.decisions.counts import recounting
from service.decisions.entries import ROWS_PER_COMMIT
from service.kit.ids import id_floor
from service.storage.records import (
    DecisionCountRecord,
    DecisionRecord,
    IdempotencyRecord,
)
from service.storage.store import Store

# These name the group or give it away.
GROUP_BLANKS = {"sensitive": None, "bias": None, "explanation": None}


def erase_before(store: Store, cutoff: datetime, *, only_sensitive: bool) -> None:
    chosen = [DecisionRecord.id < id_floor(cutoff)]
    if only_sensitive:
        # The tally knows where the groups begin, which spares reading all that is erased already.
        first_hour = select(func.min(DecisionCountRecord.hour))
        with store.database.reading() as session:
            first = session.scalar(first_hour.where(DecisionCountRecord.sensitive != ""))
        chosen.append(DecisionRecord.id >= id_floor(first or cutoff))
    erase_where(store, chosen, only_sensitive=only_sensitive)


def discard_decisions(store: Store, origin: str) -> None:
    """Remove the decisions of a batch or a selection that was never handed over."""
    erase_where(store, [DecisionRecord.origin == origin], only_sensitive=False)


def erase_where(
    store: Store, chosen: Sequence[ColumnElement[bool]], *, only_sensitive: bool
) -> None:
    """Work in short transactions, between which new decisions can be committed."""
    query = select(DecisionRecord.id).where(*chosen)
    if only_sensitive:
        query = query.where(DecisionRecord.sensitive.is_not(None))
    with store.database.reading() as session:
        for ids in session.scalars(query.execution_options(yield_per=ROWS_PER_COMMIT)).partitions():
            with store.database.bulk_writing() as writing:
                erase_entries(writing, ids, only_sensitive=only_sensitive)


def erase_entries(session: Session, ids: Sequence[str], *, only_sensitive: bool) -> None:
    connection, these = session.connection(), DecisionRecord.id.in_(ids)
    # A request's digest would confirm a guess at what the request held.
    retried = IdempotencyRecord.digest.in_(select(DecisionRecord.origin).where(these))
    connection.execute(update(IdempotencyRecord).where(retried).values(request_digest=""))
    with recounting(connection, ids):
        if only_sensitive:
            connection.execute(update(DecisionRecord).where(these).values(GROUP_BLANKS))
        else:
            connection.execute(delete(DecisionRecord).where(these))
