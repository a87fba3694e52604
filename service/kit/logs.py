"""The process's own log: one JSON object a line, and never an applicant's data."""

import logging
import sys
import traceback
from contextvars import ContextVar

import structlog
from pydantic_core import to_json
from structlog.typing import EventDict

from service.kit.ids import now

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _as_json(_: object, level: str, event: EventDict) -> str:
    record = event.pop("_record", None)
    head = {"time": now(), "level": level, "logger": record.name if record else "evenhand"}
    event.pop("_from_structlog", None)
    if error := event.pop("error", None) or event.pop("exc_info", (None, None))[1]:
        event.update(_describe(error))
    head |= {"event": event.pop("event"), "request_id": request_id.get()}
    return to_json(head | dict(event), fallback=str).decode()


def _describe(error: BaseException) -> dict[str, object]:
    """An exception's type and place. Its message may quote the input, so it is left out."""
    cause = getattr(error, "orig", None) or error
    codes = (getattr(cause, name, None) for name in ("strerror", "sqlite_errorname", "sqlstate"))
    return {
        "error": type(cause).__qualname__,
        "reason": next(filter(None, codes), None),
        "traceback": [
            f"{frame.filename}:{frame.lineno} {frame.name}"
            for frame in traceback.extract_tb(error.__traceback__)
        ],
    }


# Straight to the stream: the `logging` module would add a tenth to the cost of a decision.
log = structlog.wrap_logger(structlog.WriteLogger(sys.stderr), processors=[_as_json]).bind()


def configure_logging() -> None:
    """Give the libraries' warnings and errors the same form."""
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[_as_json]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # DBOS adds a handler of its own unless it finds one.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
