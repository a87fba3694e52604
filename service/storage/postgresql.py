"""What only PostgreSQL needs: bounds on every wait, and a database that is fit to use."""

from typing import Any, NamedTuple

from sqlalchemy import URL, Connection, Engine, create_engine, event, text

from fairness.core.errors import InputError, quote
from service.kit.logs import log
from service.storage.records import Record


class Timeouts(NamedTuple):
    """In seconds, under PostgreSQL's own names. Zero is for ever."""

    lock_timeout: float
    statement_timeout: float
    idle_in_transaction_session_timeout: float


# For whatever a decision waits on.
PROMPT = Timeouts(2, 30, 30)
# A writer whose process has frozen must not keep its locks.
WRITING = Timeouts(30, 600, 60)
# A reader holds up no writer, and a backup's sits idle while files are copied.
READING = Timeouts(30, 3_600, 0)
# Migrations and restores take as long as the log is large.
PATIENT = Timeouts(0, 0, 0)

# Either end notices within half a minute that the other's machine has gone.
_KEEPALIVES = {"keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
_UNSORTED = text("""
    SELECT c.relname, a.attname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relname = ANY(:tables) AND pg_table_is_visible(c.oid) AND a.atttypid = 'text'::regtype
    AND a.attcollation::regcollation <> '"C"'::regcollation
    AND EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND a.attnum = ANY(indkey))
""")
_MAY_CREATE = text("""
    SELECT current_user, current_database(), coalesce(current_schema(), 'public'),
    has_schema_privilege(current_schema(), 'CREATE')
    AND (has_database_privilege(current_database(), 'CREATE') OR to_regnamespace('dbos') NOTNULL)
""")


def postgresql_engine(url: URL) -> Engine:
    options = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "client_encoding": "utf8"}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        max_overflow=-1,  # threads bound it; decisions must not queue behind slow readers
        connect_args=options | _KEEPALIVES,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("; ".join(f"SET tcp_{name} = {n}" for name, n in _KEEPALIVES.items()))
        connection.commit()

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # For each transaction, so that they also hold behind a pooler.
        given = connection.get_execution_options()
        timeouts = given.get("timeouts") or (WRITING if given.get("writes") else READING)
        settings = (f"SET LOCAL {name} = '{n}s'" for name, n in timeouts._asdict().items())
        connection.exec_driver_sql("; ".join(settings))

    return engine


def check_fit(connection: Connection, *, is_new: bool) -> None:
    """Refuse a new database that would fail later. One that is in use still opens."""
    encoding = connection.scalar(text("SHOW server_encoding"))
    if encoding != "UTF8":
        detail = (
            f"The database's encoding is {encoding}, which cannot hold every applicant's text. Use "
            "one made by CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0."
        )
        if is_new:
            raise InputError("unsuitable_database", detail)
        log.warning(f"{detail} A backup can be restored into it.")
    role, database, schema, may_create = connection.execute(_MAY_CREATE).one()
    if is_new and not may_create:
        raise InputError(
            "unsuitable_database",
            f"The role {quote(role)} may not create tables. Make it the database's owner, or run: "
            f'GRANT CREATE ON DATABASE "{database}" TO "{role}"; '
            f'GRANT USAGE, CREATE ON SCHEMA "{schema}" TO "{role}";',
        )


def sort_keys_by_bytes(connection: Connection) -> None:
    """Ids sort by time only byte by byte: in Danish, `aa` comes after `z`."""
    changes: dict[str, list[str]] = {}
    for table, column in connection.execute(_UNSORTED, {"tables": [*Record.metadata.tables]}):
        changes.setdefault(table, []).append(f'ALTER "{column}" TYPE text COLLATE "C"')
    for table, own in changes.items():
        connection.exec_driver_sql(f'ALTER TABLE "{table}" {", ".join(own)}')
