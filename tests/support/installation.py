"""Looking behind a test's own server: at its records, its files and its jobs' processes."""

import json
from collections import Counter
from contextlib import contextmanager

import psutil
from sqlalchemy import func, select

from service.decisions.counts import NOT_REAL
from service.decisions.standing import FAVORABLE, IS_REAL
from service.kit.settings import Settings
from service.runtime.backup import named_files
from service.storage.records import DecisionCountRecord, DecisionRecord, InputCountRecord
from service.storage.store import Store
from service.storage.volume import FOLDERS
from tests.support.server import eventually, ok

LOANS = {"target": "approved", "favorable": "yes", "sensitive": "sex"}


@contextmanager
def records_of(server):
    """A session on a server's database, which sees it as of one moment."""
    settings = Settings(data_dir=server.data_dir, database_url=server.settings.get("database_url"))
    database = Store(settings).database
    try:
        with database.snapshot() as session:
            yield session
    finally:
        database.engine.dispose()


def logged_ids(server, *conditions):
    with records_of(server) as session:
        return set(session.scalars(select(DecisionRecord.id).where(*conditions)))


def assert_consistent(server):
    """The tally equals a recount of the log, and the files are those that the records name."""

    def cells(table):
        return select(table.model, table.version, table.source, table.sensitive, table.score_bin)

    recounted, tallied = Counter(), Counter()
    with records_of(server) as session:
        log = cells(DecisionRecord).add_columns(IS_REAL, FAVORABLE)
        for *cell, real, favorable in session.execute(log):
            cell[2] = cell[2] if real else NOT_REAL
            recounted[*(part or None for part in cell), favorable] += 1
        totals = DecisionCountRecord.rows, DecisionCountRecord.favorable
        for *cell, rows, favorable in session.execute(
            cells(DecisionCountRecord).add_columns(*totals)
        ):
            tallied[*(part or None for part in cell), True] += favorable
            tallied[*(part or None for part in cell), False] += rows - favorable
        empty = select(func.sum(InputCountRecord.rows)).where(InputCountRecord.code == "empty")
        inputs = map(json.loads, session.scalars(select(DecisionRecord.inputs)))
        blanks = sum(value in (None, "") for each in inputs for value in each.values())
        assert (session.scalar(empty) or 0) == blanks
        named = named_files(session)
    assert tallied == recounted
    kept = {
        f"{name}/{path.name}" for name in FOLDERS for path in (server.data_dir / name).iterdir()
    }
    assert kept == named


def submit(api, path, **request):
    return ok(api.post(path, json=request), 202)


def job_now(api, job):
    return ok(api.get(f"/v1/jobs/{job['id']}"))


def await_fitting(api, job):
    """Return once the job's process is past its start and at work."""
    eventually(lambda: job_now(api, job)["stage"] not in ("Waiting for a worker", "Starting"))
    assert job_now(api, job)["status"] == "running", "the job ended too soon to be disturbed"


def child_of(job, *workers, besides=()):
    """Wait for the process in which one of these workers runs a job."""

    def find():
        for worker in workers:
            for child in psutil.Process(worker.process.pid).children():
                if child not in besides and job["id"] in _command_of(child):
                    return child
        return None

    return eventually(find)


def _command_of(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def has_ended(process):
    """An orphan stays a zombie where nothing reaps it, as in a container."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def versions_of(api, name):
    return [card["version"] for card in ok(api.get(f"/v1/models/{name}/versions"))["items"]]
