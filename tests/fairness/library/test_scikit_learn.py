import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fairness import (
    BaselineClassifier,
    GroupBlindClassifier,
    InputError,
    PrejudiceRemoverClassifier,
    RejectOptionClassifier,
    ThresholdClassifier,
    TwoNaiveBayesClassifier,
    cvs,
)
from tests.support import grouped_estimators as grouped

ESTIMATORS = [
    ThresholdClassifier(),
    ThresholdClassifier("boosting", learner_options={"trees": 10}),
    ThresholdClassifier(LogisticRegression()),
    GroupBlindClassifier(),
    TwoNaiveBayesClassifier(),
    PrejudiceRemoverClassifier(),
    RejectOptionClassifier(tau=0.6),
    BaselineClassifier(),
]

REFUSED_IN_OTHER_WORDS = "Refused, in words other than scikit-learn's."
CHECKS_THAT_CANNOT_APPLY = {
    "check_fit1d": "One-dimensional X is one column, such as a score.",
    "check_supervised_y_2d": "A y of one column is taken with no warning.",
    "check_fit2d_predict1d": REFUSED_IN_OTHER_WORDS,
    "check_complex_data": REFUSED_IN_OTHER_WORDS,
    "check_estimators_empty_data_messages": REFUSED_IN_OTHER_WORDS,
    "check_classifiers_regression_target": REFUSED_IN_OTHER_WORDS,
    "check_n_features_in_after_fitting": REFUSED_IN_OTHER_WORDS,
    "check_classifiers_classes": "Labels such as 'one' and 'two' need `favorable`.",
}


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        BaselineClassifier(favorable=1),
        BaselineClassifier("naive_bayes", favorable=1),
        grouped.Threshold(favorable=1),
        grouped.GroupBlind(favorable=1),
        grouped.GapPenalty(favorable=1),
        grouped.TwoNaiveBayes(favorable=1),
        grouped.PrejudiceRemover(favorable=1),
        grouped.RejectOption(tau=0.6, favorable=1),
    ],
    ids=repr,
)
def test_scikit_learns_estimator_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=CHECKS_THAT_CANNOT_APPLY)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.filterwarnings("ignore:The rule leaves")
def test_an_estimator_keeps_scikit_learns_contract(estimator, data):
    X, y, s = data.numbers, data.y, data.s
    fitted = clone(estimator)
    parameters = repr(fitted.get_params())
    assert fitted.fit(X, y, **s) is fitted
    assert repr(fitted.get_params()) == parameters
    assert (fitted.n_features_in_, fitted.classes_.tolist()) == (2, [0, 1])

    margins, decisions = fitted.decision_function(X, **s), fitted.predict(X, **s)
    np.testing.assert_array_equal(decisions, margins > 0)
    assert fitted.score(X, y, **s) == accuracy_score(y, decisions)
    weights = np.arange(len(y))
    weighted = accuracy_score(y, decisions, sample_weight=weights)
    assert fitted.score(X, y, weights, **s) == pytest.approx(weighted)
    for twin in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X, y, **s)):
        np.testing.assert_array_equal(twin.decision_function(X, **s), margins)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X, **s)


def test_the_decision_function_is_positive_for_the_second_class_whichever_is_favorable(data):
    y = np.where(data.y, "approved", "denied")
    fitted = ThresholdClassifier(favorable="approved").fit(data.X, y, **data.s)
    margins = fitted.decision_function(data.X, **data.s)
    np.testing.assert_array_equal(fitted.predict(data.X, **data.s) == "denied", margins > 0)
    assert roc_auc_score(y, margins) > 0.75


@pytest.mark.parametrize("learner", ["logistic", LogisticRegression()], ids=repr)
def test_a_pipeline_with_sparse_output_routes_the_groups(routing, data, learner):
    steps = (OneHotEncoder(), ["job", "band"]), (StandardScaler(), ["income"])
    encoder = make_column_transformer(*steps, sparse_threshold=1)
    pipeline = make_pipeline(encoder, ThresholdClassifier(learner, calibration="training"))
    X = data.frame.to_pandas()
    decisions = pipeline.fit(X, data.y, **data.s).predict(X, **data.s)
    assert abs(cvs(decisions, data.groups)) < 0.003
    assert pipeline.score(X, data.y, **data.s) == accuracy_score(data.y, decisions) > 0.7
    np.testing.assert_array_equal(pipeline.decision_function(X, **data.s) > 0, decisions)


def test_a_pipeline_passes_the_groups_without_routing_too(data):
    pipeline = make_pipeline(StandardScaler(), ThresholdClassifier(calibration="training"))
    pipeline.fit(data.numbers, data.y, thresholdclassifier__sensitive_features=data.groups)
    assert abs(cvs(pipeline.predict(data.numbers, **data.s), data.groups)) < 0.003


def test_a_grid_search_routes_each_folds_groups(routing, data):
    pipeline = make_pipeline(StandardScaler(), ThresholdClassifier(LogisticRegression()))
    grid = {
        "thresholdclassifier__selection_rate": [0.05, 0.5],
        "thresholdclassifier__learner__C": [2],
    }
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    search.fit(data.numbers, data.y, sensitive_features=data.groups)
    assert search.best_params_["thresholdclassifier__selection_rate"] == 0.5
    decisions = search.best_estimator_.predict(data.numbers, **data.s)
    assert decisions.mean() == pytest.approx(0.5, abs=0.02)


def test_cross_validation_equals_a_loop_over_the_folds(routing, data):
    X, y, groups, folds = data.X.to_pandas(), data.y, data.groups, KFold(3)
    estimator = TwoNaiveBayesClassifier()
    expected = [
        clone(estimator)
        .fit(X.iloc[train], y[train], sensitive_features=groups[train])
        .score(X.iloc[test], y[test], sensitive_features=groups[test])
        for train, test in folds.split(X)
    ]
    routed = cross_validate(estimator, X, y, cv=folds, params={"sensitive_features": groups})
    in_x = TwoNaiveBayesClassifier(sensitive="group")
    named = cross_validate(in_x, X.assign(group=groups), y, cv=folds, scoring="accuracy")
    assert routed["test_score"].tolist() == named["test_score"].tolist() == expected


def test_a_scorer_that_cannot_pass_the_groups_is_told_the_way_out(routing, data):
    search = GridSearchCV(TwoNaiveBayesClassifier(), {}, scoring="accuracy", error_score="raise")
    with pytest.raises(InputError, match="name it in `sensitive`"):
        search.fit(data.numbers, data.y, sensitive_features=data.groups)
