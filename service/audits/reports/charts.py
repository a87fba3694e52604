"""An audit's charts. Shapes carry the meaning; colour only repeats it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairness.audit import wording as say
from fairness.audit.results import AuditTable, GroupRate, GroupResult, Interval, PeriodResult
from fairness.data.groups import Group
from service.kit import charts
from service.kit.charts import ACCENT, ALERT, INK, MUTED, chart_label

_MOST_ROWS = 28
_MOST_PANELS = 9
_LABEL_LETTERS = 34
_WIDEST_RATIO = 2.0

_MARKERS: dict[str, dict[str, Any]] = {
    "Reference": {"marker": "D", "color": INK, "markersize": 5},
    "Below limit": {"marker": "v", "color": ALERT, "markersize": 6.5},
    "Group": {"marker": "o", "color": ACCENT, "markerfacecolor": "white", "markersize": 5.5},
}
_LIMIT: dict[str, Any] = {"color": ALERT, "linestyle": (0, (4, 3)), "linewidth": 1}


@dataclass(frozen=True)
class Chart:
    svg: Markup
    caption: str


def gaps_chart(table: AuditTable, limit: float, confidence: float) -> Chart:
    """Each group's rate, and its ratio beside the limit, with their intervals."""
    lowest = sorted(table.groups, key=lambda group: (group.group != table.reference, group.rate))
    groups = sorted(lowest[:_MOST_ROWS], key=lambda group: -group.rate)
    figure, (rates, ratios) = _rows([group.group for group in groups], panels=2)
    kinds = [_kind(group, table) for group in groups]
    _dots(rates, kinds, [(group.rate, group.rate_interval) for group in groups])
    _rate_axis(rates, max(group.rate_interval[1] for group in groups))

    _dots(ratios, kinds, [(group.impact_ratio, group.impact_ratio_interval) for group in groups])
    ratios.axvline(1, color=MUTED, linewidth=0.6, zorder=1)
    ratios.axvline(limit, zorder=1, **_LIMIT)
    ratios.set(xlim=(0, _ratio_range(groups)), title="Impact ratio")
    ratios.xaxis.set_major_locator(MaxNLocator(5))
    _legend(figure, {kind: kind for kind in _MARKERS if kind in kinds}, limit)

    caption = (
        f"Favorable rates and impact ratios by {say.columns(table.sensitive)}, with "
        f"{confidence * 100:g}% intervals."
    )
    if len(groups) < len(table.groups):
        caption += f" The reference and the {len(groups) - 1} lowest rates are shown."
    return Chart(charts.inline_svg(figure, caption), caption)


def strata_chart(table: AuditTable, group: GroupResult) -> Chart:
    """A group's rate beside the reference's, in each stratum and pooled."""
    [reference] = [other for other in table.groups if other.group == table.reference]
    every = group.stratified.strata if group.stratified else []
    largest = sorted(range(len(every)), key=lambda i: -every[i].rows)[:_MOST_ROWS]
    strata = [every[i] for i in sorted(largest)]
    pairs = [(s.rate, s.reference_rate) for s in strata] + [(group.rate, reference.rate)]
    figure, [axes] = _rows([*(s.stratum for s in strata), {"": "All, pooled"}], panels=1)
    own, others = np.array(pairs, dtype=float).T
    places = np.arange(len(pairs))
    axes.hlines(places, own, others, color=MUTED, linewidth=1)
    axes.plot(others, places, linestyle="", clip_on=False, **_MARKERS["Reference"])
    axes.plot(own, places, linestyle="", clip_on=False, **_MARKERS["Group"])
    axes.axhline(len(strata) - 0.5, color=MUTED, linewidth=0.6)
    _rate_axis(axes, float(np.nanmax([own, others])))
    _legend(figure, {"Group": _label(group.group), "Reference": _label(reference.group)})

    caption = (
        f"Favorable rates within each stratum: applicants {say.whose(group.group)}, and the "
        "reference."
    )
    if len(strata) < len(every):
        caption += f" The group's {len(strata)} largest strata are shown."
    return Chart(charts.inline_svg(figure, caption), caption)


def trend_chart(table: AuditTable, limit: float, confidence: float) -> Chart | None:
    """One panel for each group: its ratio in each period, with the interval."""
    periods = table.trend or []
    compared = [g for g in table.groups if g.impact_ratio_interval]
    groups = sorted(compared, key=lambda group: -group.rows)[:_MOST_PANELS]
    if not groups or not periods:
        return None
    across = min(len(groups), 3)
    down = math.ceil(len(groups) / across)
    height = 1.65 * down + 0.4
    figure = charts.new_figure(height)
    margins = {"left": 0.06, "right": 0.98, "top": 1 - 0.28 / height, "bottom": 0.62 / height}
    layout = figure.add_gridspec(down, across, hspace=0.5, wspace=0.2, **margins)
    top = _ratio_range([rate for period in periods for rate in period.groups])
    for place, group in enumerate(groups):
        axes = figure.add_subplot(layout[place])
        _trend_panel(axes, periods, group.group, ticks=7 if across == 1 else 3)
        axes.axhline(limit, zorder=1, **_LIMIT)
        axes.set(ylim=(0, top), title=_label(group.group, 90 // across))
    _legend(figure, {"Group": "Impact ratio", "Below limit": "Below limit"}, limit)

    caption = f"Impact ratio in each period, with its {confidence * 100:g}% interval."
    if len(groups) < len(compared):
        caption += f" The {len(groups)} largest groups are shown."
    return Chart(charts.inline_svg(figure, caption), caption)


def _trend_panel(axes: Axes, periods: list[PeriodResult], group: Group, *, ticks: int) -> None:
    days = np.array([date.fromisoformat(period.start).toordinal() for period in periods])
    figures = np.full((len(periods), 4), np.nan)
    for row, period in enumerate(periods):
        for rate in period.groups:
            if rate.group == group and rate.impact_ratio_interval:
                figures[row] = rate.impact_ratio, *rate.impact_ratio_interval, rate.below_min_ratio
    ratios, low, high, below = figures.T
    axes.vlines(days, low, high, color=ACCENT, alpha=0.35, linewidth=1.5)
    axes.plot(days, ratios, color=ACCENT, linewidth=1)
    for kind, chosen in (("Group", below == 0), ("Below limit", below == 1)):
        style: dict[str, Any] = _MARKERS[kind] | {"markersize": 4.5 if len(days) <= 30 else 2}
        axes.plot(days[chosen], ratios[chosen], linestyle="", **style)
    spread = np.linspace(days[0], days[-1], ticks)
    marked = np.unique(np.abs(days[:, np.newaxis] - spread).argmin(axis=0))
    axes.set_xticks(days[marked], [periods[row].period for row in marked], fontsize=7.5)
    axes.margins(x=0.1)
    axes.grid(axis="y")


def _rows(groups: Sequence[Group], *, panels: int) -> tuple[Figure, list[Axes]]:
    """A figure with one labelled row for each group, across panels side by side."""
    labels = [_label(group) for group in groups]
    height = 0.25 * len(labels) + 1.0
    figure = charts.new_figure(height)
    left = (max(map(charts.letters, labels)) * charts.LETTER_INCHES + 0.3) / charts.WIDTH_INCHES
    margins = {"left": left, "right": 0.975, "top": 1 - 0.28 / height, "bottom": 0.6 / height}
    layout = figure.add_gridspec(1, panels, wspace=0.2, **margins)
    all_axes = [figure.add_subplot(layout[panel]) for panel in range(panels)]
    for axes in all_axes:
        axes.set(ylim=(len(labels) - 0.4, -0.6), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0, pad=8)
        axes.grid(axis="x")
    all_axes[0].set_yticks(range(len(labels)), labels)
    return figure, all_axes


def _dots(
    axes: Axes, kinds: list[str], figures: Sequence[tuple[float | None, Interval | None]]
) -> None:
    for row, (kind, (value, ends)) in enumerate(zip(kinds, figures, strict=True)):
        style = _MARKERS[kind]
        if ends:
            axes.plot(ends, (row, row), color=style["color"], linewidth=1.2)
        if value is None:
            axes.text(0.02, row, "no ratio", color=MUTED, va="center", fontsize=7.5)
        elif value > _WIDEST_RATIO:
            axes.text(_WIDEST_RATIO, row - 0.1, f"{value:,.2f} →", ha="right", fontsize=7.5)
        else:
            axes.plot([value], [row], clip_on=False, **style)


def _rate_axis(axes: Axes, highest: float) -> None:
    axes.set(xlim=(0, min(1, max(highest * 1.1, 0.001))), title="Favorable rate")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _ratio_range(rates: Sequence[GroupRate]) -> float:
    highs = [rate.impact_ratio_interval[1] for rate in rates if rate.impact_ratio_interval]
    return min(max([1.1, *highs]), _WIDEST_RATIO) * 1.04


def _legend(figure: Figure, names: dict[str, str], limit: float | None = None) -> None:
    handles = [Line2D([], [], linestyle="", **_MARKERS[kind]) for kind in names]
    labels = list(names.values())
    if limit is not None:
        handles.append(Line2D([], [], **_LIMIT))
        labels.append(f"Limit of {limit:g}")
    figure.legend(handles, labels, loc="lower center", ncols=len(labels), borderaxespad=0)


def _kind(group: GroupRate, table: AuditTable) -> str:
    if group.group == table.reference:
        return "Reference"
    return "Below limit" if group.below_min_ratio else "Group"


def _label(group: Group, width: int = _LABEL_LETTERS) -> str:
    """Shorten the longest values first, so that an intersection's last value still shows."""
    widths = [min(charts.letters(value), width) for value in group.values()]
    while sum(widths) > width and max(widths) > 2:
        widths[widths.index(max(widths))] -= 1
    return ", ".join(map(chart_label, group.values(), widths))
