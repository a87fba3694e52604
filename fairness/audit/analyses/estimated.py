"""Groups that were estimated, not observed: a row counts in each by its probability.

Those weighted figures stand beside a second estimator's, from `linear`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness.audit import wording as say
from fairness.audit.analysis import Analysis
from fairness.audit.disparity import Grouping, Study
from fairness.audit.findings import Pair, worst_first
from fairness.audit.linear import WIDEST_INTERVAL, GroupMeans, group_means
from fairness.audit.lines import Lines
from fairness.audit.options import ESTIMATED_GROUP, FindColumn, read_columns
from fairness.audit.results import (
    AuditResult,
    AuditTable,
    Finding,
    GroupResult,
    Interval,
    Linear,
    LinearRatio,
    Severity,
)
from fairness.audit.sections import GROUP, Column, Section
from fairness.audit.settings import Columns
from fairness.audit.shares import read_shares
from fairness.audit.tally import Frame
from fairness.core.errors import listing
from fairness.core.settings import Settings, option
from fairness.data.groups import comparable

_METHOD = (
    "Groups were estimated, not observed. Each row counts in each group by its probability, and "
    "intervals treat those sums as counts. No exact test applies. The linear figures regress the "
    "outcome on all the probabilities and their remainder, without an intercept, with HC3 "
    "intervals. The range runs between the outer ends of both intervals, and the lowest impact "
    "ratio is the lower of the two."
)
_COLUMNS = [
    GROUP,
    Column("Weighted ratio", "weighted", "ratio"),
    Column("Linear rate", "rate", "percent", interval=True),
    Column("Linear ratio", "impact_ratio", "ratio", interval=True),
    Column("Range, from", "range_from", "ratio"),
    Column("Range, to", "range_to", "ratio"),
]


class EstimateSettings(Settings):
    group_probabilities: Columns | None = option(
        "Columns of estimated membership",
        "In place of sensitive columns. Each holds the probability of belonging to one group.",
        column=True,
    )


class EstimatedGroups(Analysis):
    label = "Estimated groups"
    settings = EstimateSettings
    method = "Estimated groups", _METHOD
    codes = ("linear_below_min_ratio", "estimated_range", "linear_unavailable")

    def __init__(self, given: EstimateSettings, find: FindColumn) -> None:
        self.columns = read_columns(given, find, "group_probabilities")
        self.uses = [("group_probabilities", column, "number") for column in self.columns]
        self.unavailable: list[Finding] = []

    def read(self, frame: Frame) -> None:
        groups, rest = read_shares(frame, self.columns, frame.options.pool.get(ESTIMATED_GROUP, {}))
        frame.columns |= {f"share_{i}": part for i, part in enumerate([*groups.values(), rest])}
        frame.shared = list(groups)

    def measure(self, study: Study) -> None:
        [table] = study.tables
        if study.options.of_amounts or table.reference is None:
            return
        lines = Lines.read(study.cells)
        means = group_means(lines.members(table), lines.numbers("favorable"), lines.rows)
        [weighted] = table.compare(table.favorable[np.newaxis], table.rows[np.newaxis])
        confidence, limit = study.options.confidence, study.options.min_impact_ratio
        own = _rate(means, table.reference, confidence)
        table.figures[table.reference]["linear"] = own and replace(own, impact_ratio=1.0)
        for g, r in table.pairs():
            rate, ratio = _rate(means, g, confidence), _ratio(means, table, g, r, confidence)
            if rate and ratio:
                ends = (*ratio.impact_ratio_interval, *weighted.groups[g].impact_ratio_interval)  # type: ignore[misc]
                table.figures[g]["linear"] = replace(
                    rate,
                    impact_ratio=ratio.impact_ratio,
                    impact_ratio_interval=ratio.impact_ratio_interval,
                    impact_ratio_range=(min(ends), max(ends)),
                )
            else:
                self.unavailable.append(_unavailable(means, table, g, r, confidence, limit))
        _add_lowest(study, table, means)

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        yield from self.unavailable
        message = (
            f"Groups were estimated from {listing(self.columns)}, not observed. Counts are "
            "sums of probabilities, no exact test applies, and the intervals leave out the "
            "error of the estimate. The true gaps may be larger or smaller."
        )
        yield Finding("estimated_groups", "medium", message, [])

    @staticmethod
    def findings(audit: AuditResult) -> Iterator[Finding]:
        limit = audit.min_impact_ratio
        for group in audit.tables[0].groups:
            if (lowest := group.lowest_linear) and lowest.impact_ratio < limit:
                message = (
                    f"By the linear estimator, applicants {say.whose(group.group)} received "
                    f"favorable decisions at {say.ratio(lowest.impact_ratio, limit)} times the "
                    f"rate of those {say.whose(lowest.against)}, which is below the limit of "
                    f"{limit:g}."
                )
                yield Finding("linear_below_min_ratio", "high", message, [group.group])
        for pair in worst_first(audit):
            yield from _range(pair)

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        if not audit.amount and any(group.linear for group in table.groups):
            yield Section("Two estimators", _COLUMNS, [_row(audit, g) for g in table.compared()])

    @classmethod
    def ran(cls, audit: AuditResult) -> bool:
        return audit.groups_estimated


def _rate(means: GroupMeans, group: int, confidence: float) -> Linear | None:
    if group not in means.terms or not -1e-9 <= (rate := means.mean(group)).value <= 1 + 1e-9:
        return None
    value, low, high = np.clip([rate.value, *(rate.interval(confidence) or (0, 1))], 0, 1).tolist()
    return Linear(rate=value, rate_interval=(low, high))


def _ratio(
    means: GroupMeans, table: Grouping, group: int, other: int, confidence: float
) -> LinearRatio | None:
    own, theirs = _rate(means, group, confidence), _rate(means, other, confidence)
    if not own or not theirs or (theirs.rate or 0) < 1e-9:
        return None
    ratio = means.ratio(group, other)
    low, high = ratio.interval(confidence) or (0, np.inf)
    if high - low > WIDEST_INTERVAL:
        return None
    # Rounded, so that a ratio of exactly the limit is not below it.
    return LinearRatio(
        round(max(ratio.value, 0), 9), (max(low, 0), max(high, 0)), table.groups.named(other)
    )


def _add_lowest(study: Study, table: Grouping, means: GroupMeans) -> None:
    """Each group against the highest weighted rate that it has a linear ratio to.

    So a rare group at the top, which has none, cannot hide the gaps between the others.
    """
    options = study.options
    fit = comparable(
        table.favorable,
        np.where(table.compared, table.rows, 0),
        table.groups.labels,
        any_size=options.min_share > 0,
        alpha=say.significance_level(options.confidence),
    )
    order = [g for g in np.argsort(-table.favorable / table.rows).tolist() if table.compared[g]]
    for place, g in enumerate(order):
        ratios = (_ratio(means, table, g, h, options.confidence) for h in order[:place] if fit[h])
        table.figures[g]["lowest_linear"] = next(filter(None, ratios), None)


def _unavailable(
    means: GroupMeans, table: Grouping, g: int, r: int, confidence: float, limit: float
) -> Finding:
    severity: Severity = "medium"
    if not {g, r} <= means.terms.keys():
        why = "the probabilities vary too little between rows"
    elif outside := [each for each in (g, r) if not _rate(means, each, confidence)]:
        whose = "their" if g in outside else "the reference's"
        why = f"{whose} rate comes to {say.decimal(means.mean(outside[0]).value)}, outside 0 to 1"
        ends = means.mean(r).value > 0 and means.ratio(g, r).interval(confidence)
        if ends and ends[1] < limit:
            why, severity = f"{why}, though it points to a ratio below the limit", "high"
    else:
        why = f"its ratio has no interval narrower than {WIDEST_INTERVAL}, as with rare groups"
    group = table.groups.named(g)
    message = (
        f"The linear estimator has no answer for applicants {say.whose(group)}: {why}. That leaves "
        "the weighted ratio, which understates a gap that runs through the group itself."
    )
    return Finding("linear_unavailable", severity, message, [group])


def _range(pair: Pair) -> Iterator[Finding]:
    linear, weighted = pair.group.linear, pair.group.impact_ratio
    if linear and linear.impact_ratio_range and weighted is not None:
        figures = (*linear.impact_ratio_range, weighted, linear.impact_ratio or 0)
        low, high, first, second = (say.ratio(each, pair.limit) for each in figures)
        yield pair.finding(
            "estimated_range",
            "medium" if figures[0] < pair.limit else "note",
            f"the impact ratio of {pair.applicants}, against {pair.others}, is likely between "
            f"{low} and {high}: {first} weighted by probability, which suits a gap that runs "
            f"through the area, and {second} by the linear estimator, which suits one that runs "
            "through the group.",
        )


def _row(audit: AuditResult, group: GroupResult) -> dict[str, object]:
    linear = group.linear or Linear()
    ends: Interval | tuple[None, None] = linear.impact_ratio_range or (None, None)
    below = linear.impact_ratio is not None and linear.impact_ratio < audit.min_impact_ratio
    own = {"group": group.group, "weighted": group.impact_ratio, "below_min_ratio": below}
    return vars(linear) | own | {"range_from": ends[0], "range_to": ends[1]}
