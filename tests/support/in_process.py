"""Evenhand inside the test's own process, on a real database, with jobs run as they are queued."""

import itertools
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import httpx
from anyio.from_thread import start_blocking_portal
from sqlalchemy import event, select
from typer.testing import CliRunner

from service import cli
from service.access.keys import ensure_first_key
from service.jobs import durable
from service.jobs.attempts import Attempt
from service.jobs.kinds import run_task
from service.kit.settings import Settings
from service.runtime.app import create_app
from service.runtime.opening import open_store
from service.storage.records import JobRecord
from service.storage.store import Store
from tests.support.installation import LOANS
from tests.support.server import Api, Installation, Server

_RUNNING = {}
_NUMBERS = itertools.count(1_000)  # past 80, which httpx leaves out of an address


class Service(Installation):
    """It has a `url` as a server does, which any httpx client of this process can call."""

    def __enter__(self):
        self._resources = ExitStack()
        self.store = open_store(Settings(**self.settings))
        self._resources.callback(self.store.database.close)
        ensure_first_key(self.store)
        self._transport = httpx.ASGITransport(create_app(self.store, threading.Event()))
        self._loop = self._resources.enter_context(start_blocking_portal())
        # Never bound or dialled: the port only tells one service from another.
        self.url = f"http://localhost:{next(_NUMBERS)}"
        self.api = Api(self.url, self.settings.get("api_key"))
        _RUNNING[self.url] = self
        return self

    def __exit__(self, *_):
        del _RUNNING[self.url]
        self._resources.close()

    def cli(self, *arguments):
        return run_command(*arguments, environment=self.variables)

    def answer(self, request):
        async def exchange():
            response = await self._transport.handle_async_request(request)
            body = b"".join([part async for part in response.stream])
            return response.status_code, response.headers, body

        request.read()
        status, headers, body = self._loop.call(exchange)
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

    def run_job(self, job_id):
        if not self.store.settings.no_worker:
            run_task(Attempt.begin(self.store, job_id))


def with_a_model(folder, rows, **settings):
    """A server that is yet to start, and the request that fitted its model."""
    with Service(folder, **settings) as inline:
        request = {"name": "loans", "dataset_id": inline.api.upload(rows)["id"], **LOANS}
        inline.api.fit(**request)
    return Server(folder, **settings), request


@contextmanager
def warm_worker(server):
    """Run the jobs of a real server that has no worker, without a new process for each."""
    store, done = Store(Settings(**server.settings)), threading.Event()

    def work():
        while not done.wait(0.05):
            with store.database.reading() as session:
                job_id = session.scalar(select(JobRecord.id).filter_by(status="queued"))
            if job_id and (attempt := Attempt.begin(store, job_id)):
                run_task(attempt)

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            done.set()
            working.result()
            store.database.engine.dispose()


def run_command(*arguments, environment=None):
    """Run `evenhand` through Typer's runner, with a result like that of a process."""
    arguments = [*map(str, arguments)]
    done = CliRunner().invoke(cli.app, arguments, env=environment, catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


@contextmanager
def short_circuit():
    """Hand running services their own requests and jobs. All others take the usual way."""
    send, enqueue = httpx.HTTPTransport.handle_request, durable.enqueue

    def route(transport, request):
        service = _RUNNING.get(f"http://{request.url.netloc.decode()}")
        return service.answer(request) if service else send(transport, request)

    def run_on_commit(database, session, job_id):
        own = [each for each in _RUNNING.values() if each.store.database is database]
        if not own:
            return enqueue(database, session, job_id)
        return event.listen(session, "after_commit", lambda _: own[0].run_job(job_id), once=True)

    with (
        patch.object(httpx.HTTPTransport, "handle_request", route),
        patch.object(durable, "enqueue", run_on_commit),
    ):
        yield
