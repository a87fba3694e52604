"""A row without an outcome is an applicant: it counts for rates and cuts, and teaches nothing."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from fairness import ThresholdClassifier
from fairness.core.errors import InputError
from fairness.methods.options import resolve_options
from fairness.rules import Goal, choose_cuts
from fairness.serving.frames import decide_frame
from fairness.workflows.comparison import compare
from fairness.workflows.recalibration import recalibrate
from tests.support.applicants import (
    QUICK_TREES,
    applicants,
    codes,
    fit,
    fit_card,
    gap,
    given,
    rates,
    task_for,
)
from tests.support.marks import warns_of_nothing

RULES = [
    {},
    {"learner": "svm", "selection_rate": 0.4},
    {"learner": "naive_bayes", "independence": "model_based"},
    {"objective": "likelihood", "calibration": "training"},
    {"constraint": "equal_opportunity"},
    QUICK_TREES,
    given("band", ties="lottery", id_column="id", selection_rate="observed"),
    given("band", objective="balanced_accuracy"),
    {"method": "baseline"},
    {"method": "baseline", "selection_rate": 0.5},
    {"method": "group_blind"},
    {"method": "two_naive_bayes"},
    {"method": "prejudice_remover"},
    {"method": "prejudice_remover", "independence": "model_based"},
    {"method": "reject_option", "tau": 0.6},
]


def known_only(frame, where):
    return frame.with_columns(repaid=pl.when(where).then("repaid"))


# A lender knows how a loan ended only if it made the loan.
BOOK = known_only(applicants(1500), pl.col("rating") > -0.3)


def assert_card_matches_batch(model, card, frame):
    batch = rates(model, frame)
    assert {g.group["group"]: g.selection_rate for g in card.groups} == pytest.approx(batch)
    if max(batch.values()):
        ratio = min(batch.values()) / max(batch.values())
        assert card.training.impact_ratio == pytest.approx(ratio)
    known = frame.drop_nulls("repaid")
    correct = decide_frame(model, known)["favorable"] == (known["repaid"] == "yes")
    assert card.training.accuracy == pytest.approx(correct.mean())
    for figures in (card.training, card.held_out):
        assert (figures.rows, figures.rows_with_outcome) == (frame.height, known.height)
    assert ("outcomes_missing" in codes(card)) == (known.height < frame.height)
    json.dumps(asdict(card), allow_nan=False)


@pytest.mark.slow
@warns_of_nothing
@pytest.mark.parametrize("options", RULES, ids=str)
@settings(max_examples=3, deadline=None, derandomize=True)
@for_all(seed=st.integers(0, 99), lowest=st.sampled_from([-0.5, -9, 0]))
def test_a_cards_rates_match_a_batch_on_the_same_rows(options, seed, lowest):
    frame = known_only(applicants(300, seed=seed), pl.col("rating") > lowest)
    assert_card_matches_batch(*fit_card(frame, options), frame)


@pytest.mark.slow
@warns_of_nothing
@pytest.mark.parametrize("options", RULES, ids=str)
def test_a_group_may_have_no_outcome_at_all(options):
    frame = known_only(applicants(300), pl.col("group") == "a")
    model, card = fit_card(frame, options)
    assert_card_matches_batch(model, card, frame)
    assert any("lowest for 'group = b': 0.0%" in warning.message for warning in card.warnings)


@pytest.mark.parametrize("method", ["thresholds", "group_blind", "two_naive_bayes"])
def test_parity_is_among_all_applicants(method):
    options = {"method": method} | ({} if method == "two_naive_bayes" else {"selection_rate": 0.5})
    assert gap(fit(BOOK.drop_nulls("repaid"), options), BOOK) > 0.08
    assert gap(fit(BOOK, options), BOOK) < 0.03


@pytest.mark.parametrize("learner", ["logistic", "naive_bayes", "svm"])
def test_a_row_without_an_outcome_teaches_the_scorer_nothing(learner):
    options = {"method": "baseline", "learner": learner}
    whole, known = (decide_frame(fit(f, options), BOOK) for f in (BOOK, BOOK.drop_nulls("repaid")))
    assert whole["score"].to_numpy() == pytest.approx(known["score"].to_numpy(), abs=1e-4)


def test_an_unknown_outcome_is_not_an_error_when_a_cut_is_chosen():
    scores = np.arange(20.0)
    labels, labelled = np.isin(scores, [8, 9, 19]), np.isin(scores, [0, 7, 8, 9, 19])
    cuts = choose_cuts(scores, labels, np.zeros(20, dtype=int), 1, Goal(), labelled=labelled)
    assert -cuts.biases[0] == 7.5


def test_a_comparison_and_a_recalibration_count_the_same_rows_as_a_fit():
    options = resolve_options({"selection_rate": 0.5})
    model, card = fit_card(BOOK, {"selection_rate": 0.5})
    (compared,) = compare(BOOK, task_for({}), [options])
    assert compared.held_out.accuracy == card.held_out.accuracy
    assert compared.held_out.rows == BOOK.height
    recent = known_only(applicants(600, seed=1), pl.col("rating") > 0)
    assert_card_matches_batch(*recalibrate(model, recent, options), recent)


@pytest.mark.parametrize("learner", ["logistic", LogisticRegression()], ids=str)
@pytest.mark.parametrize("empty", [None, np.nan])
def test_the_library_takes_empty_labels(learner, empty):
    X, groups = BOOK.select("income").to_numpy(), BOOK["group"].to_numpy()
    y = np.array([{"yes": 1, "no": 0, None: empty}[label] for label in BOOK["repaid"]])
    with pytest.warns(UserWarning, match="of 1,500 rows have an outcome"):
        fitted = ThresholdClassifier(learner, selection_rate=0.5).fit(
            X, y, sensitive_features=groups
        )
    decisions, known = fitted.predict(X, sensitive_features=groups), BOOK["repaid"].is_not_null()
    assert [decisions[groups == g].mean() for g in "ab"] == pytest.approx([0.5, 0.5], abs=0.02)
    correct = (decisions == y)[known.to_numpy()]
    assert fitted.score(X, y, sensitive_features=groups) == pytest.approx(correct.mean())


def test_blanks_that_stand_for_the_other_outcome_are_named():
    with pytest.raises(InputError, match="empty cells mean that the outcome is not known"):
        fit(known_only(applicants(100), pl.col("repaid") == "yes"))


def test_those_who_were_declined_draw_no_warning_of_their_numbers():
    frame = applicants(600).with_columns(repaid=pl.when(pl.col("income") > 0.5).then("repaid"))
    assert decide_frame(fit(frame), frame)["warning"].null_count() == frame.height
