"""Logistic regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fairness.core.arrays import Bools, Floats
from fairness.core.checks import Check, number_in
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.linear import fit_linear
from fairness.scorers.additive import Additive


@dataclass(frozen=True)
class Logistic(Learner):
    name: ClassVar[str] = "logistic"
    checks: ClassVar[Mapping[str, Check]] = {"l2": number_in(0, 1e12, above=True)}
    takes_directions = True

    l2: float = 1.0

    def fit(self, sample: Sample, *, seed: int) -> Additive:
        return fit_linear(sample, log_loss, l2=self.l2, has_probability=True)


def log_loss(scores: Floats, labels: Bools) -> tuple[float, Floats, Floats]:
    """The negative log-likelihood, and each row's first and second derivative."""
    odds_against = np.exp(-np.abs(scores))
    larger = 1 / (1 + odds_against)
    loss = np.maximum(scores, 0).sum() - scores @ labels - np.log(larger).sum()
    probabilities = 0.5 + np.copysign(larger - 0.5, scores)
    return float(loss), probabilities - labels, odds_against * larger * larger
