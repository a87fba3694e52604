"""Findings about the log itself: what was left out, merged or could not be computed."""

import re
from collections.abc import Iterator

from fairness.audit import wording as say
from fairness.audit.cells import Cells
from fairness.audit.headline import headline
from fairness.audit.options import Options
from fairness.audit.results import (
    AuditResult,
    AuditTable,
    Finding,
    GroupResult,
    RowCounts,
    Severity,
)
from fairness.core.errors import listing, quote
from fairness.core.values import identity
from fairness.data.groups import looks_unstated

_TOTAL = re.compile(r"all|all (applicants|groups)|overall|sum|(.* |sub-?)?totals?:?")
# Beyond this share, the rows left out could change what the audit shows.
_MATERIAL_SHARE = 0.05


def caveats(cells: Cells, audit: AuditResult) -> Iterator[Finding]:
    options, rows = cells.options, audit.rows
    if not audit.amount:
        yield from _decisions(rows, options)
    for table in audit.tables:
        yield from _unstated(audit, table)
        yield from _groups(table, rows.analyzed, options)
        yield from _unknown(table, audit)
        if options.count and len(table.sensitive) == 1:
            yield from _totals(table)
    for code, left, fault in (
        (
            "missing_amount" if audit.amount else "missing_decision",
            rows.excluded.missing_decision,
            "is missing",
        ),
        ("ignored_decision", rows.excluded.ignored, "is ignored"),
    ):
        yield from rows_left_out(code, left, rows.total, "every figure", fault)
    for column, mark in cells.doubtful.items():
        message = (
            f"In column {quote(column)}, {quote(mark)} counted as unfavorable. If it means that "
            "the value is missing, list it among the values to ignore."
        )
        yield _finding("possibly_missing", "medium", message)
    for column, merged in cells.merged.items():
        if named := say.several(f"{listing(s)} as {quote(name)}" for name, s in merged.items()):
            yield _finding("merged_spellings", "note", f"Column {quote(column)}: read {named}.")


def _decisions(rows: RowCounts, options: Options) -> Iterator[Finding]:
    decision = options.decision
    if not rows.favorable:
        hint = ""
        if decision:
            wanted = listing(decision.labels.favorable)
            hint = f" Column {quote(decision.column)} never holds {wanted}; check the spelling."
        message = (
            f"Nobody received a favorable decision (0 of {rows.analyzed:,}), so impact ratios and "
            f"NMI are undefined.{hint}"
        )
        yield _finding("nobody_favorable", "high", message)
    elif rows.refusals_lost([(rows.favorable, rows.analyzed)]):
        advice = (
            'list an empty value as unfavorable: `"unfavorable": [""]`, `--unfavorable ""`, or '
            "“Empty cells” in the console"
            if decision
            else "give those rows an unfavorable score"
        )
        message = (
            f"Column {quote(options.decided_by)} is empty in "
            f"{say.rows(rows.excluded.missing_decision)} and favorable in every row analyzed, so "
            f"there is no ratio. If an empty cell means a refusal, {advice}."
        )
        yield _finding("only_favorable_recorded", "high", message)
    elif rows.favorable == rows.analyzed:
        message = (
            f"Everybody received a favorable decision ({rows.analyzed:,} of {rows.analyzed:,}), so "
            "NMI is undefined. Check that the log also holds the people who were turned down."
        )
        yield _finding("everybody_favorable", "medium", message)


def _groups(table: AuditTable, analyzed: int, options: Options) -> Iterator[Finding]:
    by = f"By {say.columns(table.sensitive)}"
    compared = table.compared()
    if len(compared) < 2:
        found = f"only one group, {say.named(compared)}" if compared else "no group"
        message = f"{by}, there is {found}, so nothing can be compared."
        yield _finding("one_group" if compared else "no_groups", "high", message, compared)
    reference = [group for group in compared if group.group == table.reference]
    if reference and not reference[0].favorable and any(g.favorable for g in table.groups):
        message = (
            f"{by}, the reference, {say.named(reference)}, received no favorable decision, so "
            "impact ratios are undefined. Name another reference."
        )
        yield _finding("reference_never_favorable", "high", message, reference)
    if small := [group for group in table.groups if group.below_min_share]:
        message = (
            f"{by}, groups under {options.min_share * 100:g}% of the rows are shown but not "
            f"compared: {say.named(small)}."
        )
        yield _finding(
            "below_min_share", severity_of(sum(g.rows for g in small), analyzed), message, small
        )


def _unknown(table: AuditTable, audit: AuditResult) -> Iterator[Finding]:
    """Where groups are mostly recorded after a favorable decision, every group looks well off."""
    rows, limit = audit.rows, audit.min_impact_ratio
    if not table.unknown:
        return
    message = (
        f"By {say.columns(table.sensitive)}, the group is not stated for "
        f"{say.count(table.unknown)} of {say.rows(rows.analyzed)}, which that table leaves out."
    )
    severity = severity_of(table.unknown, rows.analyzed)
    if audit.amount:
        yield _finding("unknown_group", severity, message)
        return
    favorable, stated = sum(g.favorable for g in table.groups), sum(g.rows for g in table.groups)
    own = max(rows.favorable - favorable, 0) / table.unknown
    if stated and own < limit * favorable / stated:
        message += (
            f" Of those, {say.percent(own)} are favorable, against "
            f"{say.percent(favorable / stated)} of the rest, so they could hide a gap."
        )
        severity = "high" if severity == "medium" else severity
    if stated and rows.favorable < rows.analyzed and rows.refusals_lost(table.counts()):
        message += (
            " They hold every unfavorable decision, so there is no ratio: fill in the groups."
        )
        severity = "high"
    yield _finding("unknown_group", severity, message)


def _unstated(audit: AuditResult, table: AuditTable) -> Iterator[Finding]:
    """`NA` may be North America, so a gap that leaving it out would hide is told too."""
    unstated = [group for group in table.groups if looks_unstated(group.group.values())]
    without, stated = (headline(audit, [table], as_stated=flag) for flag in (False, True))
    hidden = stated if stated and stated.below_min_ratio and stated != without else None
    if not unstated or not (hidden or len(table.sensitive) == 1):
        return
    message = (
        f"By {say.columns(table.sensitive)}, {say.named(unstated)} is audited as a group, but is "
        "never the default reference. If it means that the group was not stated, list it in "
        "`unknown`."
    )
    if hidden:
        message += (
            " If it is a real group, spell it out: the lowest ratio is then "
            f"{say.ratio(hidden.impact_ratio, audit.min_impact_ratio)}, {say.pair(hidden)}."
        )
    yield _finding("possibly_unknown", "high" if hidden else "medium", message, unstated)


def _totals(table: AuditTable) -> Iterator[Finding]:
    if totals := [g for g in table.groups if _TOTAL.fullmatch(identity(say.label(g.group)) or "")]:
        message = (
            f"By {say.columns(table.sensitive)}, {say.named(totals)} is audited as a group. If its "
            "rows sum up other rows, people are counted twice: delete them and audit again."
        )
        yield _finding("possibly_total", "high", message, totals)


def rows_left_out(
    code: str, left: int | None, total: int, figures: str, fault: str = "is missing"
) -> Iterator[Finding]:
    if left:
        message = (
            f"The {code.partition('_')[2]} {fault} in {left:,} of {say.rows(total)}, "
            f"left out of {figures}."
        )
        yield _finding(code, severity_of(left, total), message)


def severity_of(rows: float, total: int) -> Severity:
    return "medium" if rows > _MATERIAL_SHARE * total else "note"


def _finding(
    code: str, severity: Severity, message: str, groups: list[GroupResult] | None = None
) -> Finding:
    return Finding(code, severity, message, [group.group for group in groups or []])
