"""Storing, opening, listing and deleting datasets."""

import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from sqlalchemy import select
from sqlalchemy.orm import Session

from fairness.core.errors import quote
from service.access.activity import record_activity
from service.datasets.schemas import Dataset, DatasetReference
from service.jobs.catalog import refuse_while_in_use
from service.kit.errors import ConflictError
from service.kit.paging import Page, Paging, paginate
from service.storage.parquet import check_whole
from service.storage.records import DatasetRecord, JobRecord
from service.storage.store import Store, require
from service.storage.volume import sha256_of
from service.tables import Profile, ReadOptions, Table, ingest

# Reading a file takes several times its size in memory, so only so many are read at once.
_READERS = threading.Semaphore(2)


def create_dataset(
    store: Store, upload: BinaryIO, name: str, options: ReadOptions, actor: str
) -> Dataset:
    name = PureWindowsPath(name).name[-255:] or "upload"
    with store.volume.workspace() as folder:
        source, parquet = folder / "upload", folder / "table.parquet"
        with source.open("wb") as copy:
            shutil.copyfileobj(upload, copy)
        with _READERS, ThreadPoolExecutor(1) as thread:
            digest = thread.submit(sha256_of, source)
            profile = ingest(source, parquet, name=name, options=options, limits=store.settings)
        kept = keeping_dataset(store, parquet, profile, name, digest.result(), actor)
        with kept as (_, record):
            pass
    return _present(record)


@contextmanager
def keeping_dataset(
    store: Store,
    parquet: Path,
    profile: Profile,
    name: str,
    sha256: str,
    actor: str,
    action: str = "dataset.uploaded",
) -> Iterator[tuple[Session, DatasetRecord]]:
    """Store a table, in a transaction that the caller may add to."""
    with store.keeping(parquet, "datasets") as (session, file):
        record = DatasetRecord(
            name=name,
            sha256=sha256,
            file=file,
            profile=profile.model_dump(mode="json"),
            created_by=actor,
        )
        session.add(record)
        session.flush()
        record_activity(session, actor, action, _subject(record))
        yield session, record


def get_dataset(store: Store, dataset_id: str) -> Dataset:
    return _present(_record(store, dataset_id))


def open_dataset(store: Store, dataset_id: str) -> tuple[Dataset, Table]:
    """Refuse one whose file is lost or cut short."""
    record = _record(store, dataset_id)
    try:
        check_whole(store.volume, record.file, "dataset", quote(record.name))
    except ConflictError:
        if _record(store, dataset_id).file == record.file:
            raise
        return open_dataset(store, dataset_id)  # an erasure has just replaced it
    return _present(record), _table(store, record)


def _record(store: Store, dataset_id: str) -> DatasetRecord:
    with store.database.reading() as session:
        return require(session, DatasetRecord, dataset_id, "dataset")


def find_table(store: Store, reference: DatasetReference) -> Table | None:
    """The dataset that a result came from or, if it was deleted, another upload of that file."""
    query = select(DatasetRecord).where(DatasetRecord.sha256 == reference.sha256)
    with store.database.reading() as session:
        own = session.get(DatasetRecord, reference.id)
        records = session.scalars(query).all()
    if own:  # even if it has lost erased rows
        return open_dataset(store, own.id)[1]
    tables = (open_dataset(store, record.id)[1] for record in records)
    return next((table for table in tables if table.rows == reference.rows), None)


def list_datasets(store: Store, paging: Paging) -> Page[Dataset]:
    with store.database.reading() as session:
        return paginate(session, select(DatasetRecord), DatasetRecord.id, paging, _present)


def delete_dataset(store: Store, dataset_id: str, actor: str) -> None:
    with store.database.writing() as session:
        record = require(session, DatasetRecord, dataset_id, "dataset", lock=True)
        refuse_while_in_use(session, JobRecord.dataset_id == dataset_id, "dataset")
        session.delete(record)
        record_activity(session, actor, "dataset.deleted", _subject(record))
    store.volume.remove(record.file)


def _table(store: Store, record: DatasetRecord) -> Table:
    return Table(store.volume.path(record.file), Profile.model_validate(record.profile))


def _subject(record: DatasetRecord) -> str:
    return f"{record.name} ({record.id})"


def _present(record: DatasetRecord) -> Dataset:
    profile = Profile.model_validate(record.profile)
    erased = [f"Rows that were erased since the upload: {profile.erased_rows:,}."]
    return Dataset(
        id=record.id,
        created_at=record.created_at,
        created_by=record.created_by,
        name=record.name,
        sha256=record.sha256,
        rows=profile.rows,
        upload_sha256=profile.upload_sha256 or record.sha256,
        erased_rows=profile.erased_rows,
        notes=profile.notes + erased * bool(profile.erased_rows),
        columns=profile.columns,
    )
