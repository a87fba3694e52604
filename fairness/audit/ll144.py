"""The figures that New York City's Local Law 144 has an employer publish (6 RCNY 5-301, 5-303)."""

from dataclasses import dataclass
from typing import Literal

from fairness.audit.results import AuditResult, AuditTable, Count, GroupResult
from fairness.core.errors import InputError
from fairness.data.groups import Group, looks_unstated

MOST_SET_ASIDE = 0.02


@dataclass(frozen=True)
class Category:
    """One that is `set_aside` keeps its count and rate, and has no ratio."""

    group: Group
    applicants: Count
    selected: Count
    rate: float
    impact_ratio: float | None
    set_aside: bool


@dataclass(frozen=True)
class CategoryTable:
    """`unstated` are values such as `Declined`, whose applicants count among the `unknown`."""

    sensitive: list[str]
    categories: list[Category]
    unknown: Count
    unstated: list[Group]


@dataclass(frozen=True)
class BiasAuditSummary:
    """A table by each column, and last by both."""

    measure: Literal["selection", "scoring"]
    tables: list[CategoryTable]


def ll144_summary(audit: AuditResult) -> BiasAuditSummary:
    """Local Law 144's tables, from an audit by two columns: sex, and race or ethnicity.

    Each ratio is to the category with the highest rate, whatever the audit's own reference.
    """
    needs = {
        "decisions or scores, not an `amount`": audit.amount is None,
        "groups that applicants stated, not estimated ones": not audit.groups_estimated,
        "two `sensitive` columns: sex, and race or ethnicity": len(audit.tables[-1].sensitive) == 2,
        f"a `min_share` of at most {MOST_SET_ASIDE}": audit.min_share <= MOST_SET_ASIDE,
        "the unfavorable decisions too; the audit's findings say where they went": not any(
            table.groups and audit.rows.refusals_lost(table.counts())
            for table in audit.tables
            if not audit.amount
        ),
    }
    for need, met in needs.items():
        if not met:
            raise InputError("layout_not_applicable", f"Local Law 144's summary needs {need}.")
    scoring = audit.cutoff is not None and audit.cutoff.at_median
    return BiasAuditSummary("scoring" if scoring else "selection", [*map(_table, audit.tables)])


def _table(table: AuditTable) -> CategoryTable:
    stated: list[GroupResult] = []
    unstated: list[GroupResult] = []
    for group in table.groups:
        (unstated if looks_unstated(group.group.values()) else stated).append(group)
    highest = max((group.rate for group in stated if not group.below_min_share), default=0)
    categories = [
        Category(
            group.group,
            group.rows,
            group.favorable,
            group.rate,
            group.rate / highest if highest and not group.below_min_share else None,
            group.below_min_share,
        )
        for group in stated
    ]
    unknown = table.unknown + sum(group.rows for group in unstated)
    return CategoryTable(table.sensitive, categories, unknown, [group.group for group in unstated])
