"""Upload and audit of a large log over HTTP, beside Fairlearn's MetricFrame.

The log is the COMPAS log, resampled. Both sides give each group of race and sex its rows,
favorable rate and error rates; Evenhand adds the tables by race and by sex, intervals and tests.
"""

import math
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

from benchmarks.harness import Measurement, peak_memory, reference_data, run_peer, timed
from service.demo.population import loan_applications
from tests.support.server import Api, Server

MILLION = 1_000_000
REQUEST = {
    "decision": "score_text",
    "favorable": "Low",
    "unfavorable": ["Medium", "High"],
    "sensitive": ["race", "sex"],
    "truth": "two_year_recid",
    "truth_favorable": 0,
}


def run() -> list[Measurement]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = _write_log(folder, 1), _write_log(folder, 10)
        peer = run_peer("fairlearn", "metric_frame.py", small)
        with Server(folder / "server") as server:
            return [*_beside_peer(server.api, small, peer), *_at_scale(server, small, large)]


def _write_log(folder: Path, millions: int) -> Path:
    compas = pl.read_csv(reference_data() / "compas_log.csv")
    path = folder / f"log-{millions}.csv"
    with path.open("wb") as file:
        for part in range(millions):
            rows = compas.sample(MILLION, with_replacement=True, seed=part)
            rows.write_csv(file, include_header=part == 0)
    return path


def _upload_and_audit(api: Api, log: Path) -> dict[str, Any]:
    return api.audit(dataset_id=api.upload(log)["id"], **REQUEST)


def _beside_peer(api: Api, log: Path, peer: dict[str, Any]) -> list[Measurement]:
    first, audit = timed(lambda: _upload_and_audit(api, log))
    _check_agreement(audit, peer["groups"])
    both, _ = timed(lambda: _upload_and_audit(api, log), repeats=5)
    stored, _ = timed(lambda: api.audit(**audit["request"]), repeats=9)
    return [
        Measurement(
            f"{work}, 1,000,000 rows",
            f"{seconds:.2f} s",
            f"MetricFrame {peer['seconds']:.1f} s",
            f"{peer['seconds'] / seconds:.0f} times faster",
            f"{target} times",
            peer["seconds"] / seconds >= target,
        )
        for work, seconds, target in (
            ("Upload and audit", both, 30),
            ("Upload and audit, first after a start", first, 15),
            ("Audit of a stored log, with every interval", stored, 250),
        )
    ]


def _check_agreement(audit: dict[str, Any], expected: list[dict[str, Any]]) -> None:
    found = {tuple(group["group"].values()): group for group in audit["tables"][-1]["groups"]}
    for group in expected:
        for figure in ("rows", "rate", "true_positive_rate", "false_positive_rate"):
            if not math.isclose(found[group["race"], group["sex"]][figure], group[figure]):
                raise AssertionError(f"Evenhand and MetricFrame differ in {figure}: {group}")


def _at_scale(server: Server, small: Path, large: Path) -> list[Measurement]:
    """Both sizes are timed while predictions are being asked for."""
    api, loans = server.api, loan_applications(2_000, seed=1)
    task = {"target": "approved", "favorable": "yes", "sensitive": "sex"}
    api.fit(name="loans", dataset_id=api.upload(loans)["id"], **task)
    applicant = loans.head(1).to_dicts()
    with _predicting(server.url, applicant):
        base, _ = timed(lambda: _upload_and_audit(api, small), repeats=3)
    with peak_memory(server.process.pid) as peak, _predicting(server.url, applicant) as waits:
        seconds, audit = timed(lambda: _upload_and_audit(api, large))
    if audit["rows"]["analyzed"] != 10 * MILLION:
        raise AssertionError(f"The audit lost rows: {audit['rows']}")
    return [
        Measurement(
            "Upload and audit, 10,000,000 rows",
            f"{seconds:.1f} s",
            ratio=f"{seconds / base:.1f} times 1,000,000 rows",
            target="at most 12 times",
            met=seconds <= 12 * base,
        ),
        Measurement(
            "Its peak memory", f"{peak.gib:.2f} GiB", target="under 2 GiB", met=peak.gib < 2
        ),
        Measurement(
            f"{len(waits):,} predictions meanwhile",
            f"median {median(waits) * 1000:.0f} ms, slowest {max(waits) * 1000:.0f} ms",
            target="each answered within 1 s",
            met=max(waits) < 1,
        ),
    ]


@contextmanager
def _predicting(url: str, records: list[dict[str, Any]]) -> Iterator[list[float]]:
    """Ask for a decision 20 times a second, and collect how long each took. An error is raised."""
    waits: list[float] = []
    done = threading.Event()

    def ask() -> None:
        with Api(url) as api:
            while not done.wait(0.05):
                waits.append(timed(lambda: api.predict("loans", records))[0])

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            yield waits
        finally:
            done.set()
        asking.result()
