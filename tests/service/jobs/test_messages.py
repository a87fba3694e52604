"""Each try is made by hand here. `tests/system/test_being_told.py` has workers make them."""

import pytest
from sqlalchemy import update

from service.jobs import messages
from service.storage.records import MessageRecord
from tests.support.in_process import Service, run_command
from tests.support.installation import submit
from tests.support.receiver import SECRET, Receiver, waiting_messages


@pytest.fixture
def receiver():
    with Receiver() as own:
        yield own


@pytest.fixture
def told(prefitted, receiver):
    with Service(prefitted.copy(), **receiver.settings) as service:
        yield service


def fail_a_job(api, loans):
    """Its error quotes a cell."""
    file = {"dataset_id": api.upload(loans.head(50))["id"], "sensitive": "sex"}
    request = file | {"decision": "applicant_id", "favorable": "yes"}
    job = api.wait(api.post("/v1/audits", json=request, headers={"Prefer": "respond-async"}).json())
    assert loans["applicant_id"][0] in job["error"]["detail"]
    return job


def try_each(service):
    with service.store.database.reading() as session:
        tries = messages.next_tries(session)
    for each in [*tries, *tries]:  # as after a takeover, which must not send it twice
        messages.send_message(service.store, each)
    return len(tries)


def test_a_message_is_tried_until_it_is_taken(told, receiver, loans, monkeypatch):
    job = fail_a_job(told.api, loans)
    assert try_each(told) == 1  # refused
    receiver.open()
    for receiver.status in (500, 307):
        assert try_each(told) == 1
    receiver.status = 200
    with monkeypatch.context() as patch:
        patch.setattr(messages, "ANSWER_SECONDS", 0.5)
        receiver.answering.clear()
        assert try_each(told) == 1
    receiver.answering.set()
    assert [try_each(told), try_each(told)] == [1, 0]

    assert [path for path, *_ in receiver.requests] == ["/hook"] * 4
    assert [*receiver.messages("job.failed").values()] == [
        {"job_id": job["id"], "kind": "audit", "model": None, "code": job["error"]["code"]}
    ]
    assert loans["applicant_id"][0] not in str(receiver.requests)


def test_a_message_is_given_up_in_the_end(told, loans):
    fail_a_job(told.api, loans)
    with told.store.database.writing() as session:
        session.execute(update(MessageRecord).values(tries=messages.MOST_TRIES - 2))
    assert [try_each(told) for _ in range(3)] == [1, 1, 0]


def test_a_message_shares_the_fate_of_its_transaction(told, loans_request):
    with told.store.database.writing() as session:
        messages.queue_message(told.store, session, "job.failed", job_id="undone")
        session.rollback()
    submit(told.api, "/v1/models/loans/batches", dataset_id=loans_request["dataset_id"])
    assert waiting_messages(told, "job.failed") == []


@pytest.mark.parametrize("required", [False, True])
def test_a_version_that_awaits_approval_is_told(prefitted, receiver, required):
    with Service(prefitted.copy(), require_approval=required, **receiver.settings) as service:
        service.api.fit(name="loans", **prefitted.request)
        told = waiting_messages(service, "version.awaits_approval")
    assert told == [{"model": "loans", "version": 2}] * required


def test_without_a_webhook_nothing_waits(server, loans):
    fail_a_job(server.api, loans)
    assert waiting_messages(server, "job.failed") == []


@pytest.mark.parametrize(
    ("url", "secret", "at_fault"),
    [(None, "", "SECRET"), (None, "hunter2", "SECRET"), ("hunter2", SECRET, "URL")],
)
def test_a_webhook_that_cannot_work_is_refused(tmp_path, receiver, url, secret, at_fault):
    settings = {"EVENHAND_WEBHOOK_URL": url or receiver.url, "EVENHAND_WEBHOOK_SECRET": secret}
    done = run_command("keys", "list", "--data-dir", tmp_path, environment=settings)
    assert done.returncode == 2
    assert f"EVENHAND_WEBHOOK_{at_fault}" in done.stderr
    assert "hunter2" not in done.stderr
