import polars as pl
import pytest

from fairness import InputError, audit_decisions

LOG = {
    "sex": ["F", "M", "F", "M"],
    "outcome": ["approved", "denied", "denied", "approved"],
    "status": ["approved", "denied", "withdrawn", "denied"],
    "risk": [0.1, 0.7, 0.4, 0.9],
    "other": [0.1, 0.7, 0.4, 0.1],
    "age": [30, "old", 50, 70],
    "n": [1, 2, -1, 1],
    "gaps": [1, None, 1, 1],
    "huge": [2e9] * 4,
    "far": [1, 2, float("inf"), 3],
    "id": ["a", "b", " a", "A"],
    "when": ["2026-01-01", "2026-02-30", None, "03/04/2026"],
    "days": ["2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04"],
    "blank": [None] * 4,
    "nested": [[1], [2], [3], [4]],
    "broken": ["\ud800"] * 4,
    "short": [1],
}
USUAL = {"sensitive": "sex", "decision": "outcome", "favorable": "approved"}
SCORED = {"decision": None, "favorable": None, "score": "risk", "cutoff": 0.5}
ESTIMATED = {"sensitive": None}


@pytest.mark.parametrize(
    ("options", "code", "field", "says"),
    [
        ({"favorable": "yes"}, "label_not_found", "favorable", "'approved', 'denied'"),
        ({"decision": "risk", "favorable": 1}, "label_not_found", "favorable", "in `score`"),
        ({"decision": "risk", "favorable": 0.9}, "unlisted_label", "unfavorable", "in `score`"),
        ({"decision": "status"}, "unlisted_label", "unfavorable", "'denied', 'withdrawn'"),
        (
            {"decision": "status", "ignore": "withdrawn"},
            "unlisted_label",
            "unfavorable",
            "'denied'",
        ),
        ({"decision": "blank"}, "no_rows", "decision", "4 rows have none"),
        ({"favorable": None}, "invalid_option", "favorable", "'outcome'"),
        ({"sensitive": "sx"}, "unknown_column", "sensitive", "Did you mean 'sex'?"),
        ({"sensitive": []}, "invalid_option", "sensitive", "`group_probabilities`"),
        ({"sensitive": ["sex", "SEX"]}, "column_reused", "sensitive", "'sex'"),
        ({"strata": "outcome"}, "column_reused", "strata", "`decision`"),
        ({"reference": {"sex": "X"}}, "unknown_group", "reference", "'sex = F', 'sex = M'"),
        ({"reference": {"sex": "F"}, "unknown": "f"}, "unknown_group", "reference", "`unknown`"),
        ({"reference": {"age": 30}}, "invalid_option", "reference", "'age'"),
        ({"reference": {"sex": "F"}, "min_share": 0.6}, "reference_too_small", "reference", "F"),
        ({"score": "risk", "cutoff": 1}, "invalid_option", "decision", "either"),
        ({"cutoff": 1}, "invalid_option", "cutoff", "`score`"),
        (SCORED | {"cutoff": None}, "invalid_option", "cutoff", "'median'"),
        (SCORED | {"score": "age"}, "invalid_number", "score", "'old' in row 2"),
        (SCORED | {"score": "far"}, "invalid_number", "score", "row 3"),
        (SCORED | {"score": "blank"}, "no_rows", "score", "no scores"),
        ({"truth": "status"}, "invalid_option", "truth_favorable", "'status'"),
        ({"truth_favorable": 1}, "invalid_option", "truth", "`truth`"),
        (
            {"truth": "status", "truth_favorable": "approved"},
            "unlisted_label",
            "truth_unfavorable",
            "`truth_ignore`",
        ),
        ({"count": "n"}, "invalid_count", "count", "'-1' in row 3"),
        ({"count": "risk"}, "invalid_count", "count", "'0.1' in row 1"),
        ({"count": "gaps"}, "invalid_count", "count", "empty in row 2"),
        ({"count": "huge"}, "invalid_count", "count", "2,000,000,000"),
        ({"id_column": "id"}, "duplicate_id", "id_column", "'a' in rows 1 and 3"),
        ({"sensitive": "age", "bins": {"age": [40]}}, "invalid_number", "bins", "'old' in row 2"),
        ({"sensitive": "n", "bins": {"n": [2, 1]}}, "invalid_option", "bins", "rising"),
        ({"bins": {"age": [40]}}, "invalid_option", "bins", "'age'"),
        ({"time": "when"}, "invalid_date", "time", "'2026-02-30' in row 2"),
        ({"period": "week"}, "invalid_option", "time", "`time`"),
        ({"time": "days", "period": "year"}, "invalid_option", "period", "'quarter'"),
        (ESTIMATED | {"group_probabilities": "n"}, "invalid_probability", None, "'2' in row 2"),
        (
            ESTIMATED | {"group_probabilities": ["risk", "other"]},
            "invalid_probability",
            None,
            "'1.4' in row 2",
        ),
        ({"confidence": 95}, "invalid_option", "confidence", "0.95"),
        ({"min_share": 2}, "invalid_option", "min_share", "0.02"),
        ({"min_impact_ratio": float("nan")}, "invalid_option", "min_impact_ratio", "0.8"),
        ({"sensitive": "risk", "max_groups": 3}, "too_many_groups", "sensitive", "`max_groups`"),
        ({"strata": "risk", "max_audit_cells": 7}, "too_many_cells", "strata", "in 4 strata"),
        ({"time": "days", "period": "day", "max_audit_cells": 7}, "too_many_cells", "period", "4"),
        ({"sensitive": "nested"}, "invalid_log", None, "one value"),
        ({"sensitive": "broken"}, "invalid_log", None, "Unicode"),
        ({"sensitive": "short"}, "invalid_log", None, "'short' has 1"),
    ],
)
def test_a_refusal_names_its_cause(options, code, field, says):
    with pytest.raises(InputError) as refusal:
        audit_decisions(LOG, **USUAL | options)
    assert refusal.value.code == code
    assert field in (None, refusal.value.field)
    assert says in refusal.value.detail


@pytest.mark.parametrize(
    ("options", "says"),
    [({"sensitive": "serial"}, "`bins`"), ({"decision": "serial"}, "`score`")],
)
def test_a_column_of_free_values_is_refused(options, says):
    log = {"serial": range(5000), "sex": ["F"] * 5000, "outcome": ["approved"] * 5000}
    with pytest.raises(InputError, match=says):
        audit_decisions(log, **USUAL | options)


def test_far_too_many_combinations_are_refused_before_they_are_tallied():
    log = {"sex": [*"abcde"] * 7, "dept": [*range(7)] * 5, "outcome": ["approved"] * 35}
    with pytest.raises(InputError, match="groups and strata need more than the 10 counts"):
        audit_decisions(log, **USUAL, strata="dept", max_audit_cells=10)


@pytest.mark.parametrize("log", [[], [1], "log.csv", {"sex": [], "outcome": []}, {"sex": 1}])
def test_what_is_not_a_log_is_refused(log):
    with pytest.raises(InputError):
        audit_decisions(log, **USUAL)


def test_strata_with_periods_are_refused_before_the_tally_when_the_log_starts_quietly():
    day = (pl.int_range(100_100) - 100_000).clip(lower_bound=0).cast(pl.Date)
    log = pl.select(day=day, sex=pl.lit("F"), outcome=pl.lit("approved"), branch=1)
    with pytest.raises(InputError, match="The groups and periods need more"):
        audit_decisions(log, **USUAL, strata="branch", time="day", period="day", max_audit_cells=9)


def test_two_outcomes_in_three_spellings_are_not_taken_for_scores():
    with pytest.raises(InputError, match=r"name the favorable ones\.$"):
        audit_decisions({"sex": ["F", "M", "F"], "outcome": ["1", "1.0", "0"]}, **USUAL)
