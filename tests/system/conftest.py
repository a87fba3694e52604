"""Real servers, crashes, PostgreSQL and earlier releases."""

import pytest

from tests.support.postgres import Postgres, find_binaries
from tests.support.server import Server


@pytest.fixture(scope="session")
def server(prefitted):
    """A process that tests share. A test that stops or harms its server starts its own."""
    with Server(prefitted.copy()) as shared:
        yield shared


@pytest.fixture(scope="session")
def api(server):
    return server.api


@pytest.fixture(scope="session")
def postgres():
    if (binaries := find_binaries()) is None:
        pytest.skip("PostgreSQL's server is not installed")
    with Postgres(binaries) as running:
        yield running


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    """Runs a test on both databases. Each call gives the `database_url` of an empty one."""
    if request.param == "sqlite":
        return lambda: None
    return request.getfixturevalue("postgres").new_database
