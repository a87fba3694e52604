"""Where a request is decided, so that a light one never waits behind a heavy one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

# Up to here deciding takes less time than a hand-over to a thread.
_MOST_RECORDS_INLINE = 8
_MOST_RECORDS_LIGHT = 500
# Explaining one record can take as long as deciding this many.
_EXPLANATION_WEIGHT = 50


class Lanes:
    """Apart from the loop's own threads, on which every request's key and version are read."""

    def __init__(self) -> None:
        self._light = ThreadPoolExecutor(4, thread_name_prefix="light-requests")
        self._heavy = ThreadPoolExecutor(1, thread_name_prefix="heavy-requests")
        # Held until the answer is logged. A second at work would slow that commit, which is shared.
        self.heavy_turn = asyncio.Lock()

    async def run(self, records: int, explain: bool, work: Callable[..., T], *given: Any) -> T:
        if records <= _MOST_RECORDS_INLINE and not explain:
            return work(*given)
        threads = self._heavy if is_heavy(records, explain) else self._light
        return await asyncio.get_running_loop().run_in_executor(threads, work, *given)


def is_heavy(records: int, explain: bool) -> bool:
    return records * (_EXPLANATION_WEIGHT if explain else 1) > _MOST_RECORDS_LIGHT
