"""Finished batches and their files."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import delete, select

from service.access.activity import record_activity
from service.batches.schemas import Batch
from service.decisions.catalog import require_log
from service.kit.errors import ConflictError
from service.kit.paging import Page, Paging, paginate
from service.storage.parquet import check_whole
from service.storage.records import BatchRecord
from service.storage.store import Store, require


def get_batch(store: Store, batch_id: str) -> Batch:
    return Batch.from_record(_record(store, batch_id))


def open_batch(store: Store, batch_id: str) -> tuple[Batch, Path]:
    """A batch and its Parquet file, which is read through first, since it is handed on."""
    record = _record(store, batch_id)
    try:
        check_whole(store.volume, record.file, "batch", batch_id, thorough=True)
    except ConflictError:
        if _record(store, batch_id).file == record.file:
            raise
        return open_batch(store, batch_id)  # an erasure has just replaced it
    return Batch.from_record(record), store.volume.path(record.file)


def _record(store: Store, batch_id: str) -> BatchRecord:
    with store.database.reading() as session:
        return require(session, BatchRecord, batch_id, "batch")


def list_batches(store: Store, name: str, paging: Paging) -> Page[Batch]:
    query = select(BatchRecord).where(BatchRecord.model == name)
    with store.database.reading() as session:
        require_log(session, name)
        return paginate(session, query, BatchRecord.id, paging, Batch.from_record)


def delete_batch(store: Store, batch_id: str, actor: str) -> None:
    with store.database.writing() as session:
        record = require(session, BatchRecord, batch_id, "batch", lock=True)
        session.delete(record)
        record_activity(session, actor, "batch.deleted", f"{record.model} ({batch_id})")
    store.volume.remove(record.file)


def delete_batches_before(store: Store, cutoff: datetime) -> None:
    removal = delete(BatchRecord).where(BatchRecord.created_at < cutoff)
    with store.database.writing() as session:
        files = session.scalars(removal.returning(BatchRecord.file)).all()
    for file in files:
        store.volume.remove(file)
