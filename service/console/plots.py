"""Where the marks of the console's own charts go. `service.kit.charts` says how."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairness.audit.sections import Mark
from fairness.card import GroupCard
from fairness.data.groups import Group
from fairness.workflows.comparison import Comparison
from service.kit.charts import Axis, ends
from service.monitoring.schemas import Monitor, Window

_SCORE_BARS = 44
_MOST_PANELS = 12
_SHAPES = {True: "alert", False: "dot"}


def score_axis(groups: Sequence[GroupCard]) -> Axis:
    """It leaves out each group's outer twentieths, where one outlier would flatten the rest."""
    inner = [score for group in groups for score in group.score_quantiles[1::18]]
    low, high = min(inner, default=0), max(inner, default=0)
    margin = 0.12 * ((high - low) or abs(high) or 1)
    low, high = low - margin, high + margin
    ticks = Axis.over((low, high), least=0).ticks
    return Axis(low, high, [tick for tick in ticks if low <= tick <= high])


def score_bars(group: GroupCard, axis: Axis) -> list[tuple[float, float, float, bool]]:
    """Each bar's left edge, width and height, and whether it is past the cut."""
    quantiles, width = group.score_quantiles, 100 / _SCORE_BARS
    if not quantiles:
        return []
    cut = axis.at(group.threshold)
    edges = np.unique(np.clip(np.arange(-1, _SCORE_BARS + 1) * width + cut % width, 0, 100))
    scores = np.interp(edges, (0, 100), (axis.low, axis.high))
    # Scores tied at an end of the axis belong to its last bar.
    scores[[0, -1]] = np.nextafter(scores[[0, -1]], (-np.inf, np.inf))
    shares = np.diff(np.interp(scores, quantiles, np.linspace(0, 1, len(quantiles)), 0, 1))
    heights = 100 * shares / (shares.max() or 1)
    return [
        (round(left, 2), round(right - left, 2), round(height, 1), (left + right) / 2 > cut)
        for left, right, height in zip(edges, edges[1:], heights, strict=False)
    ]


@dataclass(frozen=True)
class Point:
    method: str
    x: float
    y: float
    label: str


class TradeOff:
    """A comparison's candidates, by accuracy and the size of the gap."""

    def __init__(self, candidates: Sequence[Comparison]) -> None:
        found = [
            (number, each.spec["method"], abs(each.held_out.cvs), each.held_out.accuracy)
            for number, each in enumerate(candidates, 1)
            if each.held_out.cvs is not None and each.held_out.accuracy is not None
        ]
        self.gaps = Axis.over([0, *(gap for _, _, gap, _ in found)])
        self.accuracies = Axis.over(accuracy for *_, accuracy in found)
        self.points: list[Point] = []
        for number, method, gap, accuracy in found:
            self._add(Point(method, self.gaps.at(gap), self.accuracies.down(accuracy), str(number)))

    def _add(self, point: Point) -> None:
        """Points too close for a label each share the first one's."""
        for place, near in enumerate(self.points):
            if near.label and abs(near.x - point.x) < 3 and abs(near.y - point.y) < 4:
                self.points[place] = replace(near, label=f"{near.label}, {point.label}")
                point = replace(point, label="")
                break
        self.points.append(point)


class Timeline:
    """A monitor's windows along one axis of time."""

    def __init__(self, monitor: Monitor) -> None:
        assert monitor.overall is not None
        self._windows = monitor.windows
        self._format = "%b %H:%M" if monitor.window == "hour" else "%b"
        self._alerts = {
            (window.start, _key(alert.group))
            for alert in monitor.alerts
            if alert.code == "rate_gap" and not monitor.is_of_whole_period(alert)
            for window in monitor.windows
            if alert.start <= window.start < alert.end
        }
        self.groups = sorted(monitor.overall.groups, key=lambda rate: -rate.rows)[:_MOST_PANELS]
        alerted = {start for start, _ in self._alerts}
        self.gaps = [
            Mark(self.at(w), w.cvs, w.cvs_interval, _SHAPES[w.start in alerted])
            for w in self._windows
            if w.cvs is not None
        ]
        self.gap_axis = Axis.over([0, *ends(self.gaps)])
        self.rate_axis = Axis.over(end for g in self.groups for end in ends(self.rates(g.group)))

    def at(self, window: Window) -> float:
        first, last = self._windows[0].start, self._windows[-1].end
        middle = window.start + (window.end - window.start) / 2
        return round(100 * (middle - first) / (last - first), 2)

    def ticks(self) -> list[tuple[float, str]]:
        return [(self.at(w), f"{w.start.day} {w.start:{self._format}}") for w in self._windows]

    def rates(self, group: Group | None) -> list[Mark]:
        return [
            Mark(
                self.at(w), r.rate, r.rate_interval, _SHAPES[(w.start, _key(group)) in self._alerts]
            )
            for w in self._windows
            for r in w.groups
            if r.group == group
        ]


def _key(group: Group | None) -> frozenset[tuple[str, str]]:
    return frozenset((group or {}).items())
