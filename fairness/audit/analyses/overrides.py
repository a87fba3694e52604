"""Overrides: how often each group's decision departed from what the policy or model said."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fairness.audit import wording as say
from fairness.audit.analysis import Analysis, Lacking
from fairness.audit.cells import Cells
from fairness.audit.disparity import Figures, Grouping, Study
from fairness.audit.findings import worst_first
from fairness.audit.intervals import rate_interval
from fairness.audit.options import FindColumn, Outcome, read_outcome
from fairness.audit.results import AuditResult, AuditTable, Finding, Overrides, interval
from fairness.audit.sections import GROUP, Column, Section
from fairness.audit.settings import Labels
from fairness.audit.tally import Frame
from fairness.core.errors import InputError, listing, quote
from fairness.core.settings import Settings, option
from fairness.core.significance import exact_p_value
from fairness.data.categories import categorize
from fairness.data.outcomes import FAVORABLE, UNFAVORABLE

# What the decision became, and what had been recommended.
_WAYS = {"favorable": "unfavorable", "unfavorable": "favorable"}
_COLUMNS = [
    GROUP,
    *(
        column
        for to, said in _WAYS.items()
        for column in (
            Column(f"Recommended {said}", f"recommended_{said}", "count"),
            Column(f"Made {to}", f"to_{to}_rows", "count"),
            Column(f"Rate to {to}", f"to_{to}", "percent", interval=True),
            Column(f"To {to}, adjusted p", f"to_{to}_p_value_adjusted", "p"),
        )
    ),
]
_METHOD = (
    "The share decided favorably among rows with an unfavorable recommendation, and the reverse, "
    "with Wilson's intervals. Each is tested against the reference's."
)


class OverrideSettings(Settings):
    recommended: str | None = option(
        "Recommendation column", "What the policy or the model said.", column=True
    )
    recommended_favorable: Labels | None = option(
        "Favorable recommendations", "Needed if they are not worded as the decisions are."
    )
    recommended_unfavorable: Labels | None = option(
        "Unfavorable recommendations", "Needed with 3 values or more."
    )
    recommended_ignore: Labels | None = option(
        "Recommendations left out", "Such as a referral to a person."
    )


class OverrideRates(Analysis):
    label = "Overrides"
    settings = OverrideSettings
    method = "Overrides", _METHOD
    codes = ("override_gap", "overrides_untested")
    lacking = Lacking(
        "missing_recommendation", "a recommendation", "override rates", "is missing or ignored"
    )

    def __init__(self, given: OverrideSettings, find: FindColumn) -> None:
        self.worded_alike = given.recommended_favorable is None and given.recommended is not None
        if self.worded_alike:
            theirs = {
                f"recommended_{name}": getattr(given, name)
                for name in ("favorable", "unfavorable", "ignore")
                if getattr(given, f"recommended_{name}") is None
            }
            given = given.model_copy(update=theirs)
        said = read_outcome(given, find, "recommended", "recommended_")
        assert said is not None
        self.said: Outcome = said
        self.uses = [("recommended", said.column, "category")]

    def read(self, frame: Frame) -> None:
        advice = "Name a column of recommendations, such as approve or decline."
        frame.add_outcome("recommended", self.said, "not_a_decision", advice)

    def measure(self, study: Study) -> None:
        said = self._meanings(study.cells)
        study.counts["missing_recommendation"] = study.cells.total(said < 0)
        found = [(table, _rates(study, table, said)) for table in study.tables]
        tests = [(own, f"to_{to}_p_value") for _, groups in found for own in groups for to in _WAYS]
        adjusted = study.adjust([own.get(key) for own, key in tests], per_pair=2)
        for (own, key), p in zip(tests, adjusted, strict=True):
            own[f"{key}_adjusted"] = p
        for table, groups in found:
            for figures, own in zip(table.figures, groups, strict=True):
                figures["overrides"] = Overrides(**own)

    def _meanings(self, cells: Cells) -> NDArray[np.int8]:
        try:
            said = cells.outcomes("recommended", self.said)
        except InputError as error:
            detail = re.sub(r"`(favorable|unfavorable|ignore)`", r"`recommended_\1`", error.detail)
            raise InputError(error.code, detail, f"recommended_{error.field}") from error
        if self.worded_alike and FAVORABLE not in said and UNFAVORABLE in said:
            # A column that only says `approve` must not read as a refusal of all the `approved`.
            own, decided = (categorize(cells.tally[key]) for key in ("recommended", "decision"))
            if not {*own.identities} & {*decided.identities}:
                detail = (
                    f"Column {quote(self.said.column)} holds {listing(own.labels)}, which no "
                    "decision does. Say in `recommended_favorable` which values are favorable."
                )
                raise InputError("invalid_label", detail, "recommended_favorable")
        return said

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        if audit.groups_estimated:
            message = (
                "Override rates of estimated groups are not tested, and weighting by probability "
                "understates their gaps. To test them, audit the decisions with the "
                "recommendation among the `controls`."
            )
            yield Finding("overrides_untested", "medium", message, [])

    @staticmethod
    def findings(audit: AuditResult) -> Iterator[Finding]:
        for pair in worst_first(audit):
            own, other = vars(pair.group.overrides), vars(pair.reference.overrides)
            for to, said in _WAYS.items():
                if pair.significant(p := own[f"to_{to}_p_value_adjusted"]):
                    rate, rate0 = own[f"to_{to}"], other[f"to_{to}"]
                    counts = ", against ".join(
                        f"{each[f'to_{to}_rows']:,} of {each[f'recommended_{said}']:,}"
                        for each in (own, other)
                    )
                    message = (
                        f"where the recommendation was {said}, it was overridden for "
                        f"{say.percent(rate)} of {pair.applicants}, against {say.percent(rate0)} "
                        f"of {pair.others} ({counts}; {pair.p(p)})."
                    )
                    yield pair.finding("override_gap", "high", message)

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        rows = [vars(group.overrides) | {"group": group.group} for group in table.groups]
        yield Section("Overrides", _COLUMNS, rows)


def _rates(study: Study, table: Grouping, said: NDArray[np.int8]) -> list[Figures]:
    cells = study.cells
    groups: list[Figures] = [{} for _ in table.figures]
    for to, recommended in _WAYS.items():
        among = said[cells.origin] == (FAVORABLE if recommended == "favorable" else UNFAVORABLE)
        changed = among & (cells.favorable == (to == "favorable"))
        x, n = (cells.count(table.codes, len(groups), where) for where in (changed, among))
        low, high = rate_interval(x, np.where(n > 0, n, 1), study.options.confidence)
        for g, own in enumerate(groups):
            own |= {f"recommended_{recommended}": n[g].item(), f"to_{to}_rows": x[g].item()}
            if n[g]:
                own[f"to_{to}"] = float(x[g] / n[g])
                own[f"to_{to}_interval"] = interval(low[g], high[g])
        for g, r in table.pairs() if study.tests else []:
            groups[g][f"to_{to}_p_value"] = exact_p_value(x[g], n[g], x[r], n[r])
    return groups
