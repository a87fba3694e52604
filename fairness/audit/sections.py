"""A report's sections as data, the same for the page, the workbook and the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from fairness.audit import wording as say
from fairness.audit.headline import ratios_to_highest
from fairness.audit.rates import exact
from fairness.audit.results import AuditResult, AuditTable, GroupRate, GroupResult, Interval

Kind = Literal[
    "group",
    "text",
    "count",
    "percent",
    "ratio",
    "p",
    "decimal",
    "fine",
    "tenths",
    "score",
    "amount",
    "written",
]
Row = dict[str, Any]

MOST_CHART_ROWS = 28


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
class Mark:
    """`place` is the mark's row, or on a line of time a percentage of its length."""

    place: float
    value: float | None
    interval: Interval | None = None
    shape: str = "dot"


@dataclass(frozen=True)
class Panel:
    """Rates, or with a `limit` ratios, or `gaps` on either side of 0, in points or in amounts."""

    title: str
    marks: list[Mark]
    limit: float | None = None
    gaps: Literal["points", "amounts"] | None = None

    @property
    def percent(self) -> bool:
        return not self.limit and self.gaps != "amounts"


@dataclass(frozen=True)
class Chart:
    """Panels side by side across named `rows`, or else one after another along time's `ticks`."""

    caption: str
    panels: list[Panel]
    legend: dict[str, str]
    rows: Sequence[str] = ()
    ticks: Sequence[tuple[float, str]] = ()


@dataclass(frozen=True)
class Section:
    title: str
    columns: list[Column]
    rows: list[Row]
    charts: Sequence[Chart] = ()


GROUP = Column("Group", "group", "group")
COUNTS = [Column("Rows", "rows", "count"), Column("Favorable", "favorable", "count")]
RATES = [
    *COUNTS,
    Column("Rate", "rate", "percent", interval=True),
    Column("Impact ratio", "impact_ratio", "ratio", interval=True),
    Column("CVS", "cvs", "decimal", interval=True),
]
STATUS = Column("Status", "status", "text")
ADJUSTED = Column("Adjusted p", "p_value_adjusted", "p")
_GROUP_COLUMNS = [
    GROUP,
    *RATES,
    Column("Shortfall", "shortfall", "tenths"),
    Column("Z", "z", "decimal"),
    Column("p", "p_value", "p"),
    ADJUSTED,
    STATUS,
]


def groups_section(audit: AuditResult, table: AuditTable) -> Section:
    return Section("Groups", _GROUP_COLUMNS, _group_rows(audit, table), [_gaps_chart(audit, table)])


def raw_and_adjusted(audit: AuditResult, table: AuditTable, *, adjusted: bool) -> list[Chart]:
    """Each group's gap to the reference, and under it the gap that the controls leave."""
    groups = [group for group, _ in table.pairs()]
    shown = sorted(groups, key=lambda group: -group.rows)[: MOST_CHART_ROWS // (1 + adjusted)]
    rows: list[str] = []
    marks = []
    for group in shown:
        for shape, own in (("ring", group), ("dot", group.adjusted))[: 1 + adjusted]:
            value, ends = (own.difference, own.difference_interval) if own else (None, None)
            if own and own.cvs is not None:
                value = -own.cvs
                ends = own.cvs_interval and (-own.cvs_interval[1], -own.cvs_interval[0])
            marks.append(Mark(len(rows), value, ends, shape))
            raw = ": raw, weighted" if audit.groups_estimated else ": raw"
            stage = raw if shape == "ring" else ": adjusted"
            rows.append(name_of(group.group) + stage * adjusted)
    measure = f"Mean {say.short(audit.amount.column)}" if audit.amount else "Favorable rate"
    caption = (
        f"Gaps to the reference by {say.columns(table.sensitive)}"
        f"{', before and after the controls' * adjusted}, with "
        f"{audit.confidence * 100:g}% intervals."
    )
    if len(shown) < len(groups):
        caption += f" The {len(shown)} largest groups are shown."
    title = f"{measure}, minus the reference's"
    panel = Panel(title, marks, gaps="amounts" if audit.amount else "points")
    legend = {"ring": "Raw gap", "dot": "Among like applicants"}
    return [Chart(caption, [panel], legend, rows=rows)] if rows else []


def name_of(group: dict[str, str]) -> str:
    return ", ".join(map(say.short, group.values()))


def plain(group: GroupResult) -> Row:
    """A row that is not marked for its ratio, which it does not show."""
    return vars(group) | {"below_min_ratio": None}


def with_status(group: GroupRate, table: AuditTable) -> Row:
    status = ""
    if group.group == table.reference:
        status = "Reference"
    elif group.below_min_ratio:
        status = "Below limit"
    elif group.cvs is None:
        status = "Not compared"
    return vars(group) | {"status": status}


def _group_rows(audit: AuditResult, table: AuditTable) -> list[Row]:
    """A group may be above the limit against the reference, and below it against another."""
    rows = {id(group): with_status(group, table) for group in table.groups}
    for ratio, group, best in ratios_to_highest(audit, table):
        if ratio < exact(audit.min_impact_ratio) and not group.below_min_ratio:
            row, against = rows[id(group)], f"limit against {say.short(say.label(best.group))}"
            row["status"] = (
                f"{row['status']}; below {against}" if row["status"] else f"Below {against}"
            )
            row["below_min_ratio"] = True
    return list(rows.values())


def _gaps_chart(audit: AuditResult, table: AuditTable) -> Chart:
    """Each group's rate, and its ratio beside the limit, with their intervals."""
    lowest = sorted(table.groups, key=lambda group: (group.group != table.reference, group.rate))
    groups = sorted(lowest[:MOST_CHART_ROWS], key=lambda group: -group.rate)
    rates, ratios = [], []
    for row, g in enumerate(groups):
        shape = "diamond" if g.group == table.reference else "alert" if g.below_min_ratio else "dot"
        rates.append(Mark(row, g.rate, g.rate_interval, shape))
        ratios.append(Mark(row, g.impact_ratio, g.impact_ratio_interval, shape))
    caption = (
        f"Favorable rates and impact ratios by {say.columns(table.sensitive)}, with "
        f"{audit.confidence * 100:g}% intervals."
    )
    if len(groups) < len(table.groups):
        caption += f" The reference and the {len(groups) - 1} lowest rates are shown."
    panels = [Panel("Favorable rate", rates), Panel("Impact ratio", ratios, audit.min_impact_ratio)]
    legend = {"diamond": "Reference", "alert": "Below limit", "dot": "Group"}
    return Chart(caption, panels, legend, rows=[name_of(group.group) for group in groups])
