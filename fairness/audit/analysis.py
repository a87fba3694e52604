"""What an analysis is: its part in each step of an audit. It overrides the steps that it needs."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from fairness.audit.caveats import rows_left_out
from fairness.audit.disparity import Study
from fairness.audit.options import FindColumn, Use
from fairness.audit.results import AuditResult, AuditTable, Finding
from fairness.audit.sections import Section
from fairness.audit.tally import Frame
from fairness.core.settings import Settings


class Lacking(NamedTuple):
    """The rows that an analysis leaves out: their count's name in `RowCounts`, and in words."""

    name: str
    lacked: str
    figures: str
    fault: str = "is missing"


class Analysis:
    """One is made for each audit that gives any of its options.

    From `ran` on, its methods see only the result, so they serve stored audits too.
    """

    settings: ClassVar[type[Settings]]
    # The heading of its findings, and their codes, gravest first.
    label: ClassVar[str]
    codes: ClassVar[tuple[str, ...]] = ()
    # For a report: what its figures are called, and how they are computed.
    method: ClassVar[tuple[str, str]]
    lacking: ClassVar[Lacking | None] = None

    def __init__(self, given: Any, find: FindColumn) -> None:
        """Check the options, and name the columns to read."""
        self.uses: list[Use] = []

    def read(self, frame: Frame) -> None:
        """Add to the cleaned frame."""

    def measure(self, study: Study) -> None:
        """Add figures, under the names of their fields in `results`."""

    def caveats(self, audit: AuditResult) -> Iterable[Finding]:
        """What those figures leave out."""
        if lack := self.lacking:
            left, total = getattr(audit.rows, lack.name), audit.rows.analyzed
            yield from rows_left_out(lack.name, left, total, lack.figures, lack.fault)

    @classmethod
    def ran(cls, audit: AuditResult) -> bool:
        """Whether an audit has its figures. One that has no `lacking` must say how to tell."""
        assert cls.lacking is not None
        return getattr(audit.rows, cls.lacking.name) is not None

    @staticmethod
    def findings(audit: AuditResult) -> Iterable[Finding]:
        return ()

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterable[Section]:
        """What reports show of one table. A section without rows is left out."""
        return ()
