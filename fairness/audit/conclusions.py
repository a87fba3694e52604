"""What follows from an audit's tables alone, so that an earlier release's audits get it too."""

from dataclasses import replace
from typing import TypeVar

from fairness.audit.findings import gap_findings, gravest_first
from fairness.audit.headline import headline
from fairness.audit.periods import period_findings
from fairness.audit.results import AuditResult

_Audit = TypeVar("_Audit", bound=AuditResult)


def conclude(audit: _Audit) -> _Audit:
    """Add the headlines, and the findings on gaps that the audit does not yet hold."""
    held = [(finding.code, finding.groups) for finding in audit.findings]
    found = [*gap_findings(audit), *period_findings(audit)]
    added = [finding for finding in found if (finding.code, finding.groups) not in held]
    return replace(
        audit,
        tables=[replace(table, headline=headline(audit, [table])) for table in audit.tables],
        findings=gravest_first([*added, *audit.findings]),
        headline=headline(audit, audit.tables),
    )
