"""The rates that groups may share, and which of them every group can reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairness.core.arrays import Bools, Floats, Ints
from fairness.rules.curve import Curve
from fairness.rules.goal import Goal

# A group reaches a rate if one of its cuts comes this near, or within one of its rows.
REACH = 0.002
# A smaller group takes the cut nearest the common rate, but cannot rule a rate out.
SMALL_GROUP_ROWS = 30
# A group with less of the rows need only come within half its standard error.
MINOR_SHARE = 0.05
# Nor can a group rule a rate out if it is smaller than this, beside the second largest.
DWARFED = 0.1
# With a tolerance, the window stops at no more places than this.
MAX_WINDOWS = 20_000
ROUNDING = 1e-12


@dataclass(frozen=True)
class Windows:
    """Ranges of rates, in rising order. Without a tolerance, each is a single rate."""

    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, curves: Sequence[Curve], goal: Goal) -> Self:
        if goal.exact:
            rows = sum(curve.size for curve in curves)
            rates = np.arange(rows + 1.0) / rows
            return cls(rates, rates)
        # A window can slide down, losing no cut, until its top is some group's rate.
        highs = np.unique(np.concatenate([curve.rates for curve in curves]))
        if len(highs) > MAX_WINDOWS:
            highs = highs[np.linspace(0, len(highs) - 1, MAX_WINDOWS).astype(int)]
        return cls(goal.lowest_allowed(highs), highs)

    def __len__(self) -> int:
        return len(self.highs)

    def only(self, index: int) -> Self:
        return type(self)(self.lows[index : index + 1], self.highs[index : index + 1])

    def first_above(self, rates: Floats) -> Ints:
        """Without a tolerance the windows are evenly spaced, so this needs no search."""
        nearest = (rates * (len(self) - 1) + 0.5).astype(np.intp)
        nearest += self.highs.take(nearest) <= rates
        return nearest

    def spans(self, curve: Curve) -> tuple[Ints, Ints]:
        """The first and last cut in each window. For a window with none, the nearest one."""
        first = np.searchsorted(curve.rates, self.lows - ROUNDING)
        last = np.searchsorted(curve.rates, self.highs + ROUNDING) - 1
        nearest = curve.nearest((self.lows + self.highs) / 2)
        empty = first > last
        return np.where(empty, nearest, first), np.where(empty, nearest, last)

    def reachable(self, curves: Sequence[Curve], *, errors: float = 0.0) -> Bools:
        """The windows that no group is too far from, given `errors` more standard errors."""
        marks = np.zeros(len(self) + 1, dtype=np.int32)
        reaches = binding_misses(np.array([curve.size for curve in curves]))
        for curve, reach in zip(curves, reaches, strict=True):
            extra = errors * 0.5 / np.sqrt(curve.size) + ROUNDING
            wide = np.flatnonzero(np.diff(curve.rates) > reach + 2 * extra)
            below, above = curve.rates[wide] + extra, curve.rates[wide + 1] - extra
            # A window between two cuts is ruled out, unless all of it is within reach of one.
            start = np.maximum(
                np.searchsorted(self.lows, below, "right"),
                np.searchsorted(self.highs, below + reach, "right"),
            )
            stop = np.minimum(
                np.searchsorted(self.highs, above), np.searchsorted(self.lows, above - reach)
            )
            np.add.at(marks, start[start < stop], 1)
            np.add.at(marks, stop[start < stop], -1)
        return np.asarray((np.cumsum(marks) if marks.any() else marks)[:-1] == 0)


def allowed_misses(sizes: Ints) -> Floats:
    """How far the rate of a group of each size may be from the common one."""
    rows = np.maximum(sizes, 1)
    reach = np.maximum(REACH, 1 / rows)
    reach = np.where(rows < MINOR_SHARE * rows.sum(), np.maximum(reach, 0.25 / rows**0.5), reach)
    return np.where((rows < SMALL_GROUP_ROWS) & (rows.max() >= SMALL_GROUP_ROWS), 1.0, reach)


def binding_misses(sizes: Ints) -> Floats:
    """`allowed_misses`, except that a group dwarfed by two others cannot hold them back."""
    return np.where(sizes < DWARFED * np.sort(sizes)[-2:][0], 1.0, allowed_misses(sizes))


def excess_gap(rates: Floats, allowed: Floats, goal: Goal) -> float:
    """How far `rates` are from meeting `goal`, when each may be off by what it is `allowed`."""
    excess = goal.lowest_allowed(rates - allowed).max() - (rates + allowed).min()
    return float(excess) if excess > ROUNDING else 0.0


def range_maxima(values: Floats, first: Ints, last: Ints) -> Floats:
    """The largest of `values[first : last + 1]`, for many ranges in O(n log n).

    Every range is covered by two overlapping ranges whose length is a power of two.
    """
    levels = np.frexp(last - first + 1)[1] - 1
    maxima = np.empty(len(first))
    for level in range(levels.max() + 1):
        here, length = levels == level, 1 << level
        maxima[here] = np.maximum(values[first[here]], values[last[here] - length + 1])
        values = np.maximum(values[:-length], values[length:])
    return maxima
