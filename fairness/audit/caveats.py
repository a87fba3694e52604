"""Findings about the log itself: what was left out, merged or could not be computed."""

import re
from collections.abc import Iterator

from fairness.audit import wording as say
from fairness.audit.cells import Reading
from fairness.audit.headline import headline
from fairness.audit.options import Options, Outcome, Score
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


def caveats(reading: Reading, audit: AuditResult, options: Options) -> Iterator[Finding]:
    yield from _decisions(reading, options)
    for table in audit.tables:
        yield from _unstated(audit, table)
        yield from _groups(table, reading.rows.analyzed, options)
        yield from _unknown(table, reading.rows, options.min_impact_ratio)
        yield from _selective_truth(table)
        if options.count and len(table.sensitive) == 1:
            yield from _totals(table)
    yield from _rows_left_out(reading)
    for column, mark in reading.doubtful.items():
        message = (
            f"In column {quote(column)}, {quote(mark)} counted as unfavorable. If it means that "
            "the value is missing, list it among the values to ignore."
        )
        yield _finding("possibly_missing", "medium", message)
    if options.group_probabilities:
        yield _finding(
            "estimated_groups",
            "medium",
            f"Groups were estimated from {listing(options.group_probabilities)}, not observed. "
            "Counts are sums of probabilities, no significance test applies, and the intervals "
            "leave out the error of the estimate. The true gaps may be larger or smaller.",
        )
    for column, merged in reading.merged.items():
        named = say.several(f"{listing(found)} as {quote(name)}" for name, found in merged.items())
        yield _finding("merged_spellings", "note", f"Column {quote(column)}: read {named}.")


def _decisions(reading: Reading, options: Options) -> Iterator[Finding]:
    rows, decision, cutoff = reading.rows, options.decision, reading.cutoff
    if not rows.favorable:
        hint = ""
        if isinstance(decision, Outcome):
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
            if isinstance(decision, Outcome)
            else "give those rows an unfavorable score"
        )
        message = (
            f"Column {quote(decision.column)} is empty in "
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
    # One row sits on the median of any odd number of rows.
    if cutoff and isinstance(decision, Score) and cutoff.tied_rows > (decision.cutoff == "median"):
        message = (
            f"The score equals the cutoff, {say.plain_number(cutoff.value)}, in "
            f"{cutoff.tied_rows:,} of {say.rows(rows.analyzed)}. Ties count as unfavorable: a "
            f"favorable score is strictly {'above' if cutoff.higher_is_favorable else 'below'} it."
        )
        yield _finding("ties_at_cutoff", _severity(cutoff.tied_rows, rows.analyzed), message)


def _groups(table: AuditTable, analyzed: int, options: Options) -> Iterator[Finding]:
    by = f"By {say.columns(table.sensitive)}"
    compared = table.compared()
    if len(compared) < 2:
        found = f"only one group, {_named(compared)}" if compared else "no group"
        message = f"{by}, there is {found}, so nothing can be compared."
        yield _finding("one_group" if compared else "no_groups", "high", message, compared)
    reference = [group for group in compared if group.group == table.reference]
    if reference and not reference[0].favorable and any(g.favorable for g in table.groups):
        message = (
            f"{by}, the reference, {_named(reference)}, received no favorable decision, so impact "
            "ratios are undefined. Name another reference."
        )
        yield _finding("reference_never_favorable", "high", message, reference)
    if small := [group for group in table.groups if group.below_min_share]:
        message = (
            f"{by}, groups under {options.min_share * 100:g}% of the rows are shown but not "
            f"compared: {_named(small)}."
        )
        yield _finding(
            "below_min_share", _severity(sum(g.rows for g in small), analyzed), message, small
        )


def _unknown(table: AuditTable, rows: RowCounts, limit: float) -> Iterator[Finding]:
    """Where groups are mostly recorded after a favorable decision, every group looks well off."""
    if not table.unknown:
        return
    message = (
        f"By {say.columns(table.sensitive)}, the group is not stated for "
        f"{say.count(table.unknown)} of {say.rows(rows.analyzed)}, which that table leaves out."
    )
    severity = _severity(table.unknown, rows.analyzed)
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
        f"By {say.columns(table.sensitive)}, {_named(unstated)} is audited as a group, but is "
        "never the default reference. If it means that the group was not stated, list it in "
        "`unknown`."
    )
    if hidden:
        message += (
            " If it is a real group, spell it out: the lowest ratio is then "
            f"{say.ratio(hidden.impact_ratio, audit.min_impact_ratio)}, {say.pair(hidden)}."
        )
    yield _finding("possibly_unknown", "high" if hidden else "medium", message, unstated)


def _selective_truth(table: AuditTable) -> Iterator[Finding]:
    """A lender learns who repays only among those whom it approved."""
    groups, phrases = [], []
    for group in table.groups:
        if not (found := group.confusion) or group.favorable in (0, group.rows):
            continue
        granted = found.true_positives + found.false_positives
        refused = found.false_negatives + found.true_negatives
        unfavorable = group.rows - group.favorable
        low, high = sorted((granted / group.favorable, refused / unfavorable))
        if 2 * low < high:
            groups.append(group.group)
            phrases.append(
                f"{say.short(say.label(group.group))} ({say.count(granted)} of "
                f"{say.count(group.favorable)} favorable, {say.count(refused)} of "
                f"{say.count(unfavorable)} unfavorable)"
            )
    if groups:
        yield Finding(
            code="selective_truth",
            severity="medium",
            message=f"By {say.columns(table.sensitive)}, the true outcome is known far more often "
            f"after one decision than after the other: {say.several(phrases)}. That skews these "
            "groups' error rates, which cannot be measured at all where one count is 0.",
            groups=groups,
        )


def _totals(table: AuditTable) -> Iterator[Finding]:
    if totals := [g for g in table.groups if _TOTAL.fullmatch(identity(say.label(g.group)) or "")]:
        message = (
            f"By {say.columns(table.sensitive)}, {_named(totals)} is audited as a group. If its "
            "rows sum up other rows, people are counted twice: delete them and audit again."
        )
        yield _finding("possibly_total", "high", message, totals)


def _rows_left_out(reading: Reading) -> Iterator[Finding]:
    rows = reading.rows
    for code, left, total, fault, figures in (
        (
            "missing_decision",
            rows.excluded.missing_decision,
            rows.total,
            "is missing",
            "every figure",
        ),
        ("ignored_decision", rows.excluded.ignored, rows.total, "is ignored", "every figure"),
        (
            "missing_truth",
            rows.missing_truth,
            rows.analyzed,
            "is missing or ignored",
            "error rates",
        ),
        (
            "missing_stratum",
            rows.missing_stratum,
            rows.analyzed,
            "is missing",
            "like-for-like figures",
        ),
        ("missing_time", rows.missing_time, rows.analyzed, "is missing", "the trend"),
    ):
        if left:
            message = (
                f"The {code.partition('_')[2]} {fault} in {left:,} of {say.rows(total)}, "
                f"left out of {figures}."
            )
            yield _finding(code, _severity(left, total), message)


def _named(groups: list[GroupResult]) -> str:
    return say.several(f"{say.short(say.label(g.group))} ({say.share(g)})" for g in groups)


def _severity(rows: float, total: int) -> Severity:
    return "medium" if rows > _MATERIAL_SHARE * total else "note"


def _finding(
    code: str, severity: Severity, message: str, groups: list[GroupResult] | None = None
) -> Finding:
    named = [group.group for group in groups or []]
    return Finding(code=code, severity=severity, message=message, groups=named)
