"""Signing on in Chromium, at a real provider."""

import re
import time

import pytest
from joserfc.jwk import RSAKey
from playwright.sync_api import expect

from tests.support.browser import Person
from tests.support.provider import CLIENT_SECRET
from tests.support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    provider.add("17", "auditors", "reviewers", email="ada@bank.example", email_verified=True)
    provider.add("visitor", "staff")
    with Server(tmp_path_factory.mktemp("sign-on"), "--no-worker", **provider.settings) as server:
        yield server
    assert not re.search(rf"{re.escape(CLIENT_SECRET)}|eyJ|code=", server.output)


@pytest.fixture
def person(browser, server):
    person = Person(browser, server.url)
    # The provider's page links to a style sheet on the internet.
    person.page.route("https://**", lambda route: route.abort())
    yield person
    person.page.context.close()


def sign_on(person, subject, button="Authorize", *, meanwhile=lambda: None):
    person.open("/audits")
    person.press("Sign in with your organization")
    person.page.get_by_placeholder("sub").fill(subject)
    meanwhile()
    person.press(button)


def sessions(person):
    return [each for each in person.page.context.cookies() if each["name"] == "evenhand_session"]


def test_a_person_signs_on_and_out_and_again_after_a_rotation(person, provider, server):
    person.open("/")
    person.check_page()
    for meanwhile in (lambda: None, provider.rotate):
        sign_on(person, "17", meanwhile=meanwhile)
        expect(person.page).to_have_url(f"{server.url}/audits")
        account = person.page.locator(".account")
        expect(account).to_contain_text("ada@bank.example (person)Auditor, reviewer")
        [cookie] = sessions(person)
        assert cookie["httpOnly"]
        assert cookie["expires"] == pytest.approx(time.time() + 12 * 3600, abs=600)
        account.get_by_role("button", name="Sign out").click()
        expect(person.field("Key")).to_be_visible()
        assert sessions(person) == []


def test_no_faulty_answer_signs_anyone_on(person, provider):
    for fault, cause in (
        ({"iss": "https://other.example"}, "'iss'"),
        ({"aud": "another-application"}, "'aud'"),
        ({"nonce": "of another sign-in"}, "'nonce'"),
        ({"exp": int(time.time()) - 60}, "expired"),
        ({"key": RSAKey.generate_key()}, "did not sign it"),
    ):
        with provider.forging(**fault):
            sign_on(person, "17")
            person.sees(cause)

    def change_state():
        person.page.evaluate("history.replaceState(0, '', location.href.replace('&nonce', 'x$&'))")
        person.page.reload()
        person.page.get_by_placeholder("sub").fill("17")

    sign_on(person, "17", meanwhile=change_state)
    person.sees("began in another browser")
    sign_on(person, "17", "Deny")
    person.sees("did not sign you in")
    sign_on(person, "visitor")
    person.sees("no group of yours that has a role here")
    person.press("Back to signing in")
    expect(person.field("Key")).to_be_visible()
    assert sessions(person) == []
