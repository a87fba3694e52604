import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import LinearSVC

from fairness.learners.svm import squared_hinge
from fairness.serving.frames import decide_frame
from tests.support.applicants import applicants, fit

FRAME = applicants(1500).with_columns(pl.col("band").cast(pl.Int8).cast(pl.String))
CATEGORIES = ("job", "band")
LABELS = (FRAME["repaid"] == "yes").to_numpy()
CODES = OrdinalEncoder().fit_transform(FRAME.select(CATEGORIES).to_numpy())
NAIVE_BAYES = {"method": "baseline", "learner": "naive_bayes"}


def scikit_learn_probabilities(rows):
    peer = CategoricalNB(alpha=1, min_categories=CODES.max(axis=0).astype(int) + 1)
    return peer.fit(CODES[rows], LABELS[rows]).predict_proba(CODES[rows])[:, 1]


def test_naive_bayes_equals_scikit_learns():
    decided = decide_frame(fit(FRAME, NAIVE_BAYES, features=CATEGORIES), FRAME)
    expected = scikit_learn_probabilities(slice(None))
    np.testing.assert_allclose(decided["probability"], expected, rtol=1e-10)
    np.testing.assert_array_equal(decided["favorable"], expected >= 0.5)


def test_each_groups_naive_bayes_equals_scikit_learns_on_its_rows():
    model = fit(FRAME, {"method": "two_naive_bayes"}, features=CATEGORIES)
    probabilities = decide_frame(model, FRAME)["probability"].to_numpy()
    for group in "ab":
        rows = (FRAME["group"] == group).to_numpy()
        np.testing.assert_allclose(
            probabilities[rows], scikit_learn_probabilities(rows), rtol=1e-10
        )


def test_naive_bayes_cuts_a_number_at_its_deciles():
    deciles = FRAME.with_columns(((pl.col("income").rank() - 1) // 150).cast(pl.String))
    found, expected = (
        decide_frame(fit(frame, NAIVE_BAYES, features=("income",)), frame)["score"]
        for frame in (FRAME, deciles)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("common", [0.0, 5.0, 100.0])
def test_naive_bayes_gives_a_common_value_its_own_bin(common):
    others = np.linspace(1, 9, 40)
    frame = applicants(1000).with_columns(amount=np.append(others, np.full(960, common)))
    frame = frame.with_columns(
        repaid=pl.when(amount=common).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    decided = decide_frame(fit(frame, NAIVE_BAYES, features=("amount",)), frame)
    assert decided["favorable"].to_list() == [False] * 40 + [True] * 960


def test_a_value_that_naive_bayes_never_saw_is_no_evidence():
    model = fit(FRAME, NAIVE_BAYES, features=("job",))
    decided = decide_frame(model, pl.DataFrame({"job": ["pilot"]}))
    np.testing.assert_allclose(decided["probability"], LABELS.mean())


def test_the_svm_equals_scikit_learns():
    options = {"method": "baseline", "learner": "svm", "learner_options": {"l2": 4}}
    decided = decide_frame(fit(FRAME, options, features=CATEGORIES), FRAME)
    X = OneHotEncoder().fit_transform(CODES)
    # Scaling the intercept leaves it nearly unpenalized, as it is here.
    peer = LinearSVC(C=1 / 4, intercept_scaling=20, tol=1e-10, dual=False).fit(X, LABELS)
    np.testing.assert_allclose(decided["score"], peer.decision_function(X), atol=2e-3)
    assert decided["probability"].is_null().all()


def test_the_squared_hinges_derivatives_match_finite_differences():
    scores, labels = np.array([-2.0, -0.3, 0.4, 1.7, 0.2]), np.array([1, 0, 1, 1, 0], dtype=bool)
    _, slopes, curvatures = squared_hinge(scores, labels)
    for row, step in enumerate(np.eye(5) * 1e-6):
        up, down = squared_hinge(scores + step, labels), squared_hinge(scores - step, labels)
        assert (up[0] - down[0]) / 2e-6 == pytest.approx(slopes[row], abs=1e-6)
        assert (up[1] - down[1])[row] / 2e-6 == pytest.approx(curvatures[row], abs=1e-6)
