"""The learner alone: no fairness constraint, and no sight of the group."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.methods.base import Method
from fairness.rules import choose_cuts
from fairness.rules.rule import Cuts, Rule

if TYPE_CHECKING:
    from fairness.methods.options import Options


class Baseline(Method):
    name = "baseline"
    reads_group = False

    def defaults(self, given: Mapping[str, Any], learner: Learner) -> dict[str, Any]:
        return {"selection_rate": None, "objective": "accuracy"}

    def find_rule(self, trainer: Trainer, options: "Options") -> Rule:
        learner, labels = options.learner, trainer.sample.labels
        asks_no_more = options.objective in ("accuracy", "likelihood")
        if learner.learns and asks_no_more and options.selection_rate is None:
            fitted = trainer.fit(learner, seed=options.seed, blind=True)
            return Rule(fitted.scorer, Cuts.at(fitted.scorer.natural_biases(1)), fitted.scores)
        fitted = trainer.cross_fit(learner, seed=options.seed, blind=True)
        one_group = np.zeros(len(labels), dtype=np.int32)
        cuts = choose_cuts(
            fitted.scores, labels, one_group, 1, options.goal, labelled=trainer.sample.labelled
        )
        return Rule(fitted.scorer, cuts, fitted.scores)

    def promises_parity(self, options: "Options") -> bool:
        return False
