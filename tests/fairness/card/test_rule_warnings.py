import numpy as np
import polars as pl
import pytest

from fairness import RejectOptionClassifier
from fairness.card import fit_with_card
from fairness.card.rule_warnings import less_fair
from fairness.card.tally import Tally
from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model.task import Task
from fairness.workflows.comparison import compare
from tests.support.applicants import applicants, codes, fit_card, task_for

FRAME = applicants(600)


def test_a_rule_that_overshoots_is_less_fair_than_its_baseline(reference_data):
    frame = pl.read_csv(reference_data / "german_credit.csv")
    features = tuple(frame.drop("sex", "class-label").columns)
    task = Task("class-label", Labels([1]), ("sex",), features)
    _, card = fit_with_card(frame, task, resolve_options({"method": "reject_option", "tau": 0.7}))
    ratios = card.held_out.impact_ratio, card.baseline.impact_ratio
    assert ratios == pytest.approx((0.72, 0.93), abs=0.01)
    assert card.warnings[0].code == "less_fair_than_baseline"
    assert "{:.3f}, against {:.3f}".format(*ratios) in card.warnings[0].message
    with pytest.warns(UserWarning, match="less fair"):
        RejectOptionClassifier(tau=0.7, sensitive="sex").fit(
            frame.drop(task.target), frame[task.target]
        )


@pytest.mark.parametrize(
    ("rows", "rule", "baseline", "words"),
    [
        ([100, 100], [50, 50], [60, 40], None),
        ([100, 100], [60, 40], [60, 40], None),
        ([100, 100], [0, 0], [60, 40], None),
        ([100, 100], [10, 5], [60, 40], "impact ratio is 0.500, against 0.667"),
        ([100, 100], [90, 60], [10, 5], "approval rates is 0.300, against 0.050"),
        ([100, 100, 3], [60, 30, 0], [60, 55, 0], "among groups of 30 rows or more"),
    ],
)
def test_less_fair_by_any_measure(rows, rule, baseline, words):
    tallies = (Tally(*np.array([rows, approved, *[rows] * 4])) for approved in (rule, baseline))
    messages = [notice.message for notice in less_fair(*tallies, resolve_options({}), "held-out")]
    assert [words in message for message in messages] == ([True] if words else [])


@pytest.mark.parametrize(
    ("options", "warned"),
    [
        ({"method": "reject_option", "tau": 0.55}, True),
        ({"method": "prejudice_remover", "eta": 0.1}, True),
        ({"method": "prejudice_remover", "independence": "model_based", "eta": 100}, False),
        ({"method": "baseline"}, False),
    ],
)
def test_a_method_with_no_goal_says_when_it_leaves_a_low_ratio(options, warned):
    assert ("low_impact_ratio" in codes(fit_card(FRAME, options)[1])) == warned


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({}, "learners.solver.MAX_STEPS"),
        ({"learner": "svm"}, "learners.solver.MAX_STEPS"),
        ({"directions": {"debt": "higher"}}, "learners.solver.MAX_ROUNDS"),
        ({"method": "two_naive_bayes"}, "methods.two_naive_bayes.MAX_STEPS"),
        (
            {"method": "prejudice_remover", "independence": "model_based"},
            "methods.prejudice_remover.descent.MODEL_BASED_STEPS",
        ),
        ({"method": "group_blind"}, "rules.blind.MAX_STEPS"),
    ],
)
def test_a_solver_that_runs_out_of_steps_is_on_the_card(monkeypatch, options, limit):
    assert "not_converged" not in codes(fit_card(FRAME, options)[1])
    monkeypatch.setattr(f"fairness.{limit}", 1)
    assert "not_converged" in codes(fit_card(FRAME, options)[1])


def test_every_candidate_that_shares_an_unconverged_scorer_is_warned(monkeypatch):
    monkeypatch.setattr("fairness.learners.solver.MAX_STEPS", 1)
    candidates = ({}, {"tolerance": 0.1}, {"learner": "naive_bayes"})
    results = compare(FRAME, task_for({}), [resolve_options(each) for each in candidates])
    assert ["not_converged" in codes(each) for each in results] == [True, True, False]
