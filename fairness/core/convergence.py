"""Carries word of a solver that stopped short up to the rule, from however deep in a fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WATCHERS: ContextVar[tuple[set[str], ...]] = ContextVar("watchers", default=())


def report_unconverged(*searches: str) -> None:
    """Each of `searches` names what was looked for, such as "the linear weights"."""
    for seen in _WATCHERS.get():
        seen.update(searches)


@contextmanager
def watch_solvers() -> Iterator[set[str]]:
    """Gather what is reported within the block."""
    seen: set[str] = set()
    token = _WATCHERS.set((*_WATCHERS.get(), seen))
    try:
        yield seen
    finally:
        _WATCHERS.reset(token)
