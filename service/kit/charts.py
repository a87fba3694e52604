"""The scales of every chart. `templates/macros/charts.html` draws the marks, as SVG.

Places are percentages of the plot, so a chart fills any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from fairness.audit.sections import Chart, Mark, Panel

_STEPS = 5
_WIDEST_RATIO = 2.0


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float | None], *, least: float = 0.01) -> Self:
        """Round ticks that cover the defined `values`, and span `least` or more."""
        defined = [value for value in values if value is not None] or [0.0]
        low = min(defined)
        high = max(*defined, low + least, low + abs(low) * 1e-6)
        rough = (high - low) / _STEPS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough * 0.999)
        ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(ticks[0], ticks[-1], ticks)

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(100 * min(max(share, 0), 1), 2)

    def down(self, value: float) -> float:
        return round(100 - self.at(value), 2)

    def label(self, tick: float, *, percent: bool) -> str:
        text = f"{tick * 100:z.6g}%" if percent else f"{tick:z,.7g}"
        return text.replace("-", "\N{MINUS SIGN}")


def ends(marks: Iterable[Mark]) -> list[float]:
    return [end for m in marks for end in (m.value, *(m.interval or ())) if end is not None]


def axes_of(chart: Chart) -> list[Axis]:
    """Panels side by side have an axis each. Those over time share one."""
    return [_axis([panel]) for panel in chart.panels] if chart.rows else [_axis(chart.panels)]


def _axis(panels: Sequence[Panel]) -> Axis:
    """From 0, and for ratios past 1, though not so far that one outlier flattens the rest."""
    reached = [0, *(end for panel in panels for end in ends(panel.marks))]
    if panels[0].limit is None:
        return Axis.over(reached, least=0.001)
    return Axis.over([0, min(max(1.05, *reached), _WIDEST_RATIO)])


def few(ticks: Sequence[tuple[float, str]]) -> list[tuple[float, str]]:
    """The first and the last of time's ticks, and one near the middle if there is room."""
    middle = min(ticks, key=lambda tick: abs(tick[0] - 50))
    return sorted({ticks[0], ticks[-1], *([middle] if 40 <= middle[0] <= 60 else [])})
