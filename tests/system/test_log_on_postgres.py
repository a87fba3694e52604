"""One pass of the log's features on PostgreSQL, through two API processes."""

import random
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from service.demo.population import loan_applications
from service.storage.records import DecisionRecord
from tests.support.entries import check_batch_logs_as_predict_does
from tests.support.in_process import Service, with_a_model
from tests.support.installation import LOANS, assert_consistent, child_of, logged_ids, submit
from tests.support.server import Server, ok, refused

PREDICT = "/v1/models/loans/predict"
OUTCOMES = "/v1/models/loans/outcomes"


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory, loans):
    folder = tmp_path_factory.mktemp("first")
    own, _ = with_a_model(folder, loans, database_url=postgres.new_database())
    with own:
        yield own
        assert_consistent(own)
        assert '"level":"error"' not in own.output


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="module")
def other(server, tmp_path_factory):
    settings = server.settings | {"port": 0}
    with Server(tmp_path_factory.mktemp("second"), "--no-worker", **settings) as second:
        yield second.api


def test_retries_that_race_through_two_processes_get_one_answer(server, api, other, loans):
    body = {"records": loans.head(3).to_dicts(), "explain": True}

    def send(number):
        headers = {"Idempotency-Key": f"key-{number // 8}"}
        return ok((api, other)[number % 2].post(PREDICT, json=body, headers=headers))

    before = logged_ids(server)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(send, range(80)))
    assert all(answer == answers[number // 8 * 8] for number, answer in enumerate(answers))
    answered = {each["decision_id"] for answer in answers for each in answer["predictions"]}
    assert len(answered) == 30
    assert logged_ids(server) - before == answered
    changed = api.post(
        PREDICT, json=body | {"explain": False}, headers={"Idempotency-Key": "key-0"}
    )
    refused(changed, 409, "idempotency_key_reused")


def test_outcomes_audit_monitor_replay_and_erasure(server, api, other):
    applicants = loan_applications(2_500, seed=7, first_id=50_000)
    answers = api.predict("loans", applicants.to_dicts(), id_column="applicant_id")
    decided = applicants.with_columns(favorable=pl.Series([a["favorable"] for a in answers]))
    url = f"/v1/decisions/{answers[0]['decision_id']}"
    since = ok(other.get(url))["created_at"]
    assert ok(other.get(f"{url}/replay"))["matches"]

    truths = applicants.select("applicant_id", outcome="approved").to_dicts()
    attached = ok(other.post(OUTCOMES, json={"outcomes": truths}))
    assert attached == {"decisions": 2_500, "new_groups": [], "replaced": 0}
    women = api.audit(model="loans", since=since)["tables"][0]["groups"]
    women = next(group for group in women if group["group"] == {"sex": "Female"})
    assert women["favorable"] == decided.filter(sex="Female")["favorable"].sum()
    deserving = decided.filter(sex="Female", approved="yes")["favorable"]
    assert women["true_positive_rate"] == pytest.approx(deserving.mean())
    for window in ("hour", "day", "week"):
        overall = ok(api.get("/v1/models/loans/monitor", params={"window": window}))["overall"]
        assert overall["rows"] == len(logged_ids(server))

    # More rows than one transaction erases, while the other process keeps deciding.
    with ThreadPoolExecutor(1) as pool:
        erasure = {"model": "loans", "scope": "sensitive"}
        erasing = pool.submit(api.post, "/v1/erasures", json=erasure)
        for record in applicants.head(20).to_dicts():
            other.predict("loans", [record])
    assert ok(erasing.result())["decisions"] >= 2_500
    assert (ok(other.get(url))["group"], ok(other.get(url))["bias"]) == (None, None)
    learned = {"applicant_id": "A-050000", "group": {"sex": "male"}}
    ok(api.post(OUTCOMES, json={"outcomes": [learned]}))
    assert ok(other.get(url))["group"] == {"sex": "Male"}
    assert ok(other.post("/v1/erasures", json={"applicant_id": "A-050000"}))["decisions"] == 1
    refused(api.get(url), 404, "decision_not_found")


def test_a_selection_keeps_its_order(server, api, other):
    dataset = api.upload(loan_applications(400, seed=8, first_id=90_000))
    request = {"dataset_id": dataset["id"], "id_column": "applicant_id", "per": "housing"}
    made = ok(api.post("/v1/models/loans/selections", json=request | {"seats": 30}), 201)
    assert (len(made["selected"]), len(made["waitlist"])) == (60, 340)
    assert ok(other.get(f"/v1/selections/{made['id']}")) == made
    assert len(logged_ids(server, DecisionRecord.origin == made["id"])) == 400


def test_text_that_postgresql_cannot_hold_or_index(api, loans):
    record = loans.row(0, named=True)
    odd = record | {"applicant_id": "a\0b", "purpose": "c\0r"}
    [answer] = api.predict("loans", [odd], id_column="applicant_id")
    [found] = ok(api.get("/v1/models/loans/decisions", params={"applicant_id": "a\0b"}))["items"]
    assert (found["id"], found["inputs"]["purpose"]) == (answer["decision_id"], "c\0r")

    # Such a row would fail the commit that it shares with other callers' decisions.
    long = random.Random(0).randbytes(4_000).hex()
    body = {"records": [record, record | {"applicant_id": long}], "id_column": "applicant_id"}
    assert long[:20] in refused(api.post(PREDICT, json=body), 422, "too_long_to_log")
    dataset = api.upload(loans.head(50).with_columns(pl.col("applicant_id") + long))
    request = {"dataset_id": dataset["id"], "id_column": "applicant_id", "seats": 5}
    refused(api.post("/v1/models/loans/selections", json=request), 422, "too_long_to_log")


def test_only_a_job_that_needs_a_version_keeps_it_whatever_other_jobs_hold(server, api, loans):
    request = {"name": "loans", "dataset_id": api.upload(loans)["id"], **LOANS}
    version = api.fit(**request)["version"]
    job = submit(api, "/v1/models", ignore="a\0b", **request)
    child_of(job, server).suspend()
    url, dataset_id = f"/v1/models/loans/versions/{version}", request["dataset_id"]
    batch = submit(api, "/v1/models/loans/batches", dataset_id=dataset_id, version=version)
    child_of(batch, server).suspend()
    refused(api.delete(url), 409, "version_in_use")
    ok(api.post(f"/v1/jobs/{batch['id']}/cancel"))
    ok(api.delete(url), 204)
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))


def test_a_batch_logs_as_predict_does(postgres, tmp_path, loans):
    with Service(tmp_path, database_url=postgres.new_database()) as service:
        check_batch_logs_as_predict_does(service, loans, "odd", {}, {})
