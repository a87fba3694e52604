"""An audit's figures as rows and columns, the same for the page, the workbook and the terminal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from fairness.audit import wording as say
from fairness.audit.headline import ratios_to_highest
from fairness.audit.rates import exact
from fairness.audit.results import AuditResult, AuditTable, GroupRate, GroupResult

Kind = Literal[
    "group", "text", "count", "percent", "ratio", "p", "decimal", "fine", "tenths", "score"
]
Row = dict[str, Any]

UNDEFINED = "\N{EN DASH}"

_FORMATS: dict[Kind, Callable[[Any], str]] = {
    "group": lambda group: ", ".join(map(say.short, group.values())),
    "text": str,
    "count": say.count,
    "percent": say.percent,
    "decimal": say.decimal,
    "fine": say.fine,
    "tenths": "{:,.1f}".format,
    "score": "{:z,.6g}".format,
}


@dataclass(frozen=True)
class Column:
    title: str
    key: str
    kind: Kind
    # Whether rows also hold the ends of an interval, under `KEY_interval`.
    interval: bool = False

    @property
    def numeric(self) -> bool:
        return self.kind not in ("group", "text")


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Column]
    rows: list[Row]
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


_GROUP = Column("Group", "group", "group")
_COUNTS = [Column("Rows", "rows", "count"), Column("Favorable", "favorable", "count")]
_RATES = [
    *_COUNTS,
    Column("Rate", "rate", "percent", interval=True),
    Column("Impact ratio", "impact_ratio", "ratio", interval=True),
    Column("CVS", "cvs", "decimal", interval=True),
]
_STATUS = Column("Status", "status", "text")
_ADJUSTED = Column("Adjusted p", "p_value_adjusted", "p")

_COLUMNS = {
    "Overview": [
        Column("Groups by", "by", "text"),
        Column("Reference", "reference_label", "text"),
        Column("Not stated", "unknown", "count"),
        Column("Lowest impact ratio", "lowest", "ratio"),
        Column("Between", "pair", "text"),
        Column("Groups below limit", "flagged", "count"),
        Column("Largest gap (CVS)", "cvs", "decimal", interval=True),
        Column("NMI", "nmi", "fine"),
    ],
    "Groups": [
        _GROUP,
        *_RATES,
        Column("Shortfall", "shortfall", "tenths"),
        Column("Z", "z", "decimal"),
        Column("p", "p_value", "p"),
        _ADJUSTED,
        _STATUS,
    ],
    "Error rates": [
        _GROUP,
        Column("Truly favorable", "positives", "count"),
        Column("True positives", "true_positives", "count"),
        Column("True-positive rate", "true_positive_rate", "percent", interval=True),
        Column("TPR gap, adjusted p", "true_positive_p_value_adjusted", "p"),
        Column("Truly unfavorable", "negatives", "count"),
        Column("False positives", "false_positives", "count"),
        Column("False-positive rate", "false_positive_rate", "percent", interval=True),
        Column("FPR gap, adjusted p", "false_positive_p_value_adjusted", "p"),
    ],
    "Scores": [
        _GROUP,
        Column("Rows", "rows", "count"),
        Column("Mean score", "mean_score", "score"),
        Column("Standardized mean difference", "standardized_mean_difference", "decimal"),
    ],
    "Like for like": [
        _GROUP,
        Column("Pooled CVS", "pooled", "decimal"),
        Column("CVS within strata", "cvs", "decimal", interval=True),
        Column("Odds ratio", "odds_ratio", "decimal", interval=True),
        Column("p", "p_value", "p"),
        _ADJUSTED,
        Column("Homogeneity p", "homogeneity_p_value", "p"),
        Column("Homogeneity, adjusted p", "homogeneity_p_value_adjusted", "p"),
    ],
    "Strata": [
        _GROUP,
        Column("Stratum", "name", "text"),
        *_COUNTS,
        Column("Rate", "rate", "percent"),
        Column("Reference rows", "reference_rows", "count"),
        Column("Reference favorable", "reference_favorable", "count"),
        Column("Reference rate", "reference_rate", "percent"),
    ],
    "Trend": [_GROUP, Column("Period", "period", "text"), *_RATES, _STATUS],
}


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
    return _grid(audit, "Overview", rows)


def grids(audit: AuditResult, table: AuditTable) -> dict[str, Grid]:
    """A table's grids by title, without those that the audit's options did not call for."""
    groups = table.groups
    places = {tuple(group.group.values()): place for place, group in enumerate(groups)}
    trend = [(period, rate) for period in table.trend or [] for rate in period.groups]
    trend.sort(key=lambda entry: places[tuple(entry[1].group.values())])
    rows = {
        "Groups": _group_rows(audit, table),
        "Error rates": [
            _plain(group)
            | vars(found)
            | {
                "positives": found.true_positives + found.false_negatives,
                "negatives": found.false_positives + found.true_negatives,
            }
            for group in groups
            if (found := group.confusion)
        ],
        "Scores": [_plain(group) for group in groups if audit.cutoff],
        "Like for like": [
            vars(group.stratified) | {"group": group.group, "pooled": group.cvs}
            for group in groups
            if group.stratified
        ],
        "Strata": [
            vars(stratum) | {"group": group.group, "name": say.label(stratum.stratum)}
            for group in groups
            for stratum in (group.stratified.strata if group.stratified else [])
        ],
        "Trend": [_with_status(rate, table) | {"period": period.period} for period, rate in trend],
    }
    return {title: _grid(audit, title, found) for title, found in rows.items() if found}


def _grid(audit: AuditResult, title: str, rows: list[Row]) -> Grid:
    alpha = say.significance_level(audit.confidence)
    # Estimated groups have no tests, and columns of dashes would only distract.
    untested = {"z"} | {column.key for column in _COLUMNS[title] if column.kind == "p"}
    columns = [c for c in _COLUMNS[title] if not (audit.groups_estimated and c.key in untested)]
    return Grid(title, columns, rows, audit.min_impact_ratio, alpha)


def _plain(group: GroupResult) -> Row:
    """A row that is not marked for its ratio, which it does not show."""
    return vars(group) | {"below_min_ratio": None}


def _group_rows(audit: AuditResult, table: AuditTable) -> list[Row]:
    """A group may be above the limit against the reference, and below it against another."""
    rows = {id(group): _with_status(group, table) for group in table.groups}
    for ratio, group, best in ratios_to_highest(audit, table):
        if ratio < exact(audit.min_impact_ratio) and not group.below_min_ratio:
            row, against = rows[id(group)], f"limit against {say.short(say.label(best.group))}"
            row["status"] = (
                f"{row['status']}; below {against}" if row["status"] else f"Below {against}"
            )
            row["below_min_ratio"] = True
    return list(rows.values())


def _with_status(group: GroupRate, table: AuditTable) -> Row:
    status = ""
    if group.group == table.reference:
        status = "Reference"
    elif group.below_min_ratio:
        status = "Below limit"
    elif group.cvs is None:
        status = "Not compared"
    return vars(group) | {"status": status}
