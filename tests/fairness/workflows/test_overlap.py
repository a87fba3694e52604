"""A recalibration never calls held out a row that trained its scorer."""

import json
import pickle
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from fairness import ThresholdClassifier
from fairness.serving.frames import decide_frame
from fairness.workflows.overlap import find_overlap
from fairness.workflows.recalibration import at_rate, options_of, recalibrate
from tests.support.applicants import FEATURES, applicants, codes, fit, fit_card, given
from tests.support.marks import warns_of_nothing

PAST, NEW = applicants(600), applicants(400, seed=1)
MODEL = fit(PAST)


def renew(model, training, recent, **more):
    overlap = find_overlap(model, training, recent)
    return recalibrate(model, recent, options_of(model), overlap=overlap, **more)


@settings(max_examples=25)
@for_all(old=st.integers(0, 600), new=st.integers(1, 400), seed=st.integers(0, 9))
def test_training_rows_are_found_however_they_are_written(old, new, seed):
    mixed = pl.concat([PAST.head(old), NEW.head(new)]).sample(fraction=1, shuffle=True, seed=seed)
    rewritten = mixed.select(
        pl.col("job").str.to_uppercase().alias("Job"),
        pl.col("income").map_elements(lambda value: f"{value:.15g}", pl.String),
        "debt",
        id=pl.int_range(pl.len()),
        branch=pl.lit("north"),
    )
    found = find_overlap(MODEL, PAST, rewritten)
    assert found.trained.tolist() == mixed["id"].str.starts_with("0-").to_list()
    assert found.doubtful == 0


@warns_of_nothing
@pytest.mark.parametrize("method", ["thresholds", "group_blind"])
@pytest.mark.parametrize("new", [0, 1, 400])
def test_only_the_other_rows_are_held_out(method, new):
    model, fresh = fit(PAST, {"method": method}), NEW.head(new)
    _, card = renew(model, PAST, pl.concat([fresh, PAST]))
    assert (card.trained_rows, card.held_out.rows, card.previous.rows) == (600, new, new)
    correct = decide_frame(model, NEW)["favorable"] == (NEW["repaid"] == "yes")
    assert card.previous.accuracy == pytest.approx(correct.head(new).mean())
    assert card.warnings[0].code == "trained_rows"
    if not new:
        assert card.held_out.accuracy is card.held_out.cvs is card.held_out.cvs_interval is None
        assert {(g.held_out_rate, g.cvs_interval) for g in card.groups} == {(None, None)}
    json.dumps(asdict(card), allow_nan=False)


@pytest.mark.parametrize(("method", "trained"), [("thresholds", 300), ("group_blind", 600)])
def test_a_row_without_an_outcome_trains_only_a_blind_rule(method, trained):
    early = PAST.with_columns(repaid=pl.when(pl.int_range(pl.len()) < 300).then("repaid"))
    assert renew(fit(early, {"method": method}), early, PAST)[1].trained_rows == trained


def test_new_applicants_who_resemble_old_ones_are_not_taken_for_them():
    model = fit(PAST, features=("band", "job"))
    mixed = pl.concat([PAST.head(50), NEW])
    assert renew(model, PAST, mixed)[1].trained_rows == 50

    def bare(frame):
        return frame.select("band", "job", "group", "repaid")

    _, card = renew(model, bare(PAST), bare(mixed))
    assert (card.trained_rows, card.held_out.rows) == (None, 450)
    assert "trained_rows_unchecked" in codes(card)
    assert renew(model, bare(PAST), bare(PAST).reverse())[1].trained_rows == 600


def test_without_the_training_rows_the_card_says_that_it_could_not_check():
    assert "trained_rows_unchecked" in codes(recalibrate(MODEL, NEW, options_of(MODEL))[1])
    assert not {"trained_rows", "trained_rows_unchecked"} & codes(renew(MODEL, PAST, NEW)[1])
    unlearned = fit(PAST, given("rating"))
    assert recalibrate(unlearned, PAST, options_of(unlearned))[1].trained_rows == 0


@pytest.mark.parametrize("learner", ["logistic", DecisionTreeClassifier(max_depth=6)], ids=str)
def test_an_estimator_knows_its_training_rows_until_it_is_saved(learner):
    def arguments(frame):
        X = frame.select("income", "rating").to_numpy()
        return {"X": X, "y": frame["repaid"] == "yes", "sensitive_features": frame["group"]}

    fitted = ThresholdClassifier(learner).fit_with_card(**arguments(PAST))
    mixed = arguments(pl.concat([NEW, PAST.tail(100)]))
    assert fitted.recalibrate(**mixed).recalibrate(**mixed).card_.trained_rows == 100
    saved = pickle.dumps(fitted)
    assert np.asarray(fitted._memory.prints[0]).tobytes() not in saved
    assert "trained_rows_unchecked" in codes(pickle.loads(saved).recalibrate(**mixed).card_)


def test_the_scorers_warnings_outlive_any_number_of_recalibrations():
    past, new = (frame.with_columns(leak="repaid") for frame in (PAST, NEW))
    past = past.with_columns(repaid=pl.when(pl.col("income") > -1).then("repaid"))
    model, card = fit_card(past, {"selection_rate": 0.5}, features=(*FEATURES, "leak"))
    (leak,) = (each for each in card.warnings if each.code == "target_leak")
    for _ in range(2):
        model, card = renew(model, past, new, earlier=card)
        assert card.warnings.count(leak) == 1
        assert [each.code for each in card.warnings].count("scorer_outcomes_missing") == 1
        assert "outcomes_missing" not in codes(card)


def test_a_rule_that_approves_nearly_all_stays_trivial_until_a_rate_is_set():
    costs = {"false_approval_cost": 1, "false_denial_cost": 60}
    model, card = fit_card(PAST, {"objective": costs})
    for rate, warned in ((None, True), (0.5, False)):
        _, renewed = recalibrate(model, NEW, at_rate(options_of(model), rate), earlier=card)
        assert ("trivial_rule" in codes(renewed)) == warned
