"""Signing in, with a key or at the provider, and out again."""

import asyncio
import secrets
from typing import TYPE_CHECKING

from fastapi import Response

from fairness.core.errors import InputError
from service.access.door import Door
from service.access.sessions import begin_session, end_session
from service.console import cookies, kept
from service.console.routing import action, form_page, may, page, redirect
from service.console.visits import Visit
from service.kit.errors import ForbiddenError, NotFoundError, UnauthenticatedError
from service.web.parts import part
from service.web.roles import Caller
from service.web.routing import PUBLIC

if TYPE_CHECKING:
    from service.access.provider import Provider

_CALLBACK = "/sign-in/callback"


@form_page("/sign-in", PUBLIC)
async def sign_in(visit: Visit) -> Response:
    door, form = part(visit.request, Door), visit.form
    if not await door.required():
        return redirect("/")
    if visit.submitted:
        try:
            # Never a token, or a session would outlast it.
            caller = await door.keys.caller(form.trimmed("key") or "")
        except UnauthenticatedError as error:
            form.error = InputError(error.code, error.detail, "key")
        else:
            return await asyncio.to_thread(_enter, visit, caller, form.text("next") or "/")
    return visit.show("sign_in.html", has_provider=door.provider is not None)


# A link leads here, since the content policy keeps a form from ending at another site.
@page("/sign-in/provider", PUBLIC)
async def go_to_provider(visit: Visit) -> Response:
    request, name = visit.request, kept.new_name()
    scheme = "https" if cookies.is_https(request) else "http"
    state = f"{name}.{secrets.token_urlsafe(32)}"
    address, flow = await _provider(visit).begin(
        f"{scheme}://{request.url.netloc}{_CALLBACK}", state
    )
    response, wanted = redirect(address), visit.form.text("next") or "/"
    for onward in (wanted, wanted.partition("?")[0], "/"):  # the longest that a cookie can hold
        if kept.keep(request, response, name, {"state": state, "flow": flow, "next": onward}):
            break
    return response


@page(_CALLBACK, PUBLIC)
async def return_from_provider(visit: Visit) -> Response:
    provider, request, form = _provider(visit), visit.request, visit.form
    if not (code := form.text("code")):  # some providers send no state with a refusal
        raise ForbiddenError("sign_in_refused", "The provider did not sign you in.")
    state = form.text("state") or ""
    name = state.partition(".")[0]
    begun = kept.recall(request, name) or {}
    if "state" not in begun or not cookies.matches(state, begun["state"]):
        detail = "This sign-in is out of date, or began in another browser. Sign in again."
        raise ForbiddenError("stale_sign_in", detail)
    try:
        claims = await provider.finish(code, begun["flow"])
    except UnauthenticatedError as error:
        # Or it would lead back to signing in, with no word of why.
        raise ForbiddenError(error.code, error.detail) from None
    caller, groups = await part(request, Door).person(claims)
    response = await asyncio.to_thread(_enter, visit, caller, begun["next"], groups)
    kept.drop(request, response, name)
    return response


@action("/sign-out", PUBLIC)
def sign_out(visit: Visit) -> Response:
    _leave(visit)
    response = redirect("/sign-in")
    cookies.forget_session(visit.request, response)
    kept.forget(visit.request, response)
    return response


def _provider(visit: Visit) -> "Provider":
    if provider := part(visit.request, Door).provider:
        return provider
    raise NotFoundError("not_found", "This server has no sign-on. Sign in with a key.")


def _enter(visit: Visit, caller: Caller, wanted: str, groups: list[str] | None = None) -> Response:
    _leave(visit)
    # Only one of the console's own pages, so that a link cannot lead elsewhere.
    response = redirect(wanted if may(caller, wanted, "GET") else "/")
    cookies.remember_session(visit.request, response, begin_session(visit.store, caller, groups))
    return response


def _leave(visit: Visit) -> None:
    if secret := cookies.session_of(visit.request):
        end_session(visit.store, secret)
