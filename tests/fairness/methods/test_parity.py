"""Served rules, judged on applicants that they have never seen."""

import numpy as np
import polars as pl
import pytest

from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model.task import Task
from fairness.serving.frames import decide_frame
from fairness.workflows.fitting import fit_model
from tests.support.applicants import (
    QUICK_TREES,
    applicants,
    codes,
    fit,
    fit_card,
    gap,
    given,
    rates,
)

THREE = {"a": 0.5, "b": 0.3, "c": 0.2}
PAST, FUTURE = applicants(8000), applicants(40_000, seed=1)
BLIND = {"method": "group_blind"}
# About two and a half standard errors of a gap that was set on PAST and is measured on FUTURE.
NOISE = 0.03


def test_the_baseline_is_unequal_and_ignores_the_group():
    model = fit(PAST, {"method": "baseline"})
    assert gap(model, FUTURE) > 0.3
    decided = decide_frame(model, FUTURE.drop("group"))
    assert decided["favorable"].equals(decided["probability"] >= 0.5, check_names=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"calibration": "training"},
        {"objective": "likelihood"},
        QUICK_TREES,
        given("rating"),
        given("band", ties="lottery", id_column="id"),
        BLIND,
        BLIND | QUICK_TREES,
    ],
    ids=str,
)
def test_new_applicants_are_approved_at_equal_rates(options):
    model = fit(PAST, options)
    assert gap(model, FUTURE) < NOISE
    correct = decide_frame(model, FUTURE)["favorable"] == (FUTURE["repaid"] == "yes")
    assert correct.mean() > 0.65


@pytest.mark.parametrize("method", ["thresholds", "group_blind", "baseline"])
def test_the_selection_rate_and_the_costs_are_followed(method):
    def rate(**options):
        return decide_frame(fit(PAST, {"method": method, **options}), FUTURE)["favorable"].mean()

    assert rate(selection_rate=0.2) == pytest.approx(0.2, abs=0.015)
    observed = (PAST["repaid"] == "yes").mean()
    assert rate(selection_rate="observed") == pytest.approx(observed, abs=0.015)
    assert rate(objective={"false_approval_cost": 5, "false_denial_cost": 1}) < rate() - 0.2


@pytest.mark.slow
@pytest.mark.parametrize("method", ["thresholds", "group_blind"])
@pytest.mark.parametrize("rate", [None, 0.3])
def test_three_groups_meet_each_kind_of_limit(method, rate):
    frame = applicants(6000, shares=THREE)

    def extremes(**limit):
        found = rates(fit(frame, {"method": method, "selection_rate": rate, **limit}), frame)
        return min(found.values()), max(found.values())

    low, high = extremes()
    assert high - low < 0.015
    low, high = extremes(tolerance=0.1)
    assert high - low == pytest.approx(0.1, abs=0.015)
    low, high = extremes(min_impact_ratio=0.8)
    assert low / high == pytest.approx(0.8, abs=0.03)


def test_a_loose_tolerance_leaves_a_blind_rule_uncorrected():
    decided = decide_frame(fit(PAST, BLIND | {"tolerance": 0.9}), FUTURE)
    assert (decided["favorable"] == (decided["probability"] >= 0.5)).mean() > 0.999


@pytest.mark.parametrize("outcome", ["yes", "no"])
@pytest.mark.parametrize("options", [{}, {"learner": "svm"}, {"constraint": "equal_opportunity"}])
def test_the_few_outcomes_of_a_tiny_group_do_not_decide_for_all_its_applicants(options, outcome):
    few = applicants(4, seed=2).with_columns(group=pl.lit("c"), repaid=pl.lit(outcome))
    model = fit(pl.concat([PAST.head(2000), few]), options | {"selection_rate": 0.4})
    average_applicants = FUTURE.head(5000).with_columns(group=pl.lit("c"))
    assert rates(model, average_applicants)["c"] == pytest.approx(0.4, abs=0.05)


def test_a_tiny_group_does_not_wreck_a_blind_rule():
    frame = applicants(6000, shares={"a": 3000, "b": 2960, "c": 35, "d": 5})
    model, card = fit_card(frame, BLIND)
    found = rates(model, frame)
    assert abs(found["a"] - found["b"]) < 0.015
    assert card.held_out.accuracy > card.baseline.accuracy - 0.06
    assert any("balances only" in each.message and "= d" in each.message for each in card.warnings)


@pytest.mark.slow
def test_cross_fitting_holds_where_training_scores_mislead():
    settings = {"trees": 25, "leaves": 200, "min_leaf_rows": 1, "learning_rate": 0.4}
    options = {"learner": "boosting", "learner_options": settings, "selection_rate": 0.5}
    past, future = PAST.head(4000), FUTURE.head(10_000)
    assert gap(fit(past, options), future) < 0.045
    model, card = fit_card(past, options | {"calibration": "training"})
    assert gap(model, future) > 0.09
    assert abs(card.training.cvs) < 0.002
    assert "held_out_gap" in codes(card)


def test_coarse_features_are_cut_where_the_served_scorer_can_cut():
    coarse = {"features": ("band", "job")}
    lottery = fit(PAST, {"ties": "lottery", "id_column": "id", "selection_rate": 0.4}, **coarse)
    assert list(rates(lottery, FUTURE).values()) == pytest.approx([0.4, 0.4], abs=0.02)
    model, card = fit_card(PAST, {"selection_rate": 0.4}, **coarse)
    assert abs(card.training.cvs) == pytest.approx(gap(model, PAST))
    assert "tie_gap" in codes(card)


@pytest.mark.parametrize("options", [{}, QUICK_TREES, BLIND], ids=str)
def test_the_order_of_rows_and_the_names_of_groups_and_labels_change_nothing(options):
    frame = applicants(900, shares=THREE)
    renamed = frame.with_columns(
        pl.col("group").replace({"a": "z", "b": "m", "c": "d"}),
        pl.col("repaid").replace({"yes": "a", "no": "b"}),
    )
    expected = decide_frame(fit(frame, options), frame)
    assert decide_frame(fit(frame.reverse(), options), frame).equals(expected)
    found = decide_frame(fit(renamed, options, favorable="a"), renamed)
    assert found["favorable"].equals(expected["favorable"])


def test_the_seed_changes_the_folds():
    first, second = (decide_frame(fit(PAST.head(500), {"seed": seed}), PAST) for seed in (0, 1))
    assert not first["score"].equals(second["score"])


@pytest.mark.parametrize(
    ("file", "target", "favorable", "sensitive", "options"),
    [
        ("adult.csv", "income", ">50K", ("race", "sex"), {}),
        ("law_school.csv", "pass_bar", 1, ("race",), {"selection_rate": 0.3}),
    ],
)
def test_every_real_group_is_within_sampling_error_of_the_common_rate(
    reference_data, file, target, favorable, sensitive, options
):
    frame = pl.read_csv(reference_data / file)
    unseen = pl.Series(np.random.default_rng(0).random(frame.height) < 1 / 3)
    features = tuple(name for name in frame.columns if name not in (target, *sensitive))
    task = Task(target, Labels([favorable]), sensitive, features)
    model = fit_model(frame.filter(~unseen), task, resolve_options(options))
    decided = decide_frame(model, frame.filter(unseen))
    common = decided["favorable"].mean()
    for _, rate, rows in decided.group_by("group").agg(pl.mean("favorable"), pl.len()).iter_rows():
        # The cut was set on twice as many rows as it is tried on.
        assert abs(rate - common) < 3 * np.sqrt(common * (1 - common) * 1.5 / rows)


def test_compas_deciles_are_not_rounded_into_a_gap(reference_data):
    frame = pl.read_csv(reference_data / "compas_log.csv")
    task = Task("two_year_recid", Labels([0]), ("sex",), ("decile_score",))
    model = fit_model(frame, task, resolve_options(given("decile_score")))
    female, male = rates(model, frame, "sex").values()
    assert abs(female - male) <= 0.004
    assert 0.05 < female < 0.95
