"""Gives each request an id, a line in the log and a place in the metrics."""

import random
import re
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.kit.logs import log, request_id
from service.web.metrics import Metrics

_HEADER = b"x-request-id"
_SAFE_ID = re.compile(rb"[\w.:-]{1,128}")


class RequestObserver:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = next((value for name, value in scope["headers"] if name == _HEADER), b"")
        identifier = given if _SAFE_ID.fullmatch(given) else random.randbytes(8).hex().encode()
        request_id.set(identifier.decode())
        began, status = time.perf_counter(), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [(_HEADER, identifier), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            self._observe(scope, status, time.perf_counter() - began)

    def _observe(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, not the path or query, which can hold an applicant's id.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        caller = scope.get("caller")
        self._metrics.count_request(method, route, status, seconds)
        log.info(
            "request",
            method=method,
            route=route,
            status=status,
            milliseconds=round(seconds * 1000, 1),
            caller=caller and caller.name,
        )
