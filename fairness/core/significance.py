"""Tests of the difference between two rates, and their adjustment for many groups."""

import math
from collections.abc import Sequence

import numpy as np


def pooled_z(
    favorable: float, rows: float, reference_favorable: float, reference_rows: float
) -> float | None:
    """The pooled two-proportion Z, negative when the group's rate is the lower."""
    approved, total = favorable + reference_favorable, rows + reference_rows
    if not (0 < approved < total and rows and reference_rows):
        return None
    variance = approved / total * (1 - approved / total) * (1 / rows + 1 / reference_rows)
    return float(favorable / rows - reference_favorable / reference_rows) / math.sqrt(variance)


def exact_p_value(
    favorable: float, rows: float, reference_favorable: float, reference_rows: float
) -> float | None:
    """Fisher's two-sided exact test, which needs rows on both sides.

    SciPy's takes longer to load, and to run on large counts, than the rest of an audit.
    """
    if not rows or not reference_rows:
        return None
    x, n, total = int(favorable), int(rows), int(rows + reference_rows)
    drawn = x + int(reference_favorable)
    mean = n * drawn / total
    # By Bernstein's inequality, the tables further out have less probability than a float holds.
    reach = 500 + 40 * math.sqrt(2 * mean * (1 - drawn / total) * (1 - n / total))
    first, last = max(0, n + drawn - total, int(mean - reach)), min(n, drawn, int(mean + reach))
    if not first <= x <= last:
        return 0.0
    # Each table's log-probability, but for a constant, follows from that of the one before.
    k = np.arange(first, last, dtype=float)
    steps = np.log((n - k) * (drawn - k) / ((k + 1) * (total - n - drawn + k + 1)))
    logs = np.append(0, np.cumsum(steps))
    chances = np.exp(logs - logs.max())
    # As in R, tables that are equally likely up to rounding count as equally extreme.
    return min(float(chances[logs <= logs[x - first] + 1e-7].sum() / chances.sum()), 1.0)


def comparisons(groups: int, *, reference_named: bool) -> int:
    """How many comparisons a table of `groups` stands for.

    Picking the reference for its high rate is a search over every pair of groups.
    """
    return max(groups - 1, 0) if reference_named else math.comb(groups, 2)


def holm(p_values: Sequence[float | None], family: int) -> list[float | None]:
    """Holm's adjustment within `family` tests, of which those not in `p_values` count as 1.

    statsmodels' own collects garbage on every call, which makes a small audit five times slower.
    """
    tested = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    steps = np.maximum.accumulate([p * (family - rank) for rank, (p, _) in enumerate(tested)])
    adjusted = {place: min(float(p), 1.0) for (_, place), p in zip(tested, steps, strict=True)}
    return [adjusted.get(place) for place in range(len(p_values))]
