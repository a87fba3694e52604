"""Minimizes the prejudice remover's objective. A remover's fit is weights and a bias per group."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize
from scipy.linalg import cholesky, solve_triangular

from fairness.core.arrays import Floats, Ints
from fairness.core.convergence import report_unconverged
from fairness.learners.logistic import log_loss
from fairness.learners.rows import Rows
from fairness.learners.sketch import Sketch
from fairness.learners.solver import minimize_with_signs
from fairness.methods.prejudice_remover.intercepts import best_shifts
from fairness.methods.prejudice_remover.objective import Objective, shifted

# For PR-AI, a short descent on a soft stand-in for the hard decision. A sharper or longer one
# lowers the objective by some 2% more, but does so by nudging single training rows over the cut:
# on census data, that tripled the gap among new applicants.
ACTUAL_TEMPERATURE, ACTUAL_STEPS = 0.5, 20
MODEL_BASED_STEPS = 500
# A descent ends when a step lowers the objective by less than this share.
TOLERANCE = 1e-8


def fit_plain(objective: Objective) -> Floats:
    """The weights of each group's own logistic regression: the minimum where eta is 0."""
    weights = np.zeros((len(objective.rows), len(objective.penalties)))
    for group in np.flatnonzero([known.any() for known in objective.labelled]):
        known = np.flatnonzero(objective.labelled[group])
        rows, labels = objective.rows[group][known], objective.labels[group][known]
        weights[group] = minimize_with_signs(
            rows, labels, log_loss, objective.signs, penalties=objective.penalties
        )
    return weights


def fit_model_based(objective: Objective) -> tuple[Floats, Floats]:
    plain = fit_plain(objective)
    weights, converged = _descend(objective, plain, temperature=1.0, steps=MODEL_BASED_STEPS)
    if not converged:
        report_unconverged("the prejudice remover's weights")
    return weights, np.zeros(len(weights))


def fit_actual(objective: Objective) -> tuple[Floats, Floats]:
    """Smoothing alone leaves a gap in the hard decisions, which the search over intercepts closes.

    Of the weights before and after each of the two, the lowest true objective wins.
    """
    plain = fit_plain(objective)
    smoothed, _ = _descend(objective, plain, temperature=ACTUAL_TEMPERATURE, steps=ACTUAL_STEPS)
    fits = [
        (weights, shifts)
        for weights in (plain, smoothed)
        for shifts in (np.zeros(len(weights)), best_shifts(objective, weights))
    ]
    return min(fits, key=lambda fit: objective.actual(shifted(*fit)))


@dataclass(frozen=True)
class _Basis:
    """Coordinates in which one group's logistic loss curves alike in every direction.

    One-hot columns are so collinear that L-BFGS needs five times the steps without them.
    """

    scales: Floats  # (width,)
    heaviest: Ints  # the columns whose correlations are undone too
    unmix: Floats  # (heaviest, heaviest)

    @classmethod
    def of(cls, rows: Rows, curvatures: Floats, penalties: Floats, signs: Floats) -> Self:
        sketch = Sketch.of(rows, curvatures, penalties)
        # A weight with a sign is only scaled, so that its bound stays a bound on one coordinate.
        free = signs[sketch.columns] == 0
        hessian = sketch.hessian(curvatures)[np.ix_(free, free)]
        unmix = solve_triangular(cholesky(hessian), np.eye(len(hessian)))
        return cls(sketch.diagonal**-0.5, sketch.columns[free], unmix)

    def apply(self, vector: Floats, *, transposed: bool) -> Floats:
        result = vector * self.scales
        result[self.heaviest] = (self.unmix.T if transposed else self.unmix) @ vector[self.heaviest]
        return result


def _descend(
    objective: Objective, start: Floats, *, temperature: float, steps: int
) -> tuple[Floats, bool]:
    """The weights, and whether the descent converged."""
    signs = objective.signs
    bases = [
        _Basis.of(
            objective.rows[group], objective.loss(group, scores)[2], objective.penalties, signs
        )
        for group, scores in enumerate(objective.scores(start))
    ]

    def apply(vectors: Floats, *, transposed: bool = False) -> Floats:
        pairs = zip(bases, vectors.reshape(start.shape), strict=True)
        return np.array([basis.apply(vector, transposed=transposed) for basis, vector in pairs])

    def evaluate(move: Floats) -> tuple[float, Floats]:
        value, gradient = objective.smoothed(start + apply(move), temperature)
        return value, apply(gradient, transposed=True).ravel()

    limits = {"maxiter": steps, "ftol": TOLERANCE, "maxcor": 20}
    zeros = -start / [basis.scales for basis in bases]
    bounds = optimize.Bounds(
        np.where(signs > 0, zeros, -np.inf).ravel(), np.where(signs < 0, zeros, np.inf).ravel()
    )
    found = optimize.minimize(
        evaluate, np.zeros(start.size), jac=True, method="L-BFGS-B", bounds=bounds, options=limits
    )
    weights = start + apply(found.x)
    # Rounding can leave a weight just past its bound.
    return np.where(signs * weights < 0, 0.0, weights), bool(found.success)
