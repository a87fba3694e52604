"""Decisions a second under wrk: one record a request, 32 connections, one process, log on."""

import json
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from benchmarks.harness import PEERS, Measurement, peer_python, timed
from service.demo.population import loan_applications
from tests.support.server import Server, eventually, ok

SECONDS, ROUNDS = 3, 5
READY = "/v2/models/loans/ready"
TASK = {"target": "approved", "favorable": "yes", "sensitive": "sex"}


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float

    def __str__(self) -> str:
        return f"{self.per_second:,.0f}/s, p99 {self.p99_ms:.0f} ms"


def loads(folder: Path, *targets: tuple[str, Any]) -> list[Load]:
    """Each address's median over short runs. They take turns, so a slow spell hits them alike."""
    for target in targets:
        _wrk(folder, *target, seconds=1)
    rounds = [[_wrk(folder, *target, seconds=SECONDS) for target in targets] for _ in range(ROUNDS)]
    return [
        Load(median(run.per_second for run in runs), median(run.p99_ms for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def _wrk(folder: Path, url: str, body: Any, *, seconds: int) -> Load:
    script = folder / "request.lua"
    script.write_text(
        'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [==[{json.dumps(body)}]==]\n"
        'done = function(_, latency) print("p99", latency:percentile(99) / 1000) end\n'
    )
    command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "--timeout", "10s", "-s", script, url]
    output = subprocess.check_output(command, text=True)
    if "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(output)
    [(rate, p99)] = re.findall(r"Requests/sec:\s+(\S+).*p99\s+(\S+)", output, re.DOTALL)
    return Load(float(rate), float(p99))


@contextmanager
def peer_server(
    python: Path | str, script: str, folder: Path, ready: str, *arguments: str
) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(url + ready, trust_env=False).is_success
        return False

    command = [python, PEERS / script, str(port), *arguments]
    with (folder / f"{script}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        eventually(answers)
        yield url
    finally:
        process.kill()
        process.wait()


@contextmanager
def mlserver(folder: Path, learner: str) -> Iterator[tuple[str, Any]]:
    with peer_server(peer_python("mlserver"), "mlserver_fitted.py", folder, READY, learner) as url:
        tensors = json.loads((folder / "mlserver-request.json").read_text())
        yield f"{url}/v2/models/loans/infer", tensors


def run() -> list[Measurement]:
    history = loan_applications(20_000, seed=0)
    record = history.drop("approved").row(0, named=True)
    body = {"records": [record], "id_column": "applicant_id"}
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        folder = Path(name)
        history.write_csv(folder / "history.csv")
        server, control = (running.enter_context(Server(folder / own)) for own in "ab")
        for each in (server, control):
            each.api.fit(name="loans", dataset_id=each.api.upload(history)["id"], **TASK)
        ours, small = ((f"{each.url}/v1/models/loans/predict", body) for each in (server, control))
        with (
            peer_server(sys.executable, "bare_fastapi.py", folder, "/docs") as bare_url,
            mlserver(folder, "logistic") as infer,
        ):
            idle, bare, peer = loads(folder, ours, (f"{bare_url}/predict", body), infer)
        dataset_id = server.api.upload(history)["id"]
        server.api.fit(name="trees", dataset_id=dataset_id, learner="boosting", **TASK)
        trees = f"{server.url}/v1/models/trees/predict"
        with mlserver(folder, "boosting") as infer:
            boosted, explained, boosted_peer = loads(
                folder, (trees, body), (trees, body | {"explain": True}), infer
            )
        large = server.api.upload(loan_applications(1_000_000, seed=1, first_id=10**6))["id"]
        with fitting(server, large):
            [busy] = loads(folder, ours)
        server.api.run_job("/v1/models/loans/batches", dataset_id=large, id_column="applicant_id")
        small_log, large_log = reads(control), reads(server)
        full, fresh = loads(folder, ours, small)

    def against(work: str, ours: Load, title: str, other: Load, least: float) -> Measurement:
        ratio = ours.per_second / other.per_second
        target = f"{least:g} or more"
        return Measurement(
            work, str(ours), f"{title}: {other}", f"{ratio:.2f}", target, ratio >= least
        )

    return [
        against("Predictions, logistic", idle, "MLServer", peer, 5),
        against("Predictions, logistic", idle, "bare FastAPI", bare, 0.75),
        against("Predictions, five boosters", boosted, "MLServer, one booster", boosted_peer, 3),
        against("The same with `explain`", explained, "without", boosted, 0.25),
        Measurement("Predictions during a fit of 1,000,000 rows", str(busy)),
        against("Predictions with over 1,000,000 logged", full, "a new log", fresh, 0.8),
        *(
            Measurement(
                f"{work}, with over 1,000,000 logged",
                f"{large_log[work] * 1000:.1f} ms",
                f"a new log: {before * 1000:.1f} ms",
                f"{large_log[work] / before:.1f}",
                "no scan: under 3",
                large_log[work] / before < 3,
            )
            for work, before in small_log.items()
        ),
    ]


@contextmanager
def fitting(server: Server, dataset_id: str) -> Iterator[None]:
    request = {"name": "large", "dataset_id": dataset_id, "learner": "boosting", **TASK}
    path = f"/v1/jobs/{ok(server.api.post('/v1/models', json=request), 202)['id']}"
    eventually(lambda: ok(server.api.get(path))["status"] == "running")
    yield
    ok(server.api.post(f"{path}/cancel"))  # refused if the fit ended before the load did


def reads(server: Server) -> dict[str, float]:
    """The seconds that each way of reading the log takes."""
    record = loan_applications(1, seed=2).row(0, named=True) | {"applicant_id": "looked-for"}
    [answer] = server.api.predict("loans", [record], id_column="applicant_id")
    paths = {
        "Look-up by decision id": f"/v1/decisions/{answer['decision_id']}",
        "Search by applicant id": "/v1/models/loans/decisions?applicant_id=looked-for",
        "Monitor": "/v1/models/loans/monitor",
    }
    return {
        work: timed(lambda path=path: ok(server.api.get(path)), repeats=21)[0]
        for work, path in paths.items()
    }
