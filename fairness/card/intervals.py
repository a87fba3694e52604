"""Intervals for the gap that a served rule will leave among new applicants."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fairness.core.arrays import Bools, Floats

CONFIDENCE = 0.95

Interval = tuple[float, float]


@dataclass(frozen=True)
class Forecast:
    """Each group's rate among new applicants, known as well as from a sample of `sizes` rows."""

    rates: Floats
    sizes: Floats
    reference: int
    # Rates that are as likely as `rates`, if there are such. The intervals hold for both.
    rival_rates: Floats | None = None

    def gaps(self, *, comparisons: int = 1) -> tuple[Floats, Floats]:
        """The ends of an interval for the reference's rate less each group's.

        `comparisons` of them hold together with the stated confidence.
        """
        z = ndtri((1 + CONFIDENCE ** (1 / comparisons)) / 2)
        likely = (rates for rates in (self.rates, self.rival_rates) if rates is not None)
        ends = np.array([_newcombe(rates, self.sizes, self.reference, z) for rates in likely])
        return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)

    def group_intervals(self) -> list[Interval | None]:
        lows, highs = self.gaps()
        others = self._others()
        return [
            (float(low), float(high)) if others[code] else None
            for code, (low, high) in enumerate(zip(lows, highs, strict=True))
        ]

    def largest_gap(self) -> Interval:
        """An interval for the gap that is largest in size."""
        others = self._others()
        lows, highs = (ends[others] for ends in self.gaps(comparisons=int(others.sum())))
        # Some gap is at least this large in size, so no smaller one can be the largest.
        least = max(lows.max(), -highs.min(), 0.0)
        low = lows.min() if lows.min() <= -least else least
        high = highs.max() if highs.max() >= least else -least
        return float(low), float(high)

    def _others(self) -> Bools:
        return np.asarray((np.arange(len(self.rates)) != self.reference) & (self.sizes > 0))


def _newcombe(rates: Floats, sizes: Floats, reference: int, z: float) -> tuple[Floats, Floats]:
    """Newcombe's interval from Wilson's, for counts that need not be whole numbers."""
    centers = (rates * sizes + z**2 / 2) / (sizes + z**2)
    widths = z * np.sqrt(rates * (1 - rates) * sizes + z**2 / 4) / (sizes + z**2)
    down, up = rates - (centers - widths), centers + widths - rates
    gaps = rates[reference] - rates
    return gaps - np.hypot(down[reference], up), gaps + np.hypot(up[reference], down)
