"""Runs each job in a child process, which is the only way to stop a computation."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time

from pydantic import SecretStr

from fairness.core.errors import InputError
from service.jobs.attempts import MAX_ATTEMPTS, Attempt
from service.jobs.kinds import KINDS
from service.kit.logs import log
from service.storage.database import STORAGE_FAULTS
from service.storage.store import Store

# Secrets that no job needs, and a job opens users' files.
_WITHHELD = {"api_key", "oidc_client_secret"}
_POLL_SECONDS = 0.2
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE)
# Threads that spin while they wait for each other make a fit many times slower on busy cores.
_THREADS = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}


class Supervisor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.stopping = threading.Event()

    def run(self, job_id: str) -> None:
        """Return once the job has ended, however many attempts and outages that takes."""
        while not self.stopping.is_set():
            try:
                self._store.volume.check_writable()  # or a full disk would use up the attempts
                attempt = Attempt.begin(self._store, job_id)
                if attempt is None:
                    return
                if not self._run_attempt(attempt):
                    return
            except STORAGE_FAULTS as error:
                log.error("job waits for storage", error=error, job=job_id)
                self.stopping.wait(1)
        # Anything but an Exception leaves the job with DBOS as unfinished, to be run again.
        raise SystemExit

    def _run_attempt(self, attempt: Attempt) -> bool:
        """Return whether the job needs another attempt."""
        if attempt.job.attempt > MAX_ATTEMPTS:
            attempt.fail(
                InputError(
                    "job_interrupted",
                    f"The job was interrupted {MAX_ATTEMPTS} times. Most often the machine ran "
                    "out of memory or disk space: free some, or use fewer rows or features.",
                )
            )
            return False
        log.info(
            "job started", job=attempt.job.id, kind=attempt.job.kind, attempt=attempt.job.attempt
        )
        # -P keeps the working directory off the path; a new session keeps Ctrl-C to the worker.
        command = [sys.executable, "-P", "-m", "service.jobs.child", attempt.job.id]
        withheld = {f"EVENHAND_{name.upper()}" for name in _WITHHELD}
        environment = {name: v for name, v in os.environ.items() if name.upper() not in withheld}
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=_THREADS | environment, start_new_session=True
        ) as child:
            try:
                self._instruct(child, attempt)
                self._watch(child, attempt)
            finally:
                child.kill()
        if self.stopping.is_set():
            attempt.hand_back()
            return True
        if -child.returncode in _CRASHES and (crash := KINDS[attempt.job.kind].crash):
            attempt.fail(crash)
        return attempt.is_current()

    def _instruct(self, child: subprocess.Popen[bytes], attempt: Attempt) -> None:
        settings = self._store.settings.model_dump(exclude=_WITHHELD)
        orders = {"settings": settings, "attempt": attempt.job.attempt}
        assert child.stdin is not None
        child.stdin.write(json.dumps(orders, default=_reveal).encode() + b"\n")
        child.stdin.flush()

    def _watch(self, child: subprocess.Popen[bytes], attempt: Attempt) -> None:
        """Return when the child has exited, or should be killed."""
        limit = self._store.settings.max_job_seconds
        deadline = time.monotonic() + limit
        while child.poll() is None and not self.stopping.wait(_POLL_SECONDS):
            # While the database is away the child computes on.
            with contextlib.suppress(*STORAGE_FAULTS):
                if time.monotonic() > deadline:
                    attempt.fail(
                        InputError(
                            "job_timed_out",
                            f"The job ran past the {limit:g} seconds that EVENHAND_MAX_JOB_SECONDS "
                            "allows. Use fewer rows or features, or raise that setting.",
                        )
                    )
                if not attempt.is_current():
                    return


def _reveal(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
