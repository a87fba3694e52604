"""The monitor's alerts, by simulation. `python -m benchmarks monitoring` does more of the same."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks import monitoring as simulation
from fairness.serving.frames import decide_frame
from fairness.workflows import arrivals
from fairness.workflows.monitoring import FALSE_ALERT_RATE, Expectation
from fairness.workflows.recalibration import options_of, recalibrate
from tests.support.applicants import fit_card, flags

TRIALS = 200
DECILES = np.full(10, 0.1)


def expectation(rates, rows=10**9, *, bin_shares=None, **goal):
    return Expectation(
        groups=[{"group": str(code)} for code in range(len(rates))],
        rows=np.full(len(rates), float(rows)),
        rates=np.array([rates]),
        bin_shares=np.tile(DECILES, (len(rates), 1)) if bin_shares is None else bin_shares,
        **goal,
    )


def drifts(expected, bins, favorable=None):
    """Unless told, approvals are just as expected."""
    rows = bins.sum(axis=2)
    if favorable is None:
        favorable = np.round(rows * expected.rates.mean()).astype(int)
    return list(expected.drifts(bins, np.stack([rows - favorable, favorable], axis=2)))


def flagged(expected, rates, rows=10**8, **options):
    """The groups that one window with exactly these rates raises an alert for."""
    favorable = np.round(np.array([rates]) * rows).astype(int)
    found = expected.gaps(favorable, np.full_like(favorable, rows), **options)
    return [evidence.group["group"] for evidence in found]


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.3, 0.02])
@pytest.mark.parametrize(
    ("groups", "fitted_rows", "windows", "rows"),
    [(2, 200, 20, 10**7), (2, 10**6, 60, 40), (2, 2_000, 30, 2_000), (12, 300, 8, 10**5)],
)
def test_a_stable_stream_rarely_raises_an_alert(groups, fitted_rows, windows, rows, rate):
    """The cuts gave equal rates on a finite sample, so the true rates and shares are off."""
    random, raised = np.random.default_rng(0), 0
    expected = expectation([rate] * groups, fitted_rows)
    for _ in range(TRIALS):
        rates = random.beta(rate * fitted_rows, (1 - rate) * fitted_rows, groups)
        shares = random.dirichlet(DECILES * fitted_rows, groups)
        favorable = random.binomial(rows, rates, (windows, groups))
        bins = random.multinomial(rows, shares, (windows, groups))
        gaps = expected.gaps(favorable, bins.sum(axis=2), in_a_row=windows)
        raised += any([*gaps, *drifts(expected, bins, favorable)])
    assert raised <= FALSE_ALERT_RATE * TRIALS


@pytest.mark.slow
def test_the_fits_error_and_the_windows_together_keep_within_the_gaps_share_of_the_risk():
    """Where the two errors are alike in size, their joint bound is the one that counts."""
    random, expected, raised = np.random.default_rng(0), expectation([0.5, 0.5], 1_000), 0
    rows = np.full((4, 2), 1_000)
    for rates in random.beta(500, 500, (1_500, 2)):
        raised += any(expected.gaps(random.binomial(rows, rates), rows, in_a_row=4))
    assert raised <= FALSE_ALERT_RATE / 2 * 1_500


@pytest.mark.parametrize(
    ("approved", "found"),
    [
        ([250, 250, 194, 250, 194], []),
        ([250, 250, 250, 194, 194], [(3, 4)]),
        ([250, 250, 194, None, 194], [(2, 4)]),
        ([194, 194, 194, 194, 250], [(0, 1), (2, 3)]),
        ([250, 250, 250, 194, 100], [(4, None)]),
    ],
)
def test_two_windows_in_a_row_show_what_neither_does_alone(approved, found):
    """250 against 194 of 500 is 3.2 standard errors, with the fit's. Twice over, it is 4.2."""
    favorable = np.array([[250, each] if each else [0, 0] for each in approved])
    gaps = expectation([0.5, 0.5], 2_500).gaps(favorable, 500 * (favorable > 0), in_a_row=5)
    assert [(each.window, each.through) for each in gaps] == found


def test_a_quiet_window_raises_none_however_it_looks():
    expected = expectation([0.5, 0.5])
    assert flagged(expected, [1, 0], rows=9) == []
    assert flagged(expected, [1, 0], rows=10) == ["1"]
    bins = np.zeros((2, 2, 10), dtype=int)
    bins[:, 0, 9] = 29, 30
    assert [(each.window, each.group) for each in drifts(expected, bins)] == [(1, {"group": "0"})]


@pytest.mark.parametrize(
    ("fitted", "goal", "calm", "alarming"),
    [
        ([0.5, 0.5], {}, [0.5, 0.485], [0.5, 0.475]),
        ([0.5, 0.5], {}, [0.2, 0.2], [0.23, 0.2]),
        ([0.5, 0.5], {"tolerance": 0.1}, [0.5, 0.385], [0.5, 0.375]),
        ([0.5, 0.45], {"min_impact_ratio": 0.8}, [0.9, 0.71], [0.3, 0.21]),
        ([0.6, 0.3], {}, [0.6, 0.29], [0.6, 0.27]),
        ([0.3, 0.6], {}, [0.45, 0.45], [0.45, 0.42]),
        ([0.015, 0.015], {}, [0.016, 0.014], [0.02, 0.002]),
        ([0.985, 0.985], {}, [0.986, 0.984], [0.998, 0.98]),
        ([0.5, 0.5, 0.5], {}, [0.5, 0.49, 0.505], [0.5, 0.485, 0.515]),
    ],
)
def test_a_gap_must_pass_what_was_asked_for_and_what_the_fit_showed(fitted, goal, calm, alarming):
    expected = expectation(fitted, **goal)
    assert flagged(expected, calm) == []
    assert flagged(expected, alarming) == ["1"]


def test_a_small_group_that_is_shut_out_raises_an_alert():
    """At the others' rate, none of 28 has a chance of 1 in 268 million."""
    [found] = expectation([0.5, 0.5], 1_500).gaps(np.array([[500, 0]]), np.array([[1_000, 28]]))
    assert found.group == {"group": "1"}


@pytest.mark.parametrize(
    ("rate", "favorable", "says"),
    [
        (0.04, 0, "fallen by 4.0 points"),
        (0.04, 80, None),
        (0.04, 240, "risen by 6 points"),
        (0.96, 2_400, "risen by 4.0 points"),
    ],
)
def test_a_rare_decision_cannot_vanish_unseen(rate, favorable, says):
    bins = np.full((1, 2, 10), 240)
    found = drifts(expectation([rate, rate], 10_000), bins, np.full((1, 2), favorable))
    assert [says in each.message for each in found] == [True, True] * (says is not None)


def test_a_group_that_the_fit_never_saw_should_fare_as_the_average_does():
    expected, unseen = expectation([0.5, 0.5]), [{"group": "new"}]
    assert flagged(expected, [0.5, 0.5, 0.5], unseen=unseen) == []
    assert flagged(expected, [0.5, 0.5, 0.4], unseen=unseen) == ["new"]


def test_drift_is_the_largest_difference_in_cumulative_shares():
    expected = expectation([0.5, 0.5], bin_shares=np.array([[0.6, 0, 0.4]]))
    [found] = drifts(expected, np.array([[[5_800, 0, 4_200]], [[3_000, 1_000, 6_000]]]))
    assert (found.window, found.group) == (1, None)
    assert "higher than in the fit, with a drift of 0.30" in found.message


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["min_impact_ratio 0.8", "equal opportunity", "tied scores", "a model that learned nothing"],
)
def test_fitted_models_raise_none_on_their_own_population(name):
    assert simulation.false_alerts(simulation.SCENARIOS[name], 1) == [set()] * 3


def test_a_group_that_a_recalibration_lacked_hides_no_alert_on_the_others():
    [(model, _)] = simulation.fits(simulation.SCENARIOS["ten groups"], 1)
    recent = simulation.population().filter(
        ~((pl.col("sex") == "Female") & (pl.col("purpose") == "car"))
    )
    expected = Expectation.of(*recalibrate(model, recent, options_of(model)))
    assert expected.rows.min() == 1
    rates = [0.3] + [0.5] * 9
    favorable = (np.array([rates]) * 10_000).astype(int)
    [found] = expected.gaps(favorable, np.full_like(favorable, 10_000))
    assert found.group == {"sex": "Female", "purpose": "business"}


def test_a_real_shift_in_one_window_is_caught():
    gap, reports = simulation.true_alerts(2, womens_income=0.75, rows=10_000)
    assert 0.1 < gap < 0.17
    assert reports == [{"rate_gap", "score_drift"}] * 2


def alerts_on(training, recent, favorable):
    """The codes of one window's alerts, and its drift, for a model fitted on `training`."""
    return alerts_of(*expected_and_decided(training, recent, favorable), recent)


def expected_and_decided(training, recent, favorable):
    model, card = fit_card(training, features=("flag",), favorable=favorable)
    return Expectation.of(model, card), decide_frame(model, recent)


def alerts_of(expected, decided, recent):
    bins = np.zeros((1, *expected.bin_shares.shape), dtype=int)
    counts = np.zeros((1, 2, 2), dtype=int)
    groups = [expected.groups.index({"group": name}) for name in recent["group"]]
    np.add.at(bins[0], (groups, decided["score_bin"].to_numpy()), 1)
    np.add.at(counts[0], (groups, decided["favorable"].cast(int).to_numpy()), 1)
    found = [*expected.gaps(counts[..., 1], counts.sum(axis=2)), *expected.drifts(bins, counts)]
    return {each.code for each in found}, expected.drift(bins, counts)[0]


@pytest.mark.parametrize("favorable", ["yes", "no"])
@pytest.mark.parametrize("recent", [[5, 45], [2, 23]], ids=["50 a group", "25 a group"])
def test_tied_scores_hide_no_fall_in_approvals(recent, favorable):
    """47 of 50 applicants had flag 0, so the share that moved is 47/50 less the share now."""
    training, now = flags([(40, 7), (0, 3)]), flags([(rows, 0) for rows in recent])
    codes, drift = alerts_on(training, now, favorable)
    assert codes == {"score_drift"}
    assert drift == pytest.approx(47 / 50 - recent[0] / sum(recent))


def test_bins_that_hide_a_fall_in_approvals_leave_it_to_the_cut():
    """In the first release's deciles, those applicants all share the lowest bin."""
    expected = expectation([0.94, 0.94], 50, bin_shares=np.tile(np.eye(10)[0], (2, 1)))
    bins = np.tile(50 * np.eye(10, dtype=int)[0], (1, 2, 1))
    assert drifts(expected, bins) == []
    found = drifts(expected, bins, np.array([[5, 5]]))
    assert ["Approvals have fallen by 84 points" in each.message for each in found] == [True] * 2


@pytest.mark.slow
@settings(max_examples=25)
@given(
    training=st.lists(st.tuples(st.integers(0, 150), st.integers(0, 150)), min_size=1, max_size=3),
    recent=st.lists(st.integers(0, 400), min_size=5, max_size=5),
)
def test_flipping_which_label_is_favorable_never_silences_an_alert(training, recent):
    training = [(40, 2), *training, (2, 40)]
    now = flags([(rows + 1, 0) for rows in recent[: len(training)]])
    (expected, decided), (flipped, opposite) = (
        expected_and_decided(flags(training), now, label) for label in ("yes", "no")
    )
    # The two fits draw other folds. So a cut may land on the other side of a block of ties, and
    # the held-out rates are other estimates. Neither is the monitor's doing.
    assume((decided["favorable"] != opposite["favorable"]).all())
    flipped = replace(flipped, rates=1 - expected.rates)
    assert alerts_of(expected, decided, now)[0] == alerts_of(flipped, opposite, now)[0]


@pytest.mark.parametrize(
    ("usual", "empty", "rows", "alerts"),
    [
        (0.0, 100, 100, True),
        (0.0, 2, 100, False),
        (0.3, 3_200, 10_000, False),
        (0.3, 6_000, 10_000, True),
        (None, 99, 100, False),
        (None, 100, 100, True),
        (None, 5, 5, False),
    ],
)
def test_a_feature_must_be_emptier_than_the_fit_saw_it(usual, empty, rows, alerts):
    shares = None if usual is None else np.array([usual])
    found = arrivals.missing_inputs(["debt"], np.array([[empty]]), np.array([rows]), shares, 2_000)
    assert [each.features for each in found] == [["debt"]] * alerts


@pytest.mark.parametrize(
    ("known", "earlier", "says"),
    [
        ([500, 500], [900, 900], None),
        ([0, 0], [0, 900], None),
        ([100, 104], [190, 900], None),
        ([0, 0], [900, 900], "0% of these decisions, and for 100% of earlier ones"),
        ([0, 500], [0, 0], "100% of favorable decisions and 0% of unfavorable ones"),
    ],
)
def test_groups_must_keep_arriving_for_both_decisions(known, earlier, says):
    found = arrivals.missing_groups(np.array([known]), np.array([[500, 500]]), np.array([earlier]))
    assert [says in each.message for each in found] == [True] * (says is not None)
