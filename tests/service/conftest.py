"""These tests start no process. `tests/system` has those that need one, or PostgreSQL."""

import pytest

from tests.support.in_process import Service


@pytest.fixture(scope="session")
def server(prefitted):
    """A service that tests share. A test that stops or harms its service starts its own."""
    with Service(prefitted.copy()) as shared:
        yield shared


@pytest.fixture(scope="session")
def api(server):
    return server.api
