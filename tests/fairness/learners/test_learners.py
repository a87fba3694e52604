"""The logistic, boosting and score learners."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from fairness.learners.design import Design
from fairness.learners.logistic import Logistic, log_loss
from fairness.learners.rows import Marks, Rows
from fairness.learners.solver import minimize
from fairness.learners.svm import squared_hinge
from fairness.methods.options import resolve_options
from fairness.model.task import prepare
from fairness.scorers.additive import Additive, Table
from fairness.serving.frames import decide_frame
from tests.support.applicants import QUICK_TREES, applicants, codes, fit, fit_card, given, task_for

FRAME = applicants(1500)


def sample_of(frame, **task):
    return prepare(frame, task_for({}, **task), resolve_options({})).sample.shuffled(0)


@pytest.mark.parametrize(("rows", "l2"), [(300, 0.01), (6000, 1.0)])
def test_the_solver_agrees_with_scikit_learn(rows, l2):
    frame = applicants(rows).with_columns(town=(pl.col("id").hash() % 400).cast(pl.String))
    sample = sample_of(frame, features=("income", "debt", "job", "town"))
    rows = Design.of(sample.matrix).rows(sample.matrix)
    design = rows.toarray()
    weights = minimize(rows, sample.labels, log_loss, penalties=np.full(design.shape[1], l2))
    peer = LogisticRegression(C=1 / l2, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    expected = peer.fit(design, sample.labels).predict_proba(design)[:, 1]
    assert 1 / (1 + np.exp(-design @ weights)) == pytest.approx(expected, abs=0.002)


def test_the_solver_does_not_end_on_a_step_across_a_hinge():
    """A short step moves a far row a long way, here from no loss to more than the step saved."""
    random = np.random.default_rng(117)
    skewed, merit = random.lognormal(0, 2, (3, 300)), random.normal(size=300)
    numbers = np.vstack([np.ones(300), merit, skewed / skewed.std(axis=1, keepdims=True)])
    rows, labels = Rows.of(numbers, np.arange(5), [], 5), merit > 0
    ours = minimize(rows, labels, squared_hinge, penalties=np.ones(5))
    peer = LinearSVC(fit_intercept=False, dual=False, tol=1e-10).fit(numbers.T, labels).coef_[0]
    found, least = (squared_hinge(w @ numbers, labels)[0] + w @ w / 2 for w in (ours, peer))
    assert found == pytest.approx(least, abs=0.002)


def test_bundled_rows_multiply_as_the_matrix_written_out_by_hand():
    random, count = np.random.default_rng(0), 3000
    numbers, widths = random.normal(size=(2, count)), (3, 4, 2, 200)
    codes = [random.integers(width, size=count) for width in widths]
    columns = [np.arange(3), np.arange(4, 8), np.array([-1, 9]), np.arange(10, 210)]
    rows = Rows.of(numbers, np.array([3, 8]), list(map(Marks, codes, columns)), 210)
    first, second, flag, wide = (np.eye(w)[own] for w, own in zip(widths, codes, strict=True))
    expected = np.column_stack([first, numbers[0], second, numbers[1], flag[:, 1], wide])
    assert len(rows.cells) == 2
    for kept in (np.arange(210), np.array([1, 8, 9, 50])):
        own, dense = rows.only(kept)[np.arange(0, count, 2)], expected[::2, kept]
        weights, values = random.normal(size=len(kept)), random.normal(size=len(own))
        assert (own.toarray() == dense).all()
        assert own @ weights == pytest.approx(dense @ weights)
        assert values @ own.squared() == pytest.approx(values @ dense**2)


@pytest.mark.parametrize("l2", [1e-6, 0.1, 1.0])
@pytest.mark.parametrize("large", [100, 20_000], ids=["with its Hessian", "with its weights"])
def test_a_fold_remembers_nothing_of_the_fold_before(l2, large, monkeypatch):
    monkeypatch.setattr("fairness.learners.solver.WARM_START_ROWS", large)
    # With a town for every two rows, an earlier fold has learned the rows held out by heart.
    frame = applicants(400).with_columns(town=(pl.col("id").hash() % 200).cast(pl.String))
    # And one fold lacks the only row with a windfall, and so the unit that its weight was in.
    frame = frame.with_columns(windfall=(pl.int_range(400) == 1) * 1e6)
    sample = sample_of(frame, features=("income", "job", "town", "windfall"))
    learner = Logistic(l2=l2)
    in_turn = learner.for_folds(seed=0)
    for train, test in sample.folds():
        seen, unseen = sample.take(train), sample.take(test)
        resumed, fresh = (
            expit(scorer.scores(unseen.matrix, unseen.groups))
            for scorer in (in_turn(seen), learner.fit(seen, seed=0))
        )
        assert resumed == pytest.approx(fresh, abs=0.01)


def test_each_group_gets_its_own_weights():
    opposite = pl.when(group="b").then(-pl.col("income")).otherwise("income")
    _, card = fit_card(FRAME.with_columns(income=opposite))
    assert card.held_out.accuracy > fit_card(FRAME)[1].held_out.accuracy - 0.02


def test_the_mean_of_scorers_gives_the_mean_of_their_scores():
    sample = sample_of(FRAME)
    scorers = [Logistic().fit(sample.take(train), seed=0) for train, _ in sample.folds()]
    each = [scorer.scores(sample.matrix, sample.groups) for scorer in scorers]
    mean = Additive.mean(scorers)
    assert mean.scores(sample.matrix, sample.groups) == pytest.approx(np.mean(each, axis=0))
    bases = [scorer.explain(sample.matrix, sample.groups)[0] for scorer in scorers]
    assert mean.explain(sample.matrix, sample.groups)[0] == pytest.approx(np.mean(bases, axis=0))


def test_tables_with_different_bins_have_a_mean():
    first = Table(np.array([[9.0, 1, 2]]), edges=np.array([0.0]))
    second = Table(np.array([[7.0, 10, 20, 30]]), edges=np.array([-1.0, 1]))
    mean, _ = Table.mean([first, second])
    numbers, expected = [np.nan, -1, 0, 1, 2], [8, 5.5, 10.5, 11, 16]
    assert mean.values(np.array(numbers), np.zeros(5, dtype=int)).tolist() == expected
    assert list(map(mean.reader(0), numbers)) == expected


def test_a_larger_l2_shrinks_the_scores():
    def spread(l2):
        return decide_frame(fit(FRAME, {"learner_options": {"l2": l2}}), FRAME)["score"].std()

    assert spread(1000) < spread(1) / 2


@pytest.mark.parametrize("method", ["thresholds", "group_blind"])
def test_a_monotone_feature_moves_the_served_score_one_way(method):
    settings = {"trees": 20, "min_leaf_rows": 2, "learning_rate": 0.3}
    sweep = (
        FRAME.head(10)
        .drop("income")
        .join(
            pl.DataFrame({"income": np.linspace(-3, 3, 40)}),
            how="cross",
            maintain_order="left_right",
        )
    )

    def steps(**more):
        options = {"method": method, "learner": "boosting", "learner_options": settings | more}
        scores = decide_frame(fit(FRAME, options), sweep)["score"].to_numpy()
        return np.diff(scores.reshape(10, 40))

    assert steps().min() < 0
    assert steps(monotone={"income": 1}).min() >= 0


@pytest.mark.parametrize(
    "change",
    [{"trees": 5}, {"leaves": 2}, {"learning_rate": 0.5}, {"min_leaf_rows": 300}, {"l2": 99}],
)
def test_every_boosting_option_has_an_effect(change):
    def scores(settings):
        options = {"method": "baseline", "learner": "boosting", "learner_options": settings}
        return decide_frame(fit(FRAME, options), FRAME)["score"]

    usual = QUICK_TREES["learner_options"]
    assert not scores(usual | change).equals(scores(usual))


def test_a_given_score_is_served_as_it_is():
    decided = decide_frame(fit(FRAME, given("rating")), FRAME)
    assert decided["score"].equals(FRAME["rating"])
    assert decided["probability"].is_null().all()


def test_a_risk_score_is_reversed_with_a_warning():
    frame = FRAME.with_columns(risk=-pl.col("rating"))
    model, card = fit_card(frame, given("risk"))
    assert "score_reversed" in codes(card)
    expected = decide_frame(fit(FRAME, given("rating")), FRAME)["favorable"]
    assert decide_frame(model, frame)["favorable"].equals(expected)


def test_a_row_with_no_score_is_left_out_of_a_fit_and_refused_a_decision():
    model, card = fit_card(FRAME, given("debt"))
    assert card.rows.left_out == {"missing_score": FRAME["debt"].null_count()}
    assert decide_frame(model, FRAME)["error"].is_not_null().equals(FRAME["debt"].is_null())
