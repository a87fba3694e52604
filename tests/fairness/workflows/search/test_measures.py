import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from fairness.data.encoding import Feature, Matrix
from fairness.data.groups import Groups
from fairness.data.sample import Sample
from fairness.workflows.search import measures
from fairness.workflows.search.measures import Bench, approvals, auc_error, ratio_changes
from fairness.workflows.search.tables import Tables


def bench(labels, groups, rate=0.4, names="ABCDEF", **more):
    cells = tuple((name,) for name in names[: groups.max() + 1])
    matrix = Matrix((Feature("x", is_number=True),), (np.zeros(len(labels)),))
    sample = Sample(matrix, labels, groups, len(cells), 0, **more)
    return Bench(sample, Tables.of(Groups(("race",), cells, cells), [sample]), rate)


def change(rows, old, new, earlier=None):
    old, new = rows.measure(old), rows.measure(new)
    earlier = earlier or (old.ratios, new.ratios)
    return ratio_changes(old, new, earlier, [np.arange(len(old.ratios))])[0]


def test_tied_scores_share_the_last_places():
    assert approvals(np.array([3.0, 2, 2, 2, 1]), 0.4) == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 0])


def test_delong_agrees_with_a_peer_and_with_its_definition():
    i = np.arange(200)
    labels = i * 7 % 10 < 4
    first, second = i * 37 % 23 + 6.0 * labels, i * 37 % 23 // 2 + i * 11 % 13 + 4.0 * labels
    old, new = map(bench(labels, i % 2).measure, (first, second))
    assert old.standing.auc == pytest.approx(roc_auc_score(labels, first))
    assert auc_error(old, new) ** 2 == pytest.approx(0.0009523443086359008)  # MLstatkit 0.1.91
    wins = [np.sign(s[labels, None] - s[~labels]) / 2 for s in (first, second)]
    variance = sum(
        np.array([1, -1]) @ np.cov([each.mean(axis) for each in wins]) @ [1, -1] / count
        for axis, count in ((1, 80), (0, 120))
    )
    assert auc_error(old, new) ** 2 == pytest.approx(variance)


def scores_of_two_groups(rows):
    random = np.random.default_rng(0)
    groups, merit = (random.random(rows) < 0.3).astype(int), random.normal(size=rows)
    old, new = (merit - gap * groups + random.normal(0, 0.4, rows) for gap in (0.8, 0.5))
    return merit + random.normal(size=rows) > 0, groups, old, new


def test_the_ratios_interval_agrees_with_scipys_paired_bootstrap():
    def ratio(scores, groups):
        approved = scores >= np.quantile(scores, 0.6)
        return approved[groups == 1].mean() / approved[groups == 0].mean()

    labels, groups, old, new = scores_of_two_groups(3000)
    expected = bootstrap(
        (old, new, groups),
        lambda old, new, groups: ratio(new, groups) - ratio(old, groups),
        paired=True,
        method="percentile",
        n_resamples=1500,
        rng=1,
    ).confidence_interval
    one_swap = (1 / 900 + 0.5 / 2100) / 0.47
    widened = (expected.low - one_swap, expected.high + one_swap)
    assert change(bench(labels, groups), old, new) == pytest.approx(widened, abs=0.005)


def test_copies_of_rows_do_not_narrow_an_interval():
    labels, groups, old, new = scores_of_two_groups(800)
    copies = np.tile(np.arange(800), 4)
    once, often = bench(labels, groups), bench(labels[copies], groups[copies], originals=copies)
    expected = change(once, old, new)
    assert change(often, old[copies], new[copies]) == pytest.approx(expected, abs=0.015)
    errors = (
        auc_error(once.measure(old), once.measure(new)),
        auc_error(often.measure(old[copies]), often.measure(new[copies])),
    )
    assert errors[0] == pytest.approx(errors[1], rel=0.01)


def test_lifting_all_but_one_of_the_lowest_groups_is_no_gain(monkeypatch):
    """The lowest of five equal rates lies below the one that is left, by chance alone."""
    monkeypatch.setattr(measures, "RESAMPLES", 200)
    random, groups = np.random.default_rng(0), np.repeat(np.arange(6), [3000, *[60] * 5])
    claimed = 0
    for _ in range(40):
        old, other = random.normal(size=(2, len(groups))) + 0.6 * (groups == 0)
        rows = bench(old > 0, groups)
        earlier = rows.measure(other).ratios
        claimed += change(rows, old, old + 0.6 * (groups > 1), (earlier, earlier))[0] > 0
    assert claimed <= 2


def test_four_changed_decisions_prove_nothing():
    """By the exact sign test, four of four is one chance in sixteen."""
    groups, old = np.repeat([0, 1], [2000, 60]), np.zeros(2060)
    old[:1000], old[2000:2010] = np.linspace(1, 2, 1000), 5
    new = old.copy()
    new[2010:2014] = 5
    assert change(bench(old > 0, groups, rate=1010 / 2060), old, new)[0] <= 0


def test_not_stated_is_no_yardstick_and_a_small_group_is_not_judged():
    groups = np.repeat([0, 1, 2, 3], [100, 100, 40, 29])
    approved = np.concatenate(
        [np.arange(n) < k for n, k in ((100, 50), (100, 40), (40, 40), (29, 0))]
    )
    rows = bench(approved, groups, approved.mean(), ["A", "B", "Not stated", "Few"])
    assert rows.measure(approved * 1.0).standing.impact_ratio == pytest.approx(0.8)
