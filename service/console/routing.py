"""The console's routes: the API's checks, with a cookie for the session and pages for errors."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from fairness.core.errors import InputError
from service.access.door import Door
from service.console import cookies, kept
from service.console.forms import Fields
from service.console.rendering import render
from service.kit.errors import ForbiddenError, NotFoundError, TooLargeError, UnauthenticatedError
from service.kit.logs import request_id
from service.storage.store import Store
from service.web.bodies import SMALL_BYTES, bounded, read_apart
from service.web.parts import part
from service.web.problems import answer_with_problem, problem_from
from service.web.roles import Caller, Gate, Role
from service.web.routing import ROLES, GuardedRoute, Handler, allow

F = TypeVar("F", bound=Callable[..., Any])

AUDITORS = allow(Role.AUDITOR)
PREDICTORS = allow(Role.PREDICTOR)

_PERSONAL = "x-personal"
_MOST_FIELDS = 50_000
_MOST_ESCAPES = 1_000_000  # each takes fifty bytes to read
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


class ConsoleRoute(GuardedRoute):
    def get_route_handler(self) -> Handler:
        guarded = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                if request.method == "POST":
                    cookies.check_same_site(request)
                request.state.token = cookies.form_token(request)
                response = await guarded(request)
            except ForbiddenError as error:
                response = await self.refuse(request, error)
            cookies.remember_secret(request, response)
            return _protected(response)

        return handle

    def identify(self, request: Request, gate: Gate) -> Awaitable[Caller]:
        return part(request, Door).signed_in(cookies.session_of(request))

    async def refuse(self, request: Request, error: Exception) -> Response:
        if isinstance(error, UnauthenticatedError):
            return await _sign_in_and_return(request)
        if getattr(error, "code", "") == "dataset_not_found" and "like" in request.query_params:
            # Earlier settings outlive their file, so ask for another.
            chooser = request.url.path.rpartition("/")[0]
            return redirect(chooser, like=request.query_params["like"], done="file_gone")
        return _problem_page(request, error)


async def _sign_in_and_return(request: Request) -> Response:
    """What was being filled in is there again afterwards."""
    path, fields = request.url.path, request.query_params.multi_items()
    if request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        limits = part(request, Store).settings
        with suppress(InputError, ClientDisconnect):
            fields = await posted_fields(bounded(request, limits, is_form=False))
    elif fields:
        return redirect("/sign-in", next=f"{path}?{urlencode(fields)}")
    response = kept.carry(request, path, fields, personal=is_personal(request)) or redirect(path)
    response.headers["location"] = f"/sign-in?{urlencode({'next': response.headers['location']})}"
    return response


async def posted_fields(request: Request) -> Fields:
    # Read here, not as a form parameter, so that the limit is that of JSON and not of an upload.
    body = await request.body()
    return _read_form(body) if len(body) <= SMALL_BYTES else await read_apart(_read_form, body)


def _read_form(body: bytes) -> Fields:
    if body.count(b"%") <= _MOST_ESCAPES:
        with suppress(ValueError):
            return parse_qsl(body.decode(errors="replace"), max_num_fields=_MOST_FIELDS)
    detail = f"A form may hold at most {_MOST_FIELDS:,} fields and {_MOST_ESCAPES:,} escaped bytes."
    raise TooLargeError("too_many_fields", detail)


def is_personal(request: Request) -> bool:
    return bool(request.scope["route"].openapi_extra.get(_PERSONAL))


def _protected(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _problem_page(request: Request, error: Exception) -> Response:
    problem = problem_from(error)
    values: dict[str, Any] = {"problem": problem, "request_id": request_id.get()}
    values["signing_in"] = request.url.path.startswith("/sign-in")
    return show(request, "problem.html", values, problem.status)


async def answer_unrouted(request: Request, error: Exception) -> Response:
    """An address with no route is a page for a browser, unless it is under the API."""
    wants_page = "text/html" in request.headers.get("accept", "")
    if not wants_page or request.scope["path"].startswith(("/v1/", "/v2/")):
        return await answer_with_problem(request, error)
    missing = NotFoundError("not_found", "There is no page at this address.")
    return _protected(_problem_page(request, missing))


router = APIRouter(route_class=ConsoleRoute, include_in_schema=False)


def page(path: str, roles: dict[str, Any]) -> Callable[[F], F]:
    return router.get(path, openapi_extra=roles)


def form_page(path: str, roles: dict[str, Any], *, personal: bool = False) -> Callable[[F], F]:
    """A page whose form is sent back to its own address, which never shows `personal` fields."""
    extra = roles | {_PERSONAL: personal}
    return router.api_route(path, methods=["GET", "POST"], openapi_extra=extra)


def action(path: str, roles: dict[str, Any]) -> Callable[[F], F]:
    return router.post(path, openapi_extra=roles)


def may(caller: Caller | None, path: str, method: str | None = None) -> bool:
    """Ask the route itself, so that what a page offers and what is allowed cannot differ."""
    for route in router.routes:
        assert isinstance(route, ConsoleRoute)
        if route.path_regex.match(path.partition("?")[0]) and method in (
            None,
            *(route.methods or ()),
        ):
            roles = (route.openapi_extra or {})[ROLES]
            return roles is None or (caller is not None and caller.has_any(roles))
    return False


def show(request: Request, template: str, values: Mapping[str, Any], status: int) -> Response:
    caller = request.scope.get("caller")
    frame = {
        "user": caller,
        "path": request.url.path,
        "token": getattr(request.state, "token", ""),
        "keyless_token": caller and cookies.signature(request, ""),
        "requires_approval": part(request, Store).settings.require_approval,
        "may": lambda address: may(caller, address),
    }
    return render(template, frame | dict(values), status)


def redirect(path: str, **query: str) -> Response:
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)
