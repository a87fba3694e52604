"""The page that Local Law 144 has an employer publish. It names no applicant."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from fairness.audit import wording as say
from fairness.audit.ll144 import BiasAuditSummary, CategoryTable, ll144_summary
from fairness.audit.options import listed
from fairness.audit.sections import Column
from service.audits.reports import record
from service.audits.reports.grids import Grid
from service.audits.reports.page import TEMPLATES, framed
from service.audits.schemas import Audit, Layout

_BLANK = "To be completed before publishing"


def render_summary(audit: Audit, layout: Layout) -> str:
    if audit.cutoff:  # one that an earlier release stored does not say
        audit = replace(
            audit, cutoff=replace(audit.cutoff, at_median=audit.request["cutoff"] == "median")
        )
    summary = ll144_summary(audit)
    body = TEMPLATES.get_template("ll144.html").render(
        audit=audit,
        head=_head(audit, summary, layout),
        tables=[(table, _grid(audit, summary, table)) for table in summary.tables],
    )
    return framed(Markup(body), "Summary of bias audit", audit.source.name, audit)


def _head(audit: Audit, summary: BiasAuditSummary, layout: Layout) -> list[tuple[str, str]]:
    rows, periods = audit.rows, audit.tables[0].trend
    entries = {
        "Date of this audit": f"{audit.created_at:%Y-%m-%d}",
        "Distribution date": str(layout.distribution_date or _BLANK),
        "Independent auditor": layout.auditor or _BLANK,
        "Source of the data": layout.data_source or _BLANK,
        "Data audited": f"{audit.source.name} ({say.rows(audit.source.rows)})",
        "Period of the data": f"{periods[0].period} to {periods[-1].period}" if periods else "",
        "Applicants assessed": f"{rows.analyzed:,}",
        "In an unknown category": f"{summary.tables[-1].unknown:,}, by either column",
        "Counted as unknown": _listed(audit.request.get("unknown")),
        "Read as empty": _listed(audit.request.get("missing")),
        "Categories combined": _listed(audit.request.get("pool")),
        "Left out": f"{rows.total - rows.analyzed:,}, whose decision is empty or was ignored",
        "Counted as selected": dict(record.scope(audit))["Favorable when"],
        "Notes on the file": " ".join(audit.source.notes),
    }
    return [(name, text) for name, text in entries.items() if text]


def _listed(values: Any) -> str:
    """In full, since the public cannot see the request that took categories out of the tables."""
    if isinstance(values, dict):
        return "; ".join(
            f"{name}: {text}" for name, own in values.items() if (text := _listed(own))
        )
    return ", ".join(map(str, listed(values)))


def _grid(audit: Audit, summary: BiasAuditSummary, table: CategoryTable) -> Grid:
    scoring = summary.measure == "scoring"
    columns = [
        Column("Category", "group", "group"),
        Column("Applicants", "applicants", "count"),
        Column("Beyond the median score" if scoring else "Selected", "selected", "count"),
        Column(f"{summary.measure.capitalize()} rate", "rate", "percent"),
        Column("Impact ratio", "ratio", "written"),
    ]
    rows, limit = [], audit.min_impact_ratio
    for each in table.categories:
        ratio = "Set aside" if each.set_aside else None
        if each.impact_ratio is not None:
            ratio = say.ratio(round(each.impact_ratio, 12), limit, digits=3)
        rows.append(vars(each) | {"ratio": ratio})
    return Grid(say.columns(table.sensitive), columns, rows, limit=limit, alpha=0)
