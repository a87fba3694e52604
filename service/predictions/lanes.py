"""Where a request is decided, so that a light one never waits behind a heavy one."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

# Up to here deciding takes less time than a hand-over to a thread.
_MOST_RECORDS_INLINE = 8
_MOST_SECONDS_INLINE = 0.004
_MOST_RECORDS_LIGHT = 500
# Explaining one record can take as long as deciding this many.
_EXPLANATION_WEIGHT = 50


@dataclass
class Pace:
    """What a version's latest explanations cost, which ranges from microseconds to seconds."""

    seconds_each: float = math.inf

    def keep(self, records: int, work: Callable[..., T], *given: Any) -> T:
        began = time.thread_time()
        result = work(*given)
        self.seconds_each = (time.thread_time() - began) / records
        return result


class Lanes:
    """Apart from the loop's own threads, on which every request's key and version are read."""

    def __init__(self) -> None:
        self._light = ThreadPoolExecutor(4, thread_name_prefix="light-requests")
        self._heavy = ThreadPoolExecutor(1, thread_name_prefix="heavy-requests")
        # Held until the answer is logged. A second at work would slow that commit, which is shared.
        self.heavy_turn = asyncio.Lock()

    async def run(self, records: int, work: Callable[..., T], *given: Any) -> T:
        if records <= _MOST_RECORDS_INLINE:
            return work(*given)
        return await self._apart(is_heavy(records, False), work, *given)

    async def explain(self, records: int, pace: Pace, work: Callable[..., T], *given: Any) -> T:
        if records > _MOST_RECORDS_INLINE:
            return await self._apart(is_heavy(records, True), work, *given)
        if records * pace.seconds_each <= _MOST_SECONDS_INLINE:
            return pace.keep(records, work, *given)
        return await self._apart(False, pace.keep, records, work, *given)

    def _apart(self, heavy: bool, work: Callable[..., T], *given: Any) -> asyncio.Future[T]:
        threads = self._heavy if heavy else self._light
        return asyncio.get_running_loop().run_in_executor(threads, work, *given)


def is_heavy(records: int, explain: bool) -> bool:
    return records * (_EXPLANATION_WEIGHT if explain else 1) > _MOST_RECORDS_LIGHT
