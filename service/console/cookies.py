"""What a browser holds: its session's random id, and the secret that its forms are signed with."""

import hmac
import secrets

from starlette.requests import Request
from starlette.responses import Response

from service.access.sessions import LIFETIME
from service.kit.errors import ForbiddenError

_SESSION, _SECRET = "evenhand_session", "evenhand_forms"
_EARLIER = "evenhand_key"  # up to 0.2.0, the key itself


def session_of(request: Request) -> str:
    return request.cookies.get(_SESSION, "")


def remember_session(request: Request, response: Response, secret: str) -> None:
    put(request, response, _SESSION, secret, int(LIFETIME.total_seconds()))
    if _EARLIER in request.cookies:
        put(request, response, _EARLIER, "", 0)


def forget_session(request: Request, response: Response) -> None:
    put(request, response, _SESSION, "", 0)


def form_token(request: Request) -> str:
    """It covers the session too, so whoever plants a secret still cannot sign a form."""
    return signature(request, session_of(request))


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
    """Signing in and out need no session's token, so they work from a tab of an earlier sign-in."""
    keyless = request.url.path in ("/sign-in", "/sign-out") and matches(
        given, signature(request, "")
    )
    if not (keyless or matches(given, request.state.token)):
        raise ForbiddenError(
            "stale_form",
            "This form is out of date, so nothing was changed. Go back, reload the page and try "
            "again. The console needs cookies.",
        )


def is_https(request: Request) -> bool:
    # Any caller may claim HTTPS here, since the claim only makes its own sign-in stricter.
    claims = (str(request.url), *map(request.headers.get, ("x-forwarded-proto", "origin")))
    return any((claim or "").startswith("https") for claim in claims)


def put(request: Request, response: Response, name: str, value: str, age: int | None) -> None:
    response.set_cookie(name, value, age, secure=is_https(request), httponly=True, samesite="lax")
