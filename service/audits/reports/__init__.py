"""An audit as people read it. `grids` and `record` say what; the other modules say how."""

from typing import Literal

from service.audits.reports.ll144 import render_summary
from service.audits.reports.page import render_page
from service.audits.schemas import Audit, Layout

ReportFormat = Literal["html", "xlsx"]

MEDIA_TYPES: dict[ReportFormat, str] = {
    "html": "text/html",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def render_report(audit: Audit, kind: ReportFormat, layout: Layout | None = None) -> bytes:
    if layout:
        layout.check(kind)
        if layout.layout:
            return render_summary(audit, layout).encode()
    if kind == "xlsx":
        from service.audits.reports.workbook import render_workbook

        return render_workbook(audit)
    return render_page(audit).encode()
