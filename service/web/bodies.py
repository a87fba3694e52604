"""Request bodies: bounded in size, and JSON whatever the content type claims."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from fairness.core.errors import InputError
from service.kit.errors import TooLargeError
from service.kit.settings import Limits
from service.web.large_json import read_large

T = TypeVar("T")

# Whatever a body up to this size holds, it is read in a moment.
SMALL_BYTES = 2**16
_READERS = ThreadPoolExecutor(2, thread_name_prefix="large-bodies")


async def read_apart(read: Callable[..., T], *given: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_READERS, read, *given)


class _JsonRequest(Request):
    limits: Limits

    async def body(self) -> bytes:
        # Starlette reads through an asynchronous generator, which the event loop must track.
        if not hasattr(self, "_body"):
            parts, more = [], True
            while more:
                message = await self.receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                parts.append(message.get("body", b""))
                more = message.get("more_body", False)
            self._body = b"".join(parts)
        return self._body

    async def json(self) -> Any:
        # Unlike the standard parser, this one refuses lone surrogates and very deep nesting.
        try:
            if len(body := await self.body()) <= SMALL_BYTES:
                return from_json(body)
            schema = self.scope["route"].body_field.field_info.annotation
            unlimited = getattr(schema, "unlimited", None)
            return await read_apart(read_large, body, self.limits, unlimited)
        except InputError:
            raise
        except ValueError as error:
            raise InputError("invalid_json", f"The body is not valid JSON: {error}.") from None


def header(request: Request, name: bytes) -> str | None:
    """`request.headers.get`, without the exception that it raises for each absent header."""
    for key, value in request.scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return None


def bounded(request: Request, limits: Limits, *, is_form: bool) -> Request:
    """Wrap a request so that reading past its limit raises, before the rest arrives."""
    setting = "max_upload_bytes" if is_form else "max_json_bytes"
    limit: int = getattr(limits, setting)
    received = 0

    def check(size: int) -> None:
        if size > limit:
            raise TooLargeError(
                "body_too_large",
                f"The request is larger than the {limit:,} bytes that "
                f"EVENHAND_{setting.upper()} allows. Send less, or raise that setting.",
            )

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(header(request, b"content-length") or 0))
    if is_form:
        return Request(request.scope, receive)
    # `curl -d` calls JSON a form and Triton's client sends no type, so the type is dropped.
    headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
    request.scope["headers"] = headers
    wrapped = _JsonRequest(request.scope, receive)
    wrapped.limits = limits
    return wrapped
