import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairness import InputError
from fairness.methods.options import resolve_options
from fairness.methods.two_naive_bayes import balance_counts
from fairness.model import Model
from fairness.serving.deciding import decide_records
from fairness.serving.frames import decide_frame
from tests.support.applicants import applicants, fit, fit_card, gap, rates
from tests.support.marks import warns_of_nothing
from tests.support.paper import ACTUAL_INDEPENDENCE, REQUESTS

FRAME = applicants(1500)


def test_a_pooled_prior_equals_elkans_thresholds():
    decided = decide_frame(fit(FRAME, REQUESTS["ROCNB-MI"]), FRAME)
    prior = (pl.col("repaid") == "yes").mean()
    pooled, own = FRAME.select(pooled=prior, own=prior.over("group")).to_numpy().T
    # Equation 17, with the prior moved from `own` to `pooled`, and a threshold of 1/2.
    thresholds = own * 0.5 * (1 - pooled) / (pooled - 0.5 * pooled + own * 0.5 - pooled * own)
    probabilities = decided["probability"].to_numpy()
    np.testing.assert_array_equal(decided["favorable"], probabilities >= thresholds)
    assert (decided["favorable"].to_numpy() != (probabilities >= 0.5)).any()


@pytest.mark.parametrize("learner", ["logistic", "naive_bayes", "boosting"])
@pytest.mark.parametrize("reference", ["a", "b"])
def test_reject_option_asks_tau_of_the_reference_and_less_of_the_other(learner, reference):
    options = {"method": "reject_option", "learner": learner, "tau": 0.8}
    decided = decide_frame(fit(FRAME, options, reference={"group": reference}), FRAME)
    needed = np.where(FRAME["group"] == reference, 0.8, 0.2)
    np.testing.assert_array_equal(decided["favorable"], decided["probability"].to_numpy() >= needed)


def test_two_naive_bayes_reaches_parity_near_the_labels_rate():
    found = rates(fit(FRAME, REQUESTS["CV2NB"]), FRAME)
    assert found["a"] == pytest.approx(found["b"], abs=0.003)
    assert found["a"] == pytest.approx((FRAME["repaid"] == "yes").mean(), abs=0.01)


SCORES = st.lists(st.floats(-1e4, 1e4) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=20)


@settings(max_examples=40)
@given(
    st.tuples(SCORES, SCORES),
    st.lists(st.floats(0.5, 1e6), min_size=4, max_size=4),
    st.floats(0, 1),
)
def test_two_naive_bayes_ends_no_worse_than_it_began(scores, counts, share):
    scores, counts = [np.sort(own) for own in scores], np.reshape(counts, (2, 2))

    def gap_with(counts):
        biases = np.log(counts[:, 1]) - np.log(counts[:, 0])
        return np.ptp([np.mean(own + b >= 0) for own, b in zip(scores, biases, strict=True)])

    moved = balance_counts(scores, counts, favorable=round(share * sum(map(len, scores))))
    assert (moved > 0).all()
    np.testing.assert_allclose(moved.sum(axis=1), counts.sum(axis=1))
    assert gap_with(moved) <= gap_with(counts)


def test_two_naive_bayes_reaches_parity_for_a_group_that_is_almost_never_approved():
    frame = applicants(3000)
    denied = (pl.col("group") == "b") & (pl.col("rating") < 3.5)
    frame = frame.with_columns(repaid=pl.when(denied).then(pl.lit("no")).otherwise("repaid"))
    assert gap(fit(frame, REQUESTS["CV2NB"]), frame) < 0.01


@pytest.mark.parametrize("name", REQUESTS)
def test_the_order_and_names_of_rows_groups_and_labels_change_nothing(name):
    renamed = FRAME.with_columns(
        pl.col("group").replace({"a": "z", "b": "y"}), pl.col("repaid").replace({"yes": "good"})
    )
    other = decide_frame(fit(renamed.reverse(), REQUESTS[name], favorable="good"), renamed)
    own = decide_frame(fit(FRAME, REQUESTS[name]), FRAME)
    assert other["favorable"].equals(own["favorable"])
    np.testing.assert_allclose(
        other["score"] + other["bias"], own["score"] + own["bias"], atol=1e-5
    )


@pytest.mark.parametrize("name", ACTUAL_INDEPENDENCE)
def test_a_group_of_two_percent_gets_the_common_rate(name):
    frame = applicants(5000, shares={"a": 0.98, "b": 0.02})
    found = rates(fit(frame, REQUESTS[name]), frame)
    assert found["a"] == pytest.approx(found["b"], abs=0.011)
    assert 0.3 < found["a"] < 0.9


@pytest.mark.parametrize("name", REQUESTS)
def test_a_stored_model_decides_and_explains_as_the_fitted_one(name):
    model, rows = fit(FRAME, REQUESTS[name]), FRAME.head(40)
    expected = decide_frame(model, rows)
    decisions = decide_records(Model.from_plain(model.to_plain()), rows.to_dicts(), explain=True)
    assert [each.score for each in decisions] == expected["score"].to_list()
    assert [each.favorable for each in decisions] == expected["favorable"].to_list()
    for each in decisions:
        total = each.base_value + sum(reason.contribution for reason in each.reasons)
        assert total == pytest.approx(each.score)


@warns_of_nothing
@pytest.mark.parametrize("name", REQUESTS)
def test_a_card_survives_a_group_of_one_row_and_an_empty_feature(name):
    frame = applicants(20, shares={"a": 19, "b": 1}).with_columns(debt=pl.lit(None, pl.Float64))
    model, card = fit_card(frame, REQUESTS[name])
    assert card.held_out.rows == 20
    assert decide_frame(model, frame).select(pl.col("score", "bias").is_finite().all()).row(0) == (
        True,
        True,
    )


@pytest.mark.parametrize("name", ["CV2NB", "ROC"])
def test_a_method_for_two_groups_refuses_more(name):
    with pytest.raises(InputError, match=r"two groups.*gives 3.*'thresholds'"):
        fit(applicants(300, shares={"a": 1, "b": 1, "c": 1}), REQUESTS[name])


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"method": "reject_option"}, "tau"),
        ({"method": "reject_option", "tau": 1}, "tau"),
        ({"method": "reject_option", "tau": 0.6, "learner": "svm"}, "learner"),
        ({"method": "two_naive_bayes", "learner": "logistic"}, "learner"),
        ({"method": "two_naive_bayes", "calibration": "training"}, "calibration"),
        ({"method": "prejudice_remover", "selection_rate": 0.3}, "selection_rate"),
        ({"independence": "model_based"}, "independence"),
        (REQUESTS["ROCNB-MI"] | {"tolerance": 0.1}, "tolerance"),
        ({"learner": "svm", "objective": "likelihood"}, "objective"),
    ],
)
def test_an_option_that_does_not_suit_the_method_is_refused(options, field):
    with pytest.raises(InputError) as refusal:
        resolve_options(options)
    assert refusal.value.field == field
