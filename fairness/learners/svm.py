"""A linear support vector machine, with the squared hinge loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fairness.core.arrays import Bools, Floats
from fairness.core.checks import Check
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.linear import fit_linear
from fairness.learners.logistic import Logistic
from fairness.scorers.additive import Additive


@dataclass(frozen=True)
class SupportVectorMachine(Learner):
    """`l2` is 1 / C of scikit-learn's LinearSVC."""

    name: ClassVar[str] = "svm"
    checks: ClassVar[Mapping[str, Check]] = Logistic.checks
    has_probability = False

    l2: float = 1.0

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
