"""A search's tables, the same for the page, the workbook and the terminal."""

from collections.abc import Iterable

from fairness.audit.sections import GROUP, Column, Row
from fairness.core.metrics import FOUR_FIFTHS
from fairness.workflows.search.results import Candidate, Standing
from service.audits.reports.grids import Grid
from service.searches.schemas import Search

_AUC, _RATIO = Column("AUC", "auc", "fine"), Column("Impact ratio", "impact_ratio", "ratio")
_UNFAVORABLE = Column("Unfavorable among approved", "unfavorable_among_approved", "percent")
_UNKNOWN = Column("Approvals without an outcome", "approvals_without_outcome", "percent")


def confirmation(search: Search) -> list[Grid]:
    """The incumbent on the confirmation rows and, if one was chosen, what a candidate changes."""
    old, new = search.incumbent, search.chosen
    columns = [Column("Model", "model", "text"), *_figures(search)]
    rows = [vars(old) | {"model": "Incumbent"}]
    if new is None:
        return [_grid("Confirmation", columns, rows)]
    name = f"Candidate {new.number}, {status(search, search.candidates[new.number - 1]).lower()}"
    changes = [
        ("AUC", new.auc - old.auc, new.auc_change_interval),
        ("Impact ratio", new.impact_ratio - old.impact_ratio, new.impact_ratio_change_interval),
        *(
            (
                f"Impact ratio by {each.column}, from {each.incumbent_impact_ratio:.3f}",
                each.impact_ratio - each.incumbent_impact_ratio,
                each.impact_ratio_change_interval,
            )
            for each in new.columns
            if len(search.sensitive) > 1
        ),
    ]
    return [
        _grid("Confirmation", columns, [*rows, vars(new) | {"model": name}]),
        _grid(
            "Changes",
            [Column("Figure", "figure", "text"), Column("Change", "change", "fine", interval=True)],
            (dict(zip(("figure", "change", "change_interval"), c, strict=True)) for c in changes),
        ),
        _grid(
            "Who gains and who loses",
            [
                GROUP,
                Column("Rows", "rows", "count"),
                Column("Approved by the incumbent", "incumbent_rate", "percent"),
                Column("Approved by the candidate", "rate", "percent"),
                Column("Newly approved", "gained", "count"),
                Column("Newly declined", "lost", "count"),
                Column("In the ratio", "counted", "text"),
            ],
            (vars(s) | {"counted": "Yes" if s.judged else "Too few rows"} for s in new.swaps),
        ),
    ]


def candidates(search: Search, *, frontier_only: bool = False) -> Grid:
    """On the selection rows, under the incumbent's figures there."""
    shown = frontier(search) if frontier_only else search.candidates
    rows = [
        vars(search.incumbent_on_selection) | {"name": "Incumbent", "status": ""},
        *(
            vars(c) | {"name": f"{c.number}. {c.change}", "status": status(search, c)}
            for c in shown
        ),
    ]
    columns = [
        Column("Candidate", "name", "text"),
        *_figures(search),
        Column("Status", "status", "text"),
    ]
    return _grid("Frontier" if frontier_only else "Candidates", columns, rows)


def frontier(search: Search) -> list[Candidate]:
    return sorted((c for c in search.candidates if c.on_frontier), key=lambda c: -c.auc)


def status(search: Search, candidate: Candidate) -> str:
    if search.chosen is not None and search.chosen.number == candidate.number:
        return "Recommended" if search.recommended else "Not confirmed"
    return "Within the limit" if candidate.within_limit else "Past the limit"


def _figures(search: Search) -> list[Column]:
    everyone: list[Standing] = [search.incumbent, *search.candidates]
    unmeasured = any(each.approvals_without_outcome for each in everyone)
    return [_AUC, _RATIO, _UNFAVORABLE, *([_UNKNOWN] if unmeasured else [])]


def _grid(title: str, columns: list[Column], rows: Iterable[Row]) -> Grid:
    return Grid(title, columns, list(rows), limit=FOUR_FIFTHS, alpha=0.05)
