"""A backup of a running service: one zip file, the same from SQLite and from PostgreSQL.

It holds `manifest.json`, each table as `tables/NAME.jsonl` with one array of values a line, and
the files that the records name. `service.runtime.restore` reads it.
"""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel
from sqlalchemy import Table, select, union
from sqlalchemy.orm import Session

from fairness.core.errors import quote
from service.imports.uploads import waiting_uploads
from service.kit.errors import ConflictError, NotFoundError
from service.kit.ids import now
from service.storage.migrate import known_revisions, revision_of
from service.storage.parquet import damage_of
from service.storage.records import (
    BatchRecord,
    DatasetRecord,
    Record,
    SessionRecord,
    VersionRecord,
    WorkerRecord,
)
from service.storage.store import SQLITE_FILE, Store
from service.storage.volume import Volume

FORMAT = 1
MANIFEST = "manifest.json"
ROWS_PER_STEP = 2_000
# A restore must bring back no worker, and no session that has since ended.
_LEFT_OUT = (WorkerRecord.__table__, SessionRecord.__table__)


class StoredTable(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int
    evenhand: str
    revision: str  # of the database's migrations
    created_at: datetime
    tables: dict[str, StoredTable]  # each after those that it refers to
    files: list[str]
    damaged: list[str]  # files that were missing from the volume, or had changed
    secrets: list[str] = []  # that erased ids are hashed with


def member_of(table: str) -> str:
    return f"tables/{table}.jsonl"


def named_files(session: Session) -> set[str]:
    tables = (DatasetRecord, VersionRecord, BatchRecord)
    kept = session.scalars(union(*(select(table.file) for table in tables)))
    return {*kept, *waiting_uploads(session)}


def back_up(store: Store, target: Path) -> Manifest:
    """Write the installation as of one moment. `target` appears whole or not at all."""
    _check_source(store)
    if target.exists():
        raise ConflictError("file_exists", f"{target} exists. Choose another name, or remove it.")
    with _appearing(target) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            manifest = _write(store, archive)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        if member := zipfile.ZipFile(file).testzip():
            raise OSError(f"{member} does not read back as it was written")
    return manifest


@contextmanager
def _appearing(target: Path) -> Iterator[BinaryIO]:
    """A file with no name until it is whole, so that no kill leaves applicants' data behind.

    Where the system cannot make one, it has a name that is plain to see.
    """
    with ExitStack() as held:
        folder = os.open(target.parent, os.O_RDONLY)
        held.callback(os.close, folder)
        try:
            descriptor = os.open(target.parent, os.O_TMPFILE | os.O_RDWR, 0o600)
            partial = None
        except (AttributeError, OSError):
            partial = target.with_name(f"{target.name}.partial")
            descriptor = os.open(partial, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
            held.callback(partial.unlink, missing_ok=True)
        file = held.enter_context(os.fdopen(descriptor, "w+b"))
        yield file
        file.flush()
        os.fsync(descriptor)
        if partial:
            partial.rename(target)
        else:
            os.link(f"/proc/self/fd/{descriptor}", target.name, dst_dir_fd=folder)
        os.fsync(folder)


def _check_source(store: Store) -> None:
    """A backup changes nothing, so it neither creates a database nor migrates one."""
    root, revision = store.volume.root, None
    if store.volume.path(SQLITE_FILE if store.database.is_sqlite else "models").exists():
        with store.database.reading() as session:
            revision = revision_of(session.connection())
    if revision is None:
        raise NotFoundError(
            "nothing_to_back_up",
            f"There is no installation at {root}. Give the --data-dir, and any "
            "EVENHAND_DATABASE_URL, that the service runs with.",
        )
    if revision != known_revisions()[0]:
        detail = f"Another version of Evenhand wrote this database (revision {quote(revision)})."
        raise ConflictError("other_version", f"{detail} Back it up with that version.")


def _write(store: Store, archive: zipfile.ZipFile) -> Manifest:
    """Files never change, so the only hazard is one deleted after the snapshot began.

    A new snapshot then follows, and only files that are new since need copying. A file that is
    gone although a later snapshot still names it was lost, not deleted.
    """
    copied: set[str] = set()
    gone: set[str] = set()
    while True:
        with store.database.snapshot() as session:
            moment, named = now(), named_files(session)
            wanted = named - copied - gone
            copied |= {file for file in sorted(wanted) if _copy(store.volume, file, archive)}
            if vanished := wanted - copied:
                gone |= vanished
                continue
            changed = _changed_models(session, archive, copied) | _broken_tables(store, copied)
            tables = [t for t in Record.metadata.sorted_tables if t not in _LEFT_OUT]
            return Manifest(
                format=FORMAT,
                evenhand=version("evenhand"),
                revision=known_revisions()[0],
                created_at=moment,
                tables={table.name: _dump(session, table, archive) for table in tables},
                files=sorted(named & copied),
                secrets=store.ledger.read("secret"),
                damaged=sorted(named & (gone | changed)),
            )


def _broken_tables(store: Store, copied: set[str]) -> set[str]:
    tables = (file for file in copied if file.startswith(("datasets/", "batches/")))
    return {f for f in tables if damage_of(store.volume.path(f), thorough=True) == "damaged"}


def _copy(volume: Volume, file: str, archive: zipfile.ZipFile) -> bool:
    try:
        archive.write(volume.path(file), file, zipfile.ZIP_STORED)
    except FileNotFoundError:
        return False
    return True


def _changed_models(session: Session, archive: zipfile.ZipFile, copied: set[str]) -> set[str]:
    models = session.execute(select(VersionRecord.file, VersionRecord.sha256))
    return {
        file
        for file, sha256 in models
        if file in copied and hashlib.sha256(archive.read(file)).hexdigest() != sha256
    }


def _dump(session: Session, table: Table, archive: zipfile.ZipFile) -> StoredTable:
    encode, count = json.JSONEncoder(default=datetime.isoformat).encode, 0
    result = session.connection().execute(select(table).execution_options(yield_per=ROWS_PER_STEP))
    with archive.open(member_of(table.name), "w", force_zip64=True) as member:
        for rows in result.partitions():
            member.write("".join(f"{encode(tuple(row))}\n" for row in rows).encode())
            count += len(rows)
    return StoredTable(columns=table.columns.keys(), rows=count)
