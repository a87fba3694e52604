"""A linear support vector machine, with the squared hinge loss."""

from typing import TYPE_CHECKING

import numpy as np

from fairness.core.arrays import Bools, Floats
from fairness.learners.linear import Linear

if TYPE_CHECKING:
    from fairness.learners.solver import Loss


class SupportVectorMachine(Linear):
    """`l2` is 1 / C of scikit-learn's LinearSVC."""

    name = "svm"
    label = "Support vector machine"
    has_probability = False

    @property
    def loss(self) -> "Loss":
        return squared_hinge


def squared_hinge(scores: Floats, labels: Bools) -> tuple[float, Floats, Floats]:
    """The summed loss, and each row's first and second derivative."""
    signs = 2.0 * labels - 1
    shortfalls = np.maximum(1 - signs * scores, 0)
    return (
        float(shortfalls @ shortfalls),
        -2 * signs * shortfalls,
        np.where(shortfalls > 0, 2.0, 0.0),
    )
