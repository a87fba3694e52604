"""The checks that every route makes before it reads a byte of the body."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fairness.core.errors import InputError, listing, quote
from service.kit.errors import ForbiddenError, UnauthenticatedError
from service.kit.settings import is_loopback
from service.storage.store import Store
from service.web.bodies import bounded, header
from service.web.parts import part
from service.web.problems import Problem, answer_with_problem
from service.web.roles import LOCAL, Caller, Gate, Role

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

ROLES = "x-roles"
SECURITY_SCHEME = "key"
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"via", b"x-real-ip", b"x-original-", b"x-envoy-")


def allow(*roles: Role) -> dict[str, Any]:
    """A route's `openapi_extra`: the roles besides admin that may call it."""
    return {ROLES: [Role.ADMIN, *roles], "security": [{SECURITY_SCHEME: []}]}


ADMIN_ONLY = allow()
ANY_ROLE = allow(Role.PREDICTOR, Role.AUDITOR, Role.REVIEWER, Role.APPROVER)
PUBLIC: dict[str, Any] = {ROLES: None}


class GuardedRoute(APIRoute):
    """A route that enforces the roles it documents. One that names none fails at start."""

    def get_route_handler(self) -> Handler:
        handle = self.admitted_handler()
        roles = (self.openapi_extra or {})[ROLES]
        is_form = bool(self.body_field and isinstance(self.body_field.field_info, params.Form))

        async def guarded(request: Request) -> Response:
            try:
                if roles is not None:
                    request.scope["caller"] = await self._admit(request, roles)
                if request.scope["query_string"] and self.path.startswith("/v1/"):
                    self._check_query(request)
                limits = part(request, Store).settings
                return await handle(bounded(request, limits, is_form=is_form))
            except Exception as error:
                return await self.refuse(request, _unwrapped(error))

        return guarded

    def admitted_handler(self) -> Handler:
        return super().get_route_handler()

    async def _admit(self, request: Request, roles: list[Role]) -> Caller:
        gate = part(request, Gate)
        if not await gate.required():
            _check_local(request)
            return LOCAL
        caller = await self.identify(request, gate)
        if not caller.has_any(roles):
            raise ForbiddenError(
                "forbidden",
                f"This needs the role {' or '.join(roles)}; "
                f"{quote(caller.name)} has the role {' and '.join(caller.roles)}.",
            )
        return caller

    def _check_query(self, request: Request) -> None:
        """If it were ignored, `?version=2` on a delete would remove the whole model."""
        fields = get_flat_params(self.dependant)
        known = [field.alias for field in fields if field.alias not in self.param_convertors]
        for name in request.query_params:
            if name not in known:
                takes = f"takes {listing(known)}" if known else "takes none"
                detail = f"{quote(name)} is not a query parameter of this route, which {takes}."
                raise InputError("invalid_request", detail, name)

    def identify(self, request: Request, gate: Gate) -> Awaitable[Caller]:
        scheme, _, secret = (header(request, b"authorization") or "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise UnauthenticatedError("key_required", "Send `Authorization: Bearer KEY`.")
        return gate.caller(secret.strip())

    async def refuse(self, request: Request, error: Exception) -> Response:
        return await answer_with_problem(request, error)


def _unwrapped(error: Exception) -> Exception:
    """FastAPI turns whatever reading the body raises into a bare 400; take the cause back."""
    cause = error.__cause__
    hidden = isinstance(error, HTTPException) and isinstance(cause, InputError | OSError)
    return cause if hidden and isinstance(cause, Exception) else error


def _check_local(request: Request) -> None:
    """With no keys, keep out other machines and web pages open in this machine's browser."""
    host, client = header(request, b"host") or "", request.scope.get("client")
    if not (client and _is_local(host, client[0])) or _came_through_proxy(request):
        raise ForbiddenError(
            "host_not_allowed",
            "With no keys, Evenhand answers only on localhost, and through no proxy. "
            "Run `evenhand keys create` to serve other names and machines.",
        )
    origin = header(request, b"origin")
    if origin is not None and origin.partition("://")[2] != host:
        raise ForbiddenError("origin_not_allowed", f"A page at {quote(origin)} may not call this.")


def _came_through_proxy(request: Request) -> bool:
    """A bare `proxy_pass` in nginx adds no header, but it speaks HTTP/1.0."""
    return request.scope["http_version"] == "1.0" or any(
        name.startswith(_PROXY_HEADERS) for name, _ in request.scope["headers"]
    )


@lru_cache(maxsize=64)
def _is_local(host_header: str, client_address: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "") and is_loopback(
            client_address
        )
    except ValueError:
        return False


def api_router(tag: str, route_class: type[GuardedRoute] = GuardedRoute) -> APIRouter:
    return APIRouter(
        tags=[tag],
        route_class=route_class,
        strict_content_type=False,
        responses={
            "4XX": {"model": Problem, "description": "The request was refused."},
            503: {"model": Problem, "description": "Storage or a model file is unavailable."},
        },
    )
