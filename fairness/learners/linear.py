"""Linear scores per group that share what the groups have in common."""

from typing import TYPE_CHECKING

import numpy as np

from fairness.data.sample import Sample
from fairness.learners.design import Design
from fairness.scorers.additive import Additive

if TYPE_CHECKING:
    from fairness.learners.solver import Loss

# Enough to keep the intercept of a group with one label finite, and no more.
INTERCEPT_PENALTY = 0.01
# A smaller group has only an intercept of its own.
MIN_ROWS_FOR_OWN_WEIGHTS = 100
# Groups differ less from each other than weights do from 0, so differences cost this much more.
DIFFERENCE_PENALTY = 10


def fit_linear(sample: Sample, loss: "Loss", *, l2: float, has_probability: bool) -> Additive:
    """Fit common weights with an intercept per group, then each group's own, held near those."""
    from fairness.learners.solver import minimize_with_signs

    design = Design.of(sample.matrix, intercepts=sample.group_count)
    penalties = np.full(design.width, l2)
    penalties[: design.intercepts] = INTERCEPT_PENALTY
    rows = design.rows(sample.matrix, sample.groups)
    common = minimize_with_signs(rows, sample.labels, loss, design.signs, penalties=penalties)

    weights = np.tile(common, (sample.group_count, 1))
    penalties[design.intercepts :] *= DIFFERENCE_PENALTY
    for group, own in enumerate(sample.group_rows):
        if MIN_ROWS_FOR_OWN_WEIGHTS <= len(own) < len(sample):
            weights[group] = minimize_with_signs(
                rows[own], sample.labels[own], loss, design.signs, penalties=penalties, prior=common
            )
    return design.scorer(weights, sample.matrix, has_probability=has_probability)
