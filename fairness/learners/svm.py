"""A linear support vector machine, with the squared hinge loss."""

import numpy as np

from fairness.core.arrays import Bools, Floats
from fairness.data.sample import Sample
from fairness.learners.base import NamedLearner
from fairness.learners.linear import fit_linear
from fairness.learners.logistic import L2
from fairness.scorers.additive import Additive


class SupportVectorMachine(NamedLearner):
    """`l2` is 1 / C of scikit-learn's LinearSVC."""

    name = "svm"
    label = "Support vector machine"
    has_probability = False

    l2: L2 = 1.0

    def fit(self, sample: Sample, *, seed: int) -> Additive:
        return fit_linear(sample, squared_hinge, l2=self.l2, has_probability=False)


def squared_hinge(scores: Floats, labels: Bools) -> tuple[float, Floats, Floats]:
    """The summed loss, and each row's first and second derivative."""
    signs = 2.0 * labels - 1
    shortfalls = np.maximum(1 - signs * scores, 0)
    return (
        float(shortfalls @ shortfalls),
        -2 * signs * shortfalls,
        np.where(shortfalls > 0, 2.0, 0.0),
    )
