"""Logistic regression."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairness.core.arrays import Bools, Floats
from fairness.data.sample import Sample
from fairness.learners.gap_loss import GapLoss
from fairness.learners.linear import Linear
from fairness.scorers.additive import Additive

if TYPE_CHECKING:
    from fairness.learners.solver import Loss

LOG2_E = np.log2(np.e)


class Logistic(Linear):
    name = "logistic"
    label = "Logistic regression"
    takes_directions = True

    @property
    def loss(self) -> "Loss":
        return log_loss

    def fit_penalized(self, sample: Sample, loss: GapLoss, *, seed: int) -> Additive:
        coded = replace(sample, labels=loss.codes(sample))  # type: ignore[arg-type]
        return self._fit(coded, loss, {})


def log_loss(scores: Floats, labels: Bools) -> tuple[float, Floats, Floats]:
    """The negative log-likelihood, and each row's first and second derivative."""
    sizes = np.abs(scores)
    odds_against = np.exp2(sizes * -LOG2_E)  # twice as quick as `exp` on many processors
    larger = 1 / (1 + odds_against)
    # Each factor is at least a half, so a product of 1,000 cannot vanish, and spares 999 logs.
    products = np.multiply.reduceat(larger, np.arange(0, len(scores), 1000))
    loss = (sizes + scores).sum() / 2 - scores @ labels - np.log(products).sum()
    probabilities = 0.5 + np.copysign(larger - 0.5, scores)
    return float(loss), probabilities - labels, odds_against * larger * larger
