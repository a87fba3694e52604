"""Like-for-like treatment: published answers, statsmodels' own fits, and logs with no answer."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

from fairness import InputError, audit_decisions
from tests.support.audits import codes, group, message
from tests.support.treatment import DECIDED, lending_log

CONTROLS = ["score", "product"]
LOG = lending_log(1200, penalty=0.8)
IS_B, DECLINED = pl.col("race") == "B", pl.col("approved") == 0


def audit(log=LOG, controls=CONTROLS, **options):
    usual = {"reference": {"race": "A"}} | ({} if "amount" in options else DECIDED)
    return audit_decisions(log, sensitive="race", controls=controls, **usual | options)


def adjusted(result, race="B"):
    return group(result.tables[0], race).adjusted


def test_boston_mortgages(reference_data):
    controls = ["pirat", "hirat", "ltv", "chist", "mhist", "phist", "insurance", "selfemp"]
    log = pl.read_csv(reference_data / "boston_mortgages.csv")
    result = audit(log, controls, decision="action", favorable="approved", reference=None)
    black = adjusted(result, "Black")
    found = (black.odds_ratio, *black.odds_ratio_interval, black.p_value, black.cvs)
    assert found == pytest.approx((0.502368, 0.354834, 0.711243, 0.000104, 0.083760), abs=5e-7)
    assert (black.rows, black.doubts) == (339, [])
    assert "8.4 percentage points below that of like applicants" in message(result, "adjusted_gap")


def test_salaries(reference_data):
    controls = ["rank", "discipline", "yrs.since.phd", "yrs.service"]
    log = pl.read_csv(reference_data / "salaries.csv")
    result = audit_decisions(log, sensitive="sex", amount="salary", controls=controls)
    women, men = result.tables[0].groups
    low, high = women.adjusted.difference_interval
    found = (women.mean, men.mean, women.adjusted.difference, (high - low) / 2 / 1.959964)
    assert found == pytest.approx((101_002.41, 115_090.42, -4_783.49, 2_456.58), abs=0.005)
    assert women.adjusted.p_value == pytest.approx(0.0515, abs=5e-5)
    assert (women.rate, result.headline, result.rows.favorable) == (None, None, None)
    assert codes(result) == ["amount_gap", "explained_by_controls", "direction_assumed"]
    limited = audit_decisions(log, sensitive="sex", amount="salary", min_impact_ratio=0.9)
    assert "limit_unused" in codes(limited)


def test_three_groups_and_codes_agree_with_statsmodels():
    log = lending_log(900, penalty=1, shares=(0.5, 0.3, 0.2))
    log = log.with_columns(product=pl.col("product").rank("dense") ** 2)
    frame, terms = log.to_pandas(), "race + score + C(product)"
    odds = smf.logit(f"approved ~ {terms}", frame).fit(disp=False)
    fees, raw = (smf.ols(f"fee ~ {t}", frame).fit(cov_type="HC3") for t in (terms, "race"))
    decisions = audit(log, categorical="product")
    amounts = audit(log, categorical="product", amount="fee", higher_is_favorable=False)
    for race in "BC":
        term, own = f"race[T.{race}]", frame[frame.race == race]
        found, fee = adjusted(decisions, race), group(amounts.tables[0], race)
        assert found.odds_ratio_interval == pytest.approx([*np.exp(odds.conf_int().loc[term])])
        gap = odds.predict(own.assign(race="A")) - odds.predict(own)
        assert found.cvs == pytest.approx(gap.mean())
        assert fee.adjusted.difference_interval == pytest.approx([*fees.conf_int().loc[term]])
        assert fee.difference_interval == pytest.approx([*raw.conf_int().loc[term]])
    assert next(f for f in amounts.findings if f.code == "amount_gap").severity == "high"


@pytest.mark.parametrize("options", [{}, {"amount": "fee"}])
def test_tallies_text_and_repeated_controls_change_nothing(options):
    log = LOG.head(400).with_columns(n=pl.int_range(pl.len()) % 3)
    expected = adjusted(audit(log.select(pl.all().repeat_by("n").explode()), **options))
    spelled = log.with_columns(pl.col("score").cast(pl.String), twice=2 * pl.col("score"), one=1)
    found = adjusted(audit(spelled, [*CONTROLS, "twice", "one"], count="n", **options))
    for name, value in vars(expected).items():
        assert getattr(found, name) == (value and pytest.approx(value, rel=1e-5)), name


def test_pairs_are_those_of_a_search_through_every_file():
    frame = LOG.to_pandas()
    fit = smf.logit("approved ~ race + score + product", frame).fit(disp=False)
    frame["rating"] = fit.predict(frame.assign(race="A"))
    approved, expected = frame.query("race == 'A' and approved == 1"), []
    for own in frame.query("race == 'B' and approved == 0").itertuples():
        if len(worse := approved[approved.rating <= own.rating]):
            expected.append(
                (own.rating - worse.rating.max(), own.id, frame.id[worse.rating.idxmax()])
            )
    result = audit(id_column="id")
    assert [(p.declined.id, p.approved.id) for p in result.pairs] == [
        e[1:] for e in sorted(expected)
    ]
    first = result.pairs[0].approved
    assert [first.controls] == LOG.filter(id=first.id).select(CONTROLS).to_dicts()
    assert adjusted(result).pairs == len(expected) > 100


def test_a_category_that_is_always_declined_counts_as_if_its_rows_were_absent():
    log = LOG.with_columns(bankrupt=DECLINED & (pl.int_range(pl.len()) % 9 == 0))
    result = audit(log, [*CONTROLS, "bankrupt"])
    expected = adjusted(audit(log.filter(~pl.col("bankrupt")))).odds_ratio_interval
    assert adjusted(result).odds_ratio_interval == pytest.approx(expected, rel=1e-4)
    assert f"{log['bankrupt'].sum()} rows" in message(result, "separation")


@pytest.mark.parametrize(
    ("changes", "code", "answered"),
    [
        ({"approved": (pl.col("score") > 0).cast(int)}, "separation", False),
        ({"approved": (pl.col("score") > 0.5 * IS_B).cast(int)}, "group_decides", False),
        ({"approved": pl.col("approved") * ~IS_B}, "separation", False),
        ({"approved": (~DECLINED | ~IS_B).cast(int)}, "separation", False),
        ({"product": DECLINED}, "separation", False),
        ({"product": IS_B}, "control_reveals_group", False),
        ({"product": IS_B ^ (pl.int_range(pl.len()) % 50 == 0)}, "control_reveals_group", True),
        ({"score": pl.col("score") - 2 * IS_B}, "no_overlap", True),
        ({"product": (pl.int_range(pl.len()) % 70).cast(str) + "th"}, "few_events", True),
        (
            {"score": pl.when(~IS_B | ~DECLINED | (pl.col("fee") < 50)).then("score")},
            "missing_controls",
            True,
        ),
        ({"score": pl.when(~IS_B).then("score")}, "missing_controls", False),
    ],
)
def test_a_regression_that_cannot_answer_says_so_and_explains_nothing(changes, code, answered):
    result = audit(LOG.with_columns(**changes))
    assert code in adjusted(result).doubts
    assert (adjusted(result).cvs is not None) == answered
    assert code in codes(result)
    assert "explained_by_controls" not in codes(result)


def test_a_gap_is_explained_only_if_the_interval_excludes_the_raw_gap():
    assert "explained_by_controls" in codes(audit(lending_log(3000)))
    result = audit(lending_log(300, seed=4, penalty=0.3))
    own = group(result.tables[0], "B")
    assert own.adjusted.cvs_interval[0] < 0 < own.cvs < own.adjusted.cvs_interval[1]
    assert "controls_inconclusive" in codes(result)


def test_amounts_that_follow_the_controls_exactly_show_no_gap():
    result = audit(LOG.with_columns(fee=3 * pl.col("score") + 0.1), amount="fee")
    assert adjusted(result).p_value > 0.9
    assert "explained_by_controls" in codes(result)


def test_the_reference_has_the_most_favorable_mean_and_one_row_settles_nothing():
    log = {"race": [*"A" * 40, *"B" * 40, "C", "C"], "fee": [*range(80), -9, None]}
    result = audit_decisions(log, sensitive="race", amount="fee", higher_is_favorable=False)
    table = result.tables[0]
    assert (table.reference, group(table, "B").difference) == ({"race": "A"}, pytest.approx(40))
    assert (group(table, "C").difference_interval, group(table, "C").p_value) == (None, None)
    assert codes(result) == ["amount_gap", "too_small_to_tell", "missing_amount"]


@pytest.mark.parametrize(
    ("changes", "options", "field"),
    [
        ({}, {"controls": ["race"]}, "controls"),
        ({}, {"controls": ["approved"]}, "controls"),
        ({}, {"controls": ["id"]}, "controls"),
        ({}, {"categorical": "fee"}, "categorical"),
        ({}, {"amount": "fee", "strata": "id"}, "strata"),
        ({}, {"amount": "fee", **DECIDED}, "decision"),
        ({"score": None}, {}, "controls"),
        ({"score": pl.when(IS_B).then("score").otherwise(pl.lit("Exempt"))}, {}, "controls"),
    ],
)
def test_refusals(changes, options, field):
    with pytest.raises(InputError) as refusal:
        audit(LOG.with_columns(**changes), **options)
    assert refusal.value.field == field


def test_a_reason_for_refusal_explains_no_gap():
    noted = DECLINED & (IS_B | (pl.col("score") < -0.5)) & (pl.int_range(pl.len()) % 2 == 0)
    result = audit(LOG.with_columns(reason=noted), [*CONTROLS, "reason"])
    assert adjusted(result).cvs is not None
    assert "separation" in adjusted(result).doubts
    assert "such as its reason" in message(result, "separation")


@pytest.mark.parametrize("options", [{}, {"amount": "fee"}])
def test_gaps_that_cancel_out_are_not_explained(options):
    worse, better = (lending_log(3000, penalty=each) for each in (1.5, -1.5))
    assert "uneven_gap" not in codes(audit(lending_log(3000), **options))
    log = pl.concat([worse.filter(product="car"), better.filter(product="card")])
    result = audit(log, **options)
    assert adjusted(result).p_value > 0.05
    assert adjusted(result).doubts == ["uneven_gap"]
    assert "explained_by_controls" not in codes(result)


def test_amounts_missing_in_one_group_are_told_by_group():
    log = {"race": [*"A" * 40, *"B" * 40, "C"], "fee": [*range(40), *range(30), *[None] * 11]}
    result = audit_decisions(log, sensitive="race", amount="fee")
    assert "C (100.0%); B (25.0%); A (0.0%)" in message(result, "uneven_amounts")


def test_a_pool_of_amounts_says_that_it_can_hide_a_gap():
    log = lending_log(200, shares=(0.5, 0.3, 0.2))
    result = audit(log, None, amount="fee", pool={"race": {"Others": ["B", "C"]}})
    assert "can hide a gap" in message(result, "pooled_groups")
