"""Restoring a backup, by this version or any earlier one."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import JSON, Connection, DateTime, MetaData, Table, func, insert, select
from sqlalchemy.orm import Session

from fairness.core.errors import InputError, quote
from service.access.keys import revoke_again
from service.access.people import revoke_people_again
from service.applicants.erasing import finish_erasures
from service.applicants.reapplying import record_later_erasures, recover_ids
from service.jobs import durable
from service.jobs.catalog import requeue_unfinished
from service.kit.errors import ConflictError
from service.runtime.backup import FORMAT, MANIFEST, ROWS_PER_STEP, Manifest, StoredTable, member_of
from service.storage.migrate import known_revisions, migrate_to, revision_of
from service.storage.postgresql import PATIENT, check_fit
from service.storage.records import Record, UtcTime
from service.storage.store import SQLITE_FILE, Store
from service.storage.volume import FOLDERS, Volume, sync

_FILE = re.compile(rf"({'|'.join(FOLDERS)})/\w+\.\w+")


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    erasures: int  # made after the backup, and applied again
    revocations: int
    known_since: datetime | None  # from when on the data directory knows of those


def restore(store: Store, source: Path, *, replace: bool = False) -> Restored:
    """The records arrive in one transaction, so an interrupted restore can simply be run again."""
    with verified(source) as (archive, manifest):
        check = _check_replaceable if replace else _check_empty
        check(store, manifest)
        if not store.database.is_sqlite:
            with store.database.reading() as session:
                check_fit(session.connection(), is_new=not revision_of(session.connection()))
        store.volume.create()
        # A server that starts meanwhile waits for this lock.
        with store.volume.lock("migration"), _alone(store.volume):
            check(store, manifest)
            durable.migrate(store.database)
            for secret in manifest.secrets:
                store.ledger.keep_secret(secret)
            with store.database.writing(PATIENT) as session:
                if replace:
                    _drop_records(store, session)
                _restore_records(store, session, archive, manifest)
                erasures = record_later_erasures(store, session)
                revocations = revoke_again(store, session) + revoke_people_again(store, session)
                _restore_files(store.volume, archive, manifest.files)
            for file in _kept_files(store.volume) - {*manifest.files}:
                store.volume.remove(file)
            recover_ids(store)
            finish_erasures(store)
    return Restored(manifest, erasures, revocations, store.ledger.began())


@contextmanager
def _alone(volume: Volume) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(volume.occupied(alone=True))
        except BlockingIOError:
            detail = f"A server or a worker is running on {volume.root}. Stop it first."
            raise ConflictError("still_running", detail) from None
        yield


@contextmanager
def verified(source: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Open a backup, once every part of it has passed its checksum."""
    with source.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if member := archive.testzip():
                raise _damaged(f"{quote(member)} fails its checksum")
            manifest = _read_manifest(archive)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError):
            raise _damaged("it is not a whole zip file") from None
        yield archive, manifest


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    except (KeyError, ValidationError):
        raise _damaged(f"it has no readable {MANIFEST}") from None
    if manifest.format > FORMAT or manifest.revision not in known_revisions():
        detail = f"Evenhand {manifest.evenhand} made this backup. Restore it with that or a later."
        raise ConflictError("backup_too_new", detail)
    if odd := [file for file in manifest.files if not _FILE.fullmatch(file)]:
        raise _damaged(f"{quote(odd[0])} is no file of a data directory")
    if absent := {*manifest.files, *map(member_of, manifest.tables)} - {*archive.namelist()}:
        raise _damaged(f"it lacks {quote(min(absent))}")
    return manifest


def _damaged(cause: str) -> InputError:
    detail = f"This is not an intact Evenhand backup: {cause}. Nothing was restored."
    return InputError("backup_damaged", detail)


def _kept_files(volume: Volume) -> set[str]:
    return {f"{name}/{path.name}" for name in FOLDERS for path in volume.path(name).glob("*")}


def _check_replaceable(store: Store, manifest: Manifest) -> None:
    if store.volume.path(SQLITE_FILE).exists() and not store.database.is_sqlite:
        detail = f"{store.volume.root} has a SQLite database, which would be left behind. Move it."
        raise ConflictError("not_empty", detail)


def _drop_records(store: Store, session: Session) -> None:
    connection = session.connection()
    if revision_of(connection) not in (None, *known_revisions()):
        detail = "A later version of Evenhand wrote this database. Restore into an empty one."
        raise ConflictError("database_too_new", detail)
    Record.metadata.drop_all(connection)
    connection.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")
    durable.forget_jobs(store.database, session)


def _check_empty(store: Store, manifest: Manifest) -> None:
    volume, database = store.volume, store.database
    has_sqlite = volume.path(SQLITE_FILE).exists()
    # An interrupted restore may have left this backup's own files.
    if _kept_files(volume) - {*manifest.files} or (has_sqlite and not database.is_sqlite):
        raise _in_use(f"The data directory {volume.root}")
    if has_sqlite or not database.is_sqlite:
        with database.reading() as session:
            if revision_of(session.connection()):
                raise _in_use(f"The database {database.engine.url.database}")


def _in_use(place: str) -> ConflictError:
    detail = f"{place} is in use, and a restore never overwrites unless it is given --replace."
    return ConflictError("not_empty", detail)


def _restore_records(
    store: Store, session: Session, archive: zipfile.ZipFile, manifest: Manifest
) -> None:
    """Rows go into the tables as they were then, and the later migrations take them from there."""
    connection = session.connection()
    migrate_to(connection, manifest.revision)
    for name, stored in manifest.tables.items():
        _load(connection, Table(name, MetaData(), autoload_with=connection), stored, archive)
    migrate_to(connection, "head")
    requeue_unfinished(store, session)
    session.flush()


def _load(
    connection: Connection, table: Table, stored: StoredTable, archive: zipfile.ZipFile
) -> None:
    times = [column.name for column in table.columns if isinstance(column.type, DateTime)]
    for column in table.columns:
        if column.name in times:
            column.type = UtcTime()
        elif isinstance(column.type, JSON):
            column.type = JSON(none_as_null=True)
    with archive.open(member_of(table.name)) as member:
        while lines := list(islice(member, ROWS_PER_STEP)):
            rows = [dict(zip(stored.columns, json.loads(line), strict=True)) for line in lines]
            for row in rows:
                row |= {name: datetime.fromisoformat(row[name]) for name in times if row[name]}
            connection.execute(insert(table), rows)
    if connection.scalar(select(func.count()).select_from(table)) != stored.rows:
        raise _damaged(f"the table {quote(table.name)} does not have its {stored.rows:,} rows")


def _restore_files(volume: Volume, archive: zipfile.ZipFile, files: list[str]) -> None:
    with volume.workspace() as folder:
        for file in files:
            sync(Path(archive.extract(file, folder)))
        for file in files:
            (folder / file).rename(volume.path(file))
    for name in FOLDERS:
        sync(volume.path(name))
