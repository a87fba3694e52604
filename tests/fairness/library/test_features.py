"""What the service offers beyond `fit` and `predict`, reached from the estimators."""

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import fairness
from fairness import InputError, ThresholdClassifier, compare_estimators, cvs
from fairness.library.estimators import FairClassifier
from fairness.methods import METHODS
from tests.support.applicants import applicants, fit_card

LEARNERS = pytest.mark.parametrize("learner", ["logistic", LogisticRegression()], ids=repr)


def test_every_method_and_option_of_a_request_has_an_estimator_and_a_parameter():
    public = [getattr(fairness, name) for name in fairness.__all__ if name.endswith("Classifier")]
    assert all(issubclass(estimator, FairClassifier) for estimator in public)
    assert {estimator._method for estimator in public} == set(METHODS)
    for estimator in public:
        method, parameters = METHODS[estimator._method], set(estimator().get_params())
        for learner in method.learners:
            assert parameters >= set(method.applicable(fairness.learners.LEARNERS[learner], {}))


def test_the_card_is_the_services(data):
    options = {"constraint": "equal_opportunity", "min_impact_ratio": 0.9, "seed": 3}
    fitted = ThresholdClassifier(**options).fit_with_card(data.X, data.y, **data.s)
    assert fitted.card_ == fit_card(data.frame, options)[1]
    assert fitted.spec_.items() >= options.items()
    assert fitted.fit(data.X, data.y, **data.s).card_ is None


def test_a_lottery_splits_ties_by_id_however_the_ids_arrive(data):
    frame, options = data.frame, {"ties": "lottery", "selection_rate": 0.5}
    given = {"sensitive_features": frame["group"], "ids": frame["id"]}
    apart = ThresholdClassifier("score", **options).fit(frame["band"], data.y, **given)
    decisions = apart.predict(frame["band"], **given)
    assert decisions.mean() == pytest.approx(0.5, abs=0.03)
    assert abs(cvs(decisions, data.groups)) < 0.05

    columns = {"score_column": "band", "sensitive": "group", "id_column": "id"}
    within = ThresholdClassifier("score", **options, **columns).fit(frame, data.y)
    np.testing.assert_array_equal(within.predict(frame.reverse())[::-1], decisions)


@LEARNERS
def test_reasons_add_up_to_the_margin(data, learner):
    X = data.frame.select("income", "rating")
    fitted = ThresholdClassifier(learner).fit(X, data.y, **data.s)
    decided = fitted.decide(X, explain=True, **data.s)
    reasons = decided["reasons"].list.eval(pl.element().struct["contribution"]).list.sum()
    total = decided["base_value"] + reasons + decided["bias"]
    np.testing.assert_allclose(total, fitted.decision_function(X, **data.s), atol=1e-9)
    named = {reason["feature"] for own in decided["reasons"].to_list() for reason in own}
    assert named == {"group", *(X.columns if learner == "logistic" else ["score"])}


@LEARNERS
def test_seats_are_filled_in_each_programme(data, learner):
    fitted = ThresholdClassifier(learner).fit(data.numbers, data.y, **data.s)
    given = {"ids": np.arange(1000), **data.s}
    selection = fitted.select(data.numbers, seats=100, **given)
    offered = sorted(map(int, selection.selected))
    assert np.flatnonzero(selection.decisions["decision"]).tolist() == offered
    assert data.frame[offered]["group"].value_counts().sort("group").rows() == [
        ("a", 60),
        ("b", 40),
    ]

    seats = {"clerk": 5, "nurse": 7, "driver": 0, "cook": 1}
    by_job = fitted.select(data.numbers, seats=seats, per=data.frame["job"], **given)
    assert {each.name: len(each.selected) for each in by_job.programmes} == seats


@LEARNERS
def test_a_recalibration_restores_parity_in_a_copy(data, learner):
    fitted = ThresholdClassifier(learner).fit(data.numbers, data.y, **data.s)
    later = applicants(1000, seed=1)
    X = later.select(pl.col("income", "rating") - 1.5 * (pl.col("group") == "b")).to_numpy()
    s = {"sensitive_features": later["group"]}
    renewed = fitted.recalibrate(X, **s)
    assert abs(cvs(renewed.predict(X, **s), **s)) < 0.003 < 0.2 < cvs(fitted.predict(X, **s), **s)
    assert renewed.predict(X, **s).mean() == pytest.approx(fitted.selection_rate_, abs=0.003)
    assert renewed.card_.previous.cvs == pytest.approx(cvs(fitted.predict(X, **s), **s))

    y = (later["repaid"] == "yes").cast(pl.Int8)
    stricter = fitted.recalibrate(X, y, selection_rate=0.2, **s)
    assert stricter.predict(X, **s).mean() == pytest.approx(0.2)
    assert stricter.card_.training.accuracy == stricter.score(X, y, **s)


def test_a_recalibration_refuses_a_rate_that_it_would_ignore(data):
    fitted = ThresholdClassifier().fit(data.numbers, data.y, **data.s)
    with pytest.raises(InputError, match="`selection_rate` must be a number"):
        fitted.recalibrate(data.numbers, data.y, selection_rate="observed", **data.s)


@pytest.mark.parametrize("learner", [LogisticRegression(), "score"])
def test_categorical_is_refused_where_no_feature_is_read(data, learner):
    with pytest.raises(InputError, match="`categorical` does not apply"):
        ThresholdClassifier(learner, categorical="all").fit(data.numbers[:, :1], data.y, **data.s)


def test_a_plain_fit_warns_of_the_gap_that_ties_leave():
    # The groups can take 20% or 50%, and 30% or 90%.
    scores = np.repeat([2.0, 1, 0, 2, 1, 0], [200, 300, 500, 300, 600, 100])
    with pytest.warns(UserWarning, match="Tied scores leave") as caught:
        ThresholdClassifier("score").fit(
            scores, scores > 0, sensitive_features=np.arange(2000) < 1000
        )
    assert "a gap of 0.100" in str(caught[0].message)


def test_monotone_takes_a_position(data):
    tuning = {"trees": 5, "monotone": {1: -1}}
    model = ThresholdClassifier("boosting", learner_options=tuning)
    spec = model.fit(data.numbers, data.y, **data.s).spec_
    assert spec["learner_options"]["monotone"] == {"x1": -1}


def test_reordered_sensitive_columns_are_never_swapped(data):
    first, second = data.numbers[:, 0] > 0, np.arange(len(data.y)) % 2 == 0
    groups = {"first": first, "second": second}
    model = ThresholdClassifier().fit(data.numbers, data.y, sensitive_features=groups)
    reordered = model.predict(data.numbers, sensitive_features={"Second": second, "First": first})
    assert np.array_equal(reordered, model.predict(data.numbers, sensitive_features=groups))
    with pytest.raises(InputError, match="no column 'first'"):
        model.predict(data.numbers, sensitive_features={"second": second, "other": first})


def test_the_public_names_are_listed_before_they_are_loaded():
    assert {"ThresholdClassifier", "cvs"} <= set(dir(fairness))


def test_a_comparison_tries_every_kind_of_learner_on_the_same_rows(data):
    X = data.frame.select("income", "rating")
    estimators = [
        ThresholdClassifier(),
        ThresholdClassifier(tolerance=0.5),
        ThresholdClassifier(LogisticRegression()),
        ThresholdClassifier("score", score_column="rating"),
        fairness.GroupBlindClassifier(),
    ]
    strict, loose, wrapped, given, blind = compare_estimators(estimators, X, data.y, **data.s)
    assert strict.accuracy_lost > loose.accuracy_lost + 0.01
    assert max(abs(each.held_out.cvs) for each in (strict, wrapped, given)) < 0.05
    assert (wrapped.spec["learner"], blind.uses_sensitive_at_decision) == ("classifier", False)
    assert not hasattr(estimators[0], "biases_")
    with pytest.raises(InputError, match="the same `favorable`"):
        compare_estimators([estimators[0], ThresholdClassifier(favorable=0)], X, data.y, **data.s)


def test_a_compared_estimator_equals_its_own_card(data):
    X = data.frame.select("income", "band")
    estimators = [
        fairness.BaselineClassifier(categorical=["band"], directions={0: "higher"}),
        ThresholdClassifier("score", score_column="band"),
    ]
    results = compare_estimators(estimators, X, data.y, **data.s)
    for estimator, result in zip(estimators, results, strict=True):
        card = estimator.fit_with_card(X, data.y, **data.s).card_
        assert (result.held_out, result.warnings) == (card.held_out, card.warnings)
    assert results[0].spec["directions"] == {"income": "higher"}


def test_a_classifier_that_does_not_converge_is_on_the_card(data):
    estimator = ThresholdClassifier(LogisticRegression(max_iter=1))
    with pytest.warns(ConvergenceWarning):
        estimator.fit_with_card(data.frame.select("income", "rating"), data.y, **data.s)
    assert "not_converged" in {notice.code for notice in estimator.card_.warnings}
