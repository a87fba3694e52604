"""All that Evenhand asks of DBOS: queues of jobs and of messages, which survive a crash.

DBOS is imported where it is used, because a job's own process never needs it.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import text
from sqlalchemy.orm import Session

from service.storage.database import Database

_APPLICATION = "evenhand"
# Each workflow's queue. They are apart, so that a receiver that hangs holds up no job.
_JOB, _MESSAGE = "run_job", "send_message"
_QUEUES = {_JOB: "jobs", _MESSAGE: "messages"}
# DBOS's default is a hash of the code, which would strand interrupted jobs at an upgrade.
_APPLICATION_VERSION = "1"
_JOBS_PER_WORKER, _MESSAGES_PER_WORKER = 2, 4
_ACTIVE = ["DELAYED", "ENQUEUED", "PENDING"]
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_PRUNED_AT_ONCE = 500


def _url(database: Database) -> str:
    return database.engine.url.render_as_string(hide_password=False)


def migrate(database: Database) -> None:
    from dbos import DBOS

    DBOS.migrate(_url(database))


def enqueue(database: Database, session: Session, job_id: str) -> None:
    """Queue a job within the caller's transaction."""
    _enqueue(database, session, _JOB, job_id)


def enqueue_message(database: Database, session: Session, try_id: str, delay: float = 0) -> None:
    """Queue one try at a message, likewise."""
    _enqueue(database, session, _MESSAGE, try_id, delay)


def _enqueue(
    database: Database, session: Session, workflow: str, own_id: str, delay: float = 0
) -> None:
    """This does nothing if DBOS has the id already."""
    from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

    client = DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=_APPLICATION,
        lazy=True,
    )
    options = EnqueueOptions(
        workflow_name=workflow,
        queue_name=_QUEUES[workflow],
        workflow_id=own_id,
        app_version=_APPLICATION_VERSION,
    )
    if delay:
        options["delay_seconds"] = delay
    try:
        client.enqueue_in_transaction(session, options, own_id)
    finally:
        client.destroy()


class Consumer:
    """A worker's hold on the queues."""

    def __init__(self, worker_id: str) -> None:
        self._id = worker_id
        self._running: list[str] = []
        self._doubted: set[tuple[str, str | None]] = set()

    def run(self, work: Callable[[str], None], own_id: str) -> None:
        self._running.append(own_id)
        try:
            work(own_id)
        finally:
            self._running.remove(own_id)

    def take_over(self, worker_id: str) -> None:
        """DBOS only logs a failure here, which `requeue_stranded` then makes good."""
        from dbos import DBOS

        DBOS.recover_workflows([worker_id])

    def requeue_stranded(self, workers: Collection[str]) -> None:
        """Queue again what is held by none of these workers, or held but not run by this one.

        Work that is just starting or ending looks the same, so it has to be seen twice.
        """
        from dbos import DBOS

        held = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        stranded = {
            (each.workflow_id, each.executor_id): _QUEUES[each.name]
            for each in held
            if each.executor_id not in workers
            or (each.executor_id == self._id and each.workflow_id not in self._running)
        }
        earlier, self._doubted = self._doubted, set(stranded)
        for key in earlier & self._doubted:
            self._doubted.remove(key)
            DBOS.resume_workflow(key[0], queue_name=stranded[key])

    def prune(self) -> set[str]:
        """Delete what DBOS keeps of ended work, and return the ids of the rest."""
        from dbos import DBOS

        def ids(status: list[str], limit: int | None = None) -> list[str]:
            found = DBOS.list_workflows(
                status=status, limit=limit, load_input=False, load_output=False
            )
            return [each.workflow_id for each in found]

        if ended := ids(_ENDED, _PRUNED_AT_ONCE):
            DBOS.delete_workflows(ended)
        return set(ids(_ACTIVE))


@contextmanager
def consuming(
    database: Database, worker_id: str, run: Callable[[str], None], send: Callable[[str], None]
) -> Iterator[Consumer]:
    """Call `run` or `send` with each queued id, starting with those this worker left unfinished."""
    from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

    consumer = Consumer(worker_id)

    # DBOS would give up in silence, and would count orderly stops. Attempts keep their own count.
    @DBOS.workflow(name=_JOB, max_recovery_attempts=None)
    def run_job(job_id: str) -> None:
        DBOS.run_step({"name": "supervise"}, consumer.run, run, job_id)

    @DBOS.workflow(name=_MESSAGE, max_recovery_attempts=None)
    def send_message(try_id: str) -> None:
        DBOS.run_step({"name": "send"}, consumer.run, send, try_id)

    config = DBOSConfig(
        name=_APPLICATION,
        system_database_url=_url(database),
        application_version=_APPLICATION_VERSION,
        executor_id=worker_id,
        serializer=DBOSPortableJSONSerializer(),
        sys_db_pool_size=5,
        run_migrations=False,
        log_level="WARNING",
    )
    DBOS(config=config)
    DBOS.launch()
    try:
        DBOS.register_queue(
            _QUEUES[_JOB], worker_concurrency=_JOBS_PER_WORKER, polling_interval_sec=0.2
        )
        DBOS.register_queue(_QUEUES[_MESSAGE], worker_concurrency=_MESSAGES_PER_WORKER)
        yield consumer
    finally:
        DBOS.destroy()


def forget_jobs(database: Database, session: Session) -> None:
    """Empty the queues, which would otherwise take a restored job for one that they have run."""
    for table in ("workflow_status", "workflow_input", "workflow_output", "operation_outputs"):
        session.execute(text(f"DELETE FROM {'' if database.is_sqlite else 'dbos.'}{table}"))
