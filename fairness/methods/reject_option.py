"""Reject-option classification (Kamiran, Karim and Zhang, 2012)."""

import numpy as np
from pydantic import StrictFloat

from fairness.core.settings import option
from fairness.learners import LEARNERS
from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.methods.base import Method
from fairness.rules.rule import Cuts, Rule


class RejectOption(Method):
    """The reference group is favorable from probability tau, and the other from 1 - tau."""

    name = "reject_option"
    label = "Reject option"
    note = "Turns the close calls, for two groups."
    learners = tuple(name for name, each in LEARNERS.items() if each.has_probability)
    two_groups_only = True

    tau: StrictFloat = option(
        "Probability threshold (tau)",
        "The probability that an applicant of the reference group must reach.",
        ...,
        ge=0.5,
        lt=1,
    )

    @classmethod
    def takes(cls, learner: Learner | type[Learner]) -> bool:
        return learner.has_probability

    @property
    def promises_parity(self) -> bool:
        return False

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        fitted = trainer.fit(learner, seed=self.seed)
        shifts = np.full(2, np.log(self.tau / (1 - self.tau)))
        shifts[trainer.sample.reference] *= -1
        return Rule(fitted.scorer, Cuts.at(fitted.scorer.natural_biases(2) + shifts), fitted.scores)
