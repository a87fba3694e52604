"""A lost file, a missing library, an id too long, a stale attempt: each is told by its cause."""

import builtins
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from sqlalchemy import update

from service.batches.earlier import EarlierEntries
from service.jobs.attempts import Attempt
from service.kit.errors import ConflictError
from service.storage.records import DecisionRecord, JobRecord
from service.storage.store import SQLITE_FILE
from tests.support.installation import LOANS, logged_ids, submit
from tests.support.server import ok, refused

BATCHES = "/v1/models/loans/batches"
HARMS = {
    "missing": lambda path: path.unlink(),
    "damaged": lambda path: path.write_bytes(path.read_bytes()[:-20]),
}
NO_OPENMP = "libgomp.so.1: cannot open shared object file: No such file or directory"


def newest(server, folder):
    return max((server.data_dir / folder).iterdir())


@pytest.mark.parametrize("harm", HARMS)
def test_a_lost_dataset_or_batch_is_named_and_can_be_deleted(server, api, loans, harm):
    source = {"dataset_id": api.upload(loans.head(50))["id"]}
    job = api.wait(submit(api, BATCHES, **source))
    dataset, batch = newest(server, "datasets"), newest(server, "batches")
    HARMS[harm](dataset)
    HARMS[harm](batch)
    for path, request in {
        "/v1/models": {"name": "other", **LOANS},
        BATCHES: {},
        "/v1/models/loans/selections": {"id_column": "applicant_id", "seats": 5},
        "/v1/audits": {"decision": "approved", "favorable": "yes", "sensitive": "sex"},
    }.items():
        detail = refused(api.post(path, json=source | request), 409, "dataset_damaged")
        assert f"is {harm}. Restore datasets/{dataset.name}" in detail
    for kind in ("csv", "parquet"):
        detail = refused(api.get(job["result_url"], params={"format": kind}), 409, "batch_damaged")
        assert f"is {harm}. Restore batches/{batch.name}" in detail
    for path in (f"/v1/datasets/{source['dataset_id']}", f"/v1/batches/{job['id']}"):
        ok(api.get(path))
        ok(api.delete(path), 204)


def test_a_missing_openmp_is_not_blamed_on_storage(api, loans, monkeypatch):
    request = {"name": "trees", "dataset_id": api.upload(loans.head(300))["id"], **LOANS}
    api.fit(learner="boosting", **request)
    load = builtins.__import__

    def without_openmp(name, *given, **named):
        if name == "lightgbm":
            raise OSError(NO_OPENMP)
        return load(name, *given, **named)

    monkeypatch.setattr(builtins, "__import__", without_openmp)
    job = api.wait(submit(api, "/v1/models", learner="boosting", **request))
    assert (job["status"], job["error"]["code"]) == ("failed", "missing_library")
    answer = api.post("/v1/models/trees/predict", json={"records": loans.head(1).to_dicts()})
    assert "libgomp1" in refused(answer, 503, "missing_library")


def test_an_id_too_long_to_log_is_its_own_rows_error(api, loans):
    rows = loans.head(20)
    rows[6, "applicant_id"], rows[7, "applicant_id"] = "é" * 1_050, "x" * 2_000
    request = {"dataset_id": api.upload(rows)["id"], "id_column": "applicant_id"}
    errors = pl.read_csv(api.run_job(BATCHES, **request).content)["error"]
    assert errors.is_not_null().arg_true().to_list() == [6]
    assert "longer than 2,000 bytes" in errors[6]
    seats = api.post("/v1/models/loans/selections", json=request | {"seats": 5})
    assert refused(seats, 422, "too_long_to_log").startswith("Row 7:")
    body = {"records": rows.to_dicts(), "id_column": "applicant_id"}
    answer = api.post("/v1/models/loans/predict", json=body)
    assert refused(answer, 422, "too_long_to_log").startswith("Record 7:")


def test_a_paused_attempt_cannot_remove_its_successors_decisions(server, api, loans):
    job = api.wait(submit(api, BATCHES, dataset_id=api.upload(loans.head(20))["id"]))
    with server.store.database.writing() as session:
        session.execute(update(JobRecord).filter_by(id=job["id"]).values(status="running"))
    paused = Attempt.begin(server.store, job["id"])
    successor = Attempt.begin(server.store, job["id"])
    with pytest.raises(ConflictError, match="taken over"):
        EarlierEntries(paused).discard_rest()
    assert len(logged_ids(server, DecisionRecord.origin == job["id"])) == 20
    EarlierEntries(successor).discard_rest()
    assert not logged_ids(server, DecisionRecord.origin == job["id"])


def test_an_erasure_under_a_long_read_never_takes_the_writers_lock(server, api, loans, monkeypatch):
    """A truncating checkpoint holds that lock while it waits for readers, such as a backup."""
    records, statements, connect = loans.head(1).to_dicts(), [], sqlite3.connect

    def traced(*given, **named):
        connection = connect(*given, **named)
        connection.set_trace_callback(statements.append)
        return connection

    with closing(connect(server.data_dir / SQLITE_FILE)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM decisions")
        api.predict("loans", records, id_column="applicant_id")
        monkeypatch.setattr(sqlite3, "connect", traced)
        ok(api.post("/v1/erasures", json={"applicant_id": records[0]["applicant_id"]}))
    assert {each for each in statements if "checkpoint" in each} == {"PRAGMA wal_checkpoint"}
    assert server.store.database.flush_journal()
