import json
import re

import pytest
from fastapi import APIRouter, Depends, FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from pydantic import ValidationError

from service.audits.schemas import AuditRequest
from service.decisions.schemas import OutcomesRequest
from service.models.schemas import FitRequest
from service.predictions.schemas import PredictRequest
from service.web.direct import DirectDispatch, DirectRoute
from service.web.routing import PUBLIC, api_router
from tests.support.in_process import Service
from tests.support.server import ok, refused


@pytest.mark.parametrize(
    "body",
    [b"{", b"\xff\xfe", b'{"name": "\\ud800"}', b"[" * 100_000, b'{"seed": ' + b"9" * 5000 + b"}"],
    ids=["cut short", "not UTF-8", "lone surrogate", "deep", "endless number"],
)
def test_broken_json_is_refused(api, body):
    refused(api.post("/v1/models", content=body), 422, "invalid_json")


def test_json_needs_no_content_type(api):
    body = {"records": [{"d": 1, "s": "a"}], "decision": "d", "favorable": 1, "sensitive": "s"}
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    ok(api.post("/v1/audits", content=json.dumps(body), headers=as_curl_sends_it), 201)


def test_unknown_routes_and_methods_are_problems(api):
    refused(api.get("/v1/nothing"), 404, "not_found")
    refused(api.patch("/v1/models"), 405, "method_not_allowed")
    refused(api.get("/v1/models/%00"), 404, "model_not_found")


def test_an_unknown_query_parameter_is_refused(api, loans, loans_model):
    assert "'version'" in refused(api.delete("/v1/models/none?version=2"), 422, "invalid_request")
    body = {"records": loans.head(1).to_dicts()}
    refused(api.post("/v1/models/loans/predict?version=2", json=body), 422, "invalid_request")
    assert "takes 'wait'" in refused(api.get("/v1/jobs/none?wiat=1"), 422, "invalid_request")


@pytest.mark.parametrize("listed", ["batches", "selections", "decisions"])
def test_a_mistyped_model_has_no_empty_list(api, listed):
    refused(api.get(f"/v1/models/mistyped/{listed}"), 404, "model_not_found")


@pytest.mark.parametrize("since", ["2026", "20261224", 2026])
def test_a_bare_number_is_not_taken_for_a_time(api, loans_model, since):
    searched = api.get("/v1/models/loans/decisions", params={"since": since})
    audited = api.post("/v1/audits", json={"model": "loans", "since": since})
    for response in (searched, audited):
        assert "2026-12-24" in refused(response, 422, "invalid_request")


def test_limits_are_refused_by_name(tmp_path, loans):
    limits = {"max_upload_bytes": 20_000, "max_json_bytes": 1_000, "max_records": 2}
    with Service(tmp_path, **limits) as server:
        api = server.api
        upload = api.post("/v1/datasets", files={"file": ("x.csv", loans.write_csv())})
        assert "EVENHAND_MAX_UPLOAD_BYTES" in refused(upload, 413, "body_too_large")
        without_a_length = api.post("/v1/audits", content=iter([b" " * 600] * 2))
        assert "EVENHAND_MAX_JSON_BYTES" in refused(without_a_length, 413, "body_too_large")
        many = api.post("/v1/models/any/predict", json={"records": [{}] * 3})
        assert "EVENHAND_MAX_RECORDS" in refused(many, 413, "too_many_records")
        assert ok(api.get("/v1/datasets"))["items"] == []


def test_the_reference_loads_nothing_from_outside(api):
    addresses = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", api.get("/docs").text)
    assert len(addresses) >= 3
    assert all(url.startswith("/") and api.get(url).is_success for url in addresses)


def test_every_request_body_has_an_example(api):
    document = ok(api.get("/openapi.json"))
    bodies = [
        content["schema"]["$ref"].rpartition("/")[2]
        for operations in document["paths"].values()
        for operation in operations.values()
        for content in operation.get("requestBody", {}).get("content", {}).values()
    ]
    assert len(bodies) >= 10
    assert [b for b in bodies if not document["components"]["schemas"][b].get("examples")] == []


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"headers": {"Host": "rebound.example"}}, "host_not_allowed"),
        ({"headers": {"Origin": "https://page.example"}}, "origin_not_allowed"),
        ({"params": {"version": 2}}, "invalid_request"),
        ({"content": b"{"}, "invalid_json"),
        ({"json": {"unknown": 1}}, "invalid_request"),
        ({"content": b"{}", "headers": {"Content-Length": str(2**30)}}, "body_too_large"),
    ],
)
def test_no_check_skips_the_route_that_fastapi_does_not_dispatch(api, fault, code):
    direct, usual = (api.post(f"/v1/models/loans/{end}", **fault) for end in ("predict", "batches"))
    assert direct.json()["code"] == usual.json()["code"] == code
    assert direct.headers.keys() == usual.headers.keys()


def test_what_would_skip_that_route_is_refused_at_start():
    app, router = FastAPI(), api_router("Direct", DirectRoute)

    @router.post("/direct", dependencies=[Depends(lambda: None)], openapi_extra=PUBLIC)
    async def direct(body: dict): ...

    with pytest.raises(TypeError, match="would skip"):
        DirectDispatch(app, router)
    app.add_middleware(GZipMiddleware)
    with pytest.raises(TypeError, match="would skip"):
        DirectDispatch(app, APIRouter())


@pytest.mark.parametrize(
    ("schema", "body"),
    [
        (PredictRequest, {"records": [1] * 1000}),
        (OutcomesRequest, {"outcomes": [{"group": 1}] * 1000}),
        (AuditRequest, {"records": [1] * 1000, "sensitive": [{}] * 1000}),
        (FitRequest, {"favorable": [[]] * 1000, "reference": {str(n): [] for n in range(1000)}}),
    ],
)
def test_a_list_of_bad_items_is_described_by_its_first(schema, body):
    with pytest.raises(ValidationError) as refusal:
        schema.model_validate(body)
    assert refusal.value.error_count() < 30
