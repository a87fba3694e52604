import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from fairness.card import fit_with_card
from fairness.core.errors import InputError
from fairness.data.outcomes import Labels
from fairness.learners.logistic import log_loss
from fairness.learners.rows import Rows
from fairness.learners.solver import minimize_with_signs
from fairness.methods.options import resolve_options
from fairness.model import Model
from fairness.model.task import Task
from fairness.serving.deciding import decide_records
from fairness.serving.frames import decide_frame
from fairness.workflows.recalibration import options_of, recalibrate
from tests.support.applicants import QUICK_TREES, applicants, codes, fit, fit_card

FRAME = applicants(800)
# Clerks repay best and debt harms, so the data pulls against these two.
JOBS = ["clerk", "nurse", "pilot", "driver", "cook"]
DIRECTIONS = {"income": "higher", "debt": "higher", "job": JOBS}
METHODS = [{"method": name} for name in ("thresholds", "group_blind", "baseline")]
METHODS += [{"method": "reject_option", "tau": 0.6}]


def scores_along(model, column, values):
    """Shape (values, applicants)."""
    moved = (FRAME.head(100).with_columns(pl.lit(value).alias(column)) for value in values)
    return np.array([decide_frame(model, frame)["score"] for frame in moved])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        *METHODS,
        *(method | QUICK_TREES for method in METHODS),
        {"method": "prejudice_remover"},
        {"method": "prejudice_remover", "independence": "model_based", "eta": 1000},
    ],
    ids=str,
)
def test_the_served_score_keeps_every_direction(options):
    model = Model.from_plain(fit(FRAME, options | {"directions": DIRECTIONS}).to_plain())
    grid = np.linspace(-4, 6, 11)
    for column, values in (("income", grid), ("debt", grid), ("job", JOBS)):
        assert np.diff(scores_along(model, column, values), axis=0).min() >= 0
    assert np.diff(scores_along(model, "income", [-2.0, 2.0]), axis=0).mean() > 0.3
    odd = FRAME.head(4).with_columns(job=pl.Series(["cook", "pilot", "judge", None]))
    singly = [each.score for each in decide_records(model, odd.to_dicts())]
    assert singly == decide_frame(model, odd)["score"].to_list()


@pytest.mark.parametrize("learner", [{}, QUICK_TREES], ids=str)
def test_an_order_that_the_data_agrees_with_is_learned(learner):
    frame = FRAME.with_columns(job=pl.col("band").cast(pl.Int8).cast(pl.String))
    order = ["-2", "-1", "0", "1", "2"]
    model = fit(frame, learner | {"directions": {"job": order}}, features=("job",))
    steps = np.diff(scores_along(model, "job", order[:4]), axis=0)
    assert steps.min() > 0


@pytest.mark.parametrize("learner", [{}, QUICK_TREES], ids=str)
def test_a_blind_rule_serves_the_scores_that_its_card_describes(learner):
    options = {"method": "group_blind", "directions": {"debt": "lower", "job": JOBS[::-1]}}
    model, card = fit_card(FRAME, options | learner)
    scores = decide_frame(model, FRAME.filter(group="a"))["score"]
    assert card.groups[0].score_quantiles[10] == pytest.approx(scores.median(), abs=1e-12)


def test_directions_that_leave_no_way_to_parity_leave_a_warning():
    options = {"method": "group_blind", "directions": {"income": "higher"}}
    assert "gap_remains" in codes(fit_card(FRAME, options, features=("income",))[1])


@pytest.mark.parametrize(("way", "warned"), [("higher", False), ("lower", True)])
def test_a_direction_given_backwards_is_doubted(way, warned):
    _, card = fit_card(FRAME, {"method": "baseline", "directions": {"income": way}})
    assert ("direction_against_outcomes" in codes(card)) == warned


def test_a_value_seen_only_without_an_outcome_keeps_its_place():
    unknown = pl.when(pl.col("job") != "cook").then("repaid")
    order = ["cook", "nurse", "driver", "clerk"]
    model = fit(FRAME.with_columns(repaid=unknown), {"directions": {"job": order}})
    assert np.diff(scores_along(model, "job", order), axis=0).min() >= 0


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.lists(st.sampled_from([-1, 0, 1]), min_size=6, max_size=6))
def test_signed_weights_are_those_that_scipy_finds(seed, signs):
    random, signs = np.random.default_rng(seed), np.array(signs)
    rows = random.normal(size=(200, 6)) @ random.normal(size=(6, 6))
    labels = rows @ random.normal(size=6) + 3 * random.logistic(size=200) > 0
    prior = np.abs(random.normal(size=6)) * signs

    def loss(weights):
        scores = rows @ weights
        return (np.logaddexp(0, scores) - scores * labels).sum() + sum((weights - prior) ** 2) / 2

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    peer = optimize.minimize(loss, prior, bounds=bounds)
    found = minimize_with_signs(
        Rows.of(rows.T, np.arange(6), [], 6),
        labels,
        log_loss,
        signs,
        penalties=np.ones(6),
        prior=prior,
    )
    assert (signs * found >= 0).all()
    assert loss(found) < peer.fun + 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"directions": {"income": "up"}}, "must be 'higher', 'lower'"),
        ({"directions": {"job": ["cook", "Cook"]}}, "different categories"),
        ({"directions": {"job": ["cook", "clerk", "nurse"]}}, "leaves out 'driver'"),
        ({"directions": {"job": "higher"}}, "read as a category"),
        ({"directions": {"income": [1, 2]}}, "read as a number"),
        ({"directions": {"group": ["a", "b"]}}, "not a feature"),
        ({"directions": ["income"]}, "an object"),
        ({"directions": {"income": "higher"}, "learner": "naive_bayes"}, "does not apply"),
        (
            {"directions": {"income": "higher"}, "learner": "boosting"}
            | {"learner_options": {"monotone": {"income": -1}}},
            "disagree about 'income'",
        ),
    ],
)
def test_a_direction_that_cannot_be_kept_is_refused(options, words):
    with pytest.raises(InputError, match=words) as refusal:
        fit(FRAME, options)
    assert refusal.value.field == "directions"


def reversal(card):
    return "".join(each.message for each in card.warnings if each.code == "reversed_feature")


@pytest.mark.slow
def test_a_blind_rule_that_rewards_bad_credit_is_named_and_directions_mend_it(reference_data):
    frame = pl.read_csv(reference_data / "boston_mortgages.csv")
    features = tuple(frame.drop("race", "action").columns)
    task = Task("action", Labels(["approved"]), ("race",), features)
    blind = {"method": "group_blind", "selection_rate": "observed"}
    worse = {"chist": range(2, 7), "mhist": range(2, 5)}

    def approved_once_worse(model, column):
        declined = frame.filter(~decide_frame(model, frame)["favorable"])
        moved = (declined.with_columns(pl.max_horizontal(column, v)) for v in worse[column])
        return np.any([decide_frame(model, each)["favorable"] for each in moved], axis=0).sum()

    model, card = fit_with_card(frame, task, resolve_options(blind))
    for column in worse:
        assert f"'{column}' ({approved_once_worse(model, column)})" in reversal(card)
    assert "'mhist'" in reversal(recalibrate(model, frame, options_of(model))[1])

    directions = dict.fromkeys(worse, "lower")
    model, card = fit_with_card(frame, task, resolve_options(blind | {"directions": directions}))
    for column in worse:
        assert approved_once_worse(model, column) == 0
        assert column not in reversal(card)


def test_a_rule_that_agrees_with_the_unconstrained_model_is_not_named():
    task = Task("repaid", Labels(["yes"]), ("group",), ("income", "debt"))
    assert "reversed_feature" not in codes(fit_with_card(FRAME, task, resolve_options({}))[1])
