"""Minimizes a convex loss of linear scores plus a ridge penalty.

One-hot columns are so collinear that plain L-BFGS needs hundreds of passes over the rows.
Steered by an estimate of the Hessian, it needs about five, whatever the number of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairness.core.arrays import Bools, Floats
from fairness.core.convergence import report_unconverged
from fairness.learners.gap_loss import GapLoss
from fairness.learners.rows import Rows
from fairness.learners.sketch import Sketch

# Scores and labels -> the summed loss, and each row's first and second derivative.
Loss = Callable[[Floats, Any], tuple[float, Floats, Floats]]

# A step is not worth taking if it would lower the summed loss by less than this. Moving the
# weights by one standard error changes a log-likelihood by 0.5.
TOLERANCE = 1e-4
MAX_STEPS = 300
# With more rows than this, the search starts from a rough solution for an eighth of them.
WARM_START_ROWS, ROUGH_TOLERANCE = 20_000, 30.0
# Rows to estimate the Hessian from are drawn at the start, and again at these steps.
SKETCH_STEPS = frozenset({5, 10, 20, 40, 80, 160})
# Early on it is estimated again from the same rows, if a step left this share of the way to go.
# Where rows are many, that costs less than a pass over them.
SLOW_STEP, SLOW_STEP_IF_LARGE, EARLY_STEPS = 0.15, 0.03, 5
# A search that ends this far above the minimum, by its own estimate, has not converged.
UNCONVERGED = 0.01
# Where the loss is flat, a step that promises little can still be long enough to overshoot.
SHORT_STEP = 0.1
# Weights change sides all at once for this many rounds, and then singly, which cannot cycle.
BOLD_ROUNDS, MAX_ROUNDS = 8, 200
_SEARCH = "the linear weights"


@dataclass
class Trail:
    """What a search leaves to the next on much the same rows. It only saves time."""

    weights: Floats | None = None
    solve: Callable[[Floats], Floats] | None = None  # divides by the Hessian there
    diagonal: Floats | float = 0.0  # of that Hessian


@dataclass(frozen=True)
class _Point:
    weights: Floats
    value: float
    gradient: Floats
    curvatures: Floats  # per row


@dataclass(frozen=True)
class _Problem:
    rows: Rows
    labels: Bools
    loss: Loss
    penalties: Floats
    center: Floats

    def at(self, weights: Floats) -> _Point:
        gradient = self.penalties * (weights - self.center)
        value, curvatures = float(gradient @ (weights - self.center)) / 2, np.empty(len(self.rows))
        # A gap is no sum over rows.
        blocks = [(slice(None), self.rows)] if isinstance(self.loss, GapLoss) else self.rows.blocks
        for span, rows in blocks:
            part, slopes, curvatures[span] = self.loss(rows @ weights, self.labels[span])
            value += part
            gradient += slopes @ rows
        return _Point(weights, value, gradient, curvatures)


def minimize(
    rows: Rows,
    labels: Bools,
    loss: Loss,
    *,
    penalties: Floats,
    prior: Floats | None = None,
    trail: Trail | None = None,
) -> Floats:
    """Return the weights w that minimize `loss(rows @ w) + sum(penalties * (w - prior)**2) / 2`.

    `rows` must be in random order, and `penalties` positive.
    """
    center = np.zeros(len(penalties)) if prior is None else prior
    problem, trail = _Problem(rows, labels, loss, penalties, center), trail or Trail()
    weights, fall_left = _descend(problem, trail, TOLERANCE)
    trail.weights = weights
    if not fall_left < UNCONVERGED:
        report_unconverged(_SEARCH)
    return weights


def minimize_with_signs(
    rows: Rows,
    labels: Bools,
    loss: Loss,
    signs: Floats,
    *,
    penalties: Floats,
    prior: Floats | None = None,
    trail: Trail | None = None,
) -> Floats:
    """`minimize`, subject to `signs * w >= 0`, by principal pivoting.

    A weight on the wrong side is held at 0, and let go again if the loss pulls it the right way.
    """
    center = np.zeros(len(signs)) if prior is None else prior
    held = np.zeros(len(signs), dtype=bool)
    for round_ in range(MAX_ROUNDS):
        weights, free = np.zeros(len(signs)), np.flatnonzero(~held)
        weights[free] = minimize(
            rows.only(free),
            labels,
            loss,
            penalties=penalties[free],
            prior=center[free],
            trail=None if held.any() else trail,
        )
        wrong = signs * weights < 0
        if held.any():
            point = _Problem(rows, labels, loss, penalties, center).at(weights)
            falls = point.gradient**2 / (2 * (rows.column_curvatures(point.curvatures) + penalties))
            wrong |= held & (signs * point.gradient < 0) & (falls > 2 * TOLERANCE)
        if not wrong.any():
            return weights
        held[np.flatnonzero(wrong)[: None if round_ < BOLD_ROUNDS else 1]] ^= True
    report_unconverged(_SEARCH)
    return np.where(signs * weights < 0, 0.0, weights)


def _descend(problem: _Problem, trail: Trail, tolerance: float) -> tuple[Floats, float]:
    """The weights, and how much further the last step promised to lower the loss."""
    rows, start, is_large = problem.rows, trail.weights, len(problem.rows) > WARM_START_ROWS
    if start is None and is_large:
        head = slice(len(rows) // 8)
        rough = replace(problem, rows=rows[head], labels=problem.labels[head])
        start, _ = _descend(rough, Trail(), ROUGH_TOLERANCE)
    point = problem.at(problem.center if start is None else start)
    history: list[tuple[Floats, Floats]] = []
    fall_left, share_left = 0.0, 1.0
    sketch, solve, slow = None, None, SLOW_STEP_IF_LARGE if is_large else SLOW_STEP
    if trail.solve and is_large:
        # Where a column has lost its rows, the old Hessian would make a long way look short.
        diagonal = rows.column_curvatures(point.curvatures) + problem.penalties
        solve = trail.solve if (trail.diagonal < 2 * diagonal).all() else None
    for step in range(MAX_STEPS):
        is_slow = sketch is not None and step < EARLY_STEPS and share_left > slow
        if solve is None or is_slow or step in SKETCH_STEPS:
            if sketch is None or step in SKETCH_STEPS:
                sketch = Sketch.of(rows, point.curvatures, problem.penalties)
            solve = sketch.solver(point.curvatures)
            trail.solve, trail.diagonal = solve, sketch.diagonal
            history.clear()
        direction = -_apply_inverse(point.gradient, history, solve)
        before, fall_left = fall_left, -float(point.gradient @ direction) / 2
        share_left = min(fall_left / before, 1.0) if step else float(start is None)
        if fall_left < tolerance:
            break
        # A short step needs no pass over the rows to check it, if at this pace it is the last.
        # But a row without curvature, past a hinge, gives no sign of what the step would cost it.
        is_short = fall_left < UNCONVERGED and np.abs(direction).max(initial=0) < SHORT_STEP
        if step and is_short and fall_left * share_left < tolerance and point.curvatures.all():
            return point.weights + direction, fall_left
        moved = _line_search(problem.at, point, direction)
        if moved is None:
            break
        history.append((moved.weights - point.weights, moved.gradient - point.gradient))
        point = moved
    return point.weights, fall_left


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
