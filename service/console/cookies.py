"""What a browser holds: its key, and the secret that its forms are signed with.

The server keeps no session. Every request is checked against the keys themselves, so any API
process can answer it, and a revoked key is signed out at once.
"""

import hmac
import secrets
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from service.kit.errors import ForbiddenError

_KEY, _SECRET = "evenhand_key", "evenhand_forms"
_SIGNED_IN_SECONDS = 12 * 3600


def key_of(request: Request) -> str:
    return unquote(request.cookies.get(_KEY, ""))


def remember_key(request: Request, response: Response, key: str) -> None:
    put(request, response, _KEY, quote(key, safe=""), _SIGNED_IN_SECONDS)


def forget_key(request: Request, response: Response) -> None:
    put(request, response, _KEY, "", 0)


def form_token(request: Request) -> str:
    """It covers the key too, so whoever plants a secret still cannot sign a form."""
    return signature(request, key_of(request))


def signature(request: Request, text: str) -> str:
    if not (secret := request.cookies.get(_SECRET) or getattr(request.state, "new_secret", "")):
        secret = request.state.new_secret = secrets.token_urlsafe(32)
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def remember_secret(request: Request, response: Response) -> None:
    if secret := getattr(request.state, "new_secret", None):
        put(request, response, _SECRET, secret, None)


def check_same_site(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise ForbiddenError("foreign_form", "Another site sent this form, so nothing was changed.")


def check_token(request: Request, given: str) -> None:
    """Signing in and out need no key's token, so they work from a tab of an earlier sign-in."""
    keyless = request.url.path in ("/sign-in", "/sign-out") and matches(
        given, signature(request, "")
    )
    if not (keyless or matches(given, request.state.token)):
        raise ForbiddenError(
            "stale_form",
            "This form is out of date, so nothing was changed. Go back, reload the page and try "
            "again. The console needs cookies.",
        )


def put(request: Request, response: Response, name: str, value: str, age: int | None) -> None:
    # Any caller may claim HTTPS here, since the claim only makes its own cookie stricter.
    claims = (str(request.url), *map(request.headers.get, ("x-forwarded-proto", "origin")))
    secure = any((claim or "").startswith("https") for claim in claims)
    response.set_cookie(name, value, age, secure=secure, httponly=True, samesite="lax")
