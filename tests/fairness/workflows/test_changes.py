from dataclasses import replace

import polars as pl
import pytest

from fairness.core.errors import InputError
from fairness.methods.options import resolve_options
from fairness.serving.deciding import decide_records
from fairness.workflows.changes import differences
from fairness.workflows.fitting import fit_model
from tests.support.applicants import FEATURES, applicants, fit, given, task_for

PAST = applicants(400).with_columns(pl.col("debt") * 20_000, half=pl.col("income") > 0)
BLIND = {"method": "baseline"}
OLD, OLD_BLIND = fit(PAST), fit(PAST, BLIND)
THREE = applicants(400, shares={"a": 1, "b": 1, "c": 1}).with_columns(pl.col("debt") * 20_000)
NO_COOKS = PAST.filter(pl.col("job") != "cook")
IN_DIGITS = PAST.with_columns(pl.col("repaid").replace({"no": "0"}))


def found(old, new):
    return {each.code: each.breaks for each in differences(old, new).changes}


def is_refused(model, records):
    try:
        return not decide_records(model, records)
    except InputError:
        return True


@pytest.mark.parametrize(
    ("frame", "options", "task", "forth", "back"),
    [
        (applicants(400, seed=1).with_columns(pl.col("debt") * 25_000), {}, {}, {}, {}),
        (PAST.rename({"debt": "DEBT"}), {}, {"features": ("income", "DEBT", "job")}, {}, {}),
        (PAST, BLIND, {}, {"group_not_needed": False}, {"group_needed": True}),
        (THREE, {}, {}, {"groups_added": False}, {"groups_removed": True}),
        (NO_COOKS, {}, {}, {"categories_removed": True}, {"categories_added": False}),
        (PAST, {}, {"features": FEATURES[1:]}, {"inputs_removed": False}, {"inputs_added": True}),
        (PAST, {"ties": "lottery", "id_column": "id"}, {}, {"id_needed": True}, {}),
        (PAST, {}, {"sensitive": ("half",)}, {"sensitive": True}, None),
        (PAST, {}, {"favorable": "no"}, {"favorable": True, "decision_words": True}, None),
        (IN_DIGITS, {}, {}, {"outcome_values": True, "decision_words": True}, None),
        (PAST.with_columns(pl.col("debt") / 1000), {}, {}, {"input_unit": True}, None),
        (PAST.with_columns(job=pl.col("band")), {}, {}, {"input_retyped": True}, None),
        (PAST, {}, {"missing": {"debt": ("9999",)}}, {"missing_values": True}, None),
    ],
)
def test_each_change_and_its_reverse(frame, options, task, forth, back):
    new = fit(frame, options, **task)
    assert found(OLD, new) == forth
    assert found(new, OLD) == (forth if back is None else back)
    for old, other, rows in ((OLD, new, PAST), (new, OLD, frame)):
        needed = [*old.inputs, *(old.sensitive if old.uses_sensitive_at_decision else ())]
        records = rows.select(*needed, *filter(None, [old.id_column])).to_dicts()
        assert not is_refused(old, records)
        assert differences(old, other).breaking or not is_refused(other, records)


def test_another_outcome_in_the_same_words():
    task = replace(task_for({}), target="late")
    other = fit_model(PAST.rename({"repaid": "late"}), task, resolve_options({}))
    assert found(OLD, other) == found(other, OLD) == {"outcome": True}


def test_a_blind_rule_that_forgets_a_group_would_hide_it_from_the_log():
    [change] = differences(fit(THREE, BLIND), OLD_BLIND).breaking
    assert "'group = c' is no longer known. Its applicants are logged without" in change.message


def test_an_input_that_becomes_the_score_may_no_longer_be_empty():
    assert found(OLD, fit(PAST, given("income"))) == {
        "inputs_removed": False,
        "score_needed": True,
        "no_probability": True,
    }
