"""The Excel report."""

import io

from service.audits.reports.record import SEVERITIES
from service.audits.reports.workbook import Writer
from service.searches.reports import grids, record
from service.searches.schemas import Search


def render_workbook(search: Search) -> bytes:
    output = io.BytesIO()
    with Writer(output, record.TITLE, search, search.sensitive) as writer:
        writer.text_sheet(
            "Summary",
            {
                record.TITLE: record.scope(search),
                "Findings": [(SEVERITIES[each.severity], each.message) for each in search.findings],
                "What this search cannot show": record.LIMITS,
            },
        )
        frontier = grids.candidates(search, frontier_only=True)
        for grid in (*grids.confirmation(search), frontier, grids.candidates(search)):
            writer.grid_sheet([grid])
        writer.text_sheet(
            "Record",
            {
                "What was tried": record.space(search),
                "Methods": record.METHODS,
                "Record": record.provenance(search),
            },
        )
    return output.getvalue()
