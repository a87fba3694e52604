"""The cuts that approve a given share of all rows."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.rules.curve import Curve
from fairness.rules.goal import Goal
from fairness.rules.windows import REACH, Windows

# With a tolerance, the window is tried at this many places around the rate.
PLACES = 41


def cuts_at_rate(
    curves: Sequence[Curve], goal: Goal, rate: float, gains: Sequence[Floats]
) -> list[int]:
    """Return each group's cut. `gains` decides only among the cuts that a tolerance allows."""
    rows = sum(len(curve.scores) for curve in curves)
    common = _true_positive_rate(curves, rate * rows) if goal.equal_opportunity else rate
    if goal.exact:
        return [int(curve.nearest(np.array([common]))[0]) for curve in curves]

    ratio = goal.min_impact_ratio
    highest = common + goal.tolerance if ratio is None else common / ratio
    highs = np.linspace(common, min(highest, 1), PLACES)
    windows = Windows(goal.lowest_allowed(highs), highs)
    cuts = _fill(curves, windows, rate * rows)
    misses = np.abs(_selected(curves, cuts) - rate * rows)
    reachable = windows.reachable(curves)
    if reachable.any():
        misses[~reachable] = np.inf
    totals = np.sum([gain[own] for gain, own in zip(gains, cuts, strict=True)], axis=0)
    best = np.where(misses <= misses.min() + REACH / 4 * rows, totals, -np.inf).argmax()
    return list(cuts[:, best].tolist())


def _selected(curves: Sequence[Curve], cuts: Sequence[Ints] | Ints) -> Ints:
    counts = [curve.selected[own] for curve, own in zip(curves, cuts, strict=True)]
    return np.asarray(np.sum(counts, axis=0))


def _true_positive_rate(curves: Sequence[Curve], wanted: float) -> float:
    """The common true-positive rate at which the rows selected are nearest `wanted`."""
    steps = sum(len(curve.scores) for curve in curves)

    def excess(step: int) -> float:
        rate = np.array([step / steps])
        return float(_selected(curves, [curve.nearest(rate) for curve in curves])[0] - wanted)

    enough = min(bisect_left(range(steps + 1), 0.0, key=excess), steps)
    return min(max(enough - 1, 0), enough, key=lambda step: abs(excess(step))) / steps


def _fill(curves: Sequence[Curve], windows: Windows, wanted: float) -> Ints:
    """For each window, lower one common cut, held within the window, until `wanted` rows pass.

    Returns shape (groups, windows).
    """
    spans = [windows.spans(curve) for curve in curves]
    levels = np.append(np.inf, np.unique(np.concatenate([c.scores for c in curves]))[::-1])

    def cuts_at(depths: Floats) -> Ints:
        # Between two levels, a lottery lets in that share of the rows tied at the lower one.
        whole = np.minimum(depths.astype(int), len(levels) - 2)
        cuts = []
        for curve, span in zip(curves, spans, strict=True):
            sure, tied = curve.reaching(levels[whole]), curve.reaching(levels[whole + 1])
            counts = np.round(sure + (depths - whole) * (tied - sure))
            cuts.append(np.clip(np.searchsorted(curve.selected, counts, "right") - 1, *span))
        return np.array(cuts)

    shallow, deep = np.zeros(len(windows)), np.full(len(windows), len(levels) - 1.0)
    for _ in range(44):
        middle = (shallow + deep) / 2
        enough = _selected(curves, cuts_at(middle)) >= wanted
        shallow, deep = np.where(enough, shallow, middle), np.where(enough, middle, deep)
    fewer, more = cuts_at(shallow), cuts_at(deep)
    nearer = wanted - _selected(curves, fewer) < _selected(curves, more) - wanted
    return np.where(nearer, fewer, more)
