"""From the counts of each group to rates, gaps and ratios with their intervals."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness.audit import intervals
from fairness.audit.results import GroupRate, RateTable, interval
from fairness.core.arrays import Bools
from fairness.core.metrics import nmi_from_counts
from fairness.core.significance import comparisons
from fairness.data.groups import Group

Counts = NDArray[np.number]


def exact(limit: float) -> Fraction:
    """The fraction that a user meant: four fifths for 0.8, which no float equals."""
    return Fraction(str(limit))


def exact_rate(favorable: float, rows: float) -> Fraction:
    return Fraction(favorable) / Fraction(rows)


def rate_tables(
    groups: Sequence[Group],
    favorable: Counts,
    rows: Counts,
    *,
    reference: int | None,
    reference_named: bool,
    compared: Bools,
    confidence: float,
    min_impact_ratio: float,
) -> list[RateTable]:
    """One table for each row of counts, which have the shape (tables, groups).

    Only the groups marked in `compared` are measured against the reference. The intervals of all
    tables are computed at once, so a long trend costs little more than one table.
    """
    # Empty cells get one row to divide by, and are never shown.
    x, n = favorable, np.where(rows > 0, rows, 1)
    rate_ends = np.stack(intervals.rate_interval(x, n, confidence), axis=-1).tolist()
    paired = np.zeros(rows.shape, dtype=bool)
    if reference is not None:
        paired = (rows > 0) & compared & (rows[:, [reference]] > 0)
        paired &= paired.sum(axis=1, keepdims=True) > 1
        pairs = x, n, x[:, [reference]], n[:, [reference]]
        cvs_ends = np.stack(intervals.cvs_interval(*pairs, confidence), axis=-1).tolist()
        ratio_ends = np.stack(intervals.ratio_interval(*pairs, confidence), axis=-1).tolist()

    limit = exact(min_impact_ratio)
    tables = []
    for t, (xs, ns) in enumerate(zip(favorable.tolist(), rows.tolist(), strict=True)):
        rates: dict[int, GroupRate] = {}
        for g in np.flatnonzero(rows[t]).tolist():
            figures: dict[str, Any] = {}
            if paired[t, g]:
                figures = _gaps(xs[g], ns[g], exact_rate(xs[reference], ns[reference]), limit)
                if g != reference:
                    figures["cvs_interval"] = interval(*cvs_ends[t][g])
                    figures["impact_ratio_interval"] = interval(*ratio_ends[t][g])
            rates[g] = GroupRate(
                group=groups[g],
                rows=ns[g],
                favorable=xs[g],
                rate=xs[g] / ns[g],
                rate_interval=tuple(rate_ends[t][g]),
                **figures,
            )
        base = None if reference is None else rates.get(reference)
        searched = comparisons(int(paired[t].sum()), reference_named=reference_named)
        cvs, cvs_interval = _widest_gap(list(rates.values()), base, searched, confidence)
        tables.append(
            RateTable(
                reference=None if reference is None else groups[reference],
                cvs=cvs,
                cvs_interval=cvs_interval,
                nmi=nmi_from_counts(favorable[t], rows[t]),
                groups=list(rates.values()),
            )
        )
    return tables


def _gaps(favorable: float, rows: float, reference: Fraction, limit: Fraction) -> dict[str, Any]:
    rate = exact_rate(favorable, rows)
    gap = reference - rate
    figures: dict[str, Any] = {
        "cvs": float(gap),
        "shortfall": max(float(gap * Fraction(rows)), 0.0),
    }
    if reference:
        figures["impact_ratio"] = float(rate / reference)
        figures["below_min_ratio"] = rate / reference < limit
    return figures


def _widest_gap(
    rates: list[GroupRate], reference: GroupRate | None, searched: int, confidence: float
) -> tuple[float | None, tuple[float, float] | None]:
    """The CVS largest in size, with an interval that allows for having picked the largest."""
    others = [(rate.cvs, rate) for rate in rates if rate.cvs is not None and rate is not reference]
    if reference is None or not others:
        return None, None
    cvs, widest = max(others, key=lambda other: (abs(other[0]), other[0], other[1].rows))
    counts = widest.favorable, widest.rows, reference.favorable, reference.rows
    return cvs, interval(*intervals.cvs_interval(*counts, 1 - (1 - confidence) / searched))
