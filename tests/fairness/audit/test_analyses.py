"""The registry: what an added analysis is given, and what the library takes."""

import inspect

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from fairness import audit_decisions
from fairness.audit import run
from fairness.audit.analyses import ANALYSES, AuditSettings
from fairness.audit.analysis import Analysis
from fairness.audit.lines import Lines
from fairness.audit.results import Finding
from fairness.core.settings import Settings, option
from fairness.core.significance import holm

LOG = {
    "sex": ["F", "m", None, "M", "F", "F"],
    "outcome": ["yes", "no", "yes", "yes", None, "no"],
    "dept": ["a", None, "a", "b", "b", "a"],
    "p": [1, 0.25, None, 0, 1, 1],
    "fee": ["10", "20", "30", "40", "50", "60"],
    "n": [2, 1, 1, 1, 1, 0],
}
USUAL = {"decision": "outcome", "favorable": "yes"}


class FeeSettings(Settings):
    fee: str | None = option("Fee", "A column of fees.", column=True)


class Fees(Analysis):
    label, settings = "Fees", FeeSettings

    def __init__(self, given, find):
        self.column = find(given.fee, "fee")
        self.uses = [("fee", self.column, "number")]

    def read(self, frame):
        frame.columns["fee"] = frame.numbers(self.column, "fee")

    def measure(self, study):
        lines = Lines.read(study.cells, "fee")
        shares = lines.members(study.tables[0]).shares.toarray() * lines.rows[:, np.newaxis]
        cells = lines.frame.select("favorable", "fee").rows()
        self.lines = [(*own, *each) for own, each in zip(cells, shares.tolist(), strict=True)]

    @classmethod
    def ran(cls, audit):
        return True

    def caveats(self, audit):
        yield Finding(code="fees", severity="note", message=self.lines, groups=[])


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (
            {"sensitive": "sex", "strata": "dept"},
            [(True, 10, 2, 0), (False, 20, 0, 1), (True, 30, 0, 0), (True, 40, 0, 1)],
        ),
        (
            {"group_probabilities": "p"},
            [(True, 10, 2, 0), (False, 20, 0.25, 0.75), (True, 30, 0, 0), (True, 40, 0, 1)],
        ),
    ],
)
def test_an_added_analysis_gets_its_option_and_just_the_analyzed_rows(monkeypatch, options, lines):
    monkeypatch.setitem(ANALYSES, "fees", Fees)
    monkeypatch.setattr(run, "AuditSettings", type("WithFees", (FeeSettings, AuditSettings), {}))
    audit = audit_decisions(LOG, **USUAL, **options, count="n", fee="FEE")
    assert [finding.message for finding in audit.findings if finding.code == "fees"] == [lines]


def test_the_library_spells_out_the_declared_defaults_and_refuses_other_options():
    named = inspect.signature(audit_decisions).parameters
    for name in named.keys() & AuditSettings.model_fields:
        assert named[name].default == AuditSettings.model_fields[name].default
    with pytest.raises(TypeError, match="stratum"):
        audit_decisions(LOG, **USUAL, sensitive="sex", stratum="dept")


def test_the_library_takes_options_as_python_holds_them():
    log = pd.DataFrame({0: ["F", "M", "F", "M"], 1: [0.2, 0.4, 0.6, 0.1], 2: [*"aabb"]})
    audit = audit_decisions(
        log,
        sensitive=log.columns[:1],
        score=1,
        cutoff="0.3",
        higher_is_favorable=np.False_,
        strata=iter(["2"]),
        min_share=np.float32(0.25),
    )
    assert (audit.rows.favorable, audit.rows.missing_stratum, audit.min_share) == (2, 0, 0.25)
    assert not audit.cutoff.higher_is_favorable
    assert audit.tables[0].pairs()[0][0].stratified.strata[0].stratum == {"2": "a"}


def test_holm_agrees_with_statsmodels():
    tested = [0.04, 0.001, 0.012, 0.012, 0.3]
    expected = multipletests([*tested, 1, 1], method="holm")[1][:5]
    assert holm([None, *tested], 7) == pytest.approx([None, *expected])
