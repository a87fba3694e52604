"""The style sheets, the script and the icon."""

import mimetypes

from fastapi import Response

from fairness.core.errors import quote
from service.console.rendering import ASSETS
from service.console.routing import page
from service.kit.errors import NotFoundError
from service.web.routing import PUBLIC


@page("/static/{name}", PUBLIC)
def asset(name: str) -> Response:
    if name not in ASSETS:
        raise NotFoundError("not_found", f"There is no file {quote(name)}.")
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(ASSETS[name].read_bytes(), 200, headers, mimetypes.guess_type(name)[0])
