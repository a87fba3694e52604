"""Group commit: requests that arrive while the disk is busy share the next transaction."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress

from service.decisions.entries import Entry, append
from service.decisions.idempotency import RetryKey, claim
from service.kit.errors import ConflictError, UnavailableError
from service.kit.logs import log
from service.storage.database import Database

# A process that is not ready gets no traffic, so a failure must expire for it to try again.
_FAILURE_KEPT_SECONDS = 2
# No timeout of the database's helps if the database itself has frozen.
_STUCK_SECONDS = 10
_MOST_GATHERING_ROUNDS = 3
# Turns of the loop in which a caller gets its answer, and its next request is read and decided.
_TURNS_TO_ARRIVE = 3


@dataclass(slots=True)
class _Waiting:
    entries: list[Entry]
    key: RetryKey | None
    committed: asyncio.Future[bool | None]


def _unavailable() -> UnavailableError:
    detail = "The decision log cannot be written, so no decision is given. Try again shortly."
    return UnavailableError("log_unavailable", detail)


class LogWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A thread of its own, so that slow uploads and audits never hold up a commit.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="decision-log")
        self._waiting: list[_Waiting] = []
        self._flushing: asyncio.Task[None] | None = None
        self._failing_until = 0.0
        self._stuck_at = math.inf

    @property
    def is_failing(self) -> bool:
        """Whether the latest commit failed, a moment ago, or does not end."""
        return not self._failing_until <= time.monotonic() < self._stuck_at

    async def commit(self, entries: list[Entry], key: RetryKey | None) -> None:
        """Return once the entries are on disk. If `key` was used, store nothing and refuse."""
        if time.monotonic() >= self._stuck_at:
            raise _unavailable()
        waiting = _Waiting(entries, key, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        if self._flushing is None or self._flushing.done():
            self._flushing = asyncio.create_task(self._flush())
        stored = await waiting.committed
        if stored is None:
            raise _unavailable()
        if not stored:
            raise ConflictError("idempotency_key_reused", "This Idempotency-Key has been used.")

    async def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            await self._gather()
            group, self._waiting = self._waiting, []
            if self.is_failing:  # and so it is, until this try succeeds
                self._failing_until = math.inf
            self._stuck_at = time.monotonic() + _STUCK_SECONDS
            try:
                stored = await loop.run_in_executor(self._thread, self._write, group)
            except Exception as error:
                log.error("decision log unavailable", error=error)
                stored = None
            self._stuck_at = math.inf
            self._failing_until = time.monotonic() + _FAILURE_KEPT_SECONDS if stored is None else 0
            for index, waiting in enumerate(group):
                if not waiting.committed.cancelled():
                    waiting.committed.set_result(None if stored is None else stored[index])

    async def _gather(self) -> None:
        """Let requests that have already arrived join the commit. An idle server waits for none."""
        for _ in range(_MOST_GATHERING_ROUNDS):
            before = len(self._waiting)
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)
            if len(self._waiting) == before:
                return

    def _write(self, group: list[_Waiting]) -> list[bool]:
        with self._database.prompt_writer.begin() as connection:
            stored = claim(connection, [waiting.key for waiting in group])
            fresh = compress(group, stored)
            append(connection, [entry for waiting in fresh for entry in waiting.entries])
        return stored
