"""The lowest impact ratio, which sums up an audit wherever one figure must.

It needs only the groups' counts, so it is the same whatever the reference.
"""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from fairness.audit.rates import exact, exact_rate
from fairness.audit.results import AuditResult, AuditTable, GroupRate, GroupResult, Headline
from fairness.audit.wording import significance_level
from fairness.data.groups import comparable


def comparable_groups(
    audit: AuditResult, table: AuditTable, *, as_stated: bool = False
) -> list[GroupResult]:
    """The groups fit to be a ratio's denominator. `as_stated` takes `N/A` for a real group."""
    groups = table.compared()
    if len(groups) < 2 or audit.amount or audit.rows.refusals_lost(table.counts()):
        return []
    fit = comparable(
        np.array([group.favorable for group in groups]),
        np.array([group.rows for group in groups]),
        () if as_stated else [group.group.values() for group in groups],
        any_size=audit.min_share > 0,
        alpha=significance_level(audit.confidence),
    )
    return [groups[code] for code in np.flatnonzero(fit)]


def ratios_to_highest(
    audit: AuditResult, table: AuditTable, *, as_stated: bool = False
) -> list[tuple[Fraction, GroupResult, GroupResult]]:
    """Each other group's ratio to the comparable group with the highest rate, lowest first."""
    fit = comparable_groups(audit, table, as_stated=as_stated)
    best = max(fit, key=lambda group: (_rate(group), group.rows), default=None)
    if best is None or not best.favorable:
        return []
    ratios = [(_rate(g) / _rate(best), g, best) for g in table.compared() if g is not best]
    return sorted(ratios, key=lambda entry: (entry[0], -entry[1].rows))


def headline(
    audit: AuditResult,
    tables: Iterable[AuditTable],
    *,
    limit: float | None = None,
    as_stated: bool = False,
) -> Headline | None:
    """The lowest ratio in `tables`, held against `limit` or else the audit's own.

    An estimated group counts with the lower of its two ratios.
    """
    ratios = []
    for table in tables:
        for ratio, group, best in ratios_to_highest(audit, table, as_stated=as_stated):
            if (other := group.lowest_linear) and (
                lower := exact(other.impact_ratio)
            ) < ratio - 1e-8:
                ratios.append((lower, group.group, other.against, True))
            else:
                ratios.append((ratio, group.group, best.group, False))
    if not ratios:
        return None
    lowest, own, against, linear = min(ratios, key=lambda entry: entry[0])
    bound = exact(limit or audit.min_impact_ratio)
    return Headline(
        impact_ratio=float(lowest),
        group=own,
        against=against,
        below_min_ratio=lowest < bound,
        groups_below=sum(ratio < bound for ratio, *_ in ratios),
        linear=linear,
    )


def _rate(group: GroupRate) -> Fraction:
    return exact_rate(group.favorable, group.rows)
