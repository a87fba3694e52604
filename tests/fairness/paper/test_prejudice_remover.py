from itertools import product

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit
from sklearn.metrics import log_loss, mutual_info_score

from fairness.learners.design import Design
from fairness.methods.options import resolve_options
from fairness.methods.prejudice_remover.descent import fit_actual, fit_model_based, fit_plain
from fairness.methods.prejudice_remover.intercepts import best_shifts
from fairness.methods.prejudice_remover.objective import Objective, shifted
from fairness.model.task import prepare
from fairness.serving.frames import decide_frame
from tests.support.applicants import applicants, fit, gap, task_for
from tests.support.marks import warns_of_nothing

THREE_GROUPS = {"a": 3, "b": 2, "c": 1}


def objective_for(rows, eta, *, seed=0, shares=THREE_GROUPS):
    frame = applicants(rows, seed=seed, shares=shares)
    sample = prepare(frame, task_for({}), resolve_options({})).sample
    return Objective.of(Design.of(sample.matrix), sample, eta=eta, l2=2.0)


def random_weights(objective):
    return np.random.default_rng(0).normal(size=(len(objective.rows), len(objective.penalties)))


def test_the_objective_is_log_loss_plus_mutual_information_plus_a_ridge():
    objective = objective_for(300, eta=7)
    weights = random_weights(objective)
    scores, groups = np.concatenate(objective.scores(weights)), np.repeat(range(3), objective.sizes)
    expected = (
        log_loss(np.concatenate(objective.labels), expit(scores), normalize=False)
        + 7 * 300 * mutual_info_score(scores >= 0, groups)
        + (objective.penalties * weights**2).sum() / 2
    )
    assert objective.actual(weights) == pytest.approx(expected)
    assert objective.smoothed(weights, 1e-7)[0] == pytest.approx(expected)


@pytest.mark.parametrize("temperature", [1, 0.5])
def test_the_gradient_matches_finite_differences(temperature):
    objective = objective_for(300, eta=30)
    weights = random_weights(objective)

    def value(flat):
        return objective.smoothed(flat.reshape(weights.shape), temperature)[0]

    expected = optimize.approx_fprime(weights.ravel(), value, 1e-7)
    gradient = objective.smoothed(weights, temperature)[1].ravel()
    np.testing.assert_allclose(gradient, expected, atol=1e-3)


def test_the_model_based_fit_is_as_low_as_conjugate_gradients_go():
    objective = objective_for(600, eta=30)
    weights, biases = fit_model_based(objective)

    def value(flat):
        found, gradient = objective.smoothed(flat.reshape(weights.shape), 1)
        return found, gradient.ravel()

    peer = optimize.minimize(value, fit_plain(objective).ravel(), jac=True, method="CG")
    assert objective.smoothed(weights, 1)[0] == pytest.approx(peer.fun, abs=1e-3)
    assert not biases.any()


@pytest.mark.parametrize(
    ("rows", "shares"), [(24, THREE_GROUPS), (80, {"a": 7, "b": 1})], ids=["three", "two"]
)
@pytest.mark.parametrize(("eta", "seed"), [(0, 0), (1, 1), (30, 2), (1e4, 3)])
def test_the_search_over_intercepts_equals_brute_force(rows, shares, eta, seed):
    objective = objective_for(rows, eta, seed=seed, shares=shares)
    weights = fit_plain(objective)
    objective.penalties[0] = 0

    def every_shift(scores):
        scores = np.unique(scores)
        beyond = max(np.ptp(scores), np.abs(scores).max(), 1)
        return -np.concatenate(
            [(scores[1:] + scores[:-1]) / 2, scores[[0, -1]] + [-beyond, beyond]]
        )

    every = product(*map(every_shift, objective.scores(weights)))
    lowest = min(objective.actual(shifted(weights, shifts)) for shifts in every)
    found = objective.actual(shifted(weights, best_shifts(objective, weights)))
    assert found == pytest.approx(lowest)


def test_the_descent_finds_more_than_the_intercepts_alone():
    objective = objective_for(3000, eta=1e4, shares={"a": 1, "b": 1})
    plain = fit_plain(objective)
    intercepts_alone = objective.actual(shifted(plain, best_shifts(objective, plain)))
    assert objective.actual(shifted(*fit_actual(objective))) < intercepts_alone - 1


def test_eta_trades_the_gap_away_for_any_number_of_groups():
    frame = applicants(3000, shares=THREE_GROUPS)
    gaps = [
        gap(fit(frame, {"method": "prejudice_remover", "eta": eta}), frame) for eta in (0, 3, 1e4)
    ]
    assert gaps[0] > 0.25 > gaps[1] > 0.01 > gaps[2]


@warns_of_nothing
@pytest.mark.parametrize("independence", ["actual", "model_based"])
@pytest.mark.parametrize(("eta", "l2"), [(1e12, 1e-12), (1e12, 1e12), (0, 1e-300)])
def test_extreme_weights_give_finite_scores(independence, eta, l2):
    options = {"independence": independence, "eta": eta, "learner_options": {"l2": l2}}
    frame = applicants(200)
    decided = decide_frame(fit(frame, {"method": "prejudice_remover", **options}), frame)
    assert (decided["score"] + decided["bias"]).is_finite().all()
