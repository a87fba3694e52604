"""A batch of 1,000,000 rows: its time, its memory, and whether it scores as `predict` does."""

import tempfile
from typing import Any

import polars as pl

from benchmarks.harness import Measurement, peak_memory, release_python, timed
from benchmarks.serving import TASK
from service.demo.population import loan_applications
from tests.support.server import Server, ok

ROWS, COMPARED = 1_000_000, 10_000


def batch(server: Server, applicants: pl.DataFrame) -> tuple[float, float, Any]:
    """The seconds and the GiB that it takes, and the finished job."""
    api = server.api
    api.fit(name="loans", dataset_id=api.upload(applicants.head(20_000))["id"], **TASK)
    request = {"dataset_id": api.upload(applicants)["id"], "id_column": "applicant_id"}
    with peak_memory(server.process.pid) as peak:
        submitted = ok(api.post("/v1/models/loans/batches", json=request), 202)
        seconds, job = timed(lambda: api.wait(submitted))
    assert job["status"] == "succeeded", job
    return seconds, peak.gib, job


def run() -> list[Measurement]:
    applicants = loan_applications(ROWS, seed=1)
    released = [release_python().with_name("evenhand")]
    with tempfile.TemporaryDirectory() as folder, Server(folder, command=released) as server:
        before, _, _ = batch(server, applicants)
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        api = server.api
        seconds, gib, job = batch(server, applicants)
        result = pl.read_parquet(api.get(job["result_url"], params={"format": "parquet"}).content)
        step = ROWS // COMPARED
        answers = api.predict("loans", applicants.gather_every(step).to_dicts())
        file = {"dataset_id": api.upload(applicants)["id"], "id_column": "applicant_id"}
        attaching, outcomes = timed(
            lambda: ok(api.run_job("/v1/models/loans/outcome-files", **file, truth="approved"))
        )
        assert outcomes["matched"] == ROWS, outcomes
        who = {"applicant_id": applicants["applicant_id"][ROWS // 2]}
        finding, _ = timed(lambda: ok(api.post("/v1/applicants/search", json=who)))
        erasing, receipt = timed(lambda: ok(api.post("/v1/erasures", json=who)))
        assert receipt["decisions"] == 1, receipt
    same = (result["score"].gather_every(step) == pl.Series([a["score"] for a in answers])).sum()
    return [
        Measurement(
            "Batch of 1,000,000 rows, each logged",
            f"{seconds:.1f} s",
            f"Evenhand 0.1.0: {before:.1f} s",
            f"{before / seconds:.1f}",
            "4 or more",
            before / seconds >= 4,
        ),
        Measurement(
            "Its memory, server and job together",
            f"{gib:.2f} GiB",
            target="under 1 GiB",
            met=gib < 1,
        ),
        Measurement(
            "Its scores that equal `predict`'s to the last bit, of every 100th row",
            f"{same:,} of {COMPARED:,}",
            target="all",
            met=same == COMPARED,
        ),
        Measurement("Attaching its 1,000,000 outcomes from a file", f"{attaching:.1f} s"),
        Measurement("Finding one applicant in the log and all files", f"{finding:.2f} s"),
        Measurement("Erasing them, which rewrites the batch's file", f"{erasing:.2f} s"),
    ]
