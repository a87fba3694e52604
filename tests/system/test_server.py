import json
import re
import socket
import subprocess
import time

import pytest

from service.kit.settings import Settings
from service.runtime.housekeeping import keep_house
from service.runtime.server import _Server, listen
from tests.support.in_process import Service
from tests.support.installation import assert_consistent
from tests.support.server import EVENHAND, Api, Server, eventually, ok, refused


def test_a_signal_just_as_serving_begins_is_not_lost(tmp_path):
    command = [*EVENHAND, "serve", "--no-worker"]
    options = {"env": Server(tmp_path).environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            assert any('"serving"' in line for line in process.stderr)
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_off_loopback_the_first_key_is_shown_once_and_a_given_one_can_be_changed(tmp_path):
    def status(key):
        return Api(server.url, key).get("/v1/models").status_code

    with Server(tmp_path, "--no-worker", host="0.0.0.0") as server:
        [first] = re.findall(r"eh_\S+", server.output)
        assert (status(None), status(first)) == (401, 200)
    for given in ("the-earlier-key", "the-later-key"):
        with Server(tmp_path, "--no-worker", host="0.0.0.0", api_key=given) as server:
            assert first not in server.output
            assert (status(first), status(given)) == (200, 200)
            assert (status("the-earlier-key") == 200) == (given == "the-earlier-key")


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="there is no IPv6")
def test_every_address_includes_ipv4():
    with listen(Settings(host="::", port=0)) as listener:
        for host in ("127.0.0.1", "::1"):
            socket.create_connection((host, listener.getsockname()[1])).close()


def test_an_idle_connection_outlasts_a_balancers_minute(tmp_path):
    with Service(tmp_path) as service:
        assert _Server(service.store).config.timeout_keep_alive > 60


def test_without_keys_a_proxys_callers_are_refused(api):
    proxied = api.get("/v1/models", headers={"X-Forwarded-For": "192.0.2.1"})
    refused(proxied, 403, "host_not_allowed")


def test_a_live_worker_is_counted(api):
    assert "evenhand_workers 1.0" in api.get("/metrics").text


def test_a_port_in_use_is_one_clear_line(server):
    done = server.cli("serve")
    assert done.returncode == 2
    assert done.stderr.startswith("evenhand: Cannot listen")


def test_logs_carry_request_ids_and_no_applicant_data(server, api, loans, loans_model):
    record = loans.row(0, named=True) | {"applicant_id": "secret-id", "purpose": "secret-purpose"}
    body = {"records": [record], "id_column": "applicant_id"}
    headers = {"X-Request-Id": "trace-42"}
    answer = api.post("/v1/models/loans/predict", json=body, headers=headers)
    api.post("/v1/models/loans/predict", json={"records": [record | {"sex": "secret-group"}]})
    api.get("/v1/models/loans/decisions", params={"applicant_id": "secret-id"})
    api.get("/health/live")

    assert answer.headers["x-request-id"] == "trace-42"
    [line] = [json.loads(line) for line in server.output.splitlines() if "trace-42" in line]
    assert (line["route"], line["status"]) == ("/v1/models/{name}/predict", 200)
    assert "secret" not in server.output


def test_retention_erases_groups_and_then_decisions(tmp_path, loans):
    def entries():
        return ok(server.api.get("/v1/models/m/decisions"))["items"]

    with Service(tmp_path) as server:
        request = {"target": "approved", "favorable": "yes", "sensitive": "sex"}
        server.api.fit(name="m", dataset_id=server.api.upload(loans)["id"], **request)
        server.api.predict("m", loans.head(3).to_dicts())
    a_second = 1 / 86_400
    time.sleep(1)
    with Server(tmp_path, retention_days=1, sensitive_retention_days=a_second) as server:
        eventually(lambda: [entry["group"] for entry in entries()] == [None] * 3)
    with Service(tmp_path, retention_days=a_second) as server:
        keep_house(server.store)
        assert entries() == []
        assert_consistent(server)


@pytest.mark.parametrize("ending", ["", "Connection: close\r\n"])
def test_an_answer_comes_in_one_packet(server, ending):
    with socket.create_connection(("127.0.0.1", server.settings["port"])) as connection:
        connection.sendall(f"GET /health/live HTTP/1.1\r\nHost: localhost\r\n{ending}\r\n".encode())
        head, _, body = connection.recv(4096).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200")
    assert json.loads(body)


@pytest.mark.parametrize("ending", ["", "Connection: close\r\n"])
def test_a_head_with_no_body_to_wait_for_is_sent(server, ending):
    with socket.create_connection(("127.0.0.1", server.settings["port"]), 30) as connection:
        connection.sendall(
            f"HEAD /openapi.json HTTP/1.1\r\nHost: localhost\r\n{ending}\r\n".encode()
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 200")
