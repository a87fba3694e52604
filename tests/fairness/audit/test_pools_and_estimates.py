import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

from fairness import InputError, audit_decisions, ll144_summary
from tests.support.audits import TALLIED, audit_counts, codes, group, tallied_by_sex, tallies
from tests.support.treatment import DECIDED, LL144, SHARES, estimated_log

CELLS = {"White": (30, 50), "Asian": (40, 50), "Black": (20, 50), "Hispanic": (25, 50)}
POOLS = {"Majority": ["white", "Asian"], "Minority": ["Black", "Hispanic"]}
LOG, TRUE_RATIO = estimated_log(20_000)


@pytest.mark.parametrize("reference", [None, {"race": "Majority"}, {"race": "White"}])
def test_pools(reference):
    table = audit_counts(CELLS, pool={"race": POOLS}, reference=reference).tables[0]
    assert table.reference == {"race": "Majority"}
    assert group(table, "Minority").impact_ratio == pytest.approx(45 / 70)


def test_a_pool_that_hides_a_gap_is_told():
    pools = {"Some": ["Asian", "Black"], "Others": ["White", "Hispanic"]}
    assert "pool_hides_gap" in codes(audit_counts(CELLS, pool={"race": pools}))


@pytest.mark.parametrize("pools", [{"A": ["Blak"]}, {"A": "Black", "B": "black"}, {"A": []}, ["A"]])
def test_faulty_pools_are_refused(pools):
    with pytest.raises(InputError) as refusal:
        audit_counts(CELLS, pool={"race": pools})
    assert refusal.value.field == "pool"


def test_the_linear_estimator_recovers_a_gap_that_weighting_understates():
    log = LOG.with_columns(pl.col("p_white") * (1 - 0.2 * (pl.col("score") > 1)))
    result = audit_decisions(log, group_probabilities=SHARES, **DECIDED)
    frame = log.to_pandas().eval("rest = 1 - p_white - p_black")
    fit = smf.ols("approved ~ 0 + p_white + p_black + rest", frame).fit(cov_type="HC3")
    black = group(result.tables[0], "p_black")
    assert black.linear.rate_interval == pytest.approx([*fit.conf_int().loc["p_black"]])
    assert black.linear.impact_ratio == pytest.approx(fit.params.p_black / fit.params.p_white)
    low, high = black.linear.impact_ratio_range
    assert low < TRUE_RATIO < 0.8 < black.impact_ratio < high
    assert (result.headline.impact_ratio, result.headline.linear) == (
        black.linear.impact_ratio,
        True,
    )
    assert codes(result)[:2] == ["linear_below_min_ratio", "estimated_range"]


def test_a_rare_group_at_the_top_has_no_linear_figure_and_hides_no_gap():
    rare = pl.col("p_white") * (
        0.004 + 0.00001 * pl.col("approved") + 0.001 * (pl.col("score") > 0)
    )
    log = LOG.with_columns(p_rare=rare * pl.col("p_white")).with_columns(
        pl.col("p_white") - pl.col("p_rare")
    )
    result = audit_decisions(log, group_probabilities=[*SHARES, "p_rare"], **DECIDED)
    assert result.tables[0].reference == {"estimated_group": "p_rare"}
    assert group(result.tables[0], "p_black").linear is None
    assert "linear_unavailable" in codes(result)
    assert result.headline.below_min_ratio
    pool = {"estimated_group": {"p_white": ["p_rare"]}}
    pooled = audit_decisions(log, group_probabilities=[*SHARES, "p_rare"], pool=pool, **DECIDED)
    plain = audit_decisions(LOG, group_probabilities=SHARES, **DECIDED)
    assert pooled.headline.impact_ratio == pytest.approx(plain.headline.impact_ratio)


def test_probabilities_that_never_vary_give_no_linear_figure():
    result = audit_decisions(LOG.with_columns(p=0.3), group_probabilities="p", **DECIDED)
    assert [each.linear for each in result.tables[0].groups] == [None, None]


def test_probabilities_stand_in_for_the_group_beside_controls():
    log, usual = LOG.head(3000), {"group_probabilities": SHARES, "controls": "score"}
    odds = smf.logit("approved ~ p_black + score", log.to_pandas()).fit(disp=False)
    fees = smf.ols("fee ~ p_black + score", log.to_pandas()).fit(cov_type="HC3")
    black = group(audit_decisions(log, **usual, **DECIDED).tables[0], "p_black")
    assert black.adjusted.odds_ratio == pytest.approx(np.exp(odds.params.p_black))
    result = audit_decisions(log, **usual, amount="fee", higher_is_favorable=False)
    black = group(result.tables[0], "p_black")
    assert black.adjusted.difference_interval == pytest.approx([*fees.conf_int().loc["p_black"]])
    assert black.mean == pytest.approx(np.average(log["fee"], weights=log["p_black"]))
    assert black.difference < black.linear.difference_interval[0] < 2
    assert codes(result)[:2] == ["amount_gap", "adjusted_gap"]


def summary(more=(), **options):
    log = [*tallied_by_sex(LL144, "race"), *more]
    return ll144_summary(audit_decisions(log, **{"sensitive": ["sex", "race"]} | TALLIED | options))


def ratios(table):
    return {
        tuple(c.group.values()): c.impact_ratio and round(c.impact_ratio, 3)
        for c in table.categories
    }


def test_local_law_144s_example_whatever_the_reference():
    unknown = [*tallies(9, 9, sex="Declined", race="White"), *tallies(1, 4, sex="Male", race=None)]
    by_sex, _, both = summary(reference={"sex": "Female", "race": "Black"}).tables
    assert ratios(by_sex) == {("Female",): 0.979, ("Male",): 1}
    assert [ratios(both)[sex, race] for race in LL144 for sex in ("Male", "Female")] == [
        *(0.841, 0.827, 1, 0.981, 0.806, 0.876, 0.815, 0.898),
        *(0.997, 0.877, 0.878, 0.789, 0.866, 0.860),
    ]
    tables = summary(unknown).tables
    assert ([table.unknown for table in tables], ratios(tables[2])) == ([9, 4, 13], ratios(both))


def test_a_category_under_two_percent_may_be_set_aside_and_no_larger_one():
    small = tallies(5, 5, sex="Male", race="Other")
    assert ratios(summary(small).tables[1])["Other",] == 1
    by_race = summary(small, min_share=0.02).tables[1]
    assert [c.group["race"] for c in by_race.categories if c.set_aside] == [
        "Native American",
        "Other",
    ]
    assert ratios(by_race)["White",] == 1
    for options in ({"min_share": 0.03}, {"sensitive": "sex"}):
        with pytest.raises(InputError, match="Local Law 144"):
            summary(**options)


@pytest.mark.parametrize(
    ("value", "unstated"), [("Did not identify", True), ("Did not identify as Hispanic", False)]
)
def test_not_identifying_is_no_group(value, unstated):
    result = audit_counts({"White": (50, 100), "Black": (45, 100), value: (40, 50)})
    assert ("possibly_unknown" in codes(result)) == unstated
