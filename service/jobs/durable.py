"""All that Evenhand asks of DBOS: a queue whose jobs survive a crash.

DBOS is imported where it is used, because a job's own process never needs it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import text
from sqlalchemy.orm import Session

from service.storage.database import Database

_APPLICATION = "evenhand"
_QUEUE = "jobs"
_WORKFLOW = "run_job"
# DBOS's default is a hash of the code, which would strand interrupted jobs at an upgrade.
_APPLICATION_VERSION = "1"
_JOBS_PER_WORKER = 2


def _url(database: Database) -> str:
    return database.engine.url.render_as_string(hide_password=False)


def migrate(database: Database) -> None:
    from dbos import DBOS

    DBOS.migrate(_url(database))


def enqueue(database: Database, session: Session, job_id: str) -> None:
    """Queue a job within the caller's transaction."""
    from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

    client = DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=_APPLICATION,
        lazy=True,
    )
    options = EnqueueOptions(
        workflow_name=_WORKFLOW,
        queue_name=_QUEUE,
        workflow_id=job_id,
        app_version=_APPLICATION_VERSION,
    )
    try:
        client.enqueue_in_transaction(session, options, job_id)
    finally:
        client.destroy()


@contextmanager
def consuming(database: Database, worker_id: str, run: Callable[[str], None]) -> Iterator[None]:
    """Call `run` with each queued job's id, starting with those this worker left unfinished."""
    from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

    @DBOS.workflow(name=_WORKFLOW)
    def run_job(job_id: str) -> None:
        DBOS.run_step({"name": "supervise"}, run, job_id)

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
        DBOS.register_queue(_QUEUE, worker_concurrency=_JOBS_PER_WORKER, polling_interval_sec=0.2)
        yield
    finally:
        DBOS.destroy()


def requeue_jobs_of(worker_id: str) -> None:
    from dbos import DBOS

    DBOS.recover_workflows([worker_id])


def forget_jobs(database: Database, session: Session) -> None:
    """Empty the queue, which would otherwise take a restored job for one that it has run."""
    session.execute(text(f"DELETE FROM {'' if database.is_sqlite else 'dbos.'}workflow_status"))
