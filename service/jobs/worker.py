"""A worker: it runs jobs, sends messages, takes over from dead workers, and does chores."""

import itertools
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial

from filelock import Timeout
from sqlalchemy import delete, select

from fairness.core.errors import quote
from service.jobs import durable
from service.jobs.messages import next_tries, send_message
from service.jobs.schemas import UNFINISHED
from service.jobs.supervisor import Supervisor
from service.kit.errors import ConflictError
from service.kit.ids import now
from service.kit.logs import log
from service.storage.records import JobRecord, WorkerRecord
from service.storage.store import Store

_BEATS_PER_TIMEOUT = 5

Chore = Callable[[Store], None]


@contextmanager
def working(
    store: Store, *, after_job: Sequence[Chore], every_minute: Sequence[Chore]
) -> Iterator[None]:
    """Work in background threads until the block ends; unfinished jobs return to the queue."""
    supervisor = Supervisor(store)

    def run(job_id: str) -> None:
        supervisor.run(job_id)
        for chore in after_job:
            chore(store)

    with _claim_id(store) as worker_id:
        _beat(store, worker_id)
        send = partial(send_message, store)
        with durable.consuming(store.database, worker_id, run, send) as consumer:
            beat_seconds = store.settings.worker_timeout_seconds / _BEATS_PER_TIMEOUT
            heart = _Heart(store, worker_id, consumer)
            _repeat(heart.beat_and_listen, beat_seconds, supervisor.stopping)
            _repeat(partial(_mend_queues, store, consumer), 2 * beat_seconds, supervisor.stopping)
            for chore in every_minute:
                _repeat(partial(chore, store), 60, supervisor.stopping)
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


def _mend_queues(store: Store, consumer: durable.Consumer) -> None:
    """The records say what is left to do, so whatever the queues have dropped goes back in."""
    with store.database.reading() as session:
        workers = set(session.scalars(select(WorkerRecord.id)))
        jobs = set(session.scalars(select(JobRecord.id).where(JobRecord.status.in_(UNFINISHED))))
        tries = next_tries(session)
    consumer.requeue_stranded(workers)
    queued = consumer.prune()
    for wanted, enqueue in ((jobs, durable.enqueue), (tries, durable.enqueue_message)):
        for dropped in sorted(wanted - queued):
            with store.database.writing() as session:
                enqueue(store.database, session, dropped)


def _beat(store: Store, worker_id: str) -> None:
    with store.database.writing() as session:
        session.merge(WorkerRecord(id=worker_id, seen_at=now()))


class _Heart:
    """Tells other workers that this one lives, and notices when one of them stops doing so.

    Silence is timed on this machine's clock alone, so the workers' clocks need not agree.
    """

    def __init__(self, store: Store, worker_id: str, consumer: durable.Consumer) -> None:
        self._store = store
        self._consumer = consumer
        self._id = worker_id
        self._first_heard: dict[tuple[str, datetime], float] = {}

    def beat_and_listen(self) -> None:
        # If the database is away nobody can beat, so an error here restarts every count.
        earlier, self._first_heard = self._first_heard, {}
        _beat(self._store, self._id)
        with self._store.database.reading() as session:
            others = session.scalars(select(WorkerRecord).where(WorkerRecord.id != self._id))
            beats = [(worker.id, worker.seen_at) for worker in others]
        self._first_heard = {beat: earlier.get(beat, time.monotonic()) for beat in beats}
        for (worker_id, seen_at), heard in self._first_heard.items():
            if time.monotonic() - heard > self._store.settings.worker_timeout_seconds:
                self._take_over(worker_id, seen_at)

    def _take_over(self, worker_id: str, seen_at: datetime) -> None:
        log.info("taking over a silent worker's jobs", worker=worker_id)
        self._consumer.take_over(worker_id)
        still_silent = (WorkerRecord.id == worker_id, WorkerRecord.seen_at == seen_at)
        with self._store.database.writing() as session:
            session.execute(delete(WorkerRecord).where(*still_silent))
