"""Minimizes a convex loss of linear scores plus a ridge penalty.

One-hot columns are so collinear that plain L-BFGS needs hundreds of passes over the rows.
Started from an estimate of the Hessian, it needs about ten, whatever the number of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from fairness.core.arrays import BLOCK_ROWS, Bools, Floats
from fairness.core.convergence import report_unconverged
from fairness.learners.gap_loss import GapLoss

# Scores and labels -> the summed loss, and each row's first and second derivative.
Loss = Callable[[Floats, Any], tuple[float, Floats, Floats]]

# A step is not worth taking if it would lower the summed loss by less than this. Moving the
# weights by one standard error changes a log-likelihood by 0.5.
TOLERANCE = 1e-4
MAX_STEPS = 300
# With more rows than this, the search starts from the solution for an eighth of them.
WARM_START_ROWS = 40_000
# The Hessian is estimated from this share of the rows, but no fewer than this many.
HESSIAN_SHARE, HESSIAN_ROWS = 0.02, 4000
# It is kept whole for this many columns, and as a diagonal for the others.
HESSIAN_COLUMNS = 300
# It is estimated again at these steps, since it changes most at first.
HESSIAN_STEPS = frozenset({0, 2, 5, 10, 20, 40, 80, 160})
# A search that ends this far above the minimum, by its own estimate, has not converged.
UNCONVERGED = 0.01
# Weights change sides all at once for this many rounds, and then singly, which cannot cycle.
BOLD_ROUNDS, MAX_ROUNDS = 8, 200
_SEARCH = "the linear weights"


@dataclass(frozen=True)
class _Point:
    weights: Floats
    value: float
    gradient: Floats
    curvatures: Floats  # per row


def minimize(
    rows: csr_array, labels: Bools, loss: Loss, *, penalties: Floats, prior: Floats | None = None
) -> Floats:
    """Return the weights w that minimize `loss(rows @ w) + sum(penalties * (w - prior)**2) / 2`.

    `rows` must be in random order, and `penalties` positive.
    """
    center = np.zeros(rows.shape[1]) if prior is None else prior
    weights, fall_left = _descend(rows, labels, loss, penalties, center)
    if not fall_left < UNCONVERGED:
        report_unconverged(_SEARCH)
    return weights


def minimize_with_signs(
    rows: csr_array,
    labels: Bools,
    loss: Loss,
    signs: Floats,
    *,
    penalties: Floats,
    prior: Floats | None = None,
) -> Floats:
    """`minimize`, subject to `signs * w >= 0`, by principal pivoting.

    A weight on the wrong side is held at 0, and let go again if the loss pulls it the right way.
    """
    center = np.zeros(rows.shape[1]) if prior is None else prior
    held = np.zeros(len(signs), dtype=bool)
    for round_ in range(MAX_ROUNDS):
        weights, free = np.zeros(len(signs)), np.flatnonzero(~held)
        own = rows[:, free] if held.any() else rows
        weights[free] = minimize(own, labels, loss, penalties=penalties[free], prior=center[free])
        wrong = signs * weights < 0
        if held.any():
            _, slopes, curvatures = _in_blocks(loss, rows @ weights, labels)
            gradient = slopes @ rows + penalties * (weights - center)
            falls = gradient**2 / (2 * (curvatures @ rows.power(2) + penalties))
            wrong |= held & (signs * gradient < 0) & (falls > 2 * TOLERANCE)
        if not wrong.any():
            return weights
        held[np.flatnonzero(wrong)[: None if round_ < BOLD_ROUNDS else 1]] ^= True
    report_unconverged(_SEARCH)
    return np.where(signs * weights < 0, 0.0, weights)


def _descend(
    rows: csr_array, labels: Bools, loss: Loss, penalties: Floats, center: Floats
) -> tuple[Floats, float]:
    """The weights, and how much further the last step promised to lower the loss."""
    columns = rows.T

    def evaluate(weights: Floats) -> _Point:
        value, slopes, curvatures = _in_blocks(loss, rows @ weights, labels)
        pull = penalties * (weights - center)
        return _Point(
            weights,
            value + float(pull @ (weights - center)) / 2,
            columns @ slopes + pull,
            curvatures,
        )

    squares = csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape).T
    start = center
    if rows.shape[0] > WARM_START_ROWS:
        head = slice(rows.shape[0] // 8)
        start, _ = _descend(rows[head], labels[head], loss, penalties, center)
    point = evaluate(start)
    history: list[tuple[Floats, Floats]] = []
    for step in range(MAX_STEPS):
        if step in HESSIAN_STEPS:
            diagonal = squares @ point.curvatures + penalties
            solve = _hessian_solver(rows, point.curvatures, diagonal, penalties)
            history.clear()
        direction = -_apply_inverse(point.gradient, history, solve)
        if (fall_left := -float(point.gradient @ direction) / 2) < TOLERANCE:
            break
        moved = _line_search(evaluate, point, direction)
        if moved is None:
            break
        history.append((moved.weights - point.weights, moved.gradient - point.gradient))
        point = moved
    return point.weights, fall_left


def _in_blocks(loss: Loss, scores: Floats, labels: Bools) -> tuple[float, Floats, Floats]:
    """`loss`, a block at a time: its temporary arrays then stay in the processor's cache."""
    if isinstance(loss, GapLoss):  # a gap is no sum over rows
        return loss(scores, labels)  # type: ignore[arg-type]
    total, slopes, curvatures = 0.0, np.empty_like(scores), np.empty_like(scores)
    for first in range(0, len(scores), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        value, slopes[block], curvatures[block] = loss(scores[block], labels[block])
        total += value
    return total, slopes, curvatures


def _hessian_solver(
    rows: csr_array, curvatures: Floats, diagonal: Floats, penalties: Floats
) -> Callable[[Floats], Floats]:
    """Divide by a Hessian with the exact `diagonal`, and the correlations of the first rows."""
    dense = np.sort(np.argsort(penalties - diagonal, kind="stable")[:HESSIAN_COLUMNS])
    first = slice(max(HESSIAN_ROWS, int(HESSIAN_SHARE * rows.shape[0])))
    part = rows[first] if rows.shape[0] > HESSIAN_ROWS else rows
    head = (part[:, dense] if len(dense) < len(diagonal) else part).toarray()
    head *= np.sqrt(curvatures[first] * (rows.shape[0] / len(head)))[:, None]
    hessian = head.T @ head
    # Where the first rows hold too little of a column, the rest of it counts as uncorrelated.
    floor = hessian.diagonal() * (1 + 1e-9) + penalties[dense]
    thin = floor < diagonal[dense] / 2
    np.fill_diagonal(hessian, np.where(thin, diagonal[dense], floor))
    factor = cho_factor(hessian, check_finite=False)

    def solve(vector: Floats) -> Floats:
        solved = vector / diagonal
        solved[dense] = cho_solve(factor, vector[dense], check_finite=False)
        return solved

    return solve


def _apply_inverse(
    vector: Floats, history: list[tuple[Floats, Floats]], solve: Callable[[Floats], Floats]
) -> Floats:
    """The two loops of L-BFGS, around `solve`."""
    shares = []
    for move, change in reversed(history):
        shares.append(move @ vector / (move @ change))
        vector = vector - shares[-1] * change
    vector = solve(vector)
    for move, change in history:
        vector = vector + (shares.pop() - change @ vector / (move @ change)) * move
    return vector


def _line_search(
    evaluate: Callable[[Floats], _Point], start: _Point, direction: Floats
) -> _Point | None:
    """Shorten the step until the loss falls enough. None if rounding hides any fall."""
    slope = start.gradient @ direction
    for length in 0.25 ** np.arange(20):
        point = evaluate(start.weights + length * direction)
        if point.value < start.value + 1e-4 * length * slope and point.gradient @ direction > slope:
            return point
    return None
