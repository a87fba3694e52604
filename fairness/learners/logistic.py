"""Logistic regression."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, StrictFloat

from fairness.core.arrays import Bools, Floats
from fairness.data.sample import Sample
from fairness.learners.base import NamedLearner
from fairness.learners.gap_loss import GapLoss
from fairness.learners.linear import fit_linear
from fairness.scorers.additive import Additive

L2 = Annotated[StrictFloat, Field(gt=0, le=1e12, title="Regularization (L2)")]


class Logistic(NamedLearner):
    name = "logistic"
    label = "Logistic regression"
    takes_directions = True

    l2: L2 = 1.0

    def fit(self, sample: Sample, *, seed: int) -> Additive:
        return fit_linear(sample, log_loss, l2=self.l2, has_probability=True)

    def fit_penalized(self, sample: Sample, loss: GapLoss, *, seed: int) -> Additive:
        coded = replace(sample, labels=loss.codes(sample))  # type: ignore[arg-type]
        return fit_linear(coded, loss, l2=self.l2, has_probability=True)


def log_loss(scores: Floats, labels: Bools) -> tuple[float, Floats, Floats]:
    """The negative log-likelihood, and each row's first and second derivative."""
    odds_against = np.exp(-np.abs(scores))
    larger = 1 / (1 + odds_against)
    loss = np.maximum(scores, 0).sum() - scores @ labels - np.log(larger).sum()
    probabilities = 0.5 + np.copysign(larger - 0.5, scores)
    return float(loss), probabilities - labels, odds_against * larger * larger
