"""What the prejudice remover minimizes, for one row of weights per group:

-log-likelihood + eta * n * I(decision; group) + l2 / 2 * |weights|^2

The likelihood is of the rows that have a label, and the information of all rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import entr, expit, logit

from fairness.core.arrays import Bools, Floats, Ints
from fairness.data.sample import Sample
from fairness.learners.design import Design
from fairness.learners.linear import INTERCEPT_PENALTY
from fairness.learners.logistic import log_loss
from fairness.learners.rows import Rows

# Keeps the log-odds of a rate finite.
LEAST_RATE = 1e-12


@dataclass(frozen=True)
class Objective:
    rows: list[Rows]  # per group, its design; column 0 is the intercept
    labels: list[Bools]  # per group
    labelled: list[Bools]  # per group
    penalties: Floats  # (width,)
    eta: float
    signs: Floats  # (width,), as in `Design`

    @classmethod
    def of(cls, design: Design, sample: Sample, *, eta: float, l2: float) -> Self:
        rows = [design.rows(sample.matrix.take(own)) for own in sample.group_rows]
        penalties = np.append(INTERCEPT_PENALTY, np.full(design.width - 1, l2))
        known = np.ones(len(sample), dtype=bool) if sample.labelled is None else sample.labelled
        labels, labelled = ([of[own] for own in sample.group_rows] for of in (sample.labels, known))
        return cls(rows, labels, labelled, penalties, eta, design.signs)

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(labels) for labels in self.labels])

    def scores(self, weights: Floats) -> list[Floats]:
        return [rows @ own for rows, own in zip(self.rows, weights, strict=True)]

    def loss(self, group: int, scores: Floats) -> tuple[float, Floats, Floats]:
        """A group's `log_loss`. Both derivatives are 0 in a row without a label."""
        known, derivatives = self.labelled[group], np.zeros((2, len(scores)))
        if known.all():
            return log_loss(scores, self.labels[group])
        loss, *of_known = log_loss(scores[known], self.labels[group][known])
        derivatives[:, known] = of_known
        return loss, derivatives[0], derivatives[1]

    def actual(self, weights: Floats) -> float:
        """The objective on hard decisions (PR-AI). It is a step function, with no gradient."""
        scores = self.scores(weights)
        loss = sum(self.loss(group, own)[0] for group, own in enumerate(scores))
        approved = np.array([np.count_nonzero(own >= 0) for own in scores], dtype=float)
        return loss + self._regularizers(weights, approved)

    def smoothed(self, weights: Floats, temperature: float) -> tuple[float, Floats]:
        """The objective and its gradient, with sigmoid(score / temperature) for each decision.

        At temperature 1 that is the model's probability (PR-MI), and towards 0 the hard decision.
        """
        scores = self.scores(weights)
        chances = [expit(own / temperature) for own in scores]
        approved = np.array([own.sum() for own in chances])
        value, gradient = self._regularizers(weights, approved), self.penalties * weights
        # One more approval in a group changes n * I by its log-odds less everyone's.
        prices = self.eta * (
            _log_odds(approved, self.sizes) - _log_odds(approved.sum(), self.sizes.sum())
        )
        for group, own in enumerate(chances):
            loss, slopes, _ = self.loss(group, scores[group])
            slopes += prices[group] / temperature * own * (1 - own)
            value += loss
            gradient[group] += slopes @ self.rows[group]
        return value, gradient

    def _regularizers(self, weights: Floats, approved: Floats) -> float:
        information = (
            entropy(approved.sum(), self.sizes.sum()) - entropy(approved, self.sizes).sum()
        )
        return float(self.eta * information + (self.penalties * weights**2).sum() / 2)


def shifted(weights: Floats, shifts: Floats) -> Floats:
    """`weights`, with a shift added to each group's intercept."""
    return np.column_stack([weights[:, 0] + shifts, weights[:, 1:]])


def entropy(approved: Floats | Ints, rows: Ints | int) -> Floats:
    """`rows` times the binary entropy of their rate."""
    rate = approved / np.maximum(rows, 1)
    return np.asarray(rows * (entr(rate) + entr(1 - rate)))


def _log_odds(approved: Floats, rows: Ints) -> Floats:
    return np.asarray(logit(np.clip(approved / np.maximum(rows, 1), LEAST_RATE, 1 - LEAST_RATE)))
