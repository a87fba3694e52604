import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from fairness import GapPenaltyClassifier, cvs
from fairness.learners.gap_loss import GapLoss
from fairness.serving.frames import decide_frame
from tests.support.applicants import (
    applicants,
    codes,
    fit,
    fit_card,
    gap,
    given,
    rates,
)

PENALTY = {"method": "gap_penalty", "selection_rate": 0.3}
THREE = {"a": 0.5, "b": 0.35, "c": 0.15}
TREES = {"learner": "boosting", "learner_options": {"trees": 30, "leaves": 6, "learning_rate": 0.7}}
LEARNERS = pytest.mark.parametrize("learner", [{}, TREES], ids=["logistic", "boosting"])


def rows(groups, count=60):
    random = np.random.default_rng(0)
    members = random.integers(groups, size=count)
    return random.normal(members / 2, 1.5), members, random.integers(3, size=count)


@pytest.mark.parametrize("groups", [2, 4])
def test_boostings_terms_are_the_formula_group_by_group(groups):
    scores, members, outcomes = rows(groups)
    q = expit((scores - np.sort(scores)[42]) / 0.5)
    k, p, known = q * (1 - q) / 0.5, expit(scores), outcomes < 2
    gradient, hessian = (p - outcomes) * known, np.maximum(p * (1 - p), 0.001) * known
    shares = np.bincount(members) / len(members)
    for group, share in enumerate(shares):
        weight = 2 * share * (1 - share) / (shares * (1 - shares)).sum()
        u = np.where(members == group, 1 / share, -1 / (1 - share))
        gradient += weight * np.mean(q * u) * k * (u - np.average(u, weights=k))
        hessian += weight * np.mean(k * u**2) * k
    found = GapLoss(2, 0.3).for_boosting(3 * members + outcomes)(scores, None)
    np.testing.assert_allclose(found, [gradient, hessian])


def test_the_solvers_slopes_are_those_of_its_loss():
    scores, members, outcomes = rows(3)
    loss, coded = GapLoss(5, 0.3), 3 * members + outcomes
    numeric = approx_fprime(scores, lambda z: loss(z, coded)[0], 1e-6)
    np.testing.assert_allclose(loss(scores, coded)[1], numeric, atol=1e-4)


@LEARNERS
def test_no_penalty_is_the_baseline(learner):
    frame = applicants(600)
    plain = fit(frame, learner | PENALTY | {"method": "baseline"})
    unpenalized = fit(frame, learner | PENALTY | {"penalty": 0})
    scores = [decide_frame(model, frame)["score"] for model in (plain, unpenalized)]
    np.testing.assert_allclose(*scores, atol=0.01)


@pytest.mark.slow
@LEARNERS
@pytest.mark.parametrize("shares", [None, THREE], ids=["two groups", "three"])
def test_a_penalty_narrows_the_gap_on_new_rows_without_reading_the_group(learner, shares):
    past, new = applicants(2500, shares=shares), applicants(6000, seed=1, shares=shares)
    models = [fit(past, learner | PENALTY | {"penalty": weight}) for weight in (0, 1, 8)]
    none, some, much = (gap(model, new) for model in models)
    assert none > some + 0.03 > much + 0.06
    decided = decide_frame(models[1], new.drop("group"))["favorable"]
    assert decided.mean() == pytest.approx(0.3, abs=0.03)


def test_applicants_without_an_outcome_count_in_the_gap():
    """Among those with an outcome the groups are alike, so those rows alone show no gap."""
    alike = applicants(1500, shares={"a": 1}).with_columns(group=pl.Series(["a", "b"] * 750))
    unknown = applicants(3000, seed=2).with_columns(repaid=pl.lit(None, pl.String))
    options = PENALTY | {"penalty": 8}
    with_all, known_only = fit(pl.concat([alike, unknown]), options), fit(alike, options)
    assert gap(with_all, unknown) < gap(known_only, unknown) - 0.05


@LEARNERS
def test_directions_hold_under_a_heavy_penalty(learner):
    frame = applicants(800)
    model = fit(frame, learner | PENALTY | {"penalty": 50, "directions": {"income": "higher"}})
    before, richer = frame, frame.with_columns(pl.col("income") + 1)
    assert (decide_frame(model, richer)["score"] >= decide_frame(model, before)["score"]).all()


@LEARNERS
def test_a_table_with_no_usable_column_is_fitted(learner):
    model = fit(applicants(200).with_columns(income=1.0), learner | PENALTY, features=("income",))
    assert len({*rates(model, applicants(200).with_columns(income=1.0)).values()}) == 1


def test_the_card_says_how_the_attribute_was_used_and_that_a_gap_remains():
    _, card = fit_card(applicants(1000), PENALTY | {"penalty": 0.2})
    assert (card.attribute_use, card.uses_sensitive_at_decision) == ("training", False)
    assert "low_impact_ratio" in codes(card)


@pytest.mark.filterwarnings("ignore")
def test_the_library_decides_without_groups():
    frame = applicants(1500)
    X, y, groups = frame.select("income", "job"), frame["repaid"] == "yes", frame["group"]
    fits = (GapPenaltyClassifier(penalty=w).fit(X, y, sensitive_features=groups) for w in (0, 8))
    plain, fairer = (abs(cvs(each.predict(X), sensitive_features=groups)) for each in fits)
    assert fairer < plain - 0.05


@pytest.mark.parametrize("higher", [True, False])
def test_a_declared_direction_overrides_the_outcomes(higher):
    frame = applicants(500)
    model, card = fit_card(frame, given("rating", higher_is_favorable=higher))
    expected = frame["rating"] * (1 if higher else -1)
    np.testing.assert_allclose(decide_frame(model, frame)["score"], expected)
    doubts = [each.message for each in card.warnings if each.code == "direction_against_outcomes"]
    assert ["`higher_is_favorable`" in message for message in doubts] == [True] * (not higher)


@pytest.mark.parametrize(("penalty", "missed"), [(1.0, False), (100.0, True)])
def test_a_set_rate_that_held_out_rows_miss_is_reported(reference_data, penalty, missed):
    frame = pl.read_csv(reference_data / "boston_mortgages.csv")
    trees = {"learner": "boosting", "learner_options": {"trees": 5}}
    _, card = fit_card(
        frame.rename({"race": "group", "action": "repaid"}),
        {"method": "gap_penalty", "penalty": penalty, "selection_rate": 0.88, **trees},
        features=("pirat", "lvrat", "chist", "insurance"),
        favorable="approved",
    )
    assert (card.held_out.selection_rate > 0.95) == missed
    assert ("unsteady_rate" in codes(card)) == missed
