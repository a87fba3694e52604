"""Reject-option classification (Kamiran, Karim and Zhang, 2012)."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fairness.core.errors import InputError, quote
from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.methods.base import Method
from fairness.rules.rule import Cuts, Rule

if TYPE_CHECKING:
    from fairness.methods.options import Options


class RejectOption(Method):
    """The reference group is favorable from probability tau, and the other from 1 - tau."""

    name = "reject_option"
    two_groups_only = True

    def defaults(self, given: Mapping[str, Any], learner: Learner) -> dict[str, Any]:
        if not learner.has_probability:
            detail = (
                f"The method {quote(self.name)} cuts a probability, and the learner "
                f"{quote(learner.name)} has none. Choose another learner, or 'thresholds'."
            )
            raise InputError("option_not_applicable", detail, "learner")
        if "tau" not in given:
            detail = (
                f"The method {quote(self.name)} needs `tau`, from 0.5 to below 1: the "
                "probability that an applicant of the reference group must reach."
            )
            raise InputError("invalid_option", detail, "tau")
        return {"tau": None}

    def find_rule(self, trainer: Trainer, options: "Options") -> Rule:
        assert options.tau is not None
        fitted = trainer.fit(options.learner, seed=options.seed)
        shifts = np.full(2, np.log(options.tau / (1 - options.tau)))
        shifts[trainer.sample.reference] *= -1
        return Rule(fitted.scorer, Cuts.at(fitted.scorer.natural_biases(2) + shifts), fitted.scores)

    def promises_parity(self, options: "Options") -> bool:
        return False
