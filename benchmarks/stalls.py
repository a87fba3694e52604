"""The slowest 1% of single predictions on a real server, while it does each kind of chore."""

import gzip
import io
import json
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xlsxwriter
from sqlalchemy import insert, select

from benchmarks.harness import Measurement, timed
from benchmarks.serving import TASK
from service.demo.population import loan_applications
from service.kit.settings import MIB, Settings
from service.storage.records import DecisionCountRecord, ModelRecord, VersionRecord
from service.storage.store import Store
from tests.support.server import Api, Server, ok

LOG_ROWS, EXPLAINED, MODELS, FIT_SECONDS = 200_000, 3_000, 500, 10
PER_SECOND, TARGET_MS = 50, 250
PREDICT = "/v1/models/loans/predict"

Chore = Callable[[], object]


def run() -> list[Measurement]:
    applicants = loan_applications(LOG_ROWS, seed=1)
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        api = server.api
        training = api.upload(applicants.head(10_000))["id"]
        api.fit(name="loans", dataset_id=training, **TASK)
        api.fit(name="trees", dataset_id=training, learner="boosting", **TASK)
        record = applicants.head(1).to_dicts()
        api.predict("loans", record)
        stalls = [
            _measure(work, chore, server.url, {"records": record})
            for work, chore in _chores(server, applicants)
        ]
        return [*stalls, *_prompt_answers(api)]


def _prompt_answers(api: Api) -> Iterator[Measurement]:
    body = b'{"records":[' + b"1," * 10**6 + b"1]}"
    for work, call, status, most in (
        ("Refusing a bad body of 2 MB", partial(api.post, PREDICT, content=body), 413, 0.5),
        (f"`/metrics` with {MODELS} models", partial(api.get, "/metrics"), 200, 1),
    ):
        seconds, response = timed(call, repeats=5)
        assert response.status_code == status, response.text[:500]
        yield Measurement(work, f"{seconds:.2f} s", target=f"under {most} s", met=seconds < most)


def _chores(server: Server, applicants: pl.DataFrame) -> Iterator[tuple[str, Chore]]:
    api = server.api

    def post(path: str, statuses: tuple[int, ...], **request: Any) -> None:
        response = api.post(path, **request)
        assert response.status_code in statuses, response.text[:500]

    # As streams: given bytes, this client copies them over and over, and stalls its own threads.
    def send_bodies() -> None:
        for path, body in bodies * 2:
            post(path, (413, 422), content=io.BytesIO(body))

    def send_files() -> None:
        for name, content in files:
            post("/v1/datasets", (413,), files={"file": (name, io.BytesIO(content))})

    def log_batch() -> None:
        batch = api.wait(ok(api.post("/v1/models/loans/batches", json=logged), 202))
        ok(api.delete(f"/v1/batches/{batch['id']}"), 204)  # so that erasures follow fast

    bodies, files = [*_bad_bodies()], [*_hostile_files()]
    logged = {"dataset_id": api.upload(applicants)["id"], "id_column": "applicant_id"}
    yield "Nothing else", partial(time.sleep, 2)
    yield f"A logged batch of {LOG_ROWS:,} rows", log_batch
    yield "Bad bodies of 32 MiB", send_bodies
    yield "Hostile files", send_files
    body = json.dumps({"records": applicants.head(EXPLAINED).to_dicts(), "explain": True})
    explain = partial(post, "/v1/models/trees/predict", (200,), content=body)
    yield f"Six `explain` calls of {EXPLAINED:,} records, boosting", partial(_at_once, explain, 6)
    ids = applicants["applicant_id"]
    yield "Erasures during a backup", partial(_erase_during_backup, server, ids)
    audit = partial(post, "/v1/audits", (201,), json={"model": "loans"})
    yield f"Ten audits of a log of {LOG_ROWS:,}", partial(_at_once, audit, 10)
    noise = pl.from_numpy(np.random.default_rng(0).normal(size=(5_000, 500)).round(3))
    wide = api.upload(applicants.head(5_000).select("approved", "sex").hstack(noise))["id"]
    yield "A fit of 5,000 rows by 500 columns", partial(_fit_awhile, api, wide)
    search = partial(api.get, "/v1/models/loans/decisions", params={"version": 2})
    yield "Searches for a version with no decision", lambda: [ok(search()) for _ in range(200)]
    _copy_model(server, "loans", MODELS - 2)
    scrape = partial(api.get, "/metrics")
    yield f"Scrapes of {MODELS} models", lambda: [scrape().raise_for_status() for _ in range(10)]


def _measure(work: str, chore: Chore, url: str, body: dict[str, Any]) -> Measurement:
    """Requests are due at a steady rate and timed from then, so a stall counts in full."""

    def predict(due: float) -> float:
        ok(api.post(PREDICT, json=body))
        return (time.perf_counter() - due) * 1000

    with Api(url) as api, ThreadPoolExecutor(16) as pool:
        began, busy, calls = time.perf_counter(), pool.submit(chore), []
        for due in count(began, 1 / PER_SECOND):
            time.sleep(max(due - time.perf_counter(), 0))
            calls.append(pool.submit(predict, due))
            if busy.done():
                break
        busy.result()
        waits = [call.result() for call in calls]
    p99 = float(np.percentile(waits, 99))
    figures = f"{p99:.0f} ms; slowest {max(waits):.0f} ms, in {len(waits) / PER_SECOND:.0f} s"
    return Measurement(work, figures, target=f"under {TARGET_MS} ms", met=p99 < TARGET_MS)


def _at_once(chore: Chore, times: int) -> None:
    with ThreadPoolExecutor(times) as pool:
        list(pool.map(lambda _: chore(), range(times)))


def _bad_bodies() -> Iterator[tuple[str, bytes]]:
    for path, start, item, end in (
        (PREDICT, b'{"records":[', b"1", b"]}"),
        (PREDICT, b'{"records":[', b"[" + b"1," * 5_000 + b"1]", b"]}"),
        (PREDICT, b'{"records":[', b'{"a":[' + b"[]," * 5_000 + b"1]}", b"]}"),
        ("/v1/models/loans/outcomes", b'{"outcomes":[', b"{}", b"]}"),
        ("/v2/models/loans/infer", b'{"inputs":[{"shape":[', b'""', b"]}]}"),
        ("/v1/audits", b'{"records":[', b"1", b"]}"),
        ("/v1/models", b"{", b'"a":1', b"}"),
    ):
        yield path, start + b",".join([item] * ((32 * MIB - 100) // (len(item) + 1))) + end


def _hostile_files() -> Iterator[tuple[str, bytes]]:
    yield "cells.csv", b"a,b\n" + (b"1," + b"x" * 10_000_000 + b"\n") * 10
    yield "bomb.csv.gz", gzip.compress(b"1,2\n" * (4 * MIB)) * 640
    yield "header.csv", b",".join(b"%d" % n + b"x" * 8_000 for n in range(1_000)) + b"\n1\n"
    plain, edited = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        book.add_worksheet()
    # Cells that do not say their place: one wide row, above many narrow ones.
    cell = b"<c><v>1</v></c>"
    rows = b"<row>" + cell * 1_900 + b"</row>" + (b"<row>" + cell + b"</row>") * 30_000
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            filled = source.read(name).replace(b"<sheetData/>", b"<sheetData>%b</sheetData>" % rows)
            target.writestr(name, filled)
    yield "sheet.xlsx", edited.getvalue()


def _erase_during_backup(server: Server, ids: pl.Series) -> None:
    with ThreadPoolExecutor(1) as pool:
        backup = pool.submit(server.cli, "backup", Path(server.folder, "backup.zip"))
        for applicant in ids:
            ok(server.api.post("/v1/erasures", json={"applicant_id": applicant}))
            if backup.done():
                break
    backup.result().check_returncode()


def _fit_awhile(api: Api, dataset_id: str) -> None:
    job = ok(api.post("/v1/models", json={"name": "wide", "dataset_id": dataset_id, **TASK}), 202)
    assert ok(api.get(f"/v1/jobs/{job['id']}", params={"wait": FIT_SECONDS}))["status"] != "failed"
    api.post(f"/v1/jobs/{job['id']}/cancel")


def _copy_model(server: Server, name: str, times: int) -> None:
    """With its hourly counts, so that each copy has decisions to monitor."""
    database = Store(Settings(**server.settings)).database
    keys = {ModelRecord: "name", VersionRecord: "name", DecisionCountRecord: "model"}
    with database.writing() as session:
        for record, key in keys.items():
            rows = session.execute(select(record.__table__).filter_by(**{key: name})).all()
            copies = [row._asdict() | {key: f"copy-{n}"} for n in range(times) for row in rows]
            session.execute(insert(record), copies)
    database.close()
