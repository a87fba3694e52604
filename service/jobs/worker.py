"""A worker: it runs queued jobs, takes over those of dead workers, and keeps house."""

import itertools
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime

from filelock import Timeout
from sqlalchemy import delete, select

from fairness.core.errors import quote
from service.jobs import durable
from service.jobs.supervisor import Supervisor
from service.kit.errors import ConflictError
from service.kit.ids import now
from service.kit.logs import log
from service.storage.records import WorkerRecord
from service.storage.store import Store

_BEATS_PER_TIMEOUT = 5

Chore = Callable[[Store], None]


@contextmanager
def working(store: Store, *, after_job: Chore, every_minute: Chore) -> Iterator[None]:
    """Work in background threads until the block ends; unfinished jobs return to the queue."""
    supervisor = Supervisor(store)

    def run(job_id: str) -> None:
        supervisor.run(job_id)
        after_job(store)

    with _claim_id(store) as worker_id:
        heart = _Heart(store, worker_id)
        heart.beat()
        with durable.consuming(store.database, worker_id, run):
            beat_seconds = store.settings.worker_timeout_seconds / _BEATS_PER_TIMEOUT
            _repeat(heart.beat_and_listen, beat_seconds, supervisor.stopping)
            _repeat(lambda: every_minute(store), 60, supervisor.stopping)
            log.info("worker started", worker=worker_id)
            try:
                yield
            finally:
                supervisor.stopping.set()


@contextmanager
def _claim_id(store: Store) -> Iterator[str]:
    """Two live workers with one id would run a job twice, so an id is held by a lock.

    The default is this host's first free number, which a restart after a crash gets back.
    """
    given = store.settings.id
    names = [given] if given else (f"{socket.gethostname()}-{n}" for n in itertools.count(1))
    with ExitStack() as held:
        for name in names:
            try:
                held.enter_context(store.volume.lock(f"worker {name}").acquire(blocking=False))
            except Timeout:
                continue
            yield name
            return
    detail = f"A live worker has the id {quote(given)}. Give each worker its own, or none."
    raise ConflictError("worker_id_in_use", detail)


def _repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    def loop() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception as error:
                log.error("worker chore failed", error=error)
            stopping.wait(seconds)

    threading.Thread(target=loop, daemon=True).start()


class _Heart:
    """Tells other workers that this one lives, and notices when one of them stops doing so.

    Silence is timed on this machine's clock alone, so the workers' clocks need not agree.
    """

    def __init__(self, store: Store, worker_id: str) -> None:
        self._store = store
        self._id = worker_id
        self._first_heard: dict[tuple[str, datetime], float] = {}

    def beat(self) -> None:
        with self._store.database.writing() as session:
            session.merge(WorkerRecord(id=self._id, seen_at=now()))

    def beat_and_listen(self) -> None:
        # If the database is away nobody can beat, so an error here restarts every count.
        earlier, self._first_heard = self._first_heard, {}
        self.beat()
        with self._store.database.reading() as session:
            others = session.scalars(select(WorkerRecord).where(WorkerRecord.id != self._id))
            beats = [(worker.id, worker.seen_at) for worker in others]
        self._first_heard = {beat: earlier.get(beat, time.monotonic()) for beat in beats}
        for (worker_id, seen_at), heard in self._first_heard.items():
            if time.monotonic() - heard > self._store.settings.worker_timeout_seconds:
                self._take_over(worker_id, seen_at)

    def _take_over(self, worker_id: str, seen_at: datetime) -> None:
        log.info("taking over a silent worker's jobs", worker=worker_id)
        durable.requeue_jobs_of(worker_id)
        still_silent = (WorkerRecord.id == worker_id, WorkerRecord.seen_at == seen_at)
        with self._store.database.writing() as session:
            session.execute(delete(WorkerRecord).where(*still_silent))
