"""The HTML report, and its body for pages that embed it."""

from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairness.audit import wording
from fairness.audit.results import AuditTable
from service.audits.reports import charts, grids, record
from service.audits.schemas import Audit
from service.kit.display import shown_in_page

# Every rule is scoped to `.audit`, so the console can load it beside its own.
_BODY_CSS = (files(__package__) / "templates" / "sections.css").read_text(encoding="utf-8")

_MOST_STRATA_CHARTS = 2


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=shown_in_page,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"say": wording, "record": record, "overview": grids.overview}


@dataclass(frozen=True)
class Section:
    """One table of an audit, with its grids and the charts that go above each, by title."""

    table: AuditTable
    grids: dict[str, grids.Grid]
    charts: dict[str, list[charts.Chart]]


def render_page(audit: Audit) -> str:
    """One page that needs nothing else, and prints on A4 or Letter."""
    template = _TEMPLATES.get_template("report.html")
    return template.render(audit=audit, body=render_body(audit), body_css=Markup(_BODY_CSS))


def render_body(audit: Audit) -> Markup:
    """Everything below the title, in a `<div class="audit">` with headings from `<h2>` down."""
    sections = [_section(audit, table) for table in audit.tables]
    return Markup(_TEMPLATES.get_template("sections.html").render(audit=audit, sections=sections))


def _section(audit: Audit, table: AuditTable) -> Section:
    levels = audit.min_impact_ratio, audit.confidence
    largest = sorted(
        (g for g in table.groups if g.stratified and g.stratified.strata), key=lambda g: -g.rows
    )
    trend = charts.trend_chart(table, *levels)
    drawn = {
        "Groups": [charts.gaps_chart(table, *levels)] if table.groups else [],
        "Like for like": [charts.strata_chart(table, g) for g in largest[:_MOST_STRATA_CHARTS]],
        "Trend": [trend] if trend else [],
    }
    return Section(table, grids.grids(audit, table), drawn)
