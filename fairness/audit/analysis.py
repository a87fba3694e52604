"""What an analysis is: its part in each step of an audit. It overrides the steps that it needs."""

from collections.abc import Iterable
from typing import Any, ClassVar

from fairness.audit.disparity import Study
from fairness.audit.options import FindColumn, Use
from fairness.audit.results import AuditResult, AuditTable, Finding
from fairness.audit.sections import Section
from fairness.audit.tally import Frame
from fairness.core.settings import Settings


class Analysis:
    """One is made for each audit that gives any of its options.

    The static methods see only the result, so they serve stored audits too.
    """

    settings: ClassVar[type[Settings]]
    # The heading of its findings, and their codes, gravest first.
    label: ClassVar[str]
    codes: ClassVar[tuple[str, ...]] = ()
    # For a report: each count of rows that it adds, and what those rows lack.
    lacking: ClassVar[dict[str, str]] = {}

    def __init__(self, given: Any, find: FindColumn) -> None:
        """Check the options, and name the columns to read."""
        self.uses: list[Use] = []

    def read(self, frame: Frame) -> None:
        """Add to the cleaned frame."""

    def measure(self, study: Study) -> None:
        """Add figures, under the names of their fields in `results`."""

    def caveats(self, audit: AuditResult) -> Iterable[Finding]:
        """What those figures leave out."""
        return ()

    @staticmethod
    def findings(audit: AuditResult) -> Iterable[Finding]:
        return ()

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterable[Section]:
        """What reports show of one table. A section without rows is left out."""
        return ()

    @staticmethod
    def methods(audit: AuditResult) -> Iterable[tuple[str, str]]:
        """How its figures were computed, if this audit has them."""
        return ()
