"""These tests start no process. `tests/system` has those that need one, or PostgreSQL."""

import pytest

from tests.support.in_process import Service


@pytest.fixture(scope="module")
def server(prefitted):
    """One for each file, so that no test depends on which files ran before it."""
    with Service(prefitted.copy()) as shared:
        yield shared


@pytest.fixture(scope="module")
def api(server):
    return server.api
