"""Adjusted gaps in words and in a report's sections."""

from collections.abc import Iterator

from fairness.audit import sections as show
from fairness.audit import wording as say
from fairness.audit.analyses.amounts import harms
from fairness.audit.analyses.controls.pairs import MOST_PAIRS
from fairness.audit.findings import Pair, gap, worst_first
from fairness.audit.results import Adjusted, AuditResult, AuditTable, FilePair, Finding
from fairness.audit.sections import Column, Row, Section

METHOD = (
    "One regression for each table, on the group and the controls, over the rows that have them "
    "all: logistic for decisions, and least squares with HC3 errors for amounts. The adjusted CVS "
    "is the mean, over the group's own rows, of the probability as the reference minus that as "
    "itself, with a delta-method interval. A gap counts as explained only if the adjusted interval "
    "excludes the raw gap and nothing casts doubt on the regression. A file to review is a "
    "declined applicant, beside the nearest approved one of the reference whom the regression, "
    f"with the group set to the reference, rates no better; each group's {MOST_PAIRS:,} closest "
    "are kept."
)
PAIRS = "Files to review"
_TESTS = [Column("p", "p_value", "p"), show.ADJUSTED, Column("Doubts", "doubts", "text")]
_DECISIONS = [
    Column("Raw CVS", "raw", "decimal"),
    Column("Adjusted CVS", "cvs", "decimal", interval=True),
    Column("Odds ratio", "odds_ratio", "decimal", interval=True),
]
_AMOUNTS = [
    Column("Raw difference", "raw", "amount"),
    Column("Adjusted difference", "difference", "amount", interval=True),
]
_PAIR_COLUMNS = [
    show.GROUP,
    Column("Declined", "declined", "text"),
    Column("Rating", "declined_rating", "percent"),
    Column("Approved", "approved", "text"),
    Column("Rating of approved", "approved_rating", "percent"),
    Column("Controls (declined / approved)", "controls", "text"),
]


def findings(audit: AuditResult) -> Iterator[Finding]:
    for pair in worst_first(audit):
        if pair.group.adjusted:
            yield from _verdict(audit, pair, pair.group.adjusted)


def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
    rows = [
        vars(group.adjusted)
        | {"group": group.group, "raw": group.difference if audit.amount else group.cvs}
        | {"doubts": ", ".join(group.adjusted.doubts).replace("_", " ")}
        for group in table.groups
        if group.adjusted
    ]
    figures = _AMOUNTS if audit.amount else _DECISIONS
    columns = [show.GROUP, Column("Rows", "rows", "count"), *figures, *_TESTS]
    charts = show.raw_and_adjusted(audit, table, adjusted=True)
    yield Section("Like-for-like treatment", columns, rows, charts)
    own = (pair for pair in audit.pairs if {*pair.declined.group} == {*table.sensitive})
    yield Section(PAIRS, _PAIR_COLUMNS, [_pair_row(pair) for pair in own])


def _verdict(audit: AuditResult, pair: Pair, adjusted: Adjusted) -> Iterator[Finding]:
    group, amount = pair.group, audit.amount
    raw, value = (group.difference, adjusted.difference) if amount else (group.cvs, adjusted.cvs)
    ends = adjusted.difference_interval if amount else adjusted.cvs_interval
    if raw is None or value is None or ends is None:
        return
    measure = f"mean {say.short(amount.column)}" if amount else "favorable rate"
    words = say.amount_gap if amount else gap
    weighted = " and weighted by probability" * audit.groups_estimated
    both = (
        f"the {measure} of {pair.applicants} is {words(value)} that of like applicants "
        f"{say.whose(pair.reference.group)}; before the controls{weighted}, it is "
        f"{words(raw)} theirs."
    )
    p = adjusted.p_value_adjusted
    if pair.significant(p):
        severity = harms(value, amount) if amount else "high" if value > 0 else "medium"
        message = f"{both} The adjusted difference is statistically significant ({pair.p(p)})."
        yield pair.finding("adjusted_gap", severity, message)
    elif (
        pair.significant(group.p_value_adjusted) or group.below_min_ratio or audit.groups_estimated
    ):
        both += f" The adjusted difference is not statistically significant ({pair.p(p)})"
        raws = raw, adjusted.raw_gap or 0
        shrank = all(abs(value) < abs(each) and not ends[0] <= each <= ends[1] for each in raws)
        # An interval that excludes 0 shows a gap left over, though the adjusted p cannot.
        if (
            shrank
            and ends[0] <= 0 <= ends[1]
            and not adjusted.doubts
            and not audit.groups_estimated
        ):
            message = (
                f"{both}, and its interval excludes the raw gap, though it reaches "
                f"{words(ends[raw > 0])} theirs. Whether the controls are themselves legitimate "
                "is a separate question."
            )
            yield pair.finding("explained_by_controls", "medium", message)
        else:
            message = (
                f"{both}, but that is too uncertain to show that the controls explain the gap."
            )
            yield pair.finding("controls_inconclusive", "medium", message)


def _pair_row(pair: FilePair) -> Row:
    def shown(value: str | float) -> str:
        return say.short(value) if isinstance(value, str) else f"{value:,.7g}"

    declined, approved = pair.declined, pair.approved
    controls = "; ".join(
        f"{say.short(name)} {shown(value)} / {shown(approved.controls[name])}"
        for name, value in declined.controls.items()
    )
    return {
        "group": declined.group,
        "declined": declined.id,
        "declined_rating": declined.rating,
        "approved": approved.id,
        "approved_rating": approved.rating,
        "controls": controls,
    }
