"""Connections and transactions, the same for SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service.storage.postgresql import PROMPT, Timeouts, postgresql_engine
from service.storage.records import Record

# What a database that is down or read-only, or a disk that is full, raises.
STORAGE_FAULTS = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.InternalError,
    exc.TimeoutError,
    OSError,
)

_PAUSE_SHARE, _LONGEST_PAUSE_SECONDS = 0.1, 0.1
_WAIT_MILLISECONDS, _EAGER_WAIT_MILLISECONDS, _EAGER_TRIES = 30_000, 1, 500
_FLUSH_TRIES, _FLUSH_STEP_SECONDS = 25, 0.02

_SQLITE_PRAGMAS = (
    f"busy_timeout = {_WAIT_MILLISECONDS}",
    "journal_mode = WAL",
    "synchronous = FULL",  # in WAL mode anything less can lose a commit when the power fails
    "foreign_keys = ON",
    "wal_autocheckpoint = 4000",  # or each commit of a batch would end in a checkpoint
    "secure_delete = ON",  # erased values must not linger in free pages
)


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else postgresql_engine(url)
        self.writer = self.engine.execution_options(writes=True)
        self.prompt_writer = self.writer.execution_options(timeouts=PROMPT)
        # Rises with each change that this process knows of, which outdates what it remembers.
        self.changes = 0
        self._pause_ends = 0.0

    @contextmanager
    def reading(self, timeouts: Timeouts | None = None) -> Iterator[Session]:
        with Session(_within(self.engine, timeouts)) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Reading in which every query sees the same moment, as it always does on SQLite."""
        with self.reading() as session:
            if not self.is_sqlite:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def writing(self, timeouts: Timeouts | None = None) -> Iterator[Session]:
        """One transaction, committed on leaving the block and rolled back on an error."""
        writer = _within(self.writer, timeouts)
        with Session(writer, expire_on_commit=False) as session, session.begin():
            yield session
        self.note_change()

    @contextmanager
    def bulk_writing(self) -> Iterator[Session]:
        """One of a long run of transactions, with a pause before the next.

        SQLite's waiting writers poll for the lock, and would never find it free otherwise.
        Whatever the caller does between two of them counts toward the pause.
        """
        time.sleep(max(self._pause_ends - time.monotonic(), 0))
        began = time.monotonic()
        with self.writing() as session:
            yield session
        if self.is_sqlite:
            ended = time.monotonic()
            self._pause_ends = ended + min((ended - began) * _PAUSE_SHARE, _LONGEST_PAUSE_SECONDS)

    def note_change(self) -> None:
        self.changes += 1

    def flush_journal(self) -> bool:
        """Empty SQLite's write-ahead log, which still holds the values of erased rows.

        Return False if a long read prevents that. Truncating holds up writers while it waits for
        readers, so it is tried only when a passive checkpoint has left it nothing to copy.
        """
        if not self.is_sqlite:
            return True
        path = self.engine.url.database or ""
        with closing(sqlite3.connect(path, timeout=_FLUSH_STEP_SECONDS)) as connection:
            for _ in range(_FLUSH_TRIES):
                busy, pages, copied = connection.execute("PRAGMA wal_checkpoint").fetchone()
                if not busy and pages == copied:
                    busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                    if not busy:
                        return True
                time.sleep(_FLUSH_STEP_SECONDS)
        return False

    def close(self) -> None:
        """Leave SQLite's one file complete, for whoever copies it. A full disk may prevent that."""
        with suppress(sqlite3.OperationalError):
            self.flush_journal()
        self.engine.dispose()


def _within(engine: Engine, timeouts: Timeouts | None) -> Engine:
    return engine.execution_options(timeouts=timeouts) if timeouts else engine


def upsert(dialect: str, table: type[Record]) -> sqlite.Insert | postgresql.Insert:
    """An insert that offers `ON CONFLICT`, which both databases spell alike."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def _sqlite_engine(url: URL) -> Engine:
    # Hidden parameters keep applicants' data out of error messages.
    engine = create_engine(url, hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writes"):
            _begin_writing(connection)
        else:
            _wait_for_locks(connection, _WAIT_MILLISECONDS)
            connection.exec_driver_sql("BEGIN")

    return engine


def _begin_writing(connection: Connection) -> None:
    """Take the lock first: a writer that began as a reader fails at once if another got in.

    SQLite's own polling slows to every 100 ms, and would miss the pauses in bulk writing.
    """
    _wait_for_locks(connection, _EAGER_WAIT_MILLISECONDS)
    for _ in range(_EAGER_TRIES):
        with suppress(sqlite3.OperationalError):
            connection.connection.cursor().execute("BEGIN IMMEDIATE")
            return
    _wait_for_locks(connection, _WAIT_MILLISECONDS)
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _wait_for_locks(connection: Connection, milliseconds: int) -> None:
    if connection.info.get("waits", _WAIT_MILLISECONDS) != milliseconds:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}")
        connection.info["waits"] = milliseconds
