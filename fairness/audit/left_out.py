"""Whether the rows without a decision could hide a gap, by falling mostly on one group."""

from collections.abc import Iterator

import polars as pl

from fairness.audit import wording as say
from fairness.audit.cells import Cells
from fairness.audit.disparity import Study
from fairness.audit.headline import headline
from fairness.audit.results import AuditResult, Finding, Severity
from fairness.audit.tally import Frame
from fairness.core.errors import InputError


def left_out_findings(frame: Frame, tally: pl.DataFrame, audit: AuditResult) -> Iterator[Finding]:
    """Audit the rates again, as if every row that was left out had been refused."""
    left_out = audit.rows.total - audit.rows.analyzed
    if not left_out:
        return
    cells = Cells(frame, tally, refuse_the_rest=True)
    try:
        refused = Study(cells, reference={}).result()
    except InputError:  # too many groups, which the rows that count do not have
        return
    for table, whole in zip(audit.tables, refused.tables, strict=True):
        shown, worst = headline(audit, [table]), headline(refused, [whole])
        if worst and worst.below_min_ratio and not (shown and shown.below_min_ratio):
            message = (
                f"By {say.columns(table.sensitive)}, the lowest ratio would be "
                f"{say.ratio(worst.impact_ratio, audit.min_impact_ratio)}, {say.pair(worst)}, if "
                f"the {say.rows(left_out)} with an empty or ignored decision counted as "
                "unfavorable. Check what became of those applicants."
            )
            severity: Severity = "high" if audit.rows.excluded.missing_decision else "medium"
            yield Finding("left_out_hides_gap", severity, message, [worst.group, worst.against])
