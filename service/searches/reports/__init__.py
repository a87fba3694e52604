"""A search as counsel files it, in the frame of the audit's report."""

from service.audits.reports import ReportFormat
from service.searches.reports.page import render_page
from service.searches.schemas import Search


def render_report(search: Search, kind: ReportFormat) -> bytes:
    if kind == "xlsx":
        from service.searches.reports.workbook import render_workbook

        return render_workbook(search)
    return render_page(search).encode()
