import asyncio
import json
import re

import pytest
from sqlalchemy import select

from service.access.keys import KeyRing, ensure_first_key, key_digest, list_keys
from service.kit.logs import log
from service.kit.settings import Settings
from service.runtime.opening import open_store
from service.storage.records import KeyRecord
from service.web.roles import Role
from tests.support.in_process import Service
from tests.support.server import Api, ok, refused

PUBLIC = {"GET /health/live", "GET /health/ready", "GET /v2/health/live", "GET /v2/health/ready"}
EVERY_ROLE = {
    "POST /v1/datasets",
    "GET /v1/datasets",
    "GET /v1/datasets/_",
    "POST /v1/datasets/_/estimates",
    "GET /v1/models",
    "GET /v1/models/_",
    "GET /v1/models/_/versions",
    "GET /v1/models/_/versions/_",
    "GET /v1/models/_/versions/_/changes",
    "GET /v1/models/_/versions/_/history",
    "GET /v1/jobs",
    "GET /v1/jobs/_",
    "POST /v1/jobs/_/cancel",
    "GET /v1/models/_/batches",
    "GET /v1/batches/_",
    "GET /v1/batches/_/decisions",
    "GET /v1/models/_/selections",
    "GET /v1/selections/_",
    "GET /v1/selections/_/decisions",
    "GET /v1/comparisons",
    "GET /v1/comparisons/_",
    "GET /v1/searches",
    "GET /v1/searches/_",
    "GET /v1/searches/_/report",
    "GET /v1/models/_/reasons",
    "GET /v1/models/_/review",
    "GET /v1/decisions/_/notice",
    "GET /v1/outcome-files/_",
    "GET /v1/outcome-files/_/unmatched",
    "GET /v2",
    "GET /v2/models/_",
    "GET /v2/models/_/ready",
    "GET /v2/models/_/versions/_",
    "GET /v2/models/_/versions/_/ready",
}
VALIDATING = {
    "POST /v1/models/_/versions/_/backtests",
    "GET /v1/models/_/versions/_/backtests",
    "GET /v1/backtests/_",
    "GET /v1/models/_/versions/_/report",
}
# Written out by hand, so that a route which opens itself too widely fails here.
ALLOWED = {
    "predictor": PUBLIC
    | EVERY_ROLE
    | {
        "POST /v1/models/_/predict",
        "POST /v1/models/_/batches",
        "POST /v1/models/_/selections",
        "POST /v1/models/_/outcomes",
        "POST /v1/models/_/outcome-files",
        "POST /v1/batches/_/void",
        "POST /v1/selections/_/void",
        "POST /v1/selections/_/declines",
        "POST /v2/models/_/infer",
        "POST /v2/models/_/versions/_/infer",
    },
    "reviewer": PUBLIC
    | EVERY_ROLE
    | {
        "GET /v1/reviews",
        "GET /v1/decisions/_",
        "GET /v1/decisions/_/replay",
        "POST /v1/decisions/_/reviews",
    },
    "approver": PUBLIC | EVERY_ROLE | VALIDATING | {"POST /v1/models/_/versions/_/approvals"},
    "auditor": PUBLIC
    | VALIDATING
    | EVERY_ROLE
    | {
        "POST /v1/audits",
        "GET /v1/audits",
        "GET /v1/audits/_",
        "GET /v1/audits/_/report",
        "GET /v1/audits/_/pairs",
        "GET /v1/decisions/_",
        "GET /v1/decisions/_/replay",
        "GET /v1/models/_/decisions",
        "GET /v1/models/_/monitor",
        "GET /v1/models/_/schedule",
        "POST /v1/applicants/search",
        "GET /v1/erasures",
        "GET /v1/erasures/_",
        "GET /v1/reviews",
        "GET /v1/activity",
        "GET /metrics",
    },
}


def create_key(server, name, role):
    return server.cli("keys", "create", "--name", name, "--role", role).stdout.strip()


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A server that was open until its keys were made, and those keys."""
    with Service(tmp_path_factory.mktemp("locked"), no_worker=True) as server:
        ok(server.api.get("/v1/models"))
        yield server, {r: create_key(server, f"the {r}", r) for r in ("admin", *ALLOWED)}


@pytest.fixture
def with_sign_on(locked, provider):
    with Service(locked[0].folder, no_worker=True, **provider.settings) as server:
        yield server


def test_every_route_against_every_role(locked, with_sign_on, provider):
    server, keys = with_sign_on, locked[1]
    assert {*keys} == {*Role}
    routes = {
        f"{method.upper()} {re.sub('{[^}]+}', '_', path)}"
        for path, operations in ok(server.api.get("/openapi.json"))["paths"].items()
        for method in operations
    }

    def admitted(key, refusal, cookies=None):
        api = Api(server.url, key)
        api.cookies = cookies
        statuses = {route: api.request(*route.split()).status_code for route in routes}
        assert not {401, 403, 500} - {refusal} & set(statuses.values())
        return {route for route, status in statuses.items() if status != refusal}

    def person(*roles):
        return provider.token("ada", *(f"{role}s" for role in roles))

    assert admitted(keys["admin"], None) == admitted(person("admin"), None) == routes
    assert admitted(None, 401) == admitted("eh_wrong", 401) == PUBLIC
    for role, allowed in ALLOWED.items():
        assert admitted(keys[role], 403) == admitted(person(role), 403) == allowed
    both = ALLOWED["predictor"] | ALLOWED["approver"]
    assert admitted(person("predictor", "approver"), 403) == both
    assert admitted(person(), 403) == PUBLIC
    session = provider.console(server.url, "ada", "admins").cookies
    assert admitted(session["evenhand_session"], 401, session) == PUBLIC
    assert admitted(None, 401, session) == PUBLIC


def test_keys_are_stored_hashed_listed_and_revoked(locked):
    server, _ = locked
    secret = create_key(server, "short-lived", "auditor")
    api = Api(server.url, secret)
    assert api.upload("a,b\n1,2\n")["created_by"] == "short-lived"
    assert ok(api.get("/v1/activity"))["items"][0]["created_by"] == "short-lived"
    assert not any(secret.encode() in f.read_bytes() for f in server.data_dir.glob("evenhand.db*"))

    assert server.cli("keys", "revoke", "short-lived").returncode == 0
    refused(api.get("/v1/models"), 401, "invalid_key")
    listed = server.cli("keys", "list", "--json").stdout
    assert secret not in listed
    assert [key["name"] for key in json.loads(listed) if key["revoked_at"]] == ["short-lived"]


def test_a_key_is_its_owners_and_by_default_its_names(tmp_path):
    with Service(tmp_path) as server:
        create = ("keys", "create", "--role", "admin", "--name")
        assert server.cli(*create, "blank", "--owner", " ").returncode == 2
        secrets = [
            server.cli(*create, *rest).stdout.strip()
            for rest in (["ada"], ["nightly", "--owner", " Ada"])
        ]
        assert re.search(r"nightly +Ada +admin", server.cli("keys", "list").stdout)
        own, nightly = (asyncio.run(KeyRing(server.store).caller(each)) for each in secrets)
    assert own.owner == nightly.owner == "ada"
    assert own.id != nightly.id


def test_a_required_key_is_made_once_and_needed_on_loopback(tmp_path):
    with Service(tmp_path, require_key=True) as server:
        refused(server.api.get("/v1/models"), 401, "key_required")
        assert ensure_first_key(server.store) is None
        assert [key.name for key in list_keys(server.store)] == ["first"]


def test_keys_are_not_looked_for_in_a_mistyped_directory(server, tmp_path):
    done = server.cli("keys", "list", "--data-dir", tmp_path / "mistyped")
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])


def test_a_given_key_is_trimmed_and_a_revoked_one_is_reported(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(log, "warning", warnings.append)
    for given in ("first", "second\n", "first"):
        assert warnings == []
        store = open_store(Settings(data_dir=tmp_path, api_key=given))
        ensure_first_key(store)
    assert "EVENHAND_API_KEY was revoked" in warnings[0]
    with store.database.reading() as session:
        active = session.scalars(select(KeyRecord.digest).where(KeyRecord.revoked_at.is_(None)))
        assert active.all() == [key_digest("second")]


def test_only_an_admin_cancels_anothers_job(locked, loans):
    server, keys = locked
    admin = Api(server.url, keys["admin"])
    request = {"name": "m", "target": "approved", "favorable": "yes", "sensitive": "sex"}
    job = ok(
        admin.post("/v1/models", json=request | {"dataset_id": admin.upload(loans)["id"]}), 202
    )
    cancel = f"/v1/jobs/{job['id']}/cancel"
    refused(Api(server.url, keys["predictor"]).post(cancel), 403, "forbidden")
    assert ok(admin.post(cancel))["status"] == "cancelled"


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example:8000"}, "host_not_allowed"),
        ({"Host": "localhost.example"}, "host_not_allowed"),
        ({"Origin": "https://page.example"}, "origin_not_allowed"),
        ({"Origin": "http://127.0.0.1:1"}, "origin_not_allowed"),
        ({"Forwarded": "for=127.0.0.1"}, "host_not_allowed"),
        ({"X-Forwarded-For": "127.0.0.1"}, "host_not_allowed"),
        ({"X-Real-IP": "127.0.0.1"}, "host_not_allowed"),
        ({"Via": "1.1 balancer"}, "host_not_allowed"),
        ({"Origin": "null"}, "origin_not_allowed"),
    ],
)
def test_without_keys_other_sites_and_machines_are_refused(server, api, headers, code):
    refused(api.get("/v1/models", headers=headers), 403, code)
    ok(api.get("/v1/models", headers={"Origin": server.url}))
