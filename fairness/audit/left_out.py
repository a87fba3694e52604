"""Whether a gap is hidden: by rows without a decision that fall on one group, or by a pool."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fairness.audit import wording as say
from fairness.audit.cells import Cells
from fairness.audit.disparity import Study
from fairness.audit.headline import headline
from fairness.audit.results import AuditResult, Finding, Severity
from fairness.audit.tally import Frame
from fairness.core.errors import InputError, listing, quote
from fairness.data.groups import MIN_REFERENCE_ROWS, Group

_UNEVEN_LOSS = 0.1


def left_out_findings(frame: Frame, tally: pl.DataFrame, audit: AuditResult) -> Iterator[Finding]:
    """Audit the rates again, as if every row that was left out had been refused."""
    left_out = audit.rows.total - audit.rows.analyzed
    if not left_out:
        return
    if audit.amount:
        yield from _uneven_amounts(Cells(frame, tally, refuse_the_rest=True))
        return
    severity: Severity = "high" if audit.rows.excluded.missing_decision else "medium"
    for words, groups in _hidden(audit, Cells(frame, tally, refuse_the_rest=True)):
        message = (
            f"{words}, if the {say.rows(left_out)} with an empty or ignored decision counted as "
            "unfavorable. Check what became of those applicants."
        )
        yield Finding("left_out_hides_gap", severity, message, groups)


def pool_findings(frame: Frame, tally: pl.DataFrame, audit: AuditResult) -> Iterator[Finding]:
    """Say what was pooled, and audit the rates again with each value as its own group."""
    checked = not audit.amount and not audit.groups_estimated
    for column, pools in frame.options.pool.items():
        named = say.several(f"{listing(values)} as {quote(name)}" for name, values in pools.items())
        message = f"By {say.short(column)}, pooled {named}."
        if not checked or audit.controls:
            message += " A pool can hide a gap between its values, so audit without `pool` too."
        yield Finding("pooled_groups", "note", message, [])
    if frame.options.pool and checked:
        for words, groups in _hidden(audit, Cells(frame, tally, pool=False)):
            yield Finding("pool_hides_gap", "high", f"{words}, without `pool`.", groups)


def _uneven_amounts(cells: Cells) -> Iterator[Finding]:
    """Having an amount is the favorable outcome of `cells`."""
    for column, values in cells.sensitive.items():
        rows, lost = (
            cells.count(values.codes, len(values.labels), where)
            for where in (cells.rows > 0, ~cells.favorable)
        )
        # A small group counts only if it is gone altogether, and so from the tables too.
        told = (rows >= MIN_REFERENCE_ROWS) | ((rows > 0) & (lost == rows))
        shares = {values.labels[g]: lost[g] / rows[g] for g in np.flatnonzero(told)}
        if shares and max(shares.values()) - min(shares.values()) > _UNEVEN_LOSS:
            order = sorted(shares, key=lambda label: -shares[label])
            named = say.several(f"{say.short(g)} ({say.percent(shares[g])})" for g in order)
            message = (
                f"By {say.short(column)}, the amount is missing more often in some groups: "
                f"{named}. The means are of the other rows, which can hide or reverse a gap."
            )
            yield Finding("uneven_amounts", "medium", message, [{column: order[0]}])


def _hidden(audit: AuditResult, cells: Cells) -> Iterator[tuple[str, list[Group]]]:
    """Each table's lowest ratio, where it is below the limit only if counted as in `cells`."""
    try:
        other = Study(cells, reference={}).result()
    except InputError:  # too many groups, which the audit itself does not have
        return
    for table, whole in zip(audit.tables, other.tables, strict=True):
        shown, worst = headline(audit, [table]), headline(other, [whole])
        if worst and worst.below_min_ratio and not (shown and shown.below_min_ratio):
            words = (
                f"By {say.columns(table.sensitive)}, the lowest ratio would be "
                f"{say.ratio(worst.impact_ratio, audit.min_impact_ratio)}, {say.pair(worst)}"
            )
            yield words, [worst.group, worst.against]
