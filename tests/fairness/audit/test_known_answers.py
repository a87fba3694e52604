"""Figures from published tables and from other implementations."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact
from sklearn.metrics import normalized_mutual_info_score
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import (
    confint_proportions_2indep,
    proportion_confint,
    proportions_ztest,
)

from fairness import audit_decisions
from fairness.audit.intervals import cvs_interval, rate_interval, ratio_interval
from fairness.audit.rates import rate_tables
from fairness.core.significance import exact_p_value, pooled_z
from tests.support.audits import (
    BERKELEY,
    EEOC,
    TALLIED,
    audit_counts,
    codes,
    group,
    message,
    one_per_person,
    tallied_by_sex,
    tallied_groups,
)

# The example in New York City's rule under Local Law 144: men, women, and their ratios.
LOCAL_LAW_144 = {
    "Hispanic": ((90, 205), (82, 190), 0.841, 0.827),
    "White": ((215, 412), (197, 385), 1, 0.981),
    "Black": ((95, 226), (75, 164), 0.806, 0.876),
    "Pacific Islander": ((37, 87), (15, 32), 0.815, 0.898),
    "Asian": ((167, 321), (135, 295), 0.997, 0.877),
    "Native American": ((11, 24), (7, 17), 0.878, 0.789),
    "Two or more": ((52, 115), (44, 98), 0.866, 0.860),
}


def stratified(cells):
    log = tallied_by_sex(cells, "dept")
    return audit_decisions(log, sensitive="sex", strata="dept", **TALLIED)


def test_eeoc_example():
    people = one_per_person(tallied_groups(EEOC))
    result = audit_decisions(people, sensitive="race", decision="outcome", favorable="yes")
    [table] = result.tables
    black = group(table, "Black")
    assert table.reference == {"race": "White"}
    assert (black.rows, black.favorable, black.rate) == (40, 12, 0.3)
    assert (black.impact_ratio, black.cvs, table.cvs, black.shortfall) == (0.5, 0.3, 0.3, 12)
    assert table.nmi == pytest.approx(0.061502, abs=5e-7)
    assert black.z == pytest.approx(-3.0984, abs=5e-5)
    assert black.p_value == black.p_value_adjusted == pytest.approx(0.003409, abs=5e-7)
    assert table.cvs_interval == pytest.approx(black.cvs_interval)
    assert codes(result) == ["below_min_ratio", "significant_difference"]
    assert result.findings[0].message == (
        "Applicants whose race is Black received favorable decisions at 0.50 times the rate of "
        "those whose race is White (12 of 40, against 48 of 80), which is below the limit of 0.8."
    )


def test_nmi_is_scikit_learns_geometric_form():
    rng = np.random.default_rng(0)
    groups = rng.integers(5, size=500)
    decisions = rng.random(500) < 0.2 + groups / 10
    result = audit_decisions(
        {"g": groups, "d": decisions}, sensitive="g", decision="d", favorable=True
    )
    expected = normalized_mutual_info_score(groups, decisions, average_method="geometric")
    assert result.tables[0].nmi == pytest.approx(expected, rel=1e-10)


def test_berkeley_reverses_within_departments():
    result = stratified(BERKELEY)
    [table] = result.tables
    women = group(table, "Female")
    within = women.stratified
    assert (women.impact_ratio, table.cvs, table.nmi) == pytest.approx(
        (0.681830, 0.141645, 0.015375), abs=5e-7
    )
    assert within.odds_ratio == pytest.approx(1.1053427, abs=5e-8)
    # R's mantelhaen.test(UCBAdmissions) gives 0.7719074 to 1.0603298 for men over women.
    assert within.odds_ratio_interval == pytest.approx((1 / 1.0603298, 1 / 0.7719074), rel=1e-6)
    assert (within.statistic, within.p_value) == pytest.approx((1.4269, 0.2323), abs=5e-5)
    assert within.homogeneity_statistic == pytest.approx(18.8255, abs=5e-5)
    assert within.homogeneity_p_value == pytest.approx(0.002071, abs=5e-7)
    weights = [men[1] * her[1] / (men[1] + her[1]) for men, her in BERKELEY.values()]
    gaps = [men[0] / men[1] - her[0] / her[1] for men, her in BERKELEY.values()]
    assert within.cvs == pytest.approx(np.average(gaps, weights=weights))
    assert {
        s.stratum["dept"]: ((s.reference_favorable, s.reference_rows), (s.favorable, s.rows))
        for s in within.strata
    } == BERKELEY
    assert {"stratified_reversal", "strata_differ"} <= set(codes(result))
    assert "14.2 percentage points below" in message(result, "stratified_reversal")
    assert "1.8 percentage points above" in message(result, "stratified_reversal")


def test_opposite_gaps_that_cancel_are_found_by_the_homogeneity_test():
    result = stratified({"A": ((80, 100), (20, 100)), "B": ((20, 100), (80, 100))})
    [within] = [g.stratified for g in result.tables[0].groups if g.stratified]
    assert (within.odds_ratio, within.statistic, within.p_value) == (1, 0, 1)
    # At an odds ratio of 1, each stratum adds its own Pearson chi-squared of 72.
    assert within.homogeneity_statistic == pytest.approx(144)
    assert codes(result) == ["strata_differ"]


def test_strata_that_carry_no_information_change_no_test():
    idle = {"G": ((5, 5), (3, 3)), "H": ((0, 0), (0, 1)), "I": ((0, 9), (0, 4))}
    within = group(stratified(BERKELEY | idle).tables[0], "Female").stratified
    peer = StratifiedTable([[[x, n - x] for x, n in pair[::-1]] for pair in BERKELEY.values()])
    assert within.homogeneity_p_value == pytest.approx(peer.test_equal_odds().pvalue)
    assert within.p_value == pytest.approx(peer.test_null_odds(correction=True).pvalue)
    assert len(within.strata) == 9


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ({"A": ((720, 900), (79, 100)), "B": ((20, 100), (178, 900))}, "explained_by_strata"),
        ({"A": ((90, 100), (320, 400)), "B": ((240, 400), (9, 100))}, "hidden_by_pooling"),
        ({"A": ((50, 100), (0, 0)), "B": ((0, 0), (40, 100))}, "no_shared_stratum"),
    ],
)
def test_pooled_and_stratified_results_that_disagree_are_a_finding(cells, code):
    assert code in codes(stratified(cells))


def test_local_law_144_example():
    log = tallied_by_sex({race: row[:2] for race, row in LOCAL_LAW_144.items()}, "race")
    result = audit_decisions(log, sensitive=["race", "sex"], **TALLIED)
    _, by_sex, both = result.tables
    assert group(by_sex, "Female").impact_ratio == pytest.approx(0.979, abs=5e-4)
    for race, (_, _, *ratios) in LOCAL_LAW_144.items():
        found = [group(both, race, sex).impact_ratio for sex in ("Male", "Female")]
        assert found == pytest.approx(ratios, abs=5e-4)
    [under] = [g for g in both.groups if g.below_min_ratio]
    assert under.group == {"race": "Native American", "sex": "Female"}
    assert under.p_value == pytest.approx(0.4605, abs=5e-5)
    assert group(both, "Black", "Male").p_value == pytest.approx(0.01629, abs=5e-6)
    assert "significant_difference" not in codes(result)


@pytest.mark.parametrize(("reference", "family"), [(None, 6), ({"race": "a"}, 3)])
def test_holm_counts_all_pairs_only_when_the_reference_was_picked(reference, family):
    cells = {"a": (60, 100), "b": (42, 100), "c": (43, 100), "d": (55, 100)}
    others = audit_counts(cells, reference=reference).tables[0].groups[1:]
    padded = [g.p_value for g in others] + [1] * (family - 3)
    expected = multipletests(padded, method="holm")[1][:3]
    assert [g.p_value_adjusted for g in others] == pytest.approx(expected)


def test_compas_error_rates(reference_data):
    result = audit_decisions(
        pl.scan_csv(reference_data / "compas_log.csv"),
        sensitive=["race", "sex"],
        decision="score_text",
        favorable="Low",
        unfavorable=["Medium", "High"],
        reference={"race": "Caucasian"},
        truth="two_year_recid",
        truth_favorable=0,
    )
    by_race, _, both = result.tables
    black, white = group(by_race, "African-American"), group(by_race, "Caucasian")
    assert (black.confusion.false_negatives, white.confusion.false_negatives) == (805, 349)
    assert black.true_positive_rate == pytest.approx(1 - 805 / 1795)
    assert white.true_positive_rate == pytest.approx(1 - 349 / 1488)
    assert (black.false_positive_rate, white.false_positive_rate) == (532 / 1901, 461 / 966)
    assert any("(532 of 1,901, against 461 of 966" in f.message for f in result.findings)
    tiny = group(both, "Asian", "Female")
    assert (tiny.favorable, tiny.rows) == (2, 2)
    assert both.reference == {"race": "Hispanic", "sex": "Female"}  # 87 of 103


@pytest.mark.parametrize("columns", [["p"], ["p", "q"]])
def test_estimated_groups(columns):
    log = {"p": [0.9, 0.6, 0.3, 0.1, 0], "q": [0.1, 0.4, 0.7, 0.9, 1], "d": [0, 1, 0, 1, 1]}
    result = audit_decisions(log, group_probabilities=columns, decision="d", favorable=1)
    [table] = result.tables
    members, others = table.groups
    assert (members.rate, others.rate) == pytest.approx((0.368421, 0.741935), abs=5e-7)
    assert members.impact_ratio == pytest.approx(0.496568, abs=5e-7)
    assert (members.rows, others.rows, table.unknown) == pytest.approx((1.9, 3.1, 0))
    assert (members.z, members.p_value, members.p_value_adjusted) == (None, None, None)
    assert result.groups_estimated
    assert "estimated_groups" in codes(result)


def test_the_exact_test_matches_scipys_from_one_row_to_a_billion():
    rng = np.random.default_rng(0)
    sizes = [(1, 1), (1, 6), (4, 4), (3, 7), (9, 5)]
    tables = [(x, n, x0, n0) for n, n0 in sizes for x in range(n + 1) for x0 in range(n0 + 1)]
    for digits in rng.integers(1, 10, size=(150, 2)):
        n, n0 = rng.integers(1, 10**digits).tolist()
        n0, rate = rng.choice([n, n0]), rng.random()
        tables.append((rng.binomial(n, rate), n, rng.binomial(n0, rate * rng.choice([1, 0.9])), n0))
    for x, n, x0, n0 in tables:
        expected = fisher_exact([[x, n - x], [x0, n0 - x0]]).pvalue
        assert exact_p_value(x, n, x0, n0) == pytest.approx(expected, rel=1e-6, abs=1e-300)


def test_intervals_match_their_papers():
    # Newcombe (1998), on one proportion and on two; Koopman (1984), table 1.
    assert rate_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert rate_interval(0, 20) == pytest.approx((0, 0.1611), abs=5e-5)
    assert cvs_interval(48, 80, 56, 70) == pytest.approx((0.0524, 0.3339), abs=5e-5)
    assert cvs_interval(0, 20, 0, 10) == pytest.approx((-0.1611, 0.2775), abs=5e-5)
    assert ratio_interval(36, 40, 16, 80) == pytest.approx((2.94, 7.15), abs=5e-3)


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.9999])
def test_rates_gaps_and_z_match_statsmodels(confidence):
    counts = [(0, 1), (1, 1), (0, 20), (20, 20), (3, 7), (2.5, 9.25), (41, 10**6), (10**8, 10**9)]
    for x, n in counts:
        expected = proportion_confint(x, n, 1 - confidence, "wilson")
        assert rate_interval(x, n, confidence) == pytest.approx(expected, abs=1e-12)
        for x0, n0 in counts:
            gap = confint_proportions_2indep(x0, n0, x, n, "newcomb", alpha=1 - confidence)
            assert cvs_interval(x, n, x0, n0, confidence) == pytest.approx(gap, abs=1e-12)
            z = proportions_ztest([x, x0], [n, n0])[0] if 0 < x + x0 < n + n0 else None
            assert pooled_z(x, n, x0, n0) == pytest.approx(z)


def test_ratio_interval_matches_statsmodels_closed_form():
    rng = np.random.default_rng(1)
    # Past these sizes, the closed form loses digits to its cubic's roots.
    for n, n0 in rng.integers(2, 10 ** rng.integers(1, 5, size=(40, 2))).tolist():
        counts = int(rng.integers(1, n)), n, int(rng.integers(1, n0)), n0
        expected = confint_proportions_2indep(
            *map(float, counts), compare="ratio", method="score", correction=False, alpha=0.1
        )
        assert ratio_interval(*counts, 0.9) == pytest.approx(expected, rel=1e-6)


def test_ratio_interval_where_everybody_is_favorable():
    # The score equation then solves to n / (n + z²) and (n0 + z²) / n0.
    z2 = 1.959963984540054**2
    assert ratio_interval(10, 10, 20, 20) == pytest.approx(
        (10 / (10 + z2), (20 + z2) / 20), rel=1e-6
    )


def test_a_table_from_plain_counts_matches_the_audit():
    groups = [{"race": "Asian"}, {"race": "Black"}, {"race": "White"}]
    table, empty = rate_tables(
        groups,
        np.array([[0, 12, 48], [0, 0, 0]]),
        np.array([[0, 40, 80], [0, 0, 0]]),
        reference=2,
        reference_named=False,
        compared=np.ones(3, dtype=bool),
        confidence=0.95,
        min_impact_ratio=0.8,
    )
    [audited] = audit_counts(EEOC).tables
    assert (table.reference, table.cvs, table.nmi) == (
        audited.reference,
        0.3,
        pytest.approx(audited.nmi),
    )
    assert vars(table.groups[0]).items() <= vars(audited.groups[0]).items()
    assert empty.groups == []
