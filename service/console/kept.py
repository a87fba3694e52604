"""A form's state between a POST and the page that it redirects to.

Choices travel in the address, so Back, a reload and signing in keep them. Whatever may be about an
applicant (a search, a trial, an error, a result) waits in a cookie, which the address only names.
"""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from time import time_ns
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from service.console import cookies
from service.console.forms import Fields

# Proxies commonly refuse an address, or all cookies together, past 8 KB.
LONGEST_ADDRESS, _LARGEST_COOKIE, _ALL_COOKIES = 4_000, 3_900, 6_000
_PREFIX, _SECONDS = "evenhand_kept_", 3_600
_NEVER_KEPT = ("token", "key", "refresh", "confirmed", "kept")


def carry(
    request: Request, path: str, fields: Fields, *, personal: bool = False, **state: Any
) -> Response | None:
    """Redirect to `path` with the fields and the state, unless they are too large for that."""
    fields = [(name, value) for name, value in fields if name not in _NEVER_KEPT]
    if personal or len(urlencode(fields)) > LONGEST_ADDRESS:
        fields, state["fields"] = [], fields
    name, state = new_name(), {key: value for key, value in state.items() if value}
    if state:
        fields.append(("kept", name))
    response = RedirectResponse(f"{path}?{urlencode(fields)}" if fields else path, 303)
    return response if not state or keep(request, response, name, state) else None


def new_name() -> str:
    """Names sort by age."""
    return f"{time_ns():x}"


def keep(request: Request, response: Response, name: str, state: dict[str, Any]) -> bool:
    """Put the state in a cookie, and say whether it fitted."""
    content = urlsafe_b64encode(zlib.compress(json.dumps(state).encode())).decode()
    content = f"{cookies.signature(request, _PREFIX + content)}.{content}"
    if len(content) > _LARGEST_COOKIE:
        return False
    forget(request, response, room=_ALL_COOKIES - len(content))
    cookies.put(request, response, _PREFIX + name, content, _SECONDS)
    return True


def drop(request: Request, response: Response, name: str) -> None:
    cookies.put(request, response, _PREFIX + name, "", 0)


def recall(request: Request, name: str) -> dict[str, Any] | None:
    signature, _, content = request.cookies.get(_PREFIX + name, "").partition(".")
    if not cookies.matches(signature, cookies.signature(request, _PREFIX + content)):
        return None
    return dict(json.loads(zlib.decompress(urlsafe_b64decode(content))))


def forget(request: Request, response: Response, *, room: int = 0) -> None:
    """Drop the oldest states, until the rest fit in `room` bytes."""
    for name, content in sorted(request.cookies.items(), reverse=True):
        if name.startswith(_PREFIX) and (room := room - len(name) - len(content)) < 0:
            cookies.put(request, response, name, "", 0)
