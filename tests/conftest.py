import gc
import os
import shutil
import uuid
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from service.demo.population import loan_applications
from tests.support.in_process import Service, short_circuit
from tests.support.installation import LOANS
from tests.support.server import Process

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")
# Hypothesis would also draw constants from whichever modules earlier tests happened to import.
patch.object(providers, "is_local_module_file", lambda _: False).start()
Process.starts_warm = True


def pytest_collection_modifyitems(items):
    """The short tests come last, to fill the time until the long ones end."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/system/", "tests/browser/")))


def pytest_collection_finish():
    """As the product does. Else every collection walks all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionfinish():
    gc.freeze()  # or the last collections take seconds


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets."""
    folder = os.environ.get("EVENHAND_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EVENHAND_REFERENCE_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def _services_in_process():
    with short_circuit():
        yield


@pytest.fixture(scope="session")
def loans():
    return loan_applications(2_000, seed=1)


@pytest.fixture(scope="session")
def prefitted(tmp_path_factory, loans):
    """An installation with the dataset `loans` and its default fit. `copy` gives a new folder."""
    with Service(tmp_path_factory.mktemp("prefitted")) as service:
        request = {"dataset_id": service.api.upload(loans, "loans.csv")["id"], **LOANS}
        card = service.api.fit(name="loans", **request)

    def copy():
        return shutil.copytree(service.folder, tmp_path_factory.mktemp("copy") / "installation")

    return SimpleNamespace(request=request, card=card, copy=copy)


@pytest.fixture(scope="session")
def loans_request(prefitted):
    """The default fit of `loans` on a shared service, all but the model's name."""
    return prefitted.request


@pytest.fixture(scope="session")
def loans_model(prefitted):
    """The card of a model `loans` that tests share, and so may not change."""
    return prefitted.card


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"m-{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def provider():
    from tests.support.provider import Provider

    with Provider() as running:
        yield running
