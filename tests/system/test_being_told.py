"""Schedules, webhooks and the queues' own faults, with real workers on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import text

from service.jobs import durable
from service.jobs.catalog import get_job
from service.jobs.messages import queue_message
from service.kit.settings import Settings
from service.storage.records import JobRecord, ScheduleRecord
from service.storage.store import Store
from tests.support.history import log_at, midnight, poorer_women
from tests.support.in_process import Service
from tests.support.installation import LOANS, child_of
from tests.support.receiver import Receiver
from tests.support.server import Worker, eventually, ok

PATH = "/v1/models/loans/schedule"


@pytest.fixture(scope="module")
def receiver(database):
    with Receiver() as own:
        yield own


@pytest.fixture(scope="module")
def service(database, receiver, tmp_path_factory, loans):
    """It only answers questions. Its model decided on two days, against women on the second."""
    settings = {"database_url": database(), "worker_timeout_seconds": 2, **receiver.settings}
    with Service(tmp_path_factory.mktemp("told"), **settings) as own:
        own.api.fit(name="loans", dataset_id=own.api.upload(loans)["id"], **LOANS)
        log_at(own.store, "loans", midnight(4), loans.head(400))
        log_at(own.store, "loans", midnight(2), poorer_women(loans.tail(1_000)))
        yield own


@pytest.fixture(scope="module")
def store(service):
    """What this one submits goes to the real queue."""
    own = Store(Settings(**service.settings))
    yield own
    own.database.close()


def on_queue(store, statement):
    return text(statement.format(("" if store.database.is_sqlite else "dbos.") + "workflow_status"))


def queued(store):
    """The worker that holds each of DBOS's rows."""
    with store.database.reading() as session:
        rows = session.execute(on_queue(store, "SELECT workflow_uuid, executor_id FROM {}"))
        return dict(rows.all())


def test_two_workers_and_a_kill_audit_each_period_once_and_tell_of_it(service, receiver, tmp_path):
    def periods():
        return ok(service.api.get(PATH))["periods"][::-1][:3]

    # As if the schedule had been set four days ago, and everything had been down since.
    with service.store.database.writing() as session:
        due = {"next_start": midnight(4), "next_end": midnight(3)}
        session.add(ScheduleRecord(model="loans", period="day", audit={}, **due))
    one, two = (Worker(tmp_path / name, id=name, **service.settings) for name in ("one", "two"))
    with ThreadPoolExecutor(2) as pool, ExitStack() as running:
        starting = [pool.submit(running.enter_context, each) for each in (one, two)]
        job_id = eventually(periods)[0]["job_id"]
        eventually(lambda: one.process and two.process)
        child = child_of({"id": job_id}, one, two)
        child.suspend()
        workers = {each.result().settings["id"]: each.result() for each in starting}
        workers.pop(queued(service.store)[job_id]).kill()
        child.kill()
        [survivor] = workers.values()

        done = ["succeeded", "no_decisions", "succeeded"]
        eventually(lambda: [each["status"] for each in periods()] == done)
        assert f'"job":"{job_id}","kind":"audit","attempt":2' in survivor.output
        audits = {a["id"]: a["analyzed"] for a in ok(service.api.get("/v1/audits"))["items"]}
        assert audits == {periods()[0]["audit_id"]: 400, periods()[2]["audit_id"]: 1_000}

        eventually(lambda: '"type":"audit.high_finding","tries":1' in survivor.output)
        receiver.open()
        [finding] = eventually(lambda: receiver.messages("audit.high_finding")).values()
        assert finding["audit_id"] == periods()[2]["audit_id"]
        eventually(lambda: "evenhand_webhook_messages 0" in service.api.get("/metrics").text)
    codes = [alert["code"] for alert in receiver.messages("monitor.alert").values()]
    assert codes.count("rate_gap") == 1
    assert finding["audit_id"] in service.api.get("/v1/models/loans/versions/1/report").text


def test_no_job_is_lost_by_the_queue_or_held_up_by_a_receiver(service, store, tmp_path):
    def stranded(change):
        request = {"model": "loans", "version": 7}
        job = JobRecord(kind="audit", request=request, created_by="test")
        with store.database.writing() as session:
            session.add(job)
            session.flush()
            durable.enqueue(store.database, session, job.id)
            changing = on_queue(store, f"UPDATE {{}} SET {change} WHERE workflow_uuid = :id")
            session.execute(changing, {"id": job.id})
        return job.id

    # The first is what a takeover leaves if its re-enqueue fails: the worker's row is gone.
    taken_over = stranded("status = 'PENDING', executor_id = 'gone'")
    often_stopped = stranded("recovery_attempts = 101")
    given_up = stranded("status = 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'")
    with Receiver().open() as slow:
        slow.answering.clear()
        with store.database.writing() as session:
            for _ in range(5):
                queue_message(store, session, "monitor.alert")
        with Worker(tmp_path, id="one", **service.settings | slow.settings):
            never_begun = stranded("status = 'PENDING', executor_id = 'one'")
            jobs = {taken_over, often_stopped, given_up, never_begun}
            eventually(lambda: all(get_job(store, job).ended for job in jobs))
            assert {get_job(store, job).error.code for job in jobs} == {"no_rows"}
            assert slow.requests
            slow.answering.set()
            eventually(lambda: {m["job_id"] for m in slow.messages("job.failed").values()} == jobs)
            eventually(lambda: not queued(store))
