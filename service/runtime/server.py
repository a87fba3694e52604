"""Running the API, and a worker beside it, until a signal asks for a stop."""

import gc
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from types import FrameType

import uvicorn

from service.jobs.worker import working
from service.kit.errors import ConflictError
from service.kit.logs import log
from service.kit.settings import Settings
from service.monitoring.alerts import watch_models
from service.runtime.app import create_app
from service.runtime.housekeeping import clear_up_after_jobs, keep_house
from service.runtime.protocol import OnePacketProtocol
from service.schedules.running import start_due_audits
from service.storage.store import Store

# Below the ten seconds that Docker waits before it kills.
_DRAIN_SECONDS = 8
# Above a balancer's usual 60, or it would send requests down connections that are closing.
_KEEP_ALIVE_SECONDS = 75
# A prediction takes the GIL some thirty times, and beside busy threads waits this long for each.
_TURN_SECONDS = 0.001


class _Server(uvicorn.Server):
    def __init__(self, store: Store) -> None:
        self._stopping = threading.Event()
        config = uvicorn.Config(
            create_app(store, self._stopping),
            log_config=None,
            access_log=False,
            server_header=False,
            http=OnePacketProtocol,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._stopping.set()
        super().handle_exit(sig, frame)

    def stop(self) -> None:
        """For signals that come before Uvicorn listens for them, or that it raises again after."""
        self.should_exit = True


def listen(settings: Settings) -> socket.socket:
    """Take the port before anything else, so that a clash is reported before any work is done."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        # `::` means every address, and Docker forwards a published port over IPv4.
        both = settings.host == "::" and socket.has_dualstack_ipv6()
        address = settings.host, settings.port
        return socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=both)
    except OSError as error:
        detail = f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}."
        raise ConflictError("cannot_listen", f"{detail} Choose another with --port.") from error


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(store: Store, listener: socket.socket, before_serving: Callable[[], None]) -> None:
    """`before_serving` runs once the worker is up; callers wait in the port's queue meanwhile."""
    # Uploads spool to the volume, since a container's own temporary folder may be tiny.
    tempfile.tempdir = str(store.volume.scratch)
    server = _Server(store)
    _on_stop_signal(server.stop)
    with ExitStack() as running, suppress(KeyboardInterrupt):
        running.enter_context(store.volume.occupied())
        if not store.settings.no_worker:
            running.enter_context(_working(store))
        _on_stop_signal(_interrupt)  # preparing the demo takes a while
        if server.should_exit:
            _interrupt()
        before_serving()
        _on_stop_signal(server.stop)
        log.info("serving", address=address_of(listener))
        gc.freeze()  # or each full collection would walk every imported module
        sys.setswitchinterval(_TURN_SECONDS)
        server.run([listener])
    store.database.close()
    log.info("stopped")


def work(store: Store) -> None:
    stop = threading.Event()
    _on_stop_signal(stop.set)
    with store.volume.occupied(), _working(store):
        stop.wait()
    store.database.close()
    log.info("stopped")


def _working(store: Store) -> AbstractContextManager[None]:
    return working(
        store,
        after_job=[clear_up_after_jobs, start_due_audits],
        every_minute=[keep_house, start_due_audits, watch_models],
    )


def _interrupt() -> None:
    raise KeyboardInterrupt


def _on_stop_signal(action: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())
