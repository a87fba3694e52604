"""Findings about groups that are above the limit overall, but clearly below it for a time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np

from fairness.audit import wording as say
from fairness.audit.headline import ratios_to_highest
from fairness.audit.intervals import ratio_interval
from fairness.audit.rates import exact, exact_rate
from fairness.audit.results import AuditResult, AuditTable, Finding, GroupRate
from fairness.data.groups import looks_unstated

# A period's name, a group's counts in it, and those of the group that did best in it.
_Dip = tuple[str, GroupRate, GroupRate]


def period_findings(audit: AuditResult) -> Iterator[Finding]:
    """Among many periods some look bad by chance, so intervals are widened for all pairs tried."""
    tried = sum(math.comb(len(p.groups), 2) for table in audit.tables for p in table.trend or [])
    confidence = 1 - say.significance_level(audit.confidence) / max(tried, 1)
    for table in audit.tables:
        for dips in _dips(audit, table):
            counts = np.transpose([(g.favorable, g.rows, b.favorable, b.rows) for _, g, b in dips])
            x, n, x0, n0 = counts
            _, highs = ratio_interval(x, n, x0, n0, confidence)
            low = [
                f"{name} ({say.share(rate)}, against {say.share(best)} for "
                f"{say.short(say.label(best.group))})"
                for name, rate, best in compress(dips, highs < 1)
            ]
            if low:
                group = dips[0][1].group
                yield Finding(
                    code="period_below_min_ratio",
                    severity="medium",
                    message=f"For applicants {say.whose(group)}, the ratio was below the limit of "
                    f"{audit.min_impact_ratio:g}, with a gap wider than chance explains, in "
                    f"{len(low):,} of {len(table.trend or []):,} periods: {say.several(low)}.",
                    groups=[group],
                )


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
