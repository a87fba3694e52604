"""Small logs on which a figure is easily wrong, undefined or silently missing."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fairness import audit_decisions
from tests.support.audits import EEOC, TALLIED, audit_counts, codes, group, message, tallies


def audit(groups, decisions, more=None, **options):
    log = {"g": groups, "d": decisions, **(more or {})}
    return audit_decisions(log, **{"sensitive": "g", "decision": "d", "favorable": "y", **options})


def audit_scores(groups, scores, more=None, **options):
    log = {"g": groups, "s": scores, **(more or {})}
    return audit_decisions(log, sensitive="g", score="s", **options)


def sizes(table):
    return {", ".join(g.group.values()): g.rows for g in table.groups}


def test_total_separation():
    [table] = audit([*"AABB"], ["yes", "yes", "no", "no"], favorable="yes").tables
    assert (table.cvs, table.nmi) == (1, pytest.approx(1))


def test_one_group_only():
    result = audit([*"AAA"], [*"yny"])
    [table] = result.tables
    assert (table.cvs, table.cvs_interval, table.nmi) == (None, None, None)
    assert (table.groups[0].impact_ratio, table.groups[0].below_min_ratio) == (None, None)
    assert codes(result) == ["one_group"]


def test_no_group_is_stated():
    result = audit([None, " "], [*"yn"])
    [table] = result.tables
    assert (table.groups, table.reference, table.unknown, table.cvs) == ([], None, 2, None)
    assert codes(result) == ["no_groups", "unknown_group"]


def test_nobody_is_favorable():
    result = audit([*"AABB"], [*"nnnn"])
    [table] = result.tables
    assert (table.cvs, table.nmi) == (0, None)
    assert {(g.impact_ratio, g.below_min_ratio, g.z) for g in table.groups} == {(None, None, None)}
    assert codes(result)[0] == "nobody_favorable"


def test_everybody_is_favorable():
    result = audit([*"AABB"], [*"yyyy"])
    assert (result.tables[0].cvs, result.tables[0].nmi) == (0, None)
    assert "everybody_favorable" in codes(result)


def test_a_ratio_of_exactly_four_fifths_is_not_under_the_limit():
    result = audit_counts({"A": (36, 100), "B": (45, 100)})
    lower = group(result.tables[0], "A")
    assert (lower.impact_ratio, lower.below_min_ratio) == (0.8, False)
    assert codes(result) == ["too_small_to_tell"]


def test_a_ratio_just_under_the_limit_is_not_rounded_up_to_it():
    result = audit_counts({"A": (3998, 10_000), "B": (5000, 10_000)})
    assert "at 0.7996 times" in message(result, "below_min_ratio")


def test_a_small_group_shut_out_is_found_although_nmi_is_low():
    result = audit_counts({"A": (0, 50), "B": (4975, 9950)})
    [table] = result.tables
    shut_out = group(table, "A")
    assert (table.nmi, shut_out.impact_ratio) == (pytest.approx(0.023378, abs=5e-7), 0)
    assert shut_out.impact_ratio_interval[0] == 0
    assert codes(result) == ["below_min_ratio", "significant_difference"]


def test_every_row_is_accounted_for():
    groups = ["A", "A", "A", "B", "B", "B", None, "A", "B", "Refused"]
    decisions = ["y", "n", "y", "n", "n", "y", "y", "", "withdrawn", "n"]
    result = audit(groups, decisions, unfavorable="n", ignore="withdrawn", unknown=["refused"])
    rows, [table] = result.rows, result.tables
    assert (rows.total, rows.analyzed, vars(rows.excluded)) == (
        10,
        8,
        {"missing_decision": 1, "ignored": 1},
    )
    assert (table.unknown, sizes(table)) == (2, {"A": 3, "B": 3})
    assert {"unknown_group", "missing_decision", "ignored_decision"} <= set(codes(result))


def test_seven_rows_one_without_a_group():
    [table] = audit([*"AAABBB", None], [*"ynynyny"]).tables
    assert (table.unknown, sum(sizes(table).values())) == (1, 6)


def test_unknown_by_column_leaves_other_columns_alone():
    result = audit([0, 1, 2], [*"yny"], {"h": [0, 0, 1]}, sensitive=["g", "h"], unknown={"g": 0})
    assert [table.unknown for table in result.tables] == [1, 0, 1]


def test_a_group_that_looks_unstated_is_pointed_out():
    assert "possibly_unknown" in codes(audit(["A", "N/A"], [*"yn"]))


def test_a_group_of_one_row_is_shown_with_a_wide_interval():
    result = audit_counts({**EEOC, "Asian": (1, 1)})
    [table] = result.tables
    alone = group(table, "Asian")
    assert alone.rate_interval == pytest.approx((0.2065, 1), abs=5e-5)
    assert (table.reference, alone.shortfall, table.cvs) == ({"race": "White"}, 0, -0.4)
    assert "Asian (1 of 1)" in message(result, "too_small_to_tell")


def test_a_group_with_no_truly_favorable_rows():
    truth = {"t": ["ok", "bad", "bad", "bad", None]}
    result = audit([*"AABBB"], [*"ynyny"], truth, truth="t", truth_favorable="ok")
    b = group(result.tables[0], "B")
    assert (b.true_positive_rate, b.true_positive_rate_interval) == (None, None)
    assert (b.false_positive_rate, b.rows, result.rows.missing_truth) == (0.5, 3, 1)


def test_an_empty_intersection_has_no_figures():
    log = [
        *tallies(1, 2, race="A", sex="F"),
        *tallies(1, 2, race="A", sex="M"),
        *tallies(0, 0, race="B", sex="F"),
        *tallies(1, 3, race="B", sex="M"),
    ]
    result = audit_decisions(log, sensitive=["race", "sex"], **TALLIED)
    assert sizes(result.tables[2]) == {"A, F": 2, "A, M": 2, "B, M": 3}
    assert not any({"race": "B", "sex": "F"} in finding.groups for finding in result.findings)


def test_spellings_merge_with_a_note():
    result = audit(["Female", "female", " Female ", "Female", "Male"], [*"yYnny"])
    assert sizes(result.tables[0]) == {"Female": 4, "Male": 1}
    assert sum("'female'" in finding.message for finding in result.findings) == 1


def test_a_group_under_min_share_keeps_its_rate_and_is_not_compared():
    cells = {"A": (39, 39), "B": (960, 1921), "C": (10, 40)}
    result = audit_counts(cells, min_share=0.02)
    [table] = result.tables
    small = group(table, "A")
    assert (small.rate, small.impact_ratio, small.p_value) == (1, None, None)
    assert group(table, "C").below_min_ratio  # exactly 2%
    assert table.reference == {"race": "B"}
    assert "A (39 of 39)" in message(result, "below_min_share")


def test_a_worse_off_reference_does_not_hide_the_gap():
    result = audit_counts(EEOC, reference={" RACE": "black"})
    assert (result.tables[0].cvs, group(result.tables[0], "White").impact_ratio) == (-0.3, 2)
    assert codes(result)[0] == "reference_below_min_ratio"


def test_a_reference_with_no_favorable_decision():
    result = audit_counts({"A": (0, 10), "B": (5, 10)}, reference={"race": "A"})
    assert group(result.tables[0], "B").impact_ratio is None
    assert "reference_never_favorable" in codes(result)


def test_scores_tied_at_the_median():
    result = audit_scores([*"AABB"], [1, 2, 2, 2], cutoff="median")
    assert (result.rows.favorable, result.cutoff.value, result.cutoff.tied_rows) == (0, 2, 3)
    assert {"nobody_favorable", "ties_at_cutoff"} <= set(codes(result))


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e300), (0, 1e-300)])
def test_score_figures_match_numpy_at_any_scale(offset, scale):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, 60), rng.normal(1, 2, 41)
    scores = np.array([*a, *b, np.nan]) * scale + offset
    result = audit_scores(
        ["A"] * 60 + ["B"] * 42, scores, cutoff="median", higher_is_favorable=False
    )
    other, median = group(result.tables[0], "B"), np.nanmedian(scores)
    pooled = np.sqrt((59 * a.var(ddof=1) + 40 * b.var(ddof=1)) / 99)
    assert (result.cutoff.value, result.rows.excluded.missing_decision) == (median, 1)
    assert other.favorable == (scores[60:] < median).sum()
    assert other.mean_score == pytest.approx(b.mean() * scale + offset, rel=1e-9, abs=0)
    assert other.standardized_mean_difference == pytest.approx(
        (b.mean() - a.mean()) / pooled, rel=1e-6
    )


def test_scores_that_never_vary_have_no_standardized_difference():
    [table] = audit_scores([*"AAABBB"], [0.7] * 3 + [0.1] * 3, cutoff=0.5).tables
    assert group(table, "B").standardized_mean_difference is None


def test_single_precision_scores_tie_with_the_cutoff_as_written():
    result = audit_scores([*"AB"], np.array([0.1, 0.3], dtype=np.float32), cutoff=0.1)
    assert (result.rows.favorable, result.cutoff.tied_rows) == (1, 1)


def test_bins_include_their_lower_end_and_keep_their_order():
    ages = [9, "39.9", 40, 61, 62, 100, None, "refused", 999]
    result = audit(ages, [*"ynynynyny"], bins={"g": [40, 62]}, unknown=["Refused", 999])
    [table] = result.tables
    assert list(sizes(table).items()) == [
        ("under 40", 2),
        ("40 to under 62", 2),
        ("62 and over", 2),
    ]
    assert table.unknown == 3


def test_numbered_groups_come_in_numeric_order():
    assert list(sizes(audit([10, 9, 1], [*"yny"]).tables[0])) == ["1", "9", "10"]


def test_probabilities_that_leave_a_remainder_count_it_as_unknown():
    log = {"p": [0.5, 0.67, None], "q": [0.25, 0.34, 0.5], "d": [*"yny"]}
    result = audit_decisions(log, group_probabilities=["p", "q"], decision="d", favorable="y")
    [table] = result.tables
    assert (table.unknown, sum(sizes(table).values())) == pytest.approx((1.25, 1.75))


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("day", {"2025-12-29": 1, "2026-01-01": 2, "2026-04-01": 1}),
        ("week", {"2026-W01": 3, "2026-W14": 1}),
        (None, {"2025-12": 1, "2026-01": 2, "2026-04": 1}),
        ("quarter", {"2025-Q4": 1, "2026-Q1": 2, "2026-Q2": 1}),
    ],
)
def test_periods(period, expected):
    when = [
        date(2025, 12, 29),
        "2025-12-31T23:30:00-02:00",
        "2026-01-01 08:00",
        datetime(2026, 4, 1, tzinfo=UTC),
        None,
    ]
    result = audit([*"ABABA"], [*"ynyny"], {"t": when}, time="t", period=period)
    trend = result.tables[0].trend
    assert {p.period: sum(g.rows for g in p.groups) for p in trend} == expected
    assert (result.rows.missing_time, trend[-1].cvs) == (1, None)


def test_a_trend_keeps_one_reference_and_finds_a_bad_period():
    log = [
        *tallies(2000, 4000, race="A", t="2026-01-05"),
        *tallies(2040, 4000, race="B", t="2026-01-06"),
        *tallies(240, 400, race="A", t="2026-02-05"),
        *tallies(120, 400, race="B", t="2026-02-06"),
    ]
    result = audit_decisions(log, sensitive="race", time="t", **TALLIED)
    trend = result.tables[0].trend
    assert [group(period, "B").impact_ratio for period in trend] == [1.02, 0.5]
    assert "2026-02 (120 of 400, against 240 of 400 for A)" in message(
        result, "period_below_min_ratio"
    )


COLUMNS = {"^g.*$": ["A", "A", "B", "B", None], "*": [1, 0, 0, 0, 1], "rows": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize(
    "log",
    [
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS, schema_overrides={"^g.*$": pl.Categorical, "*": pl.Float32}),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).astype({"^g.*$": "category", "*": "Int64"}),
        pd.DataFrame(COLUMNS | {"*": [1, "0", 0.0, Decimal(0), "1.0"]}).astype(object),
        [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)],
    ],
)
def test_every_form_of_log_gives_the_same_figures_whatever_its_columns_are_called(log):
    options = {"sensitive": "^g.*$", "decision": "*", "favorable": 1, "id_column": "rows"}
    assert audit_decisions(log, **options).tables == audit_decisions(COLUMNS, **options).tables
    assert sizes(audit_decisions(log, **options).tables[0]) == {"A": 2, "B": 2}


def test_pandas_bands_dates_and_missing_values():
    log = pd.DataFrame(
        {
            "age": pd.cut([20, 50, np.nan, 60], [0, 40, 99]),
            "d": pd.array([True, False, True, None], dtype="boolean"),
            "t": pd.to_datetime(["2026-01-31T23:00-05:00", None, None, None]),
            "mixed": pd.Series(["a", pd.NA, np.float32("nan"), 1], dtype=object),
        }
    )
    result = audit_decisions(
        log, sensitive=["age", "mixed"], decision="d", favorable=True, time="t"
    )
    by_age, by_mixed, _ = result.tables
    assert (sizes(by_age), by_age.unknown) == ({"(0, 40]": 1, "(40, 99]": 1}, 1)
    assert (sizes(by_mixed), by_age.trend[0].period) == ({"a": 1}, "2026-02")


def test_record_keys_match_as_column_names_do():
    log = [{"Sex": "F", "d": True}, {"sex ": "M", "d": False}, {"d": True}]
    [table] = audit_decisions(log, sensitive="SEX", decision="d", favorable=True).tables
    assert (table.sensitive, table.unknown, table.cvs) == (["Sex"], 1, 1)


@pytest.mark.parametrize(
    "spellings",
    [
        ["Côte d'Ivoire", "Côte d\u2019Ivoire"],
        ["25-45", "25\u201345", "25\u201145"],
        ["Asian", "Asian\u200b", "\ufeffAsian"],
    ],
)
def test_typographic_marks_split_no_group(spellings):
    log = [{"group": spelling, "hired": "yes"} for spelling in spellings]
    audit = audit_decisions(log, decision="hired", favorable="yes", sensitive="group")
    assert [group.rows for group in audit.tables[0].groups] == [len(spellings)]
    assert "merged_spellings" in {finding.code for finding in audit.findings}


def test_a_missing_mark_that_counts_as_unfavorable_is_pointed_out():
    def doubts(**options):
        log = {"sex": ["F", "M"], "hired": ["yes", "NA"], "stayed": ["?", "yes"]}
        audit = audit_decisions(log, decision="hired", favorable="yes", sensitive="sex", **options)
        return [f.message for f in audit.findings if f.code == "possibly_missing"]

    assert "'hired', 'NA' counted as unfavorable" in doubts()[0]
    assert doubts(unfavorable="NA") == doubts(ignore="NA") == []
    assert "'stayed', '?'" in doubts(unfavorable="NA", truth="stayed", truth_favorable="yes")[0]


@pytest.mark.parametrize(
    ("name", "found"), [("All", True), ("Grand Total", True), ("Allier", False)]
)
def test_a_tallys_own_total_is_pointed_out(name, found):
    log = {"area": ["A", "B", name], "hired": ["yes"] * 3, "n": [3, 4, 7]}
    audit = audit_decisions(log, decision="hired", favorable="yes", sensitive="area", count="n")
    totals = [f.groups for f in audit.findings if f.code == "possibly_total"]
    assert totals == [[{"area": name}]] * found
