import json
from dataclasses import asdict

import polars as pl
import pytest

from fairness.core.errors import InputError
from fairness.methods.options import resolve_options
from fairness.model import Model
from fairness.serving.frames import decide_frame
from fairness.workflows.recalibration import recalibrate
from tests.support.applicants import applicants, codes, fit, gap, given, rates
from tests.support.marks import warns_of_nothing


def shifted(rows, seed):
    """Applicants after the group b has fallen further behind."""
    fall = pl.when(group="b").then(0.7).otherwise(0)
    return applicants(rows, seed=seed).with_columns(pl.col("income", "rating", "band") - fall)


PAST, RECENT, LATER = applicants(4000), shifted(8000, 1), shifted(30_000, 2)


def renew(model, frame, **changes):
    return recalibrate(model, frame, resolve_options(model.spec | changes))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "group_blind"}, given("band", ties="lottery", id_column="id")],
    ids=str,
)
def test_the_gap_closes_again_without_labels_and_at_the_same_rate(options):
    old = fit(PAST, options)
    new, card = renew(old, RECENT.drop("repaid"))
    new = Model.from_plain(new.to_plain())
    assert gap(old, LATER) > 0.1
    assert gap(new, LATER) < 0.03
    rate = decide_frame(old, PAST)["favorable"].mean()
    assert decide_frame(new, LATER)["favorable"].mean() == pytest.approx(rate, abs=0.02)

    assert card.previous.cvs == pytest.approx(gap(old, RECENT))
    assert abs(card.training.cvs) == pytest.approx(gap(new, RECENT))
    assert card.training.accuracy is card.held_out.recall is card.groups[0].label_rate is None
    assert card.baseline is card.groups[0].baseline_rate is None
    json.dumps(asdict(card), allow_nan=False)


def test_labels_that_are_there_are_measured_but_move_no_cut():
    old = fit(PAST, {"tolerance": 0.05})
    partly = RECENT.with_columns(repaid=pl.when(pl.col("income") > 0).then("repaid"))
    new, card = renew(old, partly.with_columns(pl.col("repaid").fill_null("pending")))
    assert "unknown_outcome" in codes(card)
    assert decide_frame(new, LATER).equals(
        decide_frame(renew(old, RECENT.drop("repaid"))[0], LATER)
    )
    assert card.training.cvs == pytest.approx(0.05, abs=0.002)
    known = partly.drop_nulls("repaid")
    correct = decide_frame(new, known)["favorable"] == (known["repaid"] == "yes")
    assert card.training.accuracy == pytest.approx(correct.mean())


def test_equal_opportunity_needs_labels():
    old = fit(PAST, {"constraint": "equal_opportunity"})
    with pytest.raises(InputError, match="Add 'repaid'"):
        renew(old, RECENT.drop("repaid"))
    assert gap(renew(old, RECENT)[0], RECENT.filter(repaid="yes")) < 0.002


def test_a_new_rate_may_be_given():
    new, _ = renew(fit(PAST), RECENT, selection_rate=0.1)
    assert list(rates(new, RECENT).values()) == pytest.approx([0.1, 0.1], abs=0.001)


@warns_of_nothing
def test_an_absent_group_keeps_its_cut_and_an_unknown_one_is_left_out():
    old = fit(applicants(3000, shares={"a": 1, "b": 1, "c": 1}))
    new, card = renew(old, pl.concat([RECENT, RECENT.head(4).with_columns(group=pl.lit("z"))]))
    absent = card.groups[2]
    assert (absent.rows, absent.selection_rate, absent.cvs_interval) == (0, None, None)
    assert absent.bias == old.rule.cuts.biases[2]
    assert new.bin_shares[2].tolist() == old.bin_shares[2].tolist()
    assert card.rows.left_out == {"unknown_group": 4}
    assert {"small_group", "rows_left_out", "unknown_group"} <= codes(card)
    assert card.held_out.cvs_interval[1] < 0.04


@pytest.mark.parametrize(
    ("options", "frame", "changes", "named"),
    [
        ({"method": "baseline"}, RECENT, {}, "'baseline' model again"),
        ({}, RECENT, {"learner_options": {"l2": 5}}, "cannot change `learner_options`"),
        ({}, RECENT.filter(group="a"), {}, "fewer than 10 rows of 'group = b'"),
        ({}, RECENT.with_columns(group=pl.col("group") + "x"), {}, "not know 'group = ax'.* = bx'"),
        ({}, RECENT.with_columns(pl.col("group").replace("b", None)), {}, "3,200 have no group"),
        ({}, RECENT.head(0), {}, "fewer than 10 rows"),
        ({}, RECENT.with_columns(income=pl.lit("?!")), {}, "Row 1: 'income'"),
        ({"method": "group_blind"}, RECENT.drop("group"), {}, "no column 'group'"),
    ],
)
def test_what_cannot_be_recalibrated_is_refused(options, frame, changes, named):
    with pytest.raises(InputError, match=named):
        renew(fit(PAST.head(300), options), frame, **changes)
