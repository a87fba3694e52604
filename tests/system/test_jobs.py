"""Jobs on both databases. A suspended process stands for a computation that never ends."""

import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import polars as pl
import psutil
import pytest

from service.demo.population import loan_applications
from service.jobs.catalog import get_job
from service.jobs.supervisor import Supervisor
from service.kit.settings import Settings
from service.runtime.opening import open_store
from service.storage.records import DecisionRecord, JobRecord
from tests.support.imports import SCORECARD, post_import
from tests.support.installation import (
    LOANS,
    assert_consistent,
    await_fitting,
    child_of,
    has_ended,
    job_now,
    logged_ids,
    records_of,
    submit,
    versions_of,
)
from tests.support.server import Server, eventually, ok, refused

ROWS = 20_000


@pytest.fixture(scope="module")
def server(database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    with Server(folder, database_url=database(), max_queued_jobs=2) as own:
        yield own


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="module")
def dataset_id(api):
    return api.upload(loan_applications(ROWS, seed=1))["id"]


@pytest.fixture(scope="module")
def first_fit(api, dataset_id):
    """Every state that was seen of the fit of a model `loans`."""
    seen = [submit(api, "/v1/models", name="loans", dataset_id=dataset_id, **LOANS)]
    eventually(lambda: seen.append(job_now(api, seen[0])) or seen[-1]["finished_at"])
    return seen


@pytest.fixture
def submit_fit(api, dataset_id, name):
    return lambda: submit(api, "/v1/models", name=name, dataset_id=dataset_id, **LOANS)


@pytest.fixture
def submit_batch(api, dataset_id, first_fit):
    request = {"dataset_id": dataset_id, "id_column": "applicant_id"}
    return lambda: submit(api, "/v1/models/loans/batches", **request)


def cancel(api, job):
    return api.post(f"/v1/jobs/{job['id']}/cancel")


def suspended_child(job, server):
    child = child_of(job, server)
    child.suspend()
    return child


def logged_by(server, job):
    return logged_ids(server, DecisionRecord.origin == job["id"])


def test_progress_rises_through_named_stages(api, first_fit):
    statuses = list(dict.fromkeys(job["status"] for job in first_fit))
    assert statuses == ["queued", "running", "succeeded"]
    progress = [job["progress"] for job in first_fit]
    assert progress == sorted(progress)
    assert (progress[0], progress[-1]) == (0, 1)
    assert {job["stage"] for job in first_fit} > {"Waiting for a worker", "Starting", "Done"}
    refused(cancel(api, first_fit[0]), 409, "job_ended")


def test_a_full_queue_refuses_and_cancelling_ends_the_process(
    server, api, dataset_id, name, submit_fit
):
    running, children = [], []
    for _ in range(2):
        running.append(submit_fit())
        children.append(suspended_child(running[-1], server))

    def try_to_submit(_):
        return api.post("/v1/models", json={"name": name, "dataset_id": dataset_id, **LOANS})

    with ThreadPoolExecutor(4) as pool:
        answers = sorted(pool.map(try_to_submit, range(4)), key=lambda each: each.status_code)
    queued = [ok(answer, 202) for answer in answers[:2]]
    for answer in answers[2:]:
        assert "EVENHAND_MAX_QUEUED_JOBS" in refused(answer, 429, "too_many_jobs")

    for job in (*queued, *running):
        assert ok(cancel(api, job))["status"] == "cancelled"
    eventually(lambda: all(map(has_ended, children)))
    refused(api.get(f"/v1/models/{name}"), 404, "model_not_found")


def test_a_jobs_threads_do_not_spin_on_busy_cores(server, api, submit_fit):
    job = submit_fit()
    environment = suspended_child(job, server).environ()
    ok(cancel(api, job))
    probe = "import numpy, threadpoolctl as t; print(t.threadpool_info()[0]['num_threads'])"
    assert subprocess.check_output([sys.executable, "-c", probe], env=environment) == b"1\n"
    assert environment["OMP_WAIT_POLICY"] == "PASSIVE"


def test_a_failure_says_what_is_wrong(server, api, submit_batch):
    job = submit_batch()
    child = suspended_child(job, server)
    models = server.data_dir / "models"
    models.rename(models.with_name("away"))
    try:
        child.resume()
        ended = api.wait(job)
    finally:
        models.with_name("away").rename(models)
    assert (ended["status"], ended["error"]["code"]) == ("failed", "model_damaged")
    assert "'loans', version 1, is missing" in ended["error"]["detail"]


def test_a_job_waits_while_the_volume_cannot_be_written(server, api, submit_fit):
    scratch = server.data_dir / "scratch"
    scratch.rename(scratch.with_name("away"))
    try:
        job = submit_fit()
        eventually(lambda: "job waits for storage" in server.output)
        assert job_now(api, job)["status"] == "queued"
        refused(api.get("/health/ready"), 503, "not_ready")
    finally:
        scratch.with_name("away").rename(scratch)
    child_of(job, server).suspend()
    ok(cancel(api, job))


def test_a_job_whose_process_keeps_dying_is_given_up(server, api, submit_fit):
    job, killed = submit_fit(), []
    for _ in range(3):
        killed.append(child_of(job, server, besides=killed))
        killed[-1].kill()
    error = api.wait(job)["error"]
    assert error["code"] == "job_interrupted"
    assert "out of memory" in error["detail"]


def test_a_fit_that_runs_out_of_memory_fails_alone(server, api, loans, name, first_fit, submit_fit):
    job, starved = submit_fit(), []

    def starve():
        for child in set(psutil.Process(server.process.pid).children()) - {*starved}:
            with suppress(psutil.NoSuchProcess):
                at_work = job_now(api, job)["stage"] not in ("Waiting for a worker", "Starting")
                if at_work and job["id"] in child.cmdline():
                    child.rlimit(psutil.RLIMIT_CORE, (0, 0))
                    child.rlimit(psutil.RLIMIT_AS, (2**20, 2**20))
                    starved.append(child)
        return job_now(api, job)["finished_at"]

    eventually(starve, 120)
    assert "out of memory" in job_now(api, job)["error"]["detail"]
    refused(api.get(f"/v1/models/{name}"), 404, "model_not_found")
    api.predict("loans", loans.head(1).to_dicts())


def test_a_model_file_that_crashes_its_parser_fails_only_its_job(server, api, dataset_id):
    job = ok(post_import(api, SCORECARD, name="crash", dataset_id=dataset_id, cutoff=60), 202)
    child = child_of(job, server)
    child.rlimit(psutil.RLIMIT_CORE, (0, 0))
    child.send_signal(signal.SIGSEGV)
    assert api.wait(job)["error"]["code"] == "invalid_model"
    refused(api.get("/v1/models/crash"), 404, "model_not_found")
    eventually(lambda: not any(server.data_dir.glob("imports/*")), seconds=10)


def test_an_interrupted_batch_logs_each_decision_once(server, api, submit_batch):
    job = submit_batch()
    child = child_of(job, server)
    first_attempt = eventually(lambda: logged_by(server, job))
    child.kill()
    assert len(first_attempt) < ROWS
    decided = pl.read_csv(api.get(api.wait(job)["result_url"]).content)
    assert decided.height == ROWS
    assert logged_by(server, job) == set(decided["decision_id"])
    assert first_attempt <= set(decided["decision_id"])
    assert_consistent(server)


def test_a_cancelled_batch_leaves_nothing_in_the_log(server, api, submit_batch):
    job = submit_batch()
    child = child_of(job, server)
    eventually(lambda: logged_by(server, job))
    ok(cancel(api, job))
    eventually(lambda: has_ended(child) and not logged_by(server, job))
    refused(api.get(f"/v1/batches/{job['id']}"), 404, "batch_not_found")
    assert_consistent(server)


def test_a_fit_outlives_a_stop_and_a_kill_and_makes_one_version(
    server, api, loans, name, first_fit, submit_fit
):
    job = submit_fit()
    child = suspended_child(job, server)
    body = json.dumps({"records": loans.head(1).to_dicts()}).encode()
    head = (
        f"POST /v1/models/loans/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    )
    with socket.create_connection(("127.0.0.1", server.settings["port"]), 30) as in_flight:
        in_flight.sendall(f"{head}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in in_flight.recv(1024)
        server.process.terminate()
        eventually(lambda: is_closed(server))
        in_flight.sendall(body)
        answer = json.loads(in_flight.makefile("rb").read().partition(b"\r\n\r\n")[2])
    assert server.process.wait(30) == 0
    assert has_ended(child)
    assert answer["predictions"][0]["decision_id"] in logged_ids(server)
    with records_of(server) as session:
        handed_back = session.get(JobRecord, job["id"])
        assert (handed_back.status, handed_back.attempt) == ("queued", 0)

    server.start()
    child = child_of(job, server)
    await_fitting(api, job)
    server.kill()
    eventually(lambda: has_ended(child))
    server.start()
    assert api.wait(job)["result_url"] == f"/v1/models/{name}/versions/1"
    assert '"attempt":2' in server.output
    assert versions_of(api, name) == [1]


def is_closed(server):
    try:
        return not server.api.get("/health/live")
    except httpx.TransportError:
        return True


def test_a_job_past_its_time_is_stopped(database, tmp_path):
    """No process gets through its imports in the time that this allows."""
    store = open_store(Settings(data_dir=tmp_path, database_url=database(), max_job_seconds=0.01))
    with store.database.writing() as session:
        session.add(JobRecord(id="late", kind="fit", dataset_id="", request={}, created_by="test"))
    Supervisor(store).run("late")
    error = get_job(store, "late").error
    assert error.code == "job_timed_out"
    assert "EVENHAND_MAX_JOB_SECONDS" in error.detail
    assert not [each for each in psutil.Process().children() if "late" in each.cmdline()]
