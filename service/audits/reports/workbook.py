"""The Excel report. Figures are numbers, and users' text is never a formula or a link."""

import io
import math
from collections.abc import Sequence
from typing import Any, Self

from xlsxwriter import Workbook

from fairness.audit.sections import Column, Row
from service.audits.reports import record
from service.audits.reports.grids import Grid, grids, overview
from service.audits.schemas import Audit

_NUMBER_FORMATS = {
    "count": "#,##0",
    "percent": "0.0%",
    "ratio": "0.000",
    "decimal": "0.000",
    "fine": "0.0000",
    "tenths": "#,##0.0",
    "p": "[<0.0001]0.0E+00;0.0000",
    "score": "General",
    "amount": "#,##0.00##",
}
_HEADING = {"bold": True, "font_color": "white", "bg_color": "#1f4e79", "text_wrap": True}
_BELOW_LIMIT = {"bg_color": "#fcf3f1"}
_LINE_POINTS = 15
_TEXT_WIDTHS = 44, 110

# A heading, the kind of its cells, and one value for each row.
Field = tuple[str, str, list[Any]]


def render_workbook(audit: Audit) -> bytes:
    output = io.BytesIO()
    sensitive, fractional = audit.tables[-1].sensitive, audit.groups_estimated
    with Writer(output, "Decision audit", audit, sensitive, fractional=fractional) as writer:
        findings = [
            (f"{record.SEVERITIES[f.severity]}: {record.topic(f).lower()}", f.message)
            for f in audit.findings
        ]
        writer.text_sheet(
            "Summary",
            {
                "Decision audit": [*record.scope(audit), ("Caution", record.DISCLAIMER)],
                "Findings": findings or [("None", record.no_findings(audit))],
                "Rows": record.row_counts(audit),
            },
        )
        writer.grid_sheet([overview(audit)])
        by_table = [grids(audit, table) for table in audit.tables]
        for title in dict.fromkeys(title for found in by_table for title in found):
            writer.grid_sheet([found[title] for found in by_table if title in found])
        writer.text_sheet(
            "Record", {"Record": record.provenance(audit), "Methods": record.methods(audit)}
        )
    return output.getvalue()


class Writer:
    """Any report's sheets. Counts are `fractional` where groups are estimated."""

    def __init__(
        self,
        output: io.BytesIO,
        title: str,
        filed: record.Filed,
        sensitive: Sequence[str],
        *,
        fractional: bool = False,
    ) -> None:
        self._workbook = Workbook(output, {"in_memory": True})
        created = filed.created_at.replace(tzinfo=None)
        self._workbook.set_properties({"title": title, "created": created})
        self._name, self._sensitive, self._fractional = f"{title} {filed.id}", sensitive, fractional
        self._formats: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workbook.close()

    def text_sheet(self, title: str, blocks: dict[str, Sequence[tuple[str, str | float]]]) -> None:
        """Blocks of named lines, each under its heading."""
        sheet, row = self._sheet(title), 0
        sheet.hide_gridlines(2)
        for column, width in enumerate(_TEXT_WIDTHS):
            sheet.set_column(column, column, width)
        line = {"text_wrap": True, "align": "left", "bottom": 1, "bottom_color": "#dde2e8"}
        for heading, entries in blocks.items():
            self._write(sheet, row, 0, heading, _HEADING)
            self._write(sheet, row, 1, None, _HEADING)
            for entry in entries:
                row += 1
                # Excel does not fit a row to its text until the row is edited.
                lines = (len(str(cell)) / w for cell, w in zip(entry, _TEXT_WIDTHS, strict=True))
                sheet.set_row(row, min(_LINE_POINTS * math.ceil(max(lines)) + 3, 400))
                self._write(sheet, row, 0, entry[0], line | {"bold": True})
                self._write(
                    sheet, row, 1, entry[1], line | {"num_format": self._format_of("count")}
                )
            row += 2

    def grid_sheet(self, parts: list[Grid]) -> None:
        """The same grid of every table, stacked so that it can be filtered and pivoted."""
        rows = [row for part in parts for row in part.rows]
        fields = [field for column in parts[0].columns for field in self._fields(column, rows)]
        sheet = self._sheet(parts[0].title)
        for column, (heading, kind, values) in enumerate(fields):
            numeric = kind in _NUMBER_FORMATS
            longest = 9 if numeric else max(len(text or "") for text in [heading, *values])
            sheet.set_column(column, column, min(max(longest, 9) + 3, 40))
            self._write(
                sheet, 0, column, heading, _HEADING | {"align": "center" if numeric else "left"}
            )
            style = (
                {"num_format": self._format_of(kind)} if numeric else {"align": "left", "indent": 1}
            )
            for place, (row, value) in enumerate(zip(rows, values, strict=True), start=1):
                marked = style | _BELOW_LIMIT if row.get("below_min_ratio") else style
                self._write(sheet, place, column, value, marked)
        sheet.set_row(0, 3 * _LINE_POINTS + 3)
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, len(rows), len(fields) - 1)

    def _fields(self, column: Column, rows: list[Row]) -> list[Field]:
        values = [row[column.key] for row in rows]
        if column.kind == "group":
            return [
                (name, "text", [group.get(name, "(all)") for group in values])
                for name in self._sensitive
            ]
        fields: list[Field] = [(column.title, column.kind, values)]
        for end, name in enumerate(("low", "high") if column.interval else ()):
            ends = [(row[f"{column.key}_interval"] or (None, None))[end] for row in rows]
            fields.append((f"{column.title}, {name}", column.kind, ends))
        return fields

    def _format_of(self, kind: str) -> str:
        fractional = kind == "count" and self._fractional
        return _NUMBER_FORMATS["tenths" if fractional else kind]

    def _sheet(self, title: str) -> Any:
        sheet = self._workbook.add_worksheet(title)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_footer(f"&L{self._name}&C&A&RPage &P of &N")
        return sheet

    def _write(self, sheet: Any, row: int, column: int, value: Any, style: dict[str, Any]) -> None:
        key = repr(style)
        if key not in self._formats:
            self._formats[key] = self._workbook.add_format({"valign": "top", **style})
        cell_format = self._formats[key]
        if value is None or value == "":
            sheet.write_blank(row, column, None, cell_format)
        elif not isinstance(value, str):
            sheet.write_number(row, column, value, cell_format)
        elif value.startswith("<r>"):
            # XlsxWriter would copy such text into the file as markup. In pieces, it is escaped.
            sheet.write_rich_string(row, column, "<", "r", value[2:32_767], cell_format)
        else:
            sheet.write_string(row, column, value, cell_format)
