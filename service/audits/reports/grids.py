"""An audit's sections, with each figure written as people read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairness.audit import wording as say
from fairness.audit.analyses import analyses_of
from fairness.audit.results import AuditResult, AuditTable
from fairness.audit.sections import Column, Kind, Row, Section, groups_section, name_of

UNDEFINED = "\N{EN DASH}"

_FORMATS: dict[Kind, Callable[[Any], str]] = {
    "group": name_of,
    "text": str,
    "written": str,
    "count": say.count,
    "percent": say.percent,
    "decimal": say.decimal,
    "fine": say.fine,
    "tenths": "{:,.1f}".format,
    "amount": say.amount,
    "score": "{:z,.6g}".format,
}


_OVERVIEW = [
    Column("Groups by", "by", "text"),
    Column("Reference", "reference_label", "text"),
    Column("Not stated", "unknown", "count"),
    Column("Lowest impact ratio", "lowest", "ratio"),
    Column("Between", "pair", "text"),
    Column("Groups below limit", "flagged", "count"),
    Column("Largest gap (CVS)", "cvs", "decimal", interval=True),
    Column("NMI", "nmi", "fine"),
]


@dataclass(frozen=True, kw_only=True)
class Grid(Section):
    limit: float
    alpha: float

    def value(self, row: Row, column: Column) -> str:
        return self._written(row[column.key], column.kind)

    def interval(self, row: Row, column: Column) -> str:
        ends = row[f"{column.key}_interval"] if column.interval else None
        return " to ".join(self._written(end, column.kind) for end in ends or ())

    def _written(self, value: Any, kind: Kind) -> str:
        if value is None:
            return UNDEFINED
        if kind == "ratio":
            return say.ratio(value, self.limit)
        if kind == "p":
            return say.p_value(value, self.alpha)
        return _FORMATS[kind](value)


def overview(audit: AuditResult) -> Grid:
    """One row for each table."""
    rows = []
    for table in audit.tables:
        headline = table.headline
        rows.append(
            vars(table)
            | {
                "by": say.columns(table.sensitive),
                "reference_label": table.reference and say.short(say.label(table.reference)),
                "lowest": headline and headline.impact_ratio,
                "pair": headline and say.pair(headline),
                "flagged": headline and headline.groups_below,
                "below_min_ratio": headline and headline.below_min_ratio,
            }
        )
    return _grid(audit, Section("Overview", _OVERVIEW[: 3 if audit.amount else None], rows))


def grids(audit: AuditResult, table: AuditTable) -> dict[str, Grid]:
    """A table's grids by title, without those that the audit's options did not call for."""
    more = (part for analysis in analyses_of(audit) for part in analysis.sections(audit, table))
    rates = [] if audit.amount else [groups_section(audit, table)]
    return {s.title: _grid(audit, s) for s in (*rates, *more) if s.rows}


def _grid(audit: AuditResult, section: Section) -> Grid:
    alpha, tested = say.significance_level(audit.confidence), not audit.groups_estimated
    # Estimated groups have no exact tests, and columns of dashes would only distract.
    tested = tested or any(row.get("p_value_adjusted") is not None for row in section.rows)
    kept = [c for c in section.columns if tested or (c.key != "z" and c.kind != "p")]
    limit = audit.min_impact_ratio
    return Grid(section.title, kept, section.rows, section.charts, limit=limit, alpha=alpha)
