"""Logs on which an audit could say that all is well when it is not."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

from fairness import InputError, audit_decisions
from tests.support.applicants import applicants, fit
from tests.support.audits import (
    MIDDLING,
    SMALL_BEST,
    TALLIED,
    UNSTATED_BEST,
    X_OR_BLANK,
    audit_counts,
    codes,
    group,
    message,
    tallied_by_sex,
    tallies,
)


def lowest(result):
    found = result.headline
    return round(found.impact_ratio, 3), *found.group.values(), *found.against.values()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (SMALL_BEST, {}, (0.483, "Black", "Asian")),
        (SMALL_BEST, {"min_share": 0.02}, (0.483, "Black", "Asian")),
        (SMALL_BEST, {"min_share": 0.2}, (0.9, "Black", "White")),
        (SMALL_BEST | {"Asian": (2, 2)}, {}, (0.9, "Black", "White")),
        (SMALL_BEST | {"Asian": (3, 5)}, {"min_share": 0.02}, (0.75, "Black", "Asian")),
        (SMALL_BEST | {"Asian": (0, 1)}, {}, (0, "Asian", "White")),
        (MIDDLING, {"reference": {"race": "White"}}, (0.661, "Black", "Asian")),
        ({"A": (0, 50), "B": (20, 50)}, {"reference": {"race": "A"}}, (0, "A", "B")),
        ({"EU": (50, 100), "NA": (100, 100)}, {}, (0.5, "EU", "NA")),
    ],
)
def test_the_lowest_ratio_and_its_pair(cells, options, expected):
    result = audit_counts(cells, **options)
    assert lowest(result) == expected
    told = any(code.endswith("below_min_ratio") for code in codes(result))
    assert told == result.headline.below_min_ratio == (expected[0] < 0.8)


def test_compas_by_age_against_the_youngest(reference_data):
    result = audit_decisions(
        pl.read_csv(reference_data / "compas_log.csv"),
        decision="score_text",
        favorable="Low",
        unfavorable=["Medium", "High"],
        sensitive="age_cat",
        reference={"age_cat": "Less than 25"},
    )
    assert result.headline == result.tables[0].headline
    assert (round(result.headline.impact_ratio, 2), result.headline.groups_below) == (0.46, 2)
    assert "0.46 times" in result.findings[0].message


CELL = st.integers(1, 70).flatmap(lambda rows: st.tuples(st.integers(0, rows), st.just(rows)))


def comparable_by_the_book(cells, min_share):
    if min_share:
        total = sum(n for _, n in cells.values())
        return [name for name, (_, n) in cells.items() if n * 100 >= round(min_share * 100) * total]
    large = [name for name, (_, n) in cells.items() if n >= 30]
    small = [name for name in cells if name not in large]
    if len(large) < 2 or not small:
        return list(cells)
    x0, n0 = max((cells[name] for name in large), key=lambda cell: (cell[0] / cell[1], cell[1]))
    p = [fisher_exact([[x, n - x], [x0, n0 - x0]]).pvalue for x, n in map(cells.get, small)]
    adjusted = dict(zip(small, multipletests(p, method="holm")[1], strict=True))
    return large + [s for s in small if adjusted[s] < 0.05 and cells[s][0] / cells[s][1] > x0 / n0]


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(CELL, min_size=2, max_size=5), st.sampled_from([0, 0, 0.1]))
def test_no_reference_changes_the_headline_or_finds_a_worse_ratio(counts, min_share):
    cells = dict(zip("ABCDE", counts, strict=False))
    bases = comparable_by_the_book(cells, min_share)
    shown = bases if min_share else list(cells)
    rates = {name: x / n for name, (x, n) in cells.items()}
    ratios = [rates[a] / rates[b] for a in shown for b in bases if a != b and rates[b]]
    headline = audit_counts(cells, min_share=min_share).headline
    assert (headline and headline.impact_ratio) == pytest.approx(min(ratios, default=None))
    for name in shown:
        result = audit_counts(cells, min_share=min_share, reference={"race": name})
        assert result.headline == headline
        told = []
        for finding in result.findings:
            named = [each["race"] for each in finding.groups]
            pair = {
                "below_min_ratio": [*named, name],
                "reference_below_min_ratio": [name, *named],
                "pair_below_min_ratio": named,
            }.get(finding.code)
            if pair and pair[1] in bases:
                told.append(rates[pair[0]] / rates[pair[1]])
        below = headline and headline.below_min_ratio
        assert min(told, default=None) == pytest.approx(headline.impact_ratio if below else None)


@pytest.mark.parametrize("months", [2, 12])
def test_a_month_in_which_the_reference_does_badly(months):
    log = [*tallies(25, 100, race="A", t="2026-01-05"), *tallies(55, 100, race="B", t="2026-01-05")]
    for day in (f"2026-{month:02}-05" for month in range(2, months + 1)):
        log += [*tallies(560, 1000, race="A", t=day), *tallies(500, 1000, race="B", t=day)]
    result = audit_decisions(log, sensitive="race", time="t", **TALLIED)
    assert result.tables[0].reference == {"race": "A"}
    told = message(result, "period_below_min_ratio")
    assert "2026-01 (25 of 100, against 55 of 100 for B)" in told


def test_strata_that_hold_few_rows_explain_nothing(reference_data):
    log = pl.read_csv(reference_data / "boston_mortgages.csv")
    strata = ["pirat", "lvrat", "chist", "mhist", "phist"]
    result = audit_decisions(
        log, decision="action", favorable="approved", sensitive="race", strata=strata
    )
    assert "only 6 of 339" in message(result, "sparse_strata")
    assert "explained_by_strata" not in codes(result)


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ({"A": ((160, 200), (39, 50)), "B": ((10, 50), (38, 200))}, "explained_by_strata"),
        # The gap shrinks from 0.19 to 0.06, but few rows overlap, so its interval still holds 0.19.
        ({"A": ((120, 200), (3, 6)), "B": ((3, 7), (81, 200))}, "strata_inconclusive"),
        ({"A": ((120, 200), (3, 5)), "B": ((2, 6), (81, 200))}, "strata_inconclusive"),
    ],
)
def test_explained_needs_a_gap_that_surely_shrank(cells, code):
    log = tallied_by_sex(cells, "dept")
    result = audit_decisions(log, sensitive="sex", strata="dept", **TALLIED)
    assert [found for found in codes(result) if "strat" in found] == [code]


@pytest.mark.parametrize(("refused_known", "rate"), [(0, None), (1, 40 / 41)])
def test_truth_known_only_for_the_approved(refused_known, rate):
    log = [
        {"race": race, "outcome": outcome, "repaid": repaid, "n": n}
        for race in "AB"
        for outcome, repaid, n in (
            ("yes", 1, 40),
            ("yes", 0, 10),
            ("no", None, 50),
            ("no", 1, refused_known),
        )
    ]
    result = audit_decisions(log, sensitive="race", truth="repaid", truth_favorable=1, **TALLIED)
    for found in result.tables[0].groups:
        assert found.true_positive_rate == rate
        assert (found.false_positive_rate is None) == (rate is None)
    assert f"A (50 of 50 favorable, {refused_known} of" in message(result, "selective_truth")


@pytest.mark.parametrize("value", ["N/A", "8888", "Race Not Available", "prefer_not_to_say"])
@pytest.mark.parametrize("cell", [(40, 40), (0, 40)])
def test_not_stated_is_no_default_reference_and_is_warned_of_first(value, cell):
    result = audit_counts({"White": (50, 100), "Black": (45, 100), value: cell})
    assert result.tables[0].reference == {"race": "White"}
    assert codes(result)[0] == "possibly_unknown"


def test_a_gap_to_a_group_that_only_looks_unstated_is_told():
    result = audit_counts(UNSTATED_BEST)
    assert lowest(result) == (0.9, "Black", "White")
    assert result.findings[0].severity == "high"
    assert "0.45, Black against N/A" in result.findings[0].message


def test_blank_decisions():
    log = pl.read_csv(X_OR_BLANK.encode())
    options = {"decision": "hired", "sensitive": "race"}
    dropped = audit_decisions(log, favorable="x", **options)
    assert (dropped.headline, dropped.tables[0].cvs) == (None, None)
    assert group(dropped.tables[0], "Black").impact_ratio is None
    assert codes(dropped)[0] == "only_favorable_recorded"
    listed = audit_decisions(log, favorable="x", unfavorable="", **options)
    assert (lowest(listed), listed.rows.analyzed) == ((0.5, "Black", "White"), 120)
    assert lowest(audit_decisions(log, favorable="", **options)) == (0.571, "White", "Black")
    assert audit_decisions(log, favorable="x", ignore="", **options).rows.excluded.ignored == 60
    with pytest.raises(InputError, match="never holds 'y'"):
        audit_decisions(log, favorable="y", unfavorable="", **options)


def test_not_stated_is_no_default_reference_in_a_fit():
    people = applicants(600)
    unstated = people.filter(repaid="yes").head(60).with_columns(group=pl.lit("N/A"))
    model = fit(pl.concat([people, unstated]))
    rates = people.group_by("group").agg(rate=(pl.col("repaid") == "yes").mean()).sort("rate")
    assert model.groups.named(model.reference) == {"group": rates["group"][-1]}


@pytest.mark.parametrize(("code", "apart"), [(8888, True), (-9, True), (99, False)])
def test_a_code_for_no_answer_joins_no_band(code, apart):
    log = [*tallies(50, 100, age=30), *tallies(20, 100, age=70), *tallies(90, 100, age=code)]
    options = {"sensitive": "age", "bins": {"age": [62]}, **TALLIED}
    result = audit_decisions(log, **options)
    assert group(result.tables[0], "62 and over").rows == (100 if apart else 200)
    assert (codes(result)[0] == "possibly_unknown") == apart
    for found in [result] * apart + [audit_decisions(log, **options, unknown=code)]:
        assert lowest(found) == (0.4, "62 and over", "under 62")


def test_an_amount_that_only_resembles_a_code_keeps_its_band():
    log = [row for amount in (300, 9999, 12000) for row in tallies(5, 10, income=amount)]
    [table] = audit_decisions(log, sensitive="income", bins={"income": [500]}, **TALLIED).tables
    assert [found.rows for found in table.groups] == [10, 20]


@pytest.mark.parametrize("outcome", [None, "withdrawn"])
@pytest.mark.parametrize(("race", "told"), [("B", "0.40, B against A"), ("C", "0.00, C against A")])
def test_rows_left_out_of_one_group(outcome, race, told):
    log = [*tallies(50, 100, race="A"), *tallies(20, 40, race="B")]
    log.append({"race": race, "outcome": outcome, "n": 60})
    result = audit_decisions(log, sensitive="race", unfavorable="no", ignore="withdrawn", **TALLIED)
    assert result.headline.impact_ratio == 1
    assert told in message(result, "left_out_hides_gap")


@pytest.mark.parametrize(("refused", "ratio"), [(0, None), (1, 12 / 13 / (48 / 49))])
def test_groups_recorded_mostly_for_those_who_were_hired(refused, ratio):
    result = audit_counts({"A": (48, 48 + refused), "B": (12, 12 + refused), None: (0, 60)})
    assert (result.headline and result.headline.impact_ratio) == pytest.approx(ratio)
    assert group(result.tables[0], "B").impact_ratio == pytest.approx(ratio)
    assert (result.findings[0].code, result.findings[0].severity) == ("unknown_group", "high")
