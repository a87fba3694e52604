"""What follows from an audit's tables alone, so that an earlier release's audits get it too."""

from dataclasses import replace
from typing import TypeVar, get_args

from fairness.audit.analyses import ANALYSES, analyses_of
from fairness.audit.findings import gap_findings
from fairness.audit.headline import headline
from fairness.audit.results import AuditResult, Finding, Severity

_Audit = TypeVar("_Audit", bound=AuditResult)

# The heading of each code, gravest first. Other codes are about the data, and come last.
TOPICS = {
    **dict.fromkeys(
        ("below_min_ratio", "reference_below_min_ratio", "pair_below_min_ratio"),
        "Impact ratios below the limit",
    ),
    "significant_difference": "Statistically significant differences",
    **{code: analysis.label for analysis in ANALYSES.values() for code in analysis.codes},
    "too_small_to_tell": "Too small to tell",
}


def conclude(audit: _Audit) -> _Audit:
    """Add the headlines, and the findings on gaps that the audit does not yet hold."""
    held = [(finding.code, finding.groups) for finding in audit.findings]
    found = [*gap_findings(audit), *(f for a in analyses_of(audit) for f in a.findings(audit))]
    added = [finding for finding in found if (finding.code, finding.groups) not in held]
    return replace(
        audit,
        tables=[replace(table, headline=headline(audit, [table])) for table in audit.tables],
        findings=sorted([*added, *audit.findings], key=_gravity),
        headline=headline(audit, audit.tables),
    )


def _gravity(finding: Finding) -> tuple[bool, int, int]:
    place = [*TOPICS, finding.code].index(finding.code)
    # If a group is no group, the findings that follow change.
    return finding.code != "possibly_unknown", get_args(Severity).index(finding.severity), place
