import polars as pl
import pytest

from fairness.core.errors import InputError
from fairness.data.outcomes import Labels
from fairness.learners.logistic import Logistic
from fairness.methods.options import resolve_options
from fairness.model.task import Task
from fairness.workflows.comparison import compare
from tests.support.applicants import applicants, codes, fit_card, given, task_for

FRAME = applicants(2000)


def compared(*candidates):
    return compare(FRAME, task_for({}), [resolve_options(each) for each in candidates])


def test_a_tighter_tolerance_costs_more_accuracy():
    exact, loose, baseline = compared({}, {"tolerance": 0.15}, {"method": "baseline"})
    assert exact.accuracy_lost > loose.accuracy_lost > baseline.accuracy_lost == 0
    assert exact.accuracy_lost == pytest.approx(
        baseline.held_out.accuracy - exact.held_out.accuracy
    )
    assert loose.spec["tolerance"] == 0.15
    assert loose.held_out.cvs_interval[0] < 0.15 < loose.held_out.cvs_interval[1]


def test_each_candidate_equals_its_own_card_whatever_the_others_are():
    candidates = [
        given("band"),
        {"method": "group_blind"},
        {"method": "reject_option", "tau": 0.8, "seed": 4},
        {"directions": {"debt": "lower", "job": ["cook", "driver", "nurse", "clerk"]}},
    ]
    for options, result in zip(candidates, compared(*candidates), strict=True):
        _, card = fit_card(FRAME, options)
        assert (result.held_out, result.baseline) == (card.held_out, card.baseline)
        assert result.warnings == card.warnings


def test_candidates_that_approve_nearly_everyone_say_so(reference_data):
    frame = pl.read_csv(reference_data / "law_school.csv")
    task = Task("pass_bar", Labels([1]), ("race",), tuple(frame.drop("race", "pass_bar").columns))
    methods = ("baseline", "thresholds", "group_blind")
    for result in compare(frame, task, [resolve_options({"method": name}) for name in methods]):
        assert result.held_out.selection_rate > 0.95
        assert "trivial_rule" in codes(result)


def test_candidates_that_differ_only_in_their_cuts_share_their_scorers():
    fits = []

    class Counted(Logistic):
        def _fit(self, sample, loss, last):
            fits.append(len(sample))
            return super()._fit(sample, loss, last)

    compared(*({"learner": Counted(), "tolerance": each} for each in (0, 0.05, 0.1)))
    # In each of five folds and on all rows: five fold scorers, and one baseline.
    assert len(fits) == (5 + 1) * (5 + 1)


def test_a_given_score_and_a_lottery_are_tried_on_the_same_rows():
    results = compared({}, given("debt"), given("band", ties="lottery", id_column="id"))
    assert {result.held_out.rows for result in results} == {FRAME["debt"].count()}
    assert results[1].held_out.accuracy < results[2].held_out.accuracy
    assert ["rows_left_out_for_others" in codes(each) for each in results] == [True, False, True]


def test_no_candidates_are_refused():
    with pytest.raises(InputError, match="at least one"):
        compared()
