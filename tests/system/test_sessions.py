"""Sessions, on both databases and across processes."""

import shutil
from datetime import timedelta

import pytest
from sqlalchemy import select

from service.access import sessions
from service.access.keys import create_key, key_digest, revoke_key
from service.access.people import set_revoked
from service.kit.ids import now
from service.runtime.housekeeping import keep_house
from service.storage.records import SessionRecord
from service.web.roles import Role
from tests.support.console import Client
from tests.support.in_process import Service, run_command
from tests.support.server import Api, ok, refused

KEY = "an-admin-key"


@pytest.fixture(scope="module")
def pair(tmp_path_factory, database, provider):
    """Two API processes' worth of one installation."""
    folder = tmp_path_factory.mktemp("sessions")
    settings = {"database_url": database(), "api_key": KEY, **provider.settings}
    with Service(folder, **settings) as one, Service(folder, **settings) as other:
        yield one, other


def secret_of(client):
    return client.cookies["evenhand_session"]


def admitted(secret, *services):
    """By a copy of the cookie, so that the browser's forgetting it proves nothing."""
    cookie = {"Cookie": f"evenhand_session={secret}"}
    [status] = {Client(each.url).get("/jobs", headers=cookie).status_code for each in services}
    return {200: True, 303: False}[status]


def stored(service):
    with service.store.database.reading() as session:
        return set(session.scalars(select(SessionRecord.digest)))


def test_a_session_ends_at_signing_out_or_in_again_and_with_its_key(pair):
    one, _ = pair
    key = create_key(one.store, "leaver", Role.AUDITOR)[1]
    leaving, returning, staying = (Client(one.url, key) for _ in range(3))
    left, replaced, kept = map(secret_of, (leaving, returning, staying))
    assert key not in str(dict(staying.cookies))
    assert key_digest(kept) in stored(one)
    assert [admitted(each, *pair) for each in (left, key, key_digest(kept))] == [True, False, False]

    leaving.submit("/sign-out")
    returning.submit("/sign-in", key=key)
    assert [admitted(each, *pair) for each in (left, replaced, kept)] == [False, False, True]
    revoke_key(one.store, "leaver")
    assert not admitted(kept, *pair)


def test_a_session_ends_after_twelve_hours_and_is_then_pruned(pair, provider, monkeypatch):
    one, _ = pair
    clients = Client(one.url, KEY), provider.console(one.url, "ada", "auditors")
    for minutes, holds in ((719, True), (721, False)):
        monkeypatch.setattr(sessions, "now", lambda m=minutes: now() + timedelta(minutes=m))
        for secret in map(secret_of, clients):
            assert admitted(secret, *pair) == holds
        keep_house(one.store)
        assert bool(stored(one)) == holds


def test_a_revoked_person_is_out_in_every_process_until_readmitted(pair, provider):
    one, _ = pair
    first, second, colleague = (
        secret_of(provider.console(one.url, name, "auditors")) for name in ("bo", "bo", "cy")
    )
    apis = [Api(each.url, provider.token("bo", "auditors")) for each in pair]
    assert admitted(first, *pair)
    assert [api.get("/v1/models").status_code for api in apis] == [200, 200]

    assert "Revoked bo (person)." in one.cli("people", "revoke", "Bo").stdout
    assert [admitted(each, *pair) for each in (first, second, colleague)] == [False, False, True]
    for api in apis:
        refused(api.get("/v1/models"), 403, "revoked")
    client = Client(one.url)
    assert "has revoked your access" in client.get(provider.authorize(client, "bo")).text
    assert one.cli("people", "revoke", "nobody").returncode == 2

    assert one.cli("people", "readmit", "bo (person)").returncode == 0
    assert not admitted(first, *pair)
    actions = [entry["action"] for entry in ok(apis[1].get("/v1/activity"))["items"]]
    assert actions[:2] == ["person.readmitted", "person.revoked"]


def test_a_session_has_the_roles_of_todays_settings(pair, provider):
    one, _ = pair
    secret = secret_of(provider.console(one.url, "cy", "auditors"))
    for change in ({"oidc_roles": "admins=admin"}, {"oidc_issuer": f"{provider.url}/other"}):
        with Service(one.folder, **one.settings | change) as restarted:
            assert not admitted(secret, restarted)
    assert admitted(secret, one)


def test_a_restore_brings_back_people_but_no_session_and_nobody_revoked(
    pair, provider, database, tmp_path
):
    one, _ = pair
    person = provider.console(one.url, "di", "auditors", preferred_username="first")
    provider.console(one.url, "leaver", "auditors")
    assert one.cli("backup", tmp_path / "backup.zip").returncode == 0
    provider.console(one.url, "newcomer", "auditors")
    for who, revoked in (("leaver", True), ("newcomer", True), ("first", True), ("first", False)):
        set_revoked(one.store, who, revoked=revoked)

    place = {"data_dir": tmp_path / "data", "database_url": database()}
    restored = Service(tmp_path, **one.settings | place)
    shutil.copytree(one.data_dir / "ledger", restored.data_dir / "ledger")
    done = run_command("restore", tmp_path / "backup.zip", environment=restored.variables)
    assert "0 erasures, 1 revocations" in done.stdout, done.stderr
    with restored:
        assert not admitted(secret_of(person), restored)
        again = provider.console(restored.url, "di", "auditors", preferred_username="second")
        assert "first (person)" in again.get("/jobs").text
        for who in ("leaver", "newcomer"):
            api = Api(restored.url, provider.token(who, "auditors"))
            refused(api.get("/v1/models"), 403, "revoked")
