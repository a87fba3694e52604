"""Files on which a card's figures look better than what its rule does."""

import polars as pl
import pytest

from fairness.card import fit_with_card
from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model.task import Task, prepare
from fairness.serving.frames import decide_frame
from fairness.workflows.recalibration import options_of, recalibrate
from tests.support.applicants import FEATURES, applicants, codes, fit, fit_card, given, rates

PAST = applicants(2000)
WEAK_B = (pl.col("group") == "b") & (pl.col("rating") < -0.3)


def message(card, code):
    (found,) = (each.message for each in card.warnings if each.code == code)
    return found


def test_copies_of_training_rows_are_not_held_out():
    options = {"learner": "boosting", "learner_options": {"trees": 40, "min_leaf_rows": 3}}
    few, later = PAST.head(500), applicants(5000, seed=3)
    model, card = fit_card(pl.concat([few] * 3), options)
    correct = decide_frame(model, later)["favorable"] == (later["repaid"] == "yes")
    assert card.held_out.accuracy == pytest.approx(correct.mean(), abs=0.05)
    assert message(card, "repeated_rows").startswith("1,000 of 1,500 rows")


def test_copies_do_not_narrow_the_interval():
    cards = (fit_card(pl.concat([PAST.head(500)] * n), {"selection_rate": 0.5})[1] for n in (1, 4))
    once, copied = (card.held_out.cvs_interval[1] - card.held_out.cvs_interval[0] for card in cards)
    assert copied == pytest.approx(once, rel=0.1)


@pytest.mark.parametrize(
    ("file", "target", "favorable"),
    [("adult.csv", "income", ">50K"), ("adult_binned.csv", "income", ">50K")],
)
def test_applicants_who_are_alike_are_not_copies(reference_data, file, target, favorable):
    frame = pl.read_csv(reference_data / file)
    features = tuple(frame.drop(target, "sex").columns)
    task = Task(target, Labels([favorable]), ("sex",), features)
    assert prepare(frame, task, resolve_options({})).sample.originals is None


def test_ignoring_the_declined_does_not_hide_their_gap():
    frame = PAST.with_columns(
        repaid=pl.when(pl.col("rating") > -0.3).then("repaid").otherwise(pl.lit("declined"))
    )
    task = Task("repaid", Labels(["yes"], ["no"], ["declined"]), ("group",), FEATURES)
    model, card = fit_with_card(frame, task, resolve_options({"selection_rate": 0.5}))
    batch = rates(model, frame)
    assert card.held_out.impact_ratio > 0.9
    assert f"is {batch['b'] / batch['a']:.2f}:" in message(card, "gap_with_rows_left_out")


@pytest.mark.parametrize(
    ("column", "options", "named"),
    [("rating", given("rating"), "'group = b'"), ("group", {"method": "group_blind"}, "no known")],
)
def test_empty_cells_warn_when_they_hide_a_gap(column, options, named):
    def emptied(where):
        return PAST.with_columns(pl.when(~where).then(column).alias(column))

    assert named in message(fit_card(emptied(WEAK_B), options)[1], "gap_with_rows_left_out")
    model = fit(PAST, options)
    assert "gap_with_rows_left_out" in codes(
        recalibrate(model, emptied(WEAK_B), options_of(model))[1]
    )
    at_random = emptied(pl.int_range(pl.len()) % 4 == 0)
    assert "gap_with_rows_left_out" not in codes(fit_card(at_random, options)[1])


@pytest.mark.parametrize(("reference", "warned"), [("a", False), ("b", True)])
def test_a_reference_in_the_middle_does_not_halve_the_gap(reference, warned):
    frame = applicants(1500, shares={"a": 1, "b": 1, "c": 1})
    _, card = fit_card(frame, {"method": "baseline"}, reference={"group": reference})
    assert ("gap_beyond_reference" in codes(card)) == warned


def test_a_rule_that_reads_a_copy_of_the_group_is_not_called_blind():
    frame = PAST.head(500).with_columns(title=pl.col("group").str.to_uppercase())
    _, card = fit_card(frame, {"method": "baseline"}, features=(*FEATURES, "title"))
    assert "'title'" in message(card, "group_in_features")
