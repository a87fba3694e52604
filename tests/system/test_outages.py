"""The database restarts, or the disk fills, under a server that keeps running."""

import errno
import subprocess

import psycopg
import pytest

from service.demo.population import loan_applications
from tests.support.in_process import with_a_model
from tests.support.installation import (
    assert_consistent,
    child_of,
    has_ended,
    logged_ids,
    submit,
    versions_of,
)
from tests.support.load import Load
from tests.support.server import eventually, ok, refused

PREDICT = "/v1/models/loans/predict"
REFUSE_DECISIONS = """
    CREATE FUNCTION refuse() RETURNS trigger AS $$ BEGIN RAISE disk_full; END $$ LANGUAGE plpgsql;
    CREATE TRIGGER refuse BEFORE INSERT ON decisions EXECUTE FUNCTION refuse();
"""


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True, text=True, check=False)
    if mounted.returncode:
        pytest.skip(f"a small file system cannot be mounted: {mounted.stderr.strip()}")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with (disk / "ballast").open("ab", buffering=0) as ballast, pytest.raises(OSError) as raised:  # noqa: PT011
        any(ballast.write(bytes(4096)) is None for _ in range(32 * 256 + 1))
    assert raised.value.errno == errno.ENOSPC


def assert_unavailable(api, request):
    ok(api.get("/health/live"))
    refused(api.get("/health/ready"), 503, "not_ready")
    assert "error" in ok(api.get("/v2/health/ready"), 503)
    for answer in (
        api.post("/v1/datasets", files={"file": ("a.csv", "a,b\n1,2\n")}),
        api.post("/v1/datasets", files={"file": ("large.csv", "a,b\n" + "1,2\n" * 500_000)}),
        api.post("/v1/models", json=request),
    ):
        refused(answer, 503, "storage_unavailable")
        assert answer.headers["Retry-After"]


def assert_recovered(server, load, request, *, versions):
    api = server.api
    eventually(lambda: api.get("/health/ready").status_code == 200, 5)
    assert set(load.failures) == {503}
    assert load.decision_ids <= logged_ids(server)
    api.fit(**request)
    assert versions_of(api, "loans") == versions
    assert len(ok(api.get("/v1/datasets"))["items"]) == 1
    assert_consistent(server)
    assert [*(server.data_dir / "scratch").iterdir()] == []
    assert '"status":500' not in server.output


def test_the_database_restarts_during_a_fit_then_refuses_writes(postgres, tmp_path, loans):
    server, request = with_a_model(tmp_path, loans, database_url=postgres.new_database())
    with server:
        api = server.api
        job = submit(api, "/v1/models", **request)
        child = child_of(job, server)
        child.suspend()
        with Load(server, "loans", loans.to_dicts(), pause=0.02) as load:
            load.await_answers(30)
            postgres.crash()
            try:
                child.resume()
                eventually(lambda: load.failures[503] > 8 and has_ended(child))
                assert_unavailable(api, request)
            finally:
                postgres.start()
            load.await_answers(30)
        assert api.wait(job)["status"] == "succeeded"

        # After a failover the server may find itself on a standby.
        postgres.set_read_only(server.settings["database_url"], True)
        assert_unavailable(api, request)
        refused(api.post(PREDICT, json={"records": loans.to_dicts()}), 503, "log_unavailable")
        postgres.set_read_only(server.settings["database_url"], False)

        # A database whose own disk is full answers every query, until one needs a new page.
        with psycopg.connect(server.settings["database_url"], autocommit=True) as connection:
            connection.execute(REFUSE_DECISIONS)
            with Load(server, "loans", loans.to_dicts()) as turned_away:
                eventually(lambda: turned_away.failures)
                assert "log cannot be written" in refused(
                    api.get("/health/ready"), 503, "not_ready"
                )
            assert (turned_away.answers, set(turned_away.failures)) == ([], {503})
            connection.execute("DROP TRIGGER refuse ON decisions")
        assert_recovered(server, load, request, versions=[3, 2, 1])


def test_the_disk_fills_during_decisions_and_a_batch(small_disk, tmp_path, loans):
    rows = loan_applications(8_000, seed=1)
    server, request = with_a_model(tmp_path, rows, data_dir=small_disk / "data")
    with server:
        api = server.api
        job = submit(api, "/v1/models/loans/batches", dataset_id=request["dataset_id"])
        child = child_of(job, server)
        eventually(lambda: logged_ids(server))
        with Load(server, "loans", loans.to_dicts(), pause=0.02) as load:
            fill(small_disk)
            eventually(lambda: load.failures[503] > 8 and has_ended(child))
            fill(small_disk)
            assert_unavailable(api, request)
            refused(api.post(PREDICT, json={"records": loans.to_dicts()}), 503, "log_unavailable")
            assert ok(api.get("/v1/models/loans"))["version"] == 1
            assert "evenhand_ready 0" in api.get("/metrics").text
            (small_disk / "ballast").unlink()
            load.await_answers(30)
        assert api.wait(job)["status"] == "succeeded"
        assert len(logged_ids(server) - load.decision_ids) == 8_000
        assert_recovered(server, load, request, versions=[2, 1])
