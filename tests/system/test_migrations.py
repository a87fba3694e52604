from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, select, text

from service.kit.errors import ConflictError
from service.kit.settings import Settings
from service.runtime.opening import open_store
from service.storage.migrate import known_revisions, migrate_to, revision_of, upgrade
from service.storage.records import DecisionRecord, InputCountRecord, Record
from service.storage.store import Store
from tests.support.server import Server


@pytest.fixture
def settings(database, tmp_path):
    return Settings(data_dir=tmp_path / "data", database_url=database())


def test_the_migrations_make_the_tables_that_the_records_describe(settings):
    store = Store(settings)
    store.volume.create()
    upgrade(store.database)
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Record.metadata) == []


def test_an_earlier_log_gains_its_tally_of_empty_inputs(settings):
    store = Store(settings)
    store.volume.create()
    with store.database.writer.begin() as connection:
        migrate_to(connection, "0001")
    entry = {"model": "m", "version": 1, "source": "batch", "created_by": "test", "score_bin": 0}
    entry |= {"created_at": datetime(2024, 3, 3, 22, 30, tzinfo=UTC), "favorable": True}
    entry |= {"score": 0.0, "bias": 0.0, "decision": '"yes"'}
    inputs = ['{"debt":null,"job":" "}', '{"debt":null,"job":"cook"}', '{"debt":1,"job":"null"}']
    with store.database.writing() as session:
        rows = [entry | {"id": str(number), "inputs": each} for number, each in enumerate(inputs)]
        session.execute(insert(DecisionRecord), rows)
    upgrade(store.database)
    with store.database.snapshot() as session:
        tally = session.scalars(select(InputCountRecord))
        found = {(each.hour, each.code, each.feature): each.rows for each in tally}
    hour = datetime(2024, 3, 3, 22, tzinfo=UTC)
    assert found == {(hour, "empty", "debt"): 2, (hour, "empty", "job"): 1}


def test_several_can_open_a_new_installation_at_once(settings):
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(open_store, [settings] * 3))
    with stores[0].database.engine.connect() as connection:
        assert revision_of(connection) == known_revisions()[0]


def test_a_database_of_a_later_version_is_refused_and_left_alone(settings):
    database = open_store(settings).database
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match=r"later version of Evenhand .* '9999'"):
        open_store(settings)
    with database.engine.connect() as connection:
        assert revision_of(connection) == "9999"


def test_a_database_that_cannot_be_opened_is_reported_without_its_password(postgres, tmp_path):
    url = f"{postgres.new_database()}_absent".replace("@", ":hunter2@")
    done = Server(tmp_path, database_url=url).cli("serve")
    assert done.returncode == 3
    assert "does not exist" in done.stderr
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr
