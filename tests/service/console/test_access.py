"""Roles, signing in, forged forms and headers, without a browser."""

import html
import re

import httpx
import pytest

from service.access.keys import create_key, revoke_key
from service.console.routes import router
from service.web.roles import Role
from tests.support.console import Client
from tests.support.furnishing import furnish
from tests.support.in_process import Service
from tests.support.server import eventually, ok

PUBLIC = ["/sign-in", "/sign-in/provider", "/sign-in/callback", "/sign-out", "/static/*"]
# Who besides an admin may use each address, as the API's own routes have it.
OTHERS = {
    (): [
        *("/models/*/reasons", "/models/*/review"),
        *("/files/*/delete", "/models/*/delete", "/batches/*/delete", "/erasures"),
        *("/models/*/versions/*/promote", "/models/*/versions/*/delete"),
        *("/models/*/schedule/edit", "/models/*/schedule/delete"),
        *("/imports/new", "/imports/new/*"),
        *("/fits/new", "/fits/new/*", "/comparisons/new", "/comparisons/new/*"),
        *("/searches/new", "/searches/new/*", "/searches/*/adopt"),
        *("/comparisons/*/fit", "/models/*/recalibrations/new", "/models/*/recalibrations/new/*"),
    ],
    ("auditor",): [
        *("/applicants", "/applicants/export", "/receipts", "/erasures/*"),
        *("/audits", "/audits/new", "/audits/new/*", "/audits/*", "/audits/*/report.*"),
        "/models/*/schedule",
        *("/models/*/audit", "/models/*/monitor", "/decisions", "/decisions/*", "/activity"),
    ],
    ("predictor",): [
        *("/models/*/batches/new", "/models/*/batches/new/*", "/models/*/versions/*/try"),
        *("/models/*/seats/new", "/models/*/seats/new/*"),
        *("/seats/*/declines", "/seats/*/void", "/batches/*/void"),
        *("/models/*/outcomes", "/models/*/outcomes/*"),
    ],
    ("approver",): ["/models/*/versions/*/approve"],
    ("approver", "auditor"): [
        *("/models/*/backtest", "/models/*/backtests/new", "/models/*/backtests/new/*"),
        *("/backtests/*", "/models/*/versions/*/report.html"),
    ],
    ("reviewer",): ["/reviews/*"],
    ("auditor", "reviewer"): ["/reviews"],
    ("approver", "auditor", "predictor", "reviewer"): [
        *("/decisions/*/notice", "/outcome-files/*", "/outcome-files/*/unmatched.csv"),
        *("/", "/files", "/files/*", "/jobs", "/jobs/*", "/jobs/*/cancel"),
        *("/estimates/new", "/estimates/new/*", "/models/*/versions/*/history"),
        *("/models", "/models/*", "/models/*/versions", "/models/*/versions/*"),
        *("/searches", "/searches/*", "/searches/*/report.*"),
        *("/comparisons", "/comparisons/*", "/models/*/batches", "/batches/*"),
        *("/batches/*/decisions.*", "/models/*/seats", "/seats/*", "/seats/*/offers.csv"),
    ],
}
ALLOWED = {pattern: {"admin", *roles} for roles, patterns in OTHERS.items() for pattern in patterns}
ROUTES = [
    (method, re.sub(r"{\w+}", "*", route.path))
    for route in router.routes
    for method in sorted(route.methods)
]


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, loans):
    with furnish(tmp_path_factory.mktemp("furnished"), loans) as service:
        yield service


@pytest.fixture(scope="module")
def with_sign_on(furnished, provider):
    with Service(furnished.folder, **furnished.settings | provider.settings) as service:
        yield service


def send(client, method, pattern, **options):
    """Nothing has the name or id 404, so no request changes anything."""
    return client.request(method, pattern.replace("*", "404"), **options)


def test_the_table_above_names_every_route():
    assert {pattern for _, pattern in ROUTES} == {*ALLOWED, *PUBLIC}


@pytest.mark.slow
@pytest.mark.parametrize("role", Role)
def test_each_route_admits_just_its_roles(furnished, with_sign_on, provider, role):
    check_routes(Client(furnished.url, furnished.keys[role]), {role})
    check_routes(provider.console(with_sign_on.url, "ada", f"{role}s"), {role})


def test_a_person_has_the_role_of_each_of_their_groups(with_sign_on, provider):
    client = provider.console(with_sign_on.url, "ada", "reviewers", "staff", "predictors")
    check_routes(client, {"reviewer", "predictor"})


def check_routes(client, roles):
    form = {"token": client.token()}
    for method, pattern in ROUTES:
        if pattern not in PUBLIC:
            answer = send(client, method, pattern, data=form, follow_redirects=True)
            expected = (200, 404, 422) if roles & ALLOWED[pattern] else (403,)
            assert answer.status_code in expected, (method, pattern)
            assert answer.url.path != "/sign-in"


@pytest.mark.parametrize("role", [Role.AUDITOR, Role.PREDICTOR])
def test_pages_offer_only_what_the_role_may_do(furnished, role):
    client, waiting, seen = Client(furnished.url, furnished.keys[role]), ["/"], {}
    while waiting:
        address = html.unescape(waiting.pop())
        kind = re.sub(r"[0-9a-f]{32}|demo-loans", "*", address.partition("?")[0])
        if kind not in seen:
            page = seen[kind] = client.get(address, follow_redirects=True)
            assert page.status_code == 200, address
            waiting += re.findall(r'<a [^>]*href="(/[^"]*)"', page.text)
            for target in re.findall(r'<form [^>]*action="([^"]*)"', page.text):
                [pattern, *_] = (p for _, p in ROUTES if re.fullmatch(_regex(p), target))
                assert pattern in PUBLIC or role in ALLOWED[pattern], (address, target)
    assert {"/models/hostile/versions", "/batches/*", "/comparisons/*"} < seen.keys()


def _regex(pattern):
    return pattern.replace("*", "[^/]+")


@pytest.mark.parametrize("signed_out", [False, True])
def test_without_a_session_every_route_leads_to_sign_in(with_sign_on, provider, signed_out):
    client = Client(with_sign_on.url)
    if signed_out:  # with a copy of the cookie
        person = provider.console(with_sign_on.url, "ada", "admins")
        client.cookies = dict(person.cookies)
        person.submit("/sign-out")
    form = {"token": client.token()}
    for method, pattern in ROUTES:
        if pattern not in PUBLIC:
            answer = send(client, method, pattern, data=form)
            assert answer.headers["location"].startswith("/sign-in?next="), (method, pattern)


def test_every_post_needs_its_own_token_and_site(furnished, server):
    for url, key in ((furnished.url, furnished.keys["admin"]), (server.url, None)):
        client, stranger = Client(url, key), Client(url, key)
        forgeries = [
            {},
            {"data": {"token": stranger.token()}},
            {"data": {"token": "é"}},
            {"data": {"token": client.token()}, "headers": {"Sec-Fetch-Site": "same-site"}},
        ]
        for pattern in (pattern for method, pattern in ROUTES if method == "POST"):
            for forgery in forgeries:
                assert send(client, "POST", pattern, **forgery).status_code == 403, pattern


def test_a_link_cannot_confirm(furnished):
    client = Client(furnished.url, furnished.keys["admin"])
    page = client.get("/models/hostile/delete", params={"confirmed": 1, "token": client.token()})
    assert "Delete hostile and all its versions?" in page.text
    ok(furnished.api.get("/v1/models/hostile"))


def test_with_no_keys_there_is_no_sign_in_and_only_this_machine_is_served(server):
    client = Client(server.url)
    assert client.get("/sign-in").headers["location"] == "/"
    assert "Sign out" not in client.get("/").text
    assert "There is no key, so anyone here is an admin" in client.get("/").text
    assert client.get("/", headers={"X-Forwarded-Proto": "https"}).status_code == 403
    assert client.get("/", headers={"Host": "evenhand.example"}).status_code == 403
    foreign = {"Origin": "http://evenhand.example"}
    form = {"token": client.token()}
    assert client.post("/decisions", data=form, headers=foreign).status_code == 403


def test_the_cookie_is_guarded_and_the_api_ignores_it(furnished):
    client, key = Client(furnished.url), furnished.settings["api_key"]
    wrong = client.submit("/sign-in", key="eh_mistyped")
    assert "unknown or has been revoked" in wrong.text
    assert "eh_mistyped" not in wrong.text

    cookie = client.submit("/sign-in", key=key).headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=lax", "Max-Age=43200"} < set(cookie)
    assert "Secure" not in cookie
    assert client.get("/").status_code == 200
    assert client.get("/v1/models").status_code == 401

    form, proxied = {"token": client.token(), "key": key}, {"X-Forwarded-Proto": "https"}
    assert "Secure" in client.post("/sign-in", data=form, headers=proxied).headers["set-cookie"]


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/audits", "/audits"),
        ("/fits/new", "/"),
        ("//evenhand.example", "/"),
        ("https://evenhand.example/audits", "/"),
        ("/jobs/1/cancel", "/"),
    ],
)
def test_sign_in_returns_only_to_a_page_of_the_console(furnished, wanted, reached):
    answer = Client(furnished.url).submit("/sign-in", key=furnished.keys["auditor"], next=wanted)
    assert answer.headers["location"] == reached


def test_a_sign_in_holds_in_another_process_until_the_key_is_revoked(furnished, tmp_path):
    client = Client(furnished.url, create_key(furnished.store, "leaver", Role.AUDITOR)[1])
    settings = {"data_dir": furnished.data_dir, "max_json_bytes": 500, "max_upload_bytes": 2_000}
    with Service(tmp_path, **settings) as other:
        form = {"token": client.token()}
        assert client.post(f"{other.url}/decisions", data=form).headers["location"] == "/decisions"

        long = form | {"applicant_id": "1" * 600}
        assert "EVENHAND_MAX_JSON_BYTES" in client.post(f"{other.url}/decisions", data=long).text
        upload = client.post(f"{other.url}/files", data=form, files={"file": b"a,b\n" * 600})
        assert (upload.status_code, "EVENHAND_MAX_UPLOAD_BYTES" in upload.text) == (413, True)

        revoke_key(furnished.store, "leaver")
        for url in (furnished.url, other.url):
            eventually(lambda url=url: client.get(url).status_code == 303)


def test_pages_are_not_cached_framed_or_documented(server):
    for address in ("/", "/models/absent"):
        headers = Client(server.url).get(address).headers
        assert headers["cache-control"] == "no-store"
        policy = headers["content-security-policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} < set(policy.split("; "))
        assert "unsafe" not in policy
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    assert paths.keys().isdisjoint(route.path for route in router.routes)


def test_an_address_with_no_route_is_a_page_only_for_a_browser(server):
    client, browser = Client(server.url), {"Accept": "text/html,*/*;q=0.8"}
    page = client.get("/nowhere", headers=browser)
    assert (page.status_code, "<h1>Not found</h1>" in page.text) == (404, True)
    assert "default-src 'none'" in page.headers["content-security-policy"]
    for answer in (client.get("/nowhere"), client.get("/v1/nowhere", headers=browser)):
        assert (answer.status_code, answer.json()["code"]) == (404, "not_found")
