import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import Person
from tests.support.furnishing import furnish
from tests.support.in_process import warm_worker
from tests.support.server import Server


# Playwright keeps an event loop running, which must be gone before other modules' tests.
@pytest.fixture(scope="module")
def browser():
    # The shell is the same engine without a browser's windows, and takes half the time.
    if (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def visit(browser):
    """Open a tab on a server. The test fails if the tab meets a fault."""
    people = []

    def visit(server, **options):
        people.append(Person(browser, server.url, **options))
        return people[-1]

    yield visit
    for person in people:
        person.page.context.close()
    assert [fault for person in people for fault in person.faults] == []


@pytest.fixture
def person(visit, server):
    return visit(server)


@pytest.fixture(scope="module")
def server(prefitted):
    with Server(prefitted.copy(), "--no-worker") as shared, warm_worker(shared):
        yield shared


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, loans):
    service = furnish(tmp_path_factory.mktemp("furnished"), loans)
    with Server(service.folder, "--no-worker", **service.settings) as server:
        server.keys = service.keys
        yield server
