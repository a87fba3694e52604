"""The process in which one attempt at a job runs. Its orders come on standard input."""

import atexit
import gc
import json
import os
import sys
import threading

from service.jobs.attempts import Attempt
from service.jobs.kinds import run_task
from service.kit.logs import configure_logging, log
from service.kit.settings import Settings
from service.storage.database import STORAGE_FAULTS
from service.storage.records import JobRecord
from service.storage.store import Store, require


def main(job_id: str) -> None:
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_worker, daemon=True).start()
    os.nice(10)  # decisions come first
    gc.set_threshold(50_000)  # at the default, collecting slows the imports that follow
    atexit.register(gc.freeze)  # and the last collection would hold up the next job
    configure_logging()
    store = Store(Settings.model_validate(orders["settings"]))
    try:
        with store.database.reading() as session:
            job = require(session, JobRecord, job_id, "job")
        job.attempt = orders["attempt"]
        run_task(Attempt(store, job))
    except STORAGE_FAULTS as error:
        # The job is still running, so the worker will try it again.
        log.error("job lost its storage", error=error, job=job_id)


def _exit_with_worker() -> None:
    """Standard input closes when the worker dies, even by `kill -9`."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
