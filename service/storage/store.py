"""The database and the volume together, as every feature's logic receives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from fairness.core.errors import InputError, quote
from service.kit.errors import NotFoundError
from service.kit.settings import Settings
from service.storage.database import Database
from service.storage.ledger import Ledger
from service.storage.records import CreatedRecord
from service.storage.volume import Volume

SQLITE_FILE = "evenhand.db"

R = TypeVar("R", bound=CreatedRecord)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.volume = Volume(settings.data_dir)
        self.database = Database(self._database_url())
        self.ledger = Ledger(self.volume)

    def erasing(self) -> FileLock:
        """Held by one erasure at a time, and by a batch as it hands over its file."""
        return self.volume.lock("erasure")

    @contextmanager
    def keeping(self, finished: Path, folder: str) -> Iterator[tuple[Session, str]]:
        """Move a file into the volume, with a transaction for the record that names it."""
        file, in_doubt = self.volume.keep(finished, folder), False
        try:
            with self.database.writing() as session:
                yield session, file
                session.flush()
                # A server may have committed although its answer was lost; the file then stays.
                in_doubt = not self.database.is_sqlite
        except Exception:
            if not in_doubt:
                self.volume.remove(file)
            raise

    def _database_url(self) -> URL:
        if self.settings.database_url is None:
            return URL.create("sqlite", database=str(self.volume.path(SQLITE_FILE)))
        refusal = InputError(
            "invalid_setting",
            "EVENHAND_DATABASE_URL must look like postgresql://user:password@host/database. "
            "Leave it unset to use SQLite.",
        )
        try:
            url = make_url(self.settings.database_url.get_secret_value())
        except (ArgumentError, ValueError):
            raise refusal from None
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise refusal
        return url


def require(
    session: Session, table: type[R], record_id: str, noun: str, *, lock: bool = False
) -> R:
    """Return a record by its id, or refuse with `{noun}_not_found`."""
    record = session.get(table, record_id, with_for_update=lock or None)
    if record is None:
        raise NotFoundError(f"{noun}_not_found", f"There is no {noun} with id {quote(record_id)}.")
    return record
