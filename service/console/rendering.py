"""The templates, and the static files that they link to."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from itertools import cycle
from typing import Any

from markupsafe import Markup, escape
from starlette.responses import HTMLResponse, Response

from service.console import formats, plots, vocabulary
from service.console.forms import control_at
from service.kit.templating import templates_of
from service.web.roles import DEMO, LOCAL

ASSETS = {
    **{file.name: file for file in (files("service.console") / "static").iterdir()},
    "charts.css": files("service.kit") / "templates" / "charts.css",
    "audit.css": files("service.audits.reports") / "templates" / "sections.css",
}


@cache
def _asset_address(name: str) -> str:
    """It changes with the content, so a browser may keep the file for good."""
    return f"/static/{name}?v={hashlib.sha256(ASSETS[name].read_bytes()).hexdigest()[:12]}"


def _titled_cells(rows: Markup, titles: list[str]) -> Markup:
    """Give each cell its column's title, which a narrow screen shows above it."""
    names = cycle(escape(title.lstrip("#")) for title in titles)
    return Markup(re.sub("<td", lambda _: f'<td data-title="{next(names)}"', rows))


_TEMPLATES = templates_of("service.console")
_TEMPLATES.filters |= formats.FILTERS | {"titled_cells": _titled_cells}
_TEMPLATES.tests["tuning"] = lambda name: name.startswith("learner_options.")
_TEMPLATES.globals |= {
    "asset": _asset_address,
    "control_at": control_at,
    "words": vocabulary,
    "plots": plots,
    "DEMO": DEMO,
    "LOCAL": LOCAL,
    "VERSION": version("evenhand"),
}


def render(template: str, values: Mapping[str, Any], status: int) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), status)
