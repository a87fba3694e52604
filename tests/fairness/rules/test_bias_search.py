"""The bias search, against brute force in exact fractions."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import log_expit

from fairness.rules import Costs, Goal, choose_cuts


def groups_of(scores, most_rows=9, most_groups=3):
    rows = st.lists(st.tuples(scores, st.booleans()), min_size=1, max_size=most_rows)
    return st.lists(rows, min_size=2, max_size=most_groups)


TIED = st.integers(0, 6).map(float)


def flatten(groups):
    scores, labels = map(np.array, zip(*(row for group in groups for row in group), strict=True))
    return scores, labels, np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def decide(scores, labels, codes, goal):
    cuts = choose_cuts(scores, labels, codes, codes.max() + 1, goal)
    assert np.isfinite(cuts.biases).all()
    return cuts.chances(scores, codes)


def rates_of(chances, codes):
    return np.bincount(codes, chances) / np.bincount(codes)


def every_cut(group, costs=(1, 1)):
    """The rate and the cost of each cut, strictest first."""
    return [
        (
            Fraction(sum(score >= cut for score, _ in group), len(group)),
            sum(costs[label] for score, label in group if (score >= cut) != label),
        )
        for cut in [np.inf, *sorted({score for score, _ in group}, reverse=True)]
    ]


def cost_of(chances, labels, costs=(1, 1)):
    return costs[0] * chances[~labels].sum() + costs[1] * (1 - chances[labels]).sum()


def population(sizes, *, seed=0, decimals=None):
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    scores = random.normal(0.5 - codes % 3 * 0.6, 1.5)
    labels = scores + random.logistic(size=len(codes)) > 0
    return scores if decimals is None else scores.round(decimals), labels, codes


@given(groups_of(TIED | st.floats(-5, 5)), st.sampled_from([(1, 1), (5, 1), (2, 3)]))
def test_it_finds_the_best_rate_that_every_group_can_reach(groups, costs):
    scores, labels, codes = flatten(groups)
    cuts, rows = [every_cut(group, costs) for group in groups], len(scores)
    reachable = {}
    for rate in (Fraction(step, rows) for step in range(rows + 1)):
        misses = [sorted((abs(own - rate), own, cost) for own, cost in each) for each in cuts]
        # Which of two equally near cuts is taken is left to rounding.
        nearest = [[cut for cut in each if cut[0] == each[0][0]] for each in misses]
        if all(each[0][0] * len(group) <= 1 for each, group in zip(nearest, groups, strict=True)):
            splits = all(0 < cut[1] < 1 for each in nearest for cut in each)
            totals = [sum(cut[2] for cut in choice) for choice in product(*nearest)]
            reachable[rate] = (splits, min(totals), max(totals))
    assume(any(splits for splits, _, _ in reachable.values()))

    found = cost_of(decide(scores, labels, codes, Goal(Costs(*costs))), labels, costs)
    assert min(low for _, low, _ in reachable.values()) <= found
    assert found <= min(high for _, _, high in reachable.values())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("goal", "allows"),
    [
        (Goal(tolerance=0.15), lambda low, high: high - low <= Fraction(15, 100)),
        (Goal(min_impact_ratio=0.8), lambda low, high: low >= Fraction(8, 10) * high),
    ],
)
def test_a_tolerance_gives_the_best_of_all_cuts_within_it(goal, allows, seed):
    scores, labels, codes = population([25, 20, 15], seed=seed, decimals=1)
    groups = [
        list(zip(scores[codes == g], labels[codes == g].tolist(), strict=True)) for g in range(3)
    ]
    best = min(
        sum(cost for _, cost in choice)
        for choice in product(*map(every_cut, groups))
        if allows(min(choice)[0], max(choice)[0])
    )
    chances = decide(scores, labels, codes, goal)
    found = [Fraction(int(chances[codes == g].sum()), len(groups[g])) for g in range(3)]
    assert allows(min(found), max(found))
    assert cost_of(chances, labels) == best


@given(groups_of(TIED), st.floats(0.05, 0.95))
def test_a_lottery_reaches_any_rate_to_half_a_row(groups, rate):
    scores, labels, codes = flatten(groups)
    chances = decide(scores, labels, codes, Goal(selection_rate=rate, ties="lottery"))
    assert (np.abs(rates_of(chances, codes) - rate) * np.bincount(codes) <= 0.5 + 1e-9).all()


@given(
    groups_of(TIED | st.floats(-1e100, 1e100), most_rows=14),
    st.builds(
        Goal,
        objective=st.sampled_from(["accuracy", "balanced_accuracy", "likelihood"]),
        selection_rate=st.sampled_from([None, 0.3, "observed"]),
        constraint=st.sampled_from(["demographic_parity", "equal_opportunity"]),
        tolerance=st.sampled_from([0.0, 0.1, 1.0]),
        ties=st.sampled_from(["together", "lottery"]),
    ),
)
def test_any_goal_gives_finite_cuts_whatever_the_order_of_rows(groups, goal):
    scores, labels, codes = flatten(groups)
    forward = decide(scores, labels, codes, goal)
    assert (decide(scores[::-1], labels[::-1], codes[::-1], goal)[::-1] == forward).all()


def test_neighbouring_floats_are_told_apart():
    scores = np.array([1.0, np.nextafter(1.0, 2)] * 2)
    labels = np.array([False, True] * 2)
    assert (decide(scores, labels, np.array([0, 0, 1, 1]), Goal()) == labels).all()


def test_likelihood_matches_a_search_of_every_rate():
    scores, labels, codes = population([300, 300])

    def log_likelihood(cuts):
        margins = scores + cuts.biases[codes]
        return log_expit(np.where(labels, margins, -margins)).sum()

    fixed = (Goal(selection_rate=step / 300) for step in range(301))
    best = max(log_likelihood(choose_cuts(scores, labels, codes, 2, goal)) for goal in fixed)
    found = choose_cuts(scores, labels, codes, 2, Goal("likelihood"))
    assert log_likelihood(found) == pytest.approx(best, abs=1e-9)


def test_balanced_accuracy_matches_a_search_of_every_rate():
    scores, labels, codes = population([200, 200])
    labels &= scores > 1

    def balanced(goal):
        chances = decide(scores, labels, codes, goal)
        return chances[labels].mean() - chances[~labels].mean()

    best = max(balanced(Goal(selection_rate=step / 200)) for step in range(201))
    assert balanced(Goal("balanced_accuracy")) == pytest.approx(best)


@pytest.mark.parametrize("rate", [None, 0.3])
def test_equal_opportunity_evens_the_true_positive_rates(rate):
    scores, labels, codes = population([3000, 2000, 2000])
    chances = decide(
        scores, labels, codes, Goal(constraint="equal_opportunity", selection_rate=rate)
    )
    assert np.ptp(rates_of(chances[labels], codes[labels])) < 0.002
    assert np.ptp(rates_of(chances, codes)) > 0.05
    assert rate is None or chances.mean() == pytest.approx(rate, abs=0.002)


@pytest.mark.parametrize(("decimals", "ties"), [(None, "together"), (0, "lottery")])
def test_a_tolerance_is_used_up_at_a_fixed_rate(decimals, ties):
    scores, labels, codes = population([3000, 2000], decimals=decimals)
    labels = scores > 1.5
    chances = decide(scores, labels, codes, Goal(selection_rate=0.2, tolerance=0.05, ties=ties))
    assert chances.mean() == pytest.approx(0.2, abs=0.001)
    assert 0.045 < np.ptp(rates_of(chances, codes)) <= 0.05 + 1e-12


@pytest.mark.parametrize("size", [1, 3, 12, 40])
def test_a_small_group_of_tied_scores_leaves_the_large_ones_alone(size):
    scores, labels, codes = population([5000, 5000, size])
    scores[codes == 2] = np.arange(size) // 4
    large = codes < 2
    alone = decide(scores[large], labels[large], codes[large], Goal())
    beside = decide(scores, labels, codes, Goal())[large]
    assert np.ptp(rates_of(beside, codes[large])) < 0.001
    assert cost_of(beside, labels[large]) <= cost_of(alone, labels[large]) + 10


def test_a_group_of_one_block_does_not_excuse_a_gap_between_the_others():
    scores, labels, codes = population([5000, 5000, 60], decimals=1)
    scores[codes == 2] = 0.0
    large = codes < 2
    chances = decide(scores, labels, codes, Goal())[large]
    assert np.ptp(rates_of(chances, codes[large])) <= 0.004
    assert 0.2 < chances.mean() < 0.8


def test_a_tiny_group_takes_the_cut_of_all_rows_pooled():
    scores, labels, codes = population([1000, 1000, 4])
    cuts = choose_cuts(scores, labels, codes, 3, Goal(selection_rate=0.25))
    assert np.mean(scores + cuts.biases[2] >= 0) == pytest.approx(0.25, abs=0.001)


def test_when_ties_leave_only_trivial_rules_the_smallest_other_gap_is_taken():
    # The groups can take 20% or 50%, and 30% or 90%.
    scores = np.repeat([2.0, 1, 0, 2, 1, 0], [200, 300, 500, 300, 600, 100])
    codes = np.repeat([0, 1], 1000)
    assert rates_of(decide(scores, scores > 0, codes, Goal()), codes).tolist() == [0.2, 0.3]


def test_many_scores_of_both_signs_get_the_cuts_that_a_plain_sort_finds():
    random, size = np.random.default_rng(0), 80_000
    codes = np.arange(2 * size) % 2
    scores = random.normal(-codes, 2)
    labels = scores + random.logistic(size=2 * size) > 0
    # Groups of one size approve as many each, so every count can be tried.
    gains = sum(2 * labels[g::2][np.argsort(-scores[g::2])] - 1 for g in (0, 1))
    approved = decide(scores, labels, codes, Goal()) == 1
    assert approved[::2].sum() == approved[1::2].sum()
    assert (2 * labels[approved] - 1).sum() == np.cumsum(gains).max()
