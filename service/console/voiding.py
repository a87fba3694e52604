"""The page that voids a batch or a selection."""

from collections.abc import Callable

from fastapi import Response

from service.console.controls import request_from
from service.console.routing import redirect
from service.console.visits import Visit
from service.decisions.schemas import Voiding, VoidRequest
from service.storage.store import Store
from service.web.roles import Caller

Void = Callable[[Store, str, VoidRequest, Caller], Voiding]


def void_page(visit: Visit, void: Void, origin: str, what: str) -> Response:
    back = visit.request.url.path.removesuffix("/void")
    if visit.submitted:
        with visit.form.catching():
            void(visit.store, origin, request_from(visit.form, VoidRequest), visit.caller)
            return redirect(back)
    return visit.show("void.html", what=what, back=back)
