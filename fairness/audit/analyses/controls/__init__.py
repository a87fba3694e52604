"""Like-for-like treatment: one regression on the group and on what may explain a decision.

`columns` reads the controls, `design` makes them terms, and `adjusting` fits them. `doubts` says
when the regression cannot answer, `pairs` picks files to review, and `report` words the result.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from fairness.audit.analyses.controls import report
from fairness.audit.analyses.controls.adjusting import Adjustment
from fairness.audit.analyses.controls.columns import add_controls, complete_lines
from fairness.audit.analyses.controls.design import Design
from fairness.audit.analyses.controls.doubts import Doubts
from fairness.audit.analyses.controls.pairs import add_ids, file_pairs
from fairness.audit.analysis import Analysis, Lacking
from fairness.audit.disparity import Study
from fairness.audit.lines import Lines
from fairness.audit.options import FindColumn, invalid, read_columns
from fairness.audit.results import Adjusted, AuditResult, Finding
from fairness.audit.tally import Frame
from fairness.core.errors import quote
from fairness.core.settings import Settings, option

_ManyColumns = str | Annotated[list[str], Field(max_length=100)]


class ControlSettings(Settings):
    controls: _ManyColumns | None = option(
        "Controls",
        "Columns that may legitimately explain a decision or an amount. With an id column, the "
        "audit also picks files to review.",
        column=True,
    )
    categorical: _ManyColumns | None = option(
        "Controls that are codes", "Controls whose numbers are codes, not amounts.", column=True
    )


class Controls(Analysis):
    label = "Like-for-like treatment"
    settings = ControlSettings
    method = label, report.METHOD
    codes = (
        *("adjusted_gap", "group_decides", "separation", "control_reveals_group", "no_overlap"),
        *("uneven_gap", "few_events", "missing_controls", "controls_inconclusive"),
        "explained_by_controls",
    )
    lacking = Lacking("missing_controls", "every control", "adjusted figures")
    findings = staticmethod(report.findings)
    sections = staticmethod(report.sections)

    def __init__(self, given: ControlSettings, find: FindColumn) -> None:
        self.columns = read_columns(given, find, "controls")
        self.coded = read_columns(given, find, "categorical")
        if stray := [column for column in self.coded if column not in self.columns]:
            detail = f"`categorical` names {quote(stray[0])}, which is not among the `controls`."
            raise invalid("categorical", detail)
        self.uses = [
            ("controls", column, "category" if column in self.coded else "own")
            for column in self.columns
        ]
        self.doubts: list[Finding] = []

    def read(self, frame: Frame) -> None:
        self.controls = add_controls(frame, self.columns, self.coded)
        self.ids = add_ids(frame)

    def measure(self, study: Study) -> None:
        amounts = ["amount"] * study.options.of_amounts
        every = Lines.read(study.cells, *(c.key for c in self.controls), *self.ids, *amounts)
        lines = complete_lines(every, self.controls)
        study.counts["missing_controls"] = round(every.rows.sum() - lines.rows.sum())
        study.more["controls"] = {control.column: control.kind for control in self.controls}
        found: list[tuple[dict[str, Any], Adjusted]] = []
        for table in (table for table in study.tables if table.pairs()):
            adjustment = Adjustment(Design(lines, table, self.controls))
            doubts = Doubts(adjustment)
            self.doubts += doubts.findings
            for g, _ in table.pairs():
                adjusted = Adjusted(**adjustment.figures(g), doubts=doubts.of(g))
                if self.ids:
                    count, pairs = file_pairs(adjustment, g)
                    study.more.setdefault("pairs", []).extend(pairs)
                    adjusted = replace(adjusted, pairs=count)
                found.append((table.figures[g], adjusted))
        tests = study.adjust([adjusted.p_value for _, adjusted in found])
        for (figures, adjusted), p in zip(found, tests, strict=True):
            figures["adjusted"] = replace(adjusted, p_value_adjusted=p)
        study.more.get("pairs", []).sort(key=lambda pair: pair.distance)

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        yield from self.doubts
        if audit.groups_estimated:
            message = (
                "The probabilities stand in for the group in the regression, so read adjusted gaps "
                "beside the linear figures, not the weighted ones. A control that tells more of "
                "the group than they do takes up part of a real gap, so none counts as explained."
            )
            yield Finding("controls_with_estimates", "note", message, [])
