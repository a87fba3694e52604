"""Changes, backtests and histories for a terminal."""

from typing import Any

from pydantic import TypeAdapter

from service.audits.reports.record import SEVERITIES
from service.cli.audit_output import print_entry, print_grid
from service.cli.cards import figure
from service.cli.common import terminal
from service.models.schemas import Changes, Event
from service.validation import grids
from service.validation.schemas import Backtest

_INDENT = 18


def print_changes(answer: dict[str, Any]) -> None:
    found = TypeAdapter(Changes).validate_python(answer)
    if found.against is None:
        terminal.print("No version is live. Name one to compare with in --against.")
        return
    verdict = "breaks" if found.breaks_callers else "was not found to break"
    terminal.print(f"Version {found.version} {verdict} callers of version {found.against}.\n")
    for change in found.changes:
        print_entry("Breaks" if change.breaks else "Changes", change.message, _INDENT)
    for each in found.settings:
        print_entry(f"{each.name} ", f"{each.before} -> {each.after}", _INDENT)
    for each in found.figures:
        ends = (figure(vars(each), end) for end in ("before", "after"))
        print_entry(each.name, " -> ".join(ends), _INDENT)
    if not found.figures_comparable:
        terminal.print("The figures are of different rows, groups or outcomes. Run a backtest.")


def print_backtest(answer: dict[str, Any]) -> None:
    found = Backtest.model_validate(answer)
    print_entry("Compared", f"{found.compared:,} of {found.rows:,} rows", _INDENT)
    for each in found.left_out:
        print_entry("Left out", f"{each.rows:,}. {each.message}", _INDENT)
    for warning in found.warnings:
        print_entry("Warning", warning.message, _INDENT)
    for grid in (grids.swaps(found), grids.audits(found)):
        if grid.rows:
            print_grid(grid.title, grid)
    if found.audit and found.audit.findings:
        terminal.print(f"\nFindings on version {found.version}", style="bold")
        for finding in found.audit.findings:
            print_entry(SEVERITIES[finding.severity], finding.message, 8)


def print_history(events: list[dict[str, Any]], version: int) -> None:
    for event in map(Event.model_validate, events):
        text = f"{event.describe(version)} by {event.created_by}. {event.note or ''}"
        print_entry(f"{event.created_at:%Y-%m-%d %H:%M}", text, _INDENT)
