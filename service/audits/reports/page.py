"""The HTML report, and its body for pages that embed it."""

from collections.abc import Callable

from markupsafe import Markup

from fairness.audit import wording
from service.audits.reports import grids, record
from service.audits.schemas import Audit
from service.kit.templating import templates_of

TEMPLATES = templates_of("service.audits.reports")
TEMPLATES.globals |= {"say": wording, "record": record, "grids": grids}
TEMPLATES.filters["label"] = wording.label


def render_page(audit: Audit) -> str:
    return framed(render_body(audit), "Decision audit", audit.source.name, audit)


def framed(body: Markup, title: str, subject: str, filed: record.Filed) -> str:
    """One page that needs nothing else, and prints on A4 or Letter."""
    frame = TEMPLATES.get_template("report.html")
    return frame.render(body=body, title=title, subject=subject, filed=filed)


def render_body(audit: Audit, worded: Callable[[str], str] = str) -> Markup:
    """Everything below the title, in a `<div class="audit">` with headings from `<h2>` down."""
    return Markup(TEMPLATES.get_template("sections.html").render(audit=audit, worded=worded))
