"""Bringing a database up to this version."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from fairness.core.errors import quote
from service.kit.errors import ConflictError
from service.storage.database import Database
from service.storage.postgresql import PATIENT, check_fit, sort_keys_by_bytes

_MIGRATIONS = Path(__file__).with_name("migrations")


def upgrade(database: Database) -> None:
    """Apply the migrations that the database lacks, all in one transaction."""
    with database.writer.execution_options(timeouts=PATIENT).begin() as connection:
        revision = revision_of(connection)
        if revision not in (None, *known_revisions()):
            raise ConflictError(
                "database_too_new",
                f"A later version of Evenhand wrote this database (revision {quote(revision)}). "
                "Run that version, or restore a backup from before the upgrade.",
            )
        if not database.is_sqlite:
            check_fit(connection, is_new=revision is None)
        migrate_to(connection, "head")


def migrate_to(connection: Connection, revision: str) -> None:
    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
    if revision == "head" and connection.dialect.name == "postgresql":
        sort_keys_by_bytes(connection)


def revision_of(connection: Connection) -> str | None:
    """None for a database that Evenhand has never used."""
    return MigrationContext.configure(connection).get_current_revision()


def known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(_MIGRATIONS).walk_revisions()]
