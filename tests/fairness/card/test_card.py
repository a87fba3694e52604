from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep

from fairness.card import fit_with_card
from fairness.card.intervals import Forecast
from fairness.methods.options import resolve_options
from fairness.serving.frames import decide_frame
from tests.support.applicants import applicants, codes, fit, fit_card, given, rates, task_for

FRAME = applicants(3000)


@pytest.fixture(scope="module")
def fitted():
    return fit_card(FRAME, {"tolerance": 0.1})


def test_training_figures_are_those_of_the_served_rule(fitted):
    model, card = fitted
    decided, truth = decide_frame(model, FRAME)["favorable"], FRAME["repaid"] == "yes"
    found, opportunity = rates(model, FRAME), rates(model, FRAME.filter(truth))
    assert card.reference == {"group": "a"}
    assert asdict(card.training) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, decided),
            "precision": metrics.precision_score(truth, decided),
            "recall": metrics.recall_score(truth, decided),
            "selection_rate": decided.mean(),
            "cvs": found["a"] - found["b"],
            "nmi": metrics.normalized_mutual_info_score(
                FRAME["group"], decided, average_method="geometric"
            ),
            "impact_ratio": found["b"] / found["a"],
            "opportunity_gap": opportunity["a"] - opportunity["b"],
            "rows": 3000,
            "rows_with_outcome": 3000,
        }
    )


def test_each_group_has_its_cut_its_rates_and_its_scores(fitted):
    model, card = fitted
    for group in card.groups:
        rows = FRAME.filter(**group.group)
        decided = decide_frame(model, rows)
        assert (group.rows, group.bias, -group.threshold) == (rows.height, *decided["bias"][:2])
        assert group.label_rate == pytest.approx((rows["repaid"] == "yes").mean())
        assert group.score_quantiles[10] == pytest.approx(decided["score"].median())
    a, b = card.groups
    assert a.baseline_rate - b.baseline_rate == pytest.approx(card.baseline.cvs)
    assert a.held_out_rate - b.held_out_rate == pytest.approx(card.held_out.cvs)


def test_the_card_costs_the_model_nothing(fitted):
    assert decide_frame(fit(FRAME, {"tolerance": 0.1}), FRAME).equals(
        decide_frame(fitted[0], FRAME)
    )


def test_a_sound_fit_is_warned_only_of_its_proxies(fitted):
    _, card = fitted
    assert codes(card) == {"proxy_features"}
    assert [proxy.feature for proxy in card.proxies] == ["job", "income"]


def test_a_named_reference_sets_the_sign():
    assert fit_card(FRAME, reference={"GROUP": "B"})[1].baseline.cvs < -0.3


def test_progress_only_moves_forward():
    steps = []
    fit_with_card(FRAME, task_for({}), resolve_options({}), progress=lambda d, _: steps.append(d))
    assert steps == sorted(steps)
    assert len(steps) > 10
    assert 0 <= steps[0] < steps[-1] <= 1


def test_the_interval_of_two_groups_is_newcombes():
    forecast = Forecast(np.array([0.6, 0.3]), np.array([80.0, 40.0]), reference=0)
    expected = confint_proportions_2indep(48, 80, 12, 40, method="newcomb")
    assert forecast.largest_gap() == pytest.approx(expected)


@pytest.mark.slow
def test_the_interval_covers_the_true_gap_of_a_small_group():
    """The ratings are normal, so each group's true rate is known."""
    random, covered = np.random.default_rng(0), []
    means = np.repeat([0.5, -0.5], [300, 50])
    for _ in range(200):
        rating = random.normal(means)
        repaid = np.where(2 * rating + random.logistic(size=350) > 0, "yes", "no")
        frame = pl.DataFrame({"group": means < 0, "rating": rating, "repaid": repaid})
        _, card = fit_card(frame, given("rating"), reference={"group": False})
        first, second = norm.sf([group.threshold for group in card.groups], [0.5, -0.5])
        low, high = card.held_out.cvs_interval
        covered.append(low <= first - second <= high)
    assert 0.91 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("seed", range(8))
def test_the_interval_holds_the_gap_that_ties_leave_in_the_served_rule(seed):
    frame = applicants(1500, seed=seed)
    _, card = fit_card(frame, {"selection_rate": 0.45}, features=("band",))
    low, high = card.held_out.cvs_interval
    assert low <= card.training.cvs <= high


def test_a_poor_rate_that_ties_force_on_the_served_rule_is_reported(reference_data):
    log = pl.read_csv(reference_data / "compas_log.csv").sample(fraction=1, shuffle=True, seed=0)
    frame = log.head(4000).with_row_index("id").rename({"two_year_recid": "repaid", "sex": "group"})
    _, together = fit_card(frame, given("decile_score"), favorable=0)
    _, split = fit_card(frame, given("decile_score", ties="lottery", id_column="id"), favorable=0)
    assert together.training.accuracy < split.training.accuracy - 0.03
    assert together.training.selection_rate > together.held_out.selection_rate + 0.4
    assert codes(together) - codes(split) == {"costly_ties", "unsteady_rate"}
    low, high = together.held_out.cvs_interval
    assert low <= together.training.cvs <= high


def test_a_tiny_group_widens_the_overall_interval_but_not_that_of_the_large_ones():
    _, card = fit_card(applicants(3000, shares={"a": 1500, "b": 1497, "c": 3}))
    assert np.ptp(card.groups[1].cvs_interval) < 0.08
    assert np.ptp(card.held_out.cvs_interval) > 0.4
    assert "small_group" in codes(card)
    assert not codes(card) & {"tie_gap", "held_out_gap"}


def test_a_rule_that_approves_nearly_all_is_trivial_unless_that_was_asked_for():
    lenient = {"objective": {"false_approval_cost": 1, "false_denial_cost": 200}}
    assert "trivial_rule" in codes(fit_card(FRAME, lenient)[1])
    assert "trivial_rule" not in codes(fit_card(FRAME, {"selection_rate": 0.98})[1])


def test_a_rate_that_ties_put_out_of_reach_is_reported():
    _, card = fit_card(FRAME, given("band", method="baseline", selection_rate=0.5))
    assert "selection_rate_missed" in codes(card)


def test_a_rate_that_few_favorable_rows_put_out_of_reach_is_not_blamed_on_ties():
    rare = FRAME.with_columns(
        repaid=pl.when(pl.int_range(pl.len()) < 12).then("repaid").otherwise(pl.lit("no"))
    )
    options = given("rating", constraint="equal_opportunity", selection_rate=0.9)
    (missed,) = [
        w for w in fit_card(rare, options)[1].warnings if w.code == "selection_rate_missed"
    ]
    assert "favorable rows" in missed.message


def test_a_number_that_leaks_the_outcome_is_named():
    frame = FRAME.with_columns(debt=pl.when(repaid="no").then("income"))
    (leak,) = [each for each in fit_card(frame)[1].warnings if each.code == "target_leak"]
    assert "'debt'" in leak.message
    assert "'income'" not in leak.message


def test_scorers_that_disagree_are_reported():
    settings = {"trees": 10, "leaves": 100, "min_leaf_rows": 1, "learning_rate": 1, "l2": 0}
    _, card = fit_card(FRAME.head(400), {"learner": "boosting", "learner_options": settings})
    assert "unstable_scores" in codes(card)


def test_a_blind_rule_says_when_it_is_costly():
    assert "costly_blindness" in codes(
        fit_card(FRAME, {"method": "group_blind"}, features=("income", "debt"))[1]
    )


def test_a_large_fit_on_two_threads_gives_the_same_card(monkeypatch):
    frame = applicants(600)
    _, in_turn = fit_card(frame)
    monkeypatch.setattr("fairness.card.ROWS_FOR_TWO_CORES", 600)
    assert fit_card(frame)[1] == in_turn
