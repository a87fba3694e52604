"""The compose files, as Compose itself reads them. No container is started."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from service.kit.settings import Limits, Settings

ROOT = Path(__file__).parents[2]
SCALE = "docker-compose.scale.yml"
LIMITS = {f"EVENHAND_{name.upper()}": "7" for name in Limits.model_fields}


def services_of(file):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    command = ["docker-compose", "--file", ROOT / file, "config", "--format", "json"]
    environment = os.environ | {"POSTGRES_PASSWORD": "a-password"} | LIMITS
    return json.loads(subprocess.check_output(command, env=environment))["services"]


@pytest.mark.parametrize("file", ["docker-compose.yml", SCALE])
def test_ports_are_on_loopback_and_data_is_in_a_named_volume(file):
    services = services_of(file).values()
    assert {port["host_ip"] for s in services for port in s.get("ports", [])} == {"127.0.0.1"}
    settings = {f"EVENHAND_{name.upper()}" for name in Settings.model_fields}
    for service in (service for service in services if "build" in service):
        [volume] = service["volumes"]
        assert (volume["type"], volume["source"]) == ("volume", "data")
        assert f"EVENHAND_DATA_DIR={volume['target']}\n" in (ROOT / "Dockerfile").read_text()
        assert set(service["environment"]) - {"PGPASSWORD"} <= settings
        assert LIMITS.items() <= service["environment"].items()


def test_postgresql_takes_the_connections_that_the_manual_asks_for():
    manual = " ".join((ROOT / "docs" / "operations.md").read_text().split())
    asked = re.search(r"opens about (\d+) at most. A worker and its jobs need about (\d+)", manual)
    each, services = {"serve": int(asked[1]), "worker": int(asked[2])}, services_of(SCALE)
    needed = sum(
        each[service["command"][1]] * service.get("deploy", {}).get("replicas", 1)
        for service in services.values()
        if "build" in service
    )
    given = re.search(r"max_connections=(\d+)", " ".join(services["postgres"]["command"]))
    assert int(given[1]) > needed > 0
