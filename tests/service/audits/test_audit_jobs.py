import pytest

from service.audits import jobs
from tests.support.console import Client
from tests.support.server import ok, refused

LATER = {"Prefer": "wait=5, Respond-Async"}
COLUMNS = {"decision": "approved", "favorable": "yes", "sensitive": "sex"}


@pytest.fixture(params=["dataset", "model"])
def asked(request, api, loans, loans_request):
    if request.param == "dataset":
        return {"dataset_id": loans_request["dataset_id"], **COLUMNS}
    api.predict("loans", loans.head(100).to_dicts())
    return {"model": "loans"}


def test_a_job_gives_the_audit_that_waiting_does(api, asked):
    answer = api.post("/v1/audits", json=asked, headers=LATER)
    job = api.wait(ok(answer, 202))
    assert answer.headers["preference-applied"] == "respond-async"
    assert answer.headers["location"] == f"/v1/jobs/{job['id']}"
    assert (job["kind"], job["dataset_id"]) == ("audit", asked.get("dataset_id"))
    later, at_once = ok(api.get(job["result_url"])), api.audit(**asked)
    assert later | {"id": 0, "created_at": 0} == at_once | {"id": 0, "created_at": 0}


def test_a_jobs_refusal_names_its_field(api, asked):
    job = api.wait(ok(api.post("/v1/audits", json=asked | {"strata": "nil"}, headers=LATER), 202))
    assert (job["status"], job["error"]["field"]) == ("failed", "strata")


def test_an_absent_log_is_refused_at_once(api):
    refused(api.post("/v1/audits", json={"model": "never"}, headers=LATER), 404, "model_not_found")


def test_inline_records_never_become_a_job_which_would_store_them(api, loans):
    request = {"records": loans.head(50).to_dicts(), **COLUMNS}
    assert ok(api.post("/v1/audits", json=request, headers=LATER), 201)["rows"]["analyzed"] == 50


def test_the_console_audits_a_large_log_as_a_job(server, api, loans, monkeypatch):
    api.predict("loans", loans.head(100).to_dicts())
    client = Client(server.url)
    assert client.submit("/models/loans/audit").headers["location"].startswith("/audits/")
    monkeypatch.setattr(jobs, "LARGE_LOG_ROWS", 100)
    job = client.submit("/models/loans/audit").headers["location"]
    assert job.startswith("/jobs/")
    assert client.get(job).headers["location"].startswith("/audits/")
