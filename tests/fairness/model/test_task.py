"""What a fit refuses at once, and the awkward tables that it must still fit."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

from fairness.core.errors import InputError
from fairness.methods.options import resolve_options
from fairness.model.task import check_fit
from fairness.serving.frames import decide_frame
from tests.support.applicants import (
    FEATURES,
    QUICK_TREES,
    applicants,
    codes,
    fit,
    fit_card,
    given,
    task_for,
)
from tests.support.marks import warns_of_nothing

FRAME = applicants(300)
ROW = pl.int_range(pl.len())
LOTTERY = {"ties": "lottery", "id_column": "id"}
RISING_JOB = {"learner": "boosting", "learner_options": {"monotone": {"job": 1}}}


def where(condition, column, value):
    changed = pl.when(condition).then(pl.lit(value)).otherwise(column)
    return FRAME.with_columns(changed.alias(column))


@pytest.mark.parametrize(
    ("frame", "options", "task", "code", "named"),
    [
        (FRAME.filter(group="a"), {}, {}, "one_group", "group = a"),
        (where(pl.col("group") == "b", "group", None), {}, {}, "one_group", "group = a"),
        (FRAME.filter(repaid="yes"), {}, {}, "one_label", "repaid"),
        (FRAME.filter(repaid="no"), {}, {}, "one_label", "repaid"),
        (FRAME.head(9), {}, {}, "too_few_rows", "there are 9"),
        (FRAME.head(0), {}, {}, "too_few_rows", "there are 0"),
        (where(ROW == 0, "repaid", "maybe"), {}, {}, "unlisted_label", "maybe"),
        (FRAME, {}, {"reference": {"group": "c"}}, "unknown_group", "group = c"),
        (FRAME, {}, {"sensitive": ("id",)}, "too_many_groups", "200"),
        (FRAME, {}, {"features": ()}, "no_features", "features"),
        (FRAME, {}, {"features": ("income", "group")}, "invalid_columns", "'group'"),
        (FRAME, {}, {"features": ("repaid",)}, "invalid_columns", "'repaid'"),
        (where(ROW == 4, "id", " "), LOTTERY, {}, "missing_id", "Row 5 has no 'id'"),
        (where(ROW > 4, "id", "x"), LOTTERY, {}, "repeated_id", "'id'"),
        (FRAME, RISING_JOB, {}, "invalid_option", "'job'"),
        (FRAME, given("job"), {}, "score_not_numeric", "'job'"),
    ],
)
def test_it_is_refused_before_the_features_are_read(frame, options, task, code, named):
    blank = frame.with_columns(pl.lit(None, frame.schema[name]).alias(name) for name in FEATURES)
    with pytest.raises(InputError, match=named) as refusal:
        check_fit(blank, task_for(options, **task), resolve_options(options))
    assert refusal.value.code == code


@pytest.mark.parametrize("value", [np.inf, 1e200])
def test_a_number_too_large_is_refused_with_its_row(value):
    frame = where(ROW == 6, "income", value).with_columns(where(ROW == 0, "group", None)["group"])
    with pytest.raises(InputError, match="Row 7: 'income'"):
        fit(frame)


AWKWARD = {
    "ten rows": (FRAME.head(10), "small_group"),
    "a group of one": (where(ROW == 0, "group", "c"), "small_group"),
    "one against all": (FRAME.with_columns(group=ROW == 0), "small_group"),
    "every row a group": (FRAME.head(30).with_columns(group="id"), "small_group"),
    "one label in a group": (where(pl.col("group") == "b", "repaid", "no"), "single_label_group"),
    "one favorable row": (where(FRAME["repaid"].arg_max() != ROW, "repaid", "no"), "trivial_rule"),
    "an empty feature": (FRAME.with_columns(debt=pl.lit(None, pl.Float64)), "constant_feature"),
    "an empty category": (FRAME.with_columns(job=None), "constant_feature"),
    "nothing to learn": (FRAME.with_columns(income=0.1, debt=0, job=pl.lit("x")), "trivial_rule"),
    "an outlier": (where(ROW == 0, "income", -1e99), "outliers"),
    "a leak": (FRAME.with_columns(job="repaid"), "target_leak"),
    "empty cells": (where(ROW < 3, "group", None), "rows_left_out"),
    "two spellings": (where(ROW < 3, "group", " A"), "merged_spellings"),
}


@pytest.mark.slow
@warns_of_nothing
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "group_blind"},
        {"constraint": "equal_opportunity", **LOTTERY, **QUICK_TREES},
    ],
    ids=["default", "blind", "trees"],
)
@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_table_gives_a_fit_with_a_warning(case, options):
    frame, code = AWKWARD[case]
    model, card = fit_card(frame, options)
    assert code in codes(card)
    json.dumps(asdict(card), allow_nan=False)
    assert decide_frame(model, frame.drop_nulls("group"), explain=True)["score"].is_finite().all()


def test_an_outlier_does_not_flatten_its_feature():
    clean = decide_frame(fit(FRAME), FRAME)["favorable"]
    spoiled = fit(where(FRAME["repaid"].arg_max() == ROW, "income", -9e9))
    assert (decide_frame(spoiled, FRAME)["favorable"] == clean).mean() > 0.9


def test_the_scale_of_a_number_changes_nothing():
    scores = decide_frame(fit(FRAME), FRAME)["score"].to_numpy()
    for scaled in (pl.col("income") * 1e-30, pl.col("income") * 1e3 + 1.7e9):
        frame = FRAME.with_columns(scaled)
        assert np.corrcoef(decide_frame(fit(frame), frame)["score"], scores)[0, 1] > 0.999


def test_rare_categories_are_pooled():
    twice = FRAME.with_columns(id=pl.format("pair {}", pl.int_range(pl.len()) // 2))
    model, card = fit_card(twice, features=("income", "id"), max_categories=20)
    assert len(model.categories("id")) == 20
    assert "categories_pooled" in codes(card)
    assert "target_leak" not in codes(card)


def test_a_column_name_is_only_a_name():
    names = {"income": "^d.*$", "debt": "*", "job": "^x$", "group": "^y$", "id": "^z$"}
    frame = where(ROW == 0, "group", None)
    renamed = pl.DataFrame({names.get(each.name, each.name): each for each in frame})
    options = LOTTERY | {"id_column": "^z$"}
    model, _ = fit_card(renamed, options, features=("^d.*$", "*", "^x$"), sensitive=("^y$",))
    expected = decide_frame(fit(frame, LOTTERY), frame).drop("error")
    assert decide_frame(model, renamed).drop("error").equals(expected)


@pytest.mark.parametrize(
    ("values", "favorable", "decisions"),
    [
        (["No", "Yes"], "yes", ("No", "yes")),
        (["0.0", "1.0"], 1, (0, 1)),
        ([False, True], True, (False, True)),
    ],
)
def test_decisions_are_written_as_the_user_wrote_the_favorable_one(values, favorable, decisions):
    frame = FRAME.with_columns(pl.col("repaid").replace_strict(["no", "yes"], values))
    assert repr(fit(frame, favorable=favorable).decisions) == repr(decisions)


@pytest.mark.parametrize("learner", ["logistic", "boosting", "naive_bayes"])
def test_a_model_keeps_no_value_that_only_one_applicant_had(learner):
    model, card = fit_card(FRAME, {"learner": learner}, features=("income", "id"))
    assert model.categories("id") == ()
    assert "categories_pooled" in codes(card)
    assert not {"constant_feature", "target_leak"} & {*codes(card)}
