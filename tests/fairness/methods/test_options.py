from types import MappingProxyType

import numpy as np
import pytest

from fairness.core.errors import InputError
from fairness.learners.logistic import Logistic
from fairness.methods.options import resolve_options

COSTS = {"false_approval_cost": 5, "false_denial_cost": 1}


def test_the_spec_shows_every_default():
    assert resolve_options({}).as_spec() == {
        "method": "thresholds",
        "learner": "logistic",
        "learner_options": {"l2": 1.0},
        "calibration": "cross_fitted",
        "selection_rate": None,
        "objective": "accuracy",
        "constraint": "demographic_parity",
        "tolerance": 0.0,
        "min_impact_ratio": None,
        "ties": "together",
        "id_column": None,
        "seed": 0,
    }


@pytest.mark.parametrize(
    "given",
    [
        {"min_impact_ratio": 0.8, "objective": COSTS, "selection_rate": "observed"},
        {"learner": "boosting", "learner_options": {"monotone": {"debt": -1}, "l2": 0}},
        {"learner": "score", "score_column": "s", "ties": "lottery", "id_column": "id"},
        {"method": "group_blind", "tolerance": 0.02, "objective": COSTS},
        {"method": "baseline", "selection_rate": 0.3, "seed": 7},
    ],
)
def test_a_spec_resolves_to_the_same_options(given):
    options = resolve_options(given)
    assert resolve_options(options.as_spec()) == options


def test_numpys_numbers_and_any_mapping_are_taken():
    given = {
        "seed": np.int32(2),
        "tolerance": np.float32(0.5),
        "objective": MappingProxyType(COSTS),
    }
    spec = resolve_options(given).as_spec()
    assert [spec[name] for name in given] == [2, 0.5, COSTS]


def test_a_learner_may_be_an_object():
    assert resolve_options({"learner": Logistic(l2=3.0)}).as_spec()["learner_options"] == {"l2": 3}


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"method": "magic"}, "method"),
        ({"method": ["thresholds"]}, "method"),
        ({"learner": "forest"}, "learner"),
        ({"colour": "red"}, "colour"),
        ({"eta": 30}, "eta"),
        ({"method": "baseline", "tolerance": 0.1}, "tolerance"),
        ({"method": "group_blind", "learner": "score", "score_column": "s"}, "learner"),
        ({"method": "group_blind", "objective": "likelihood"}, "objective"),
        ({"method": "group_blind", "constraint": "equal_opportunity"}, "constraint"),
        ({"tolerance": 0.1, "min_impact_ratio": 0.8}, "min_impact_ratio"),
        ({"tolerance": -0.1}, "tolerance"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"tolerance": np.True_}, "tolerance"),
        ({"min_impact_ratio": 0}, "min_impact_ratio"),
        ({"selection_rate": 1}, "selection_rate"),
        ({"selection_rate": True}, "selection_rate"),
        ({"selection_rate": "30%"}, "selection_rate"),
        ({"ties": "lottery"}, "id_column"),
        ({"learner": "score"}, "score_column"),
        ({"score_column": "s"}, "score_column"),
        ({"learner": "score", "score_column": "s", "objective": "likelihood"}, "objective"),
        ({"objective": {"false_approval_cost": 5}}, "objective"),
        ({"objective": COSTS | {"false_denial_cost": 0}}, "objective.false_denial_cost"),
        ({"learner_options": {"trees": 10}}, "learner_options.trees"),
        ({"learner_options": {"l2": 0}}, "learner_options.l2"),
        ({"learner": "boosting", "learner_options": {"trees": 1.5}}, "learner_options.trees"),
        (
            {"learner": "boosting", "learner_options": {"monotone": {"a": 2}}},
            "learner_options.monotone",
        ),
        ({"seed": 10**400}, "seed"),
    ],
)
def test_a_bad_option_is_refused_by_name(given, field):
    with pytest.raises(InputError) as refusal:
        resolve_options(given)
    assert refusal.value.field == field
