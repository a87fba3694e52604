"""What a filed report must record: the source, the rows, the request and each figure's method."""

import json
from datetime import datetime
from typing import Protocol

from fairness.audit import wording as say
from fairness.audit.analyses import analyses_of
from fairness.audit.conclusions import TOPICS
from fairness.audit.results import Finding, Severity
from fairness.core.errors import listing, quote
from service.audits.schemas import Audit
from service.kit.schemas import as_list

SEVERITIES: dict[Severity, str] = {"high": "High", "medium": "Medium", "note": "Note"}
_NO_FINDINGS = (
    "Over the whole log, no ratio is below the limit, and no rate differs significantly from the "
    "reference's."
)
DISCLAIMER = (
    "This report gives counts, figures and findings. It is not a legal opinion: a gap does not "
    "show its cause, and the absence of a finding does not show that there is no gap."
)

_SOURCES = {
    "dataset": "Uploaded file",
    "file": "File",
    "records": "Records sent with the request",
    "model": "A model's decision log",
    "selection": "A selection",
}
_METHODS = {
    "Rate": "Favorable decisions over rows, with Wilson's score interval.",
    "Reference": "The group that the request names, or else the comparable one with the highest "
    "rate.",
    "Lowest impact ratio": "The lowest rate of any compared group over the highest of a comparable "
    "one, whatever the reference. A group is comparable if a minimum share admits it. Without one, "
    "it needs 30 rows (unless fewer than two groups have that many), or a rate significantly above "
    "the best such group's (Fisher, Holm). A value that looks like “not stated” is not comparable "
    "where two other groups are.",
    "Impact ratio": "The group's rate over the reference's, with Koopman's score interval. It is "
    "compared with the limit in exact fractions.",
    "CVS": "The Calders-Verwer score: the reference's rate minus the group's, with Newcombe's "
    "interval. A table's CVS is the one largest in size; its interval is widened (Bonferroni) for "
    "having picked it. Other intervals hold one at a time.",
    "NMI": "The mutual information of decision and group over the geometric mean of their "
    "entropies: 0 when they are independent. A small group barely moves it.",
    "Shortfall": "The further favorable decisions that the group would have at the reference's "
    "rate.",
}


class Filed(Protocol):
    """What a report's frame says of the result in it."""

    @property
    def id(self) -> str: ...
    @property
    def created_at(self) -> datetime: ...
    @property
    def software_version(self) -> str: ...


def topic(finding: Finding) -> str:
    """The heading that a finding stands under."""
    return TOPICS.get(finding.code, "The data")


def scope(audit: Audit) -> list[tuple[str, str]]:
    """What was audited, for the head of a report."""
    rows, controls = audit.rows, (audit.controls or {}).items()
    read_as = ", ".join(f"{say.short(column)} ({kind})" for column, kind in controls)
    # Rows that reading skipped are in no count, so the head must point to them.
    notes = len(audit.source.notes)
    noted = [("Notes on the file", f"{notes:,}; see “Reading noted”")] if notes else []
    return [
        ("Decision log", audit.source.name),
        *noted,
        ("Rows analyzed", f"{rows.analyzed:,} of {rows.total:,}"),
        *_outcome(audit),
        *([("Controls", read_as)] if read_as else []),
        ("Confidence level", f"{audit.confidence * 100:g}%"),
    ]


def _outcome(audit: Audit) -> list[tuple[str, str]]:
    request, rows = audit.request, audit.rows
    if amount := audit.amount:
        side = "higher" if amount.higher_is_favorable else "lower"
        return [("Amount", f"{quote(amount.column)}, where {side} is favorable")]
    if cutoff := audit.cutoff:
        side = "above" if cutoff.higher_is_favorable else "below"
        median = " (the median)" if request["cutoff"] == "median" else ""
        rule = f"{quote(request['score'])} is {side} {say.plain_number(cutoff.value)}{median}"
    else:
        values = as_list(request["favorable"])
        rule = f"{quote(request['decision'])} is {'one of ' * (len(values) > 1)}{listing(values)}"
    rate = say.percent(rows.favorable / rows.analyzed)
    return [
        ("Favorable when", f"{rule}: {say.rows(rows.favorable)}, or {rate}"),
        ("Impact ratio limit", f"{audit.min_impact_ratio:g}"),
    ]


def no_findings(audit: Audit) -> str:
    return "No mean differs significantly from the reference's." if audit.amount else _NO_FINDINGS


def row_counts(audit: Audit) -> list[tuple[str, float]]:
    rows = audit.rows
    lacking = [analysis.lacking for analysis in analyses_of(audit) if analysis.lacking]
    return [
        ("Rows in the log", rows.total),
        (
            f"Left out: no {'amount' if audit.amount else 'decision'}",
            rows.excluded.missing_decision,
        ),
        ("Left out: decision listed to ignore", rows.excluded.ignored),
        ("Analyzed", rows.analyzed),
        *((f"Analyzed, {say.columns(t.sensitive)} not stated", t.unknown) for t in audit.tables),
        *((f"Analyzed, without {each.lacked}", getattr(rows, each.name)) for each in lacking),
    ]


def provenance(audit: Audit) -> list[tuple[str, str]]:
    source = audit.source
    return [
        ("Audit id", audit.id),
        ("Made", f"{audit.created_at:%Y-%m-%d %H:%M:%S} UTC, by {audit.created_by}"),
        ("Software", f"Evenhand {audit.software_version}"),
        ("Source", f"{_SOURCES[source.kind]}: {source.name} ({say.rows(source.rows)})"),
        *([("SHA-256", source.sha256)] if source.sha256 else []),
        *(("Reading noted", note) for note in source.notes),
        ("Request", json.dumps(audit.request, ensure_ascii=False)),
    ]


def methods(audit: Audit) -> list[tuple[str, str]]:
    """How each figure of this audit was computed."""
    entries, alpha = (
        {} if audit.amount else dict(_METHODS),
        say.significance_level(audit.confidence),
    )
    if not audit.groups_estimated and not audit.amount:
        entries["Z and p"] = (
            "The pooled two-proportion Z, and Fisher's two-sided exact test. A difference is "
            f"significant when its adjusted p is below {alpha:g}."
        )
    if not audit.groups_estimated or audit.controls or audit.amount:
        entries["Adjusted p"] = (
            "Holm's adjustment over all the audit's tables, for each kind of test. Where the "
            "reference was picked from the data, every pair of the table's groups counts."
        )
    if audit.min_share:
        entries["Small groups"] = (
            f"A group under {audit.min_share * 100:g}% of the analyzed rows keeps its count and "
            "rate and enters NMI, but is not compared and cannot be the reference."
        )
    return [*entries.items(), *(analysis.method for analysis in analyses_of(audit))]
