"""Erasure and retention on both databases, down to the bytes and the query plans."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import event, text

from service.access.keys import create_key, list_keys, revoke_key
from service.runtime.backup import back_up
from service.web.roles import Role
from tests.support.in_process import Service
from tests.support.installation import assert_consistent, logged_ids
from tests.support.planting import PLANTED, WHO, plant, traces
from tests.support.postgres import find_binaries
from tests.support.server import Worker, eventually, ok

KEY = "an admin's key for these tests"


@pytest.fixture(scope="module")
def planted(prefitted, loans):
    """A backup of an installation that holds the applicant."""
    with Service(prefitted.copy(), api_key=KEY) as service:
        plant(service.api, loans)
        create_key(service.store, "leaver", Role.AUDITOR)
        back_up(service.store, service.folder / "planted.zip")
    return service.folder / "planted.zip"


@pytest.fixture
def service(database, planted, tmp_path):
    """That backup, restored into a bare data directory."""
    installed = Service(tmp_path, database_url=database(), api_key=KEY)
    assert "cannot know of erasures" in installed.cli("restore", planted).stdout
    with installed:
        yield installed


def held(service):
    found = traces(service.data_dir)
    if url := service.settings["database_url"]:
        dump = subprocess.check_output([find_binaries() / "pg_dump", url], text=True)
        found |= {(value, "dump") for value in PLANTED if value in dump}
    return found


def test_an_erasure_leaves_no_byte_and_outlives_a_restore(service, tmp_path):
    assert {value for value, _ in held(service)} == {*PLANTED}
    back_up(service.store, tmp_path / "before.zip")
    receipt = ok(service.api.post("/v1/erasures", json={"applicant_id": WHO, "datasets": True}))
    revoke_key(service.store, "leaver")
    assert held(service) == set()
    others = logged_ids(service)

    with service.store.volume.occupied():
        assert (
            "Stop it first" in service.cli("restore", tmp_path / "before.zip", "--replace").stderr
        )
    said = service.cli("restore", tmp_path / "before.zip", "--replace").stdout
    assert said.endswith("Applied again: 1 erasures, 1 revocations.\n")
    assert (held(service), logged_ids(service)) == (set(), others)
    assert ok(service.api.get(f"/v1/erasures/{receipt['id']}"))["erased"] == receipt["erased"]
    assert [key.name for key in list_keys(service.store) if key.revoked_at] == ["leaver"]
    assert_consistent(service)


def test_retention_by_two_workers_at_once_leaves_no_byte(service):
    # Retention leaves uploads alone.
    for dataset in ok(service.api.get("/v1/datasets"))["items"]:
        ok(service.api.delete(f"/v1/datasets/{dataset['id']}"), 204)
    settings = service.settings | {"retention_days": 1e-7}
    workers = [Worker(service.folder / name, **settings) for name in ("one", "two")]
    with ExitStack() as running:
        with ThreadPoolExecutor(2) as together:  # each applies retention as it starts
            list(together.map(running.enter_context, workers))
        eventually(lambda: not logged_ids(service))
        eventually(lambda: not held(service))
        for worker in workers:
            assert worker.process.poll() is None
            assert '"error"' not in worker.output.lower()
    assert_consistent(service)


def test_finding_and_erasing_one_applicant_never_scan_the_log(service):
    database, statements = service.store.database, []
    with database.writing() as session:
        # Enough rows, and statistics, for a planner to choose as it would among millions.
        names = session.execute(text("SELECT * FROM decisions LIMIT 0")).keys()
        own = {"id": "'0' || n || id", "applicant_id": "n || id", "origin": "n || id"}
        copies = ", ".join(own.get(name, f'"{name}"') for name in names)
        numbers = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 40)"
        session.execute(text(f"INSERT INTO decisions {numbers} SELECT {copies} FROM decisions, t"))
        if not database.is_sqlite:
            session.execute(text("ANALYZE decisions"))

    def note(connection, cursor, statement, parameters, context, many):
        if "decisions." in statement:
            statements.append((statement, parameters))

    event.listen(database.engine, "before_cursor_execute", note)
    request = {"applicant_id": WHO, "model": "loans"}
    ok(service.api.post("/v1/applicants/search", json=request))
    for more in ({"preview": True}, {"scope": "sensitive"}, {"datasets": True}):
        assert ok(service.api.post("/v1/erasures", json=request | more))["decisions"] == 6
    event.remove(database.engine, "before_cursor_execute", note)

    assert any(statement.startswith("DELETE") for statement, _ in statements)
    explain = "EXPLAIN QUERY PLAN" if database.is_sqlite else "EXPLAIN"
    with database.engine.connect() as connection:
        for statement, parameters in dict(statements).items():
            steps = connection.exec_driver_sql(f"{explain} {statement}", parameters)
            plan = "\n".join(step[-1] for step in steps)
            for scan in ("SCAN decisions", "Seq Scan on decisions", "ix_decisions_model"):
                assert scan not in plan, (statement, plan)


def test_one_versions_decisions_are_found_without_a_scan(service):
    database, statements = service.store.database, []

    def note(connection, cursor, statement, parameters, context, many):
        if "decisions." in statement:
            statements.append((statement, parameters))

    event.listen(database.engine, "before_cursor_execute", note)
    assert ok(service.api.get("/v1/models/loans/decisions", params={"version": 7}))["items"] == []
    [(statement, parameters)] = statements
    with database.engine.connect() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("ANALYZE decisions")
        explain = "EXPLAIN QUERY PLAN" if database.is_sqlite else "EXPLAIN"
        plan = connection.exec_driver_sql(f"{explain} {statement}", parameters).all()
    assert "ix_decisions_version" in str(plan)
    assert "TEMP B-TREE" not in str(plan)
