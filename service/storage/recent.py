"""A small reading of the database that requests share, so that they need no query each."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from service.storage.database import Database
from service.storage.postgresql import PROMPT

# How long another process's change can go unseen. This process's own are seen at once.
MAX_AGE_SECONDS = 0.25

T = TypeVar("T")


class Recent(Generic[T]):
    latest: T

    def __init__(self, database: Database, read: Callable[[Session], T]) -> None:
        self._database = database
        self._read = read
        self._read_at = -math.inf
        self._changes_seen = -1
        self._reading: asyncio.Task[None] | None = None

    async def get(self, *, max_age: float = MAX_AGE_SECONDS) -> T:
        oldest, changes = time.monotonic() - max_age, self._database.changes
        while self._read_at < oldest or self._changes_seen < changes:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(asyncio.to_thread(self._refresh))
            await asyncio.shield(self._reading)
        return self.latest

    def _refresh(self) -> None:
        began, changes = time.monotonic(), self._database.changes
        with self._database.reading(PROMPT) as session:
            self.latest = self._read(session)
        self._read_at, self._changes_seen = began, changes
