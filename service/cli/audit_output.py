"""An audit, printed for a terminal."""

import textwrap
from dataclasses import replace

from rich import box
from rich.table import Table

from fairness.audit import wording as say
from fairness.audit.analyses.controls.report import PAIRS
from service.audits.reports import record
from service.audits.reports.grids import Grid, grids, overview
from service.audits.schemas import Audit
from service.cli.common import as_flags, printable, terminal

# Left to the reports and to --json, so that a table fits a terminal.
_LEFT_OUT = {"z", "p_value", "true_positives", "false_positives", "controls"}
_MOST_PAIRS = 10
_UNLIMITED = 10_000


def print_audit(audit: Audit) -> None:
    notes = [("Reading noted", note) for note in audit.source.notes]
    for name, text in [*record.scope(audit), *notes]:
        print_entry(name, text, 20)
    print_grid("Summary", overview(audit))
    for table in audit.tables:
        for title, grid in grids(audit, table).items():
            if title == PAIRS:
                title = f"{title} (the closest; --pairs writes them all)"
                grid = replace(grid, rows=grid.rows[:_MOST_PAIRS])
            print_grid(f"{title} by {say.columns(table.sensitive)}", grid)
    terminal.print("\nFindings", style="bold")
    for finding in audit.findings:
        print_entry(record.SEVERITIES[finding.severity], as_flags(finding.message), 8)
    if not audit.findings:
        terminal.print(record.no_findings(audit))


def print_entry(name: str, text: str, indent: int) -> None:
    line = name.ljust(indent) + printable(text)
    # In a pipe, each entry stays on one line, for grep.
    width = terminal.width if terminal.is_terminal else _UNLIMITED
    terminal.print(textwrap.fill(line, width, subsequent_indent=" " * indent), soft_wrap=True)


def print_grid(title: str, grid: Grid) -> None:
    columns = [column for column in grid.columns if column.key not in _LEFT_OUT]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        heading = textwrap.fill(column.title, 12, break_long_words=False)
        table.add_column(heading, justify="right" if column.numeric else "left", no_wrap=True)
    for row in grid.rows:
        cells = [printable(grid.value(row, column)) for column in columns]
        for place, column in enumerate(columns):
            if column.key == "impact_ratio" and (ends := grid.interval(row, column)):
                cells[place] += f" ({ends})"
        table.add_row(*cells, style="red" if row.get("below_min_ratio") else None)
    terminal.print(f"\n{printable(title)}", style="bold", soft_wrap=True)
    # Better a wide table than one whose figures are cut short.
    table.width = terminal.measure(table, options=terminal.options.update_width(_UNLIMITED)).maximum
    terminal.print(table, crop=False)
