"""People: their tokens, their names, and the provider's faults. The browser's part is elsewhere."""

import asyncio
import json
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import AsyncMock

import httpx
import pytest
from joserfc.jwk import OctKey, RSAKey

from service.access import provider as calls
from service.access.door import Door
from service.access.keys import create_key, revoke_key
from service.access.people import person_id
from service.access.sign_on import sign_on_of
from service.kit.logs import log
from service.kit.settings import Settings
from service.web.roles import Role
from tests.support.console import Client
from tests.support.in_process import Service, run_command
from tests.support.provider import CLIENT_SECRET
from tests.support.server import Api, Installation, eventually, ok, refused

KEY = "a.key.dotted"
STRANGER = RSAKey.generate_key()


@pytest.fixture(scope="module")
def service(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("people")
    with Service(folder, api_key=KEY, no_worker=True, **provider.settings) as service:
        yield service


@pytest.fixture
def fresh(service, tmp_path):
    """Another process of the same service, which has yet to ask the provider for anything."""
    with Service(tmp_path, **service.settings) as other:
        yield other


def models(service, token):
    return Api(service.url, token).get("/v1/models")


def caller(service, secret):
    return asyncio.run(Door(service.store).caller(secret))


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "https://other.example"},
        {"iss": None},
        {"aud": "another-application"},
        {"aud": []},
        {"aud": None},
        {"exp": int(time.time()) - 60},
        {"exp": None},
        {"nbf": int(time.time()) + 86_400},
        {"sub": ""},
        {"sub": None},
        {"key": STRANGER},
        {"key": STRANGER, "header": {"kid": "other", "jwk": STRANGER.as_dict(private=False)}},
    ],
    ids=lambda fault: "-".join(fault),
)
def test_a_token_with_one_fault_is_refused(service, provider, fault):
    ok(models(service, provider.token("ada", "admins", aud=["evenhand", "account"])))
    refused(models(service, provider.token("ada", "admins", **fault)), 401, "invalid_token")


def test_only_the_providers_algorithms_count_and_rubbish_is_no_fault_of_the_service(
    service, provider
):
    _, claims, signature = provider.token("ada", "admins").split(".")
    public = OctKey.import_key(provider.key.as_dict()["n"])
    tokens = ["..", "a.b.c", provider.token("ada", "admins", key=public, header={"alg": "HS256"})]
    for header in ({"alg": "none"}, {"alg": []}, {"alg": "ES256"}, {"crit": 1, "alg": "RS256"}, 1):
        head = urlsafe_b64encode(json.dumps(header).encode()).decode().rstrip("=")
        tokens += [f"{head}.{claims}.", f"{head}.{claims}.{signature}"]
    for token in tokens:
        refused(models(service, token), 401, "invalid_token")


@pytest.mark.parametrize("groups", [[], ["staff"], None, "not-admins", {"admins": 1}, [["admins"]]])
def test_a_person_with_no_role_is_refused_and_not_kept(service, provider, groups):
    token = provider.token("visitor", groups=groups)
    assert "EVENHAND_OIDC_ROLES" in refused(models(service, token), 403, "no_role")
    assert "visitor" not in service.cli("people", "list").stdout


def test_a_person_keeps_their_first_owner_whatever_the_claims_become(service, provider):
    def person(email):
        return caller(service, provider.token("17", "admins", email=email, email_verified=True))

    first, later = person("Ada@Bank.example"), person("other@bank.example")
    assert first == later
    assert (first.owner, first.name) == ("ada@bank.example", "ada@bank.example (person)")
    assert "ada@bank.example (person)" in service.cli("people", "list", "--json").stdout

    unverified = provider.token("18", "admins", email="chief@bank.example", email_verified="false")
    assert caller(service, unverified).owner == "18"


def test_a_person_predicts_with_a_token(prefitted, provider, loans):
    body = {"records": loans.head(1).to_dicts()}
    with Service(prefitted.copy(), **provider.settings) as service:

        def predict(*groups, **changes):
            api = Api(service.url, provider.token("teller", *groups, **changes))
            return api.post("/v1/models/loans/predict", json=body)

        ok(predict("predictors"))
        refused(predict("auditors"), 403, "forbidden")
        refused(predict("predictors", exp=int(time.time()) - 60), 401, "invalid_token")
        auditor = Api(service.url, provider.token("ada", "auditors"))
        [entry] = ok(auditor.get("/v1/models/loans/decisions"))["items"]
        assert entry["created_by"] == "teller (person)"


def test_a_person_and_their_key_cannot_approve_each_others_work(prefitted, provider):
    with Service(prefitted.copy(), require_approval=True, **provider.settings) as service:

        def person(subject, email):
            token = provider.token(subject, "admins", email=email, email_verified=True)
            return Api(service.url, token)

        def approve(api, name):
            return api.post(f"/v1/models/{name}/versions/1/approvals", json={"note": "Checked."})

        key = Api(service.url, create_key(service.store, "job", Role.ADMIN, "ADA@bank.example")[1])
        person("17", "Ada@Bank.example").fit(name="by-person", **prefitted.request)
        key.fit(name="by-key", **prefitted.request)
        renamed, second_account = person("17", "new@bank.example"), person("18", "ada@bank.example")
        for name in ("by-person", "by-key"):
            for api in (key, renamed, second_account):
                refused(approve(api, name), 403, "own_version")
            approval = ok(approve(person("19", "bo@bank.example"), name), 201)
            assert approval["created_by"] == "bo@bank.example (person)"


def test_a_person_is_known_by_each_name_that_the_provider_gave_them(prefitted, provider):
    """Many providers never say that an address is verified, so the owner is the user name."""
    with Service(prefitted.copy(), require_approval=True, **provider.settings) as service:

        def person(subject, **claims):
            return Api(service.url, provider.token(subject, "admins", **claims))

        def key(name, owner=None):
            return Api(service.url, create_key(service.store, name, Role.ADMIN, owner)[1])

        def approve(api, name):
            return api.post(f"/v1/models/{name}/versions/1/approvals", json={})

        ada = person("17", preferred_username="u17", email="Ada@bank.example")
        job = key("job", "ada@bank.example")
        job.fit(name="by-key", **prefitted.request)
        ada.fit(name="by-person", **prefitted.request)
        refused(approve(ada, "by-key"), 403, "own_version")
        refused(approve(job, "by-person"), 403, "own_version")
        ok(person("17", email="later@bank.example").get("/v1/models"))
        refused(approve(key("later@bank.example"), "by-person"), 403, "own_version")
        refused(approve(person("17"), "by-key"), 403, "own_version")
        for name in ("by-key", "by-person"):
            ok(approve(person("18", preferred_username="bo", email="bo@bank.example"), name), 201)


def test_an_id_is_never_given_to_another(service, provider):
    keys = []
    for _ in range(2):
        keys.append(caller(service, create_key(service.store, "twice", Role.ADMIN)[1]))
        revoke_key(service.store, "twice")
    tokens = [provider.token(s, "admins", preferred_username="twice") for s in ("a", "A")]
    assert len({each.id for each in (*keys, *(caller(service, t) for t in tokens))}) == 4
    assert person_id({"iss": "one", "sub": "a"}) != person_id({"iss": "other", "sub": "a"})


def test_nobody_is_recorded_under_a_name_that_another_has(service, provider):
    create_key(service.store, "batch", Role.ADMIN)
    claimed = ["local", "batch", "batch", "batch (person)"]
    tokens = [
        provider.token(f"s{n}", "admins", preferred_username=u) for n, u in enumerate(claimed)
    ]
    names = [Api(service.url, token).upload("a,b\n1,2\n")["created_by"] for token in tokens]
    assert names == [
        "local (person)",
        "batch (person)",
        "batch (person 2)",
        "batch (person) (person)",
    ]
    assert service.cli("keys", "create", "--role", "admin", "--name", names[1]).returncode == 2


def test_a_rotated_key_is_picked_up_but_unknown_ones_force_no_fetch(fresh, provider, monkeypatch):
    monkeypatch.setattr(calls, "RETRY_SECONDS", 600)
    before, old = provider.fetches, provider.token("ada", "admins")
    ok(models(fresh, old))
    provider.rotate()
    new = provider.token("ada", "admins")
    for _ in range(5):
        refused(models(fresh, new), 401, "invalid_token")
        ok(models(fresh, old))
    assert provider.fetches == before + 1

    monkeypatch.setattr(calls, "RETRY_SECONDS", 0)
    ok(models(fresh, new))
    refused(models(fresh, old), 401, "invalid_token")

    provider.rotate()
    ok(models(fresh, new))
    monkeypatch.setattr(calls, "KEPT_SECONDS", 0)
    refused(models(fresh, new), 401, "invalid_token")


def test_a_provider_that_hangs_or_fails_stops_only_what_needs_it(fresh, provider, monkeypatch):
    token, before = provider.token("ada", "admins"), provider.fetches
    ok(fresh.api.get("/v1/models"))
    assert provider.fetches == before

    monkeypatch.setattr(provider, "down", True)
    provider.answering.clear()
    with ThreadPoolExecutor(12) as pool:
        waiting = [pool.submit(models, fresh, token) for _ in range(12)]
        try:
            eventually(lambda: provider.fetches > before)
            ok(fresh.api.get("/v1/models"))
            assert not any(each.done() for each in waiting)
        finally:
            provider.answering.set()
    for each in waiting:
        refused(each.result(), 503, "provider_unavailable")
    assert provider.fetches == before + 1
    assert "Keys still work" in Client(fresh.url).get("/sign-in/provider").text
    assert Client(fresh.url, KEY).get("/").status_code == 200

    monkeypatch.setattr(calls, "RETRY_SECONDS", 0)
    monkeypatch.setattr(calls, "KEPT_SECONDS", 0)
    for provider.down in (False, True):  # the second time, from what it last published
        ok(models(fresh, token))


def test_a_provider_with_another_name_is_not_used(service, provider, tmp_path, monkeypatch):
    logged = []
    monkeypatch.setattr(log, "warning", lambda _, cause: logged.append(cause))
    with Service(tmp_path, **service.settings | {"oidc_issuer": f"{provider.url}/"}) as other:
        token = provider.token("ada", "admins", iss=f"{provider.url}/")
        refused(models(other, token), 503, "provider_unavailable")
    assert f"calls itself {provider.url}, unlike EVENHAND_OIDC_ISSUER" in logged[0]


def test_a_way_back_from_the_provider_works_once_and_only_in_its_own_browser(fresh, provider):
    provider.add("ada", "auditors")
    client, other = Client(fresh.url), Client(fresh.url)
    other.get("/sign-in/provider")
    back = provider.authorize(client, "ada", "/audits?limit=1")
    held = dict(client.cookies)
    assert other.get(back).status_code == 403
    assert client.get(back).headers["location"] == "/audits?limit=1"
    other.cookies = held
    assert "invalid_grant" in other.get(back).text
    assert (
        client.get(provider.authorize(client, "ada", "//other.example")).headers["location"] == "/"
    )


def test_a_wrong_client_secret_is_named_but_never_shown(service, provider, tmp_path):
    with Service(tmp_path, **service.settings | {"oidc_client_secret": "mistyped"}) as other:
        client = Client(other.url)
        page = client.get(provider.authorize(client, "ada"))
    assert (page.status_code, "invalid_client" in page.text) == (403, True)
    assert "mistyped" not in page.text + repr(sign_on_of(other.store.settings))


def test_a_token_is_no_key_for_the_console(service, provider):
    page = Client(service.url).submit("/sign-in", key=provider.token("ada", "admins"))
    assert "unknown or has been revoked" in page.text


def test_an_issuer_shuts_a_service_that_has_no_key_and_no_issuer_fetches_nothing(
    provider, tmp_path, monkeypatch
):
    sent = AsyncMock(side_effect=httpx.ConnectError("refused"))
    monkeypatch.setattr(httpx.AsyncClient, "send", sent)
    with Service(tmp_path, **provider.settings) as service:
        refused(service.api.get("/v1/models"), 401, "key_required")
    with Service(tmp_path) as service:
        refused(models(service, provider.token("ada", "admins")), 401, "invalid_key")
        assert "organization" not in Client(service.url).get("/sign-in").text
        assert Client(service.url).get("/sign-in/provider").status_code == 404
    sent.assert_not_called()
    with Service(tmp_path, **provider.settings) as service:
        refused(models(service, provider.token("ada", "admins")), 503, "provider_unavailable")
    sent.assert_called_once()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"oidc_issuer": None}, "also needs EVENHAND_OIDC_ISSUER."),
        ({"oidc_client_id": " ", "oidc_roles": None}, "_CLIENT_ID and EVENHAND_OIDC_ROLES"),
        ({"oidc_client_secret": None}, "also needs EVENHAND_OIDC_CLIENT_SECRET."),
        ({"oidc_issuer": "http://id.example"}, "https://"),
        ({"oidc_roles": "admin"}, "must look like"),
        ({"oidc_roles": '{"risk": '}, "must look like"),
        ({"oidc_roles": "risk=boss"}, "'boss' is not one of"),
        ({"oidc_roles": "risk=admin,risk=auditor"}, "two roles"),
    ],
)
def test_wrong_settings_are_refused_at_the_start(provider, tmp_path, change, cause):
    installation = Installation(tmp_path, port=0, **provider.settings | change)
    done = run_command("serve", environment=installation.variables)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert CLIENT_SECRET not in done.stderr
    assert not installation.data_dir.exists()


def test_a_directorys_groups_can_be_given_as_json(provider):
    roles = {"cn=risk,dc=bank": "admin"}
    settings = Settings(**provider.settings | {"oidc_roles": json.dumps(roles)})
    assert sign_on_of(settings).roles == roles
