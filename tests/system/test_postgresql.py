"""A PostgreSQL that is locked, or was not set up as Evenhand would have done it."""

import random
import time
from contextlib import contextmanager

import polars as pl
import psycopg
import pytest
from sqlalchemy import exc, text

from service.kit.settings import Settings
from service.monitoring import health
from service.runtime import backup, restore
from service.runtime.opening import open_store
from service.storage import database, migrate, postgresql
from service.storage.postgresql import Timeouts
from service.storage.records import ActivityRecord
from service.storage.store import Store
from tests.support.in_process import Service
from tests.support.installation import LOANS, assert_consistent, logged_ids
from tests.support.server import Installation, eventually, ok, refused

PREDICT = "/v1/models/loans/predict"
DANISH = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'da-DK'"


@pytest.fixture(scope="module")
def service(postgres, tmp_path_factory, loans):
    url = postgres.new_database(DANISH)
    with pytest.MonkeyPatch.context() as patch:
        for module in (database, health):
            patch.setattr(module, "PROMPT", postgresql.PROMPT._replace(lock_timeout=0.2))
        with Service(
            tmp_path_factory.mktemp("danish"), database_url=url, max_records=70_000
        ) as own:
            own.api.fit(name="loans", dataset_id=own.api.upload(loans)["id"], **LOANS)
            yield own


@contextmanager
def outsider(service, statement):
    with psycopg.connect(service.settings["database_url"]) as connection:
        yield connection.execute(statement)
        connection.rollback()


@pytest.mark.parametrize("lock", ["LOCK decision_counts", "UPDATE decision_counts SET rows = 0"])
def test_an_open_transaction_gives_a_503_and_not_ready(service, loans, lock):
    api, body = service.api, {"records": loans.head(1).to_dicts()}
    ok(api.post(PREDICT, json=body))
    before = logged_ids(service)
    with outsider(service, lock):
        if lock.startswith("LOCK"):  # which shows without any traffic
            assert "locked" in refused(api.get("/health/ready"), 503, "not_ready")
        refused(api.post(PREDICT, json=body), 503, "log_unavailable")
        refused(api.get("/health/ready"), 503, "not_ready")
    assert logged_ids(service) == before
    ok(api.post(PREDICT, json=body))
    ok(api.get("/health/ready"))
    assert_consistent(service)


def test_a_frozen_writer_loses_its_locks_and_a_slow_statement_ends(service, monkeypatch):
    own = service.store.database
    monkeypatch.setattr(postgresql, "WRITING", Timeouts(1, 0.2, 0.2))
    with pytest.raises(exc.OperationalError, match="statement timeout"), own.writing() as session:
        session.execute(text("SELECT pg_sleep(30)"))

    def freeze():
        with own.writing() as session:
            session.execute(text("LOCK decision_counts"))
            eventually(lambda: service.api.get("/health/ready").is_success)

    with pytest.raises(database.STORAGE_FAULTS):
        freeze()
    with own.reading() as session:
        assert session.scalar(text("SHOW tcp_keepalives_idle")) == "15"


def test_a_backup_a_restore_and_a_migration_may_be_slow(service, postgres, tmp_path, monkeypatch):
    def slowed(module, name):
        work = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: time.sleep(0.3) or work(*given))

    target = Store(Settings(data_dir=tmp_path / "new", database_url=postgres.new_database()))
    monkeypatch.setattr(postgresql, "WRITING", Timeouts(0.1, 0.1, 0.1))
    slowed(backup, "named_files")
    slowed(restore, "_restore_files")
    slowed(migrate, "migrate_to")
    backup.back_up(service.store, tmp_path / "backup.zip")
    restore.restore(target, tmp_path / "backup.zip")
    migrate.upgrade(target.database)
    target.database.close()


def test_ids_keep_their_order_in_danish(service):
    ids = ["fa9", "faa", "fab", "ff0"]
    with outsider(service, "SELECT 'faa' > 'ff0'") as answer:
        assert answer.fetchone() == (True,)
    with service.store.database.writing() as session:
        session.add_all(ActivityRecord(id=i, created_by="", action="", subject=i) for i in ids)
    latest = ok(service.api.get("/v1/activity", params={"limit": 4}))["items"]
    assert [each["subject"] for each in latest] == ids[::-1]


def test_more_outcomes_than_a_statement_takes_parameters(service, loans):
    [known] = service.api.predict("loans", loans.head(1).to_dicts())
    ids = [known["decision_id"], *(f"0{number}" for number in range(65_535))]
    body = {"outcomes": [{"decision_id": each, "outcome": "yes"} for each in ids]}
    response = service.api.post("/v1/models/loans/outcomes", json=body)
    assert "Outcome 2:" in refused(response, 422, "unknown_decision")


def test_an_audit_names_an_id_that_is_too_long_to_keep(service, loans):
    long = random.Random(0).randbytes(2_000).hex()
    records = loans.head(200).with_columns(pl.col("applicant_id") + long).to_dicts()
    body = {"records": records, "decision": "approved", "favorable": "yes", "sensitive": "sex"}
    body |= {"controls": ["income"], "id_column": "applicant_id"}
    assert long[:20] in refused(service.api.post("/v1/audits", json=body), 422, "too_long_to_log")


def refusal_of(tmp_path, url):
    done = Service.cli(Installation(tmp_path, database_url=url), "keys", "list")
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_new_database_in_another_encoding_is_refused(postgres, tmp_path, encoding):
    url = postgres.new_database(f"TEMPLATE template0 ENCODING '{encoding}'")
    assert f"encoding is {encoding}" in refusal_of(tmp_path, url)


def test_one_that_is_in_use_still_opens(postgres, tmp_path):
    url = postgres.new_database("TEMPLATE template0 ENCODING 'LATIN1'")
    settings = Settings(data_dir=tmp_path, database_url=url)
    with Store(settings).database.writer.begin() as connection:
        migrate.migrate_to(connection, "0001")
    open_store(settings).database.close()


def test_a_role_without_create_is_told_the_grants_that_suffice(postgres, tmp_path):
    url = postgres.new_database()
    theirs = url.replace("//evenhand@", "//clerk@")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE clerk LOGIN")
        connection.execute(refusal_of(tmp_path, theirs).partition("or run: ")[2])
    open_store(Settings(data_dir=tmp_path, database_url=theirs)).database.close()
