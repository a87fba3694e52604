"""The figures of each period, and groups that were clearly below the limit for a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date
from itertools import compress
from typing import Literal

import numpy as np
import polars as pl

from fairness.audit import sections as show
from fairness.audit import wording as say
from fairness.audit.analysis import Analysis, Lacking
from fairness.audit.disparity import Study
from fairness.audit.headline import ratios_to_highest
from fairness.audit.intervals import ratio_interval
from fairness.audit.options import FindColumn, invalid
from fairness.audit.rates import exact, exact_rate
from fairness.audit.results import AuditResult, AuditTable, Finding, GroupRate, PeriodResult
from fairness.audit.sections import Chart, Column, Mark, Panel, Row, Section
from fairness.audit.tally import Frame
from fairness.core.errors import InputError
from fairness.core.settings import Settings, checked, option
from fairness.data.categories import MISSING
from fairness.data.groups import looks_unstated

Period = Literal["day", "week", "month", "quarter"]
# A period's name, a group's counts in it, and those of the group that did best in it.
_Dip = tuple[str, GroupRate, GroupRate]

# Each period's length for Polars, and its name from its first day.
_PERIODS: dict[Period, tuple[str, Callable[[date], str]]] = {
    "day": ("1d", date.isoformat),
    "week": ("1w", lambda start: f"{start:%G-W%V}"),
    "month": ("1mo", lambda start: f"{start:%Y-%m}"),
    "quarter": ("1q", lambda start: f"{start.year}-Q{(start.month + 2) // 3}"),
}
_MOST_PANELS = 9
_COLUMNS = [show.GROUP, Column("Period", "period", "text"), *show.RATES, show.STATUS]
_METHOD = (
    "Each period against the reference of the whole log; findings also hold each group against "
    "the period's own best. Weeks start on Monday."
)


class TrendSettings(Settings):
    time: str | None = option("Date column", "A column of dates, for a trend.", column=True)
    period: Period | None = option(
        "Trend by",
        "By default, month.",
        labels={"day": "Day", "week": "Week", "month": "Month", "quarter": "Quarter"},
    )


class Trend(Analysis):
    label = "Over time"
    settings = TrendSettings
    method = "Trend", _METHOD
    codes = ("period_below_min_ratio",)
    lacking = Lacking("missing_time", "a time", "the trend")

    def __init__(self, given: TrendSettings, find: FindColumn) -> None:
        if given.time is None:
            raise invalid("time", "A `period` needs `time`, the column that holds each row's date.")
        period = checked("period", Period, "month" if given.period is None else given.period)
        self.length, self.name = _PERIODS[period]
        self.column = find(given.time, "time")
        self.uses = [("time", self.column, "datetime")]

    def read(self, frame: Frame) -> None:
        frame.add_key("period", frame.dates(self.column, "time").dt.truncate(self.length))
        frame.splits["period"] = "periods"

    def measure(self, study: Study) -> None:
        periods = study.cells.tally["period"]
        starts = periods.drop_nulls().unique().sort()
        if not starts.dt.year().is_between(1, 9999).all():
            detail = "The `time` column holds a year outside 1 to 9999."
            raise InputError("invalid_date", detail, "time")
        codes = (periods.rank("dense").cast(pl.Int32) - 1).fill_null(MISSING).to_numpy()
        study.counts["missing_time"] = study.cells.total(codes == MISSING)
        for table in study.tables:
            favorable, rows = study.split(table, "period", codes, len(starts), "a longer `period`")
            table.more["trend"] = [
                PeriodResult(period=self.name(start), start=start.isoformat(), **vars(rates))
                for start, rates in zip(starts, table.compare(favorable, rows), strict=True)
            ]

    @staticmethod
    def findings(audit: AuditResult) -> Iterator[Finding]:
        """Some periods look bad by chance, so intervals are widened for all the pairs tried."""
        tried = sum(math.comb(len(p.groups), 2) for t in audit.tables for p in t.trend or [])
        confidence = 1 - say.significance_level(audit.confidence) / max(tried, 1)
        for table in audit.tables:
            for dips in _dips(audit, table):
                counts = [(g.favorable, g.rows, best.favorable, best.rows) for _, g, best in dips]
                x, n, x0, n0 = np.transpose(counts)
                _, highs = ratio_interval(x, n, x0, n0, confidence)
                low = [
                    f"{name} ({say.share(rate)}, against {say.share(best)} for "
                    f"{say.short(say.label(best.group))})"
                    for name, rate, best in compress(dips, highs < 1)
                ]
                group = dips[0][1].group
                message = (
                    f"For applicants {say.whose(group)}, the ratio was below the limit of "
                    f"{audit.min_impact_ratio:g}, with a gap wider than chance explains, in "
                    f"{len(low):,} of {len(table.trend or []):,} periods: {say.several(low)}."
                )
                if low:
                    yield Finding("period_below_min_ratio", "medium", message, [group])

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        rows: dict[tuple[str, ...], list[Row]] = {_key(group): [] for group in table.groups}
        for period in table.trend or []:
            for rate in period.groups:
                rows[_key(rate)].append(show.with_status(rate, table) | {"period": period.period})
        listed = [row for each in rows.values() for row in each]
        yield Section("Trend", _COLUMNS, listed, [*_chart(audit, table, rows)])


def _dips(audit: AuditResult, table: AuditTable) -> list[list[_Dip]]:
    """For each group that is not below the limit overall, the periods in which it is."""
    if not table.trend:
        return []
    limit = exact(audit.min_impact_ratio)
    compared = {_key(group) for group in table.compared()}
    stated = {key for key in compared if not looks_unstated(key)}
    denominators = stated if len(stated) >= 2 else compared
    watched = compared - {_key(g) for r, g, _ in ratios_to_highest(audit, table) if r < limit}
    dips: defaultdict[tuple[str, ...], list[_Dip]] = defaultdict(list)
    for period in table.trend:
        # The surest high rate, so that a lucky handful does not stand in for a large group.
        fit = (rate for rate in period.groups if _key(rate) in denominators)
        if best := max(fit, key=lambda rate: rate.rate_interval[0], default=None):
            bound = limit * exact_rate(best.favorable, best.rows)
            for rate in period.groups:
                if _key(rate) in watched and exact_rate(rate.favorable, rate.rows) < bound:
                    dips[_key(rate)].append((period.period, rate, best))
    return list(dips.values())


def _key(rate: GroupRate) -> tuple[str, ...]:
    return tuple(rate.group.values())


def _chart(
    audit: AuditResult, table: AuditTable, rows: dict[tuple[str, ...], list[Row]]
) -> Iterator[Chart]:
    """One panel for each group: its ratio in each period, with the interval."""
    compared = sorted((g for g in table.groups if g.impact_ratio_interval), key=lambda g: -g.rows)
    if not compared or not table.trend:
        return
    days = {period.period: date.fromisoformat(period.start).toordinal() for period in table.trend}
    first, last = min(days.values()), max(days.values())
    middle, span = (first + last) / 2, last - first or 1
    places = {name: round(50 + 94 * (day - middle) / span, 2) for name, day in days.items()}

    def mark(row: Row) -> Mark:
        shape = "alert" if row["below_min_ratio"] else "dot"
        return Mark(places[row["period"]], row["impact_ratio"], row["impact_ratio_interval"], shape)

    panels = [
        Panel(
            show.name_of(group.group),
            [mark(row) for row in rows[_key(group)] if row["impact_ratio_interval"]],
            audit.min_impact_ratio,
        )
        for group in compared[:_MOST_PANELS]
    ]
    caption = f"Impact ratio in each period, with its {audit.confidence * 100:g}% interval."
    if len(panels) < len(compared):
        caption += f" The {len(panels)} largest groups are shown."
    legend = {"dot": "Impact ratio", "alert": "Below limit"}
    yield Chart(caption, panels, legend, ticks=[(x, name) for name, x in places.items()])
