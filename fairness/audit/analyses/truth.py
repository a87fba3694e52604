"""Error rates: each group's decisions against true outcomes."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fairness.audit import wording as say
from fairness.audit.analysis import Analysis, Lacking
from fairness.audit.disparity import Figures, Grouping, Study
from fairness.audit.findings import worst_first
from fairness.audit.intervals import rate_interval
from fairness.audit.options import FindColumn, read_outcome
from fairness.audit.results import (
    AuditResult,
    AuditTable,
    Confusion,
    Finding,
    GroupResult,
    interval,
)
from fairness.audit.sections import GROUP, Column, Row, Section, plain
from fairness.audit.settings import Labels
from fairness.audit.tally import Frame
from fairness.core.errors import InputError
from fairness.core.settings import Settings, option
from fairness.core.significance import exact_p_value
from fairness.data.outcomes import FAVORABLE, UNFAVORABLE

_COLUMNS = [
    GROUP,
    Column("Truly favorable", "positives", "count"),
    Column("True positives", "true_positives", "count"),
    Column("True-positive rate", "true_positive_rate", "percent", interval=True),
    Column("TPR gap, adjusted p", "true_positive_p_value_adjusted", "p"),
    Column("Truly unfavorable", "negatives", "count"),
    Column("False positives", "false_positives", "count"),
    Column("False-positive rate", "false_positive_rate", "percent", interval=True),
    Column("FPR gap, adjusted p", "false_positive_p_value_adjusted", "p"),
]
_METHOD = (
    "The share decided favorably among rows whose true outcome was favorable (true-positive rate, "
    "TPR) and unfavorable (false-positive rate, FPR), with Wilson's intervals. Each is tested "
    "against the reference's."
)


class TruthSettings(Settings):
    truth: str | None = option(
        "True outcome column", "What really happened, such as a repayment.", column=True
    )
    truth_favorable: Labels | None = option("Favorable outcomes", "Such as repaid.")
    truth_unfavorable: Labels | None = option(
        "Unfavorable outcomes", "Needed with 3 values or more."
    )
    truth_ignore: Labels | None = option("Outcomes left out", "True outcomes to leave out.")


class ErrorRates(Analysis):
    label = "Error rates"
    settings = TruthSettings
    method = "Error rates", _METHOD
    codes = ("error_rate_gap", "selective_truth")
    lacking = Lacking("missing_truth", "a true outcome", "error rates", "is missing or ignored")

    def __init__(self, given: TruthSettings, find: FindColumn) -> None:
        truth = read_outcome(given, find, "truth", "truth_")
        assert truth is not None
        self.truth, self.uses = truth, [("truth", truth.column, "category")]

    def read(self, frame: Frame) -> None:
        advice = "Name a column of outcomes, such as repaid or defaulted."
        frame.add_outcome("truth", self.truth, "not_an_outcome", advice)

    def measure(self, study: Study) -> None:
        try:
            truth = study.cells.outcomes("truth", self.truth)
        except InputError as error:
            detail = re.sub(r"`(favorable|unfavorable|ignore)`", r"`truth_\1`", error.detail)
            raise InputError(error.code, detail, f"truth_{error.field}") from error
        study.counts["missing_truth"] = study.cells.total(truth < 0)
        tests = [t for table in study.tables for t in _add_rates(study, table, truth)]
        adjusted = study.adjust([p for *_, p in tests], per_pair=2)
        for (group, name, _), p in zip(tests, adjusted, strict=True):
            group[f"{name}_p_value_adjusted"] = p

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        for table in audit.tables:
            yield from _selective_truth(table)
        yield from super().caveats(audit)

    @staticmethod
    def findings(audit: AuditResult) -> Iterator[Finding]:
        for pair in worst_first(audit):
            own, other = _row(pair.group), _row(pair.reference)
            for truth, name, of in (
                ("favorable", "true_positive", "positives"),
                ("unfavorable", "false_positive", "negatives"),
            ):
                if pair.significant(p := own[f"{name}_p_value_adjusted"]):
                    x, n, x0, n0 = own[f"{name}s"], own[of], other[f"{name}s"], other[of]
                    message = (
                        f"where the true outcome was {truth}, {say.percent(x / n)} of "
                        f"{pair.applicants} received a favorable decision, against "
                        f"{say.percent(x0 / n0)} of {pair.others} ({x:,} of {n:,}, against "
                        f"{x0:,} of {n0:,}; {pair.p(p)})."
                    )
                    yield pair.finding("error_rate_gap", "medium", message)

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        yield Section("Error rates", _COLUMNS, [_row(group) for group in table.groups])


def _row(group: GroupResult) -> Row:
    found = group.confusion
    assert found is not None
    positives = found.true_positives + found.false_negatives
    negatives = found.false_positives + found.true_negatives
    return plain(group) | vars(found) | {"positives": positives, "negatives": negatives}


def _add_rates(
    study: Study, table: Grouping, truth: NDArray[np.int8]
) -> Iterator[tuple[Figures, str, float | None]]:
    """Add each group's counts and rates, and yield the tests, which are yet to be adjusted."""
    cells, figures = study.cells, table.figures
    tp, fn, fp, tn = (
        cells.count(table.codes, len(figures), (truth[cells.origin] == true) & decided).tolist()
        for true in (FAVORABLE, UNFAVORABLE)
        for decided in (cells.favorable, ~cells.favorable)
    )
    for g, group in enumerate(figures):
        group["confusion"] = Confusion(
            true_positives=tp[g], false_negatives=fn[g], false_positives=fp[g], true_negatives=tn[g]
        )
    # With the truth for only one of a group's two decisions, its rates are 0 or 1 by construction.
    one_sided = (np.add(tp, fp) == 0) & (table.favorable > 0)
    one_sided |= (np.add(fn, tn) == 0) & (table.favorable < table.rows)
    for name, x, others in (("true_positive", tp, fn), ("false_positive", fp, tn)):
        x, n = np.where(one_sided, 0, [x, np.add(x, others)])
        low, high = rate_interval(x, np.where(n > 0, n, 1), study.options.confidence)
        for g in np.flatnonzero(n).tolist():
            figures[g][f"{name}_rate"] = float(x[g] / n[g])
            figures[g][f"{name}_rate_interval"] = interval(low[g], high[g])
        for g, r in table.pairs() if study.tests else []:
            yield figures[g], name, exact_p_value(x[g], n[g], x[r], n[r])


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
        message = (
            f"By {say.columns(table.sensitive)}, the true outcome is known far more often "
            f"after one decision than after the other: {say.several(phrases)}. That skews these "
            "groups' error rates, which cannot be measured at all where one count is 0."
        )
        yield Finding("selective_truth", "medium", message, groups)
