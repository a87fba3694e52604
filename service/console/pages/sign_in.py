"""Signing in with a key, and out again."""

from fastapi import Response

from fairness.core.errors import InputError
from service.console import cookies, kept
from service.console.routing import action, form_page, may, redirect
from service.console.visits import Visit
from service.kit.errors import UnauthenticatedError
from service.web.parts import part
from service.web.roles import Gate
from service.web.routing import PUBLIC


@form_page("/sign-in", PUBLIC)
async def sign_in(visit: Visit) -> Response:
    keys, form = part(visit.request, Gate), visit.form
    if not await keys.required():
        return redirect("/")
    if visit.submitted:
        key, wanted = form.trimmed("key") or "", form.text("next") or "/"
        try:
            caller = await keys.caller(key)
        except UnauthenticatedError as error:
            form.error = InputError(error.code, error.detail, "key")
        else:
            # Only one of the console's own pages, so that a link cannot lead elsewhere.
            response = redirect(wanted if may(caller, wanted, "GET") else "/")
            cookies.remember_key(visit.request, response, key)
            return response
    return visit.show("sign_in.html")


@action("/sign-out", PUBLIC)
def sign_out(visit: Visit) -> Response:
    response = redirect("/sign-in")
    cookies.forget_key(visit.request, response)
    kept.forget(visit.request, response)
    return response
