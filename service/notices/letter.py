"""A notice as a page to print, which needs nothing else."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from service.kit.templating import templates_of
from service.notices.schemas import DecisionNotice

_TEMPLATE = templates_of("service.notices").get_template("notice.html")
_STYLE = Markup(
    "body { font: 12pt/1.5 system-ui, sans-serif; max-width: 38em; margin: 3em auto; "
    "padding: 0 1em; overflow-wrap: anywhere } li { margin: .5em 0 } small { color: #555 }"
)
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
_POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; frame-ancestors 'none'"


def letter(notice: DecisionNotice) -> Response:
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}
    return HTMLResponse(_TEMPLATE.render(notice=notice, style=_STYLE), headers=headers)
