"""The learner alone: no fairness constraint, and no sight of the group."""

import numpy as np

from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.methods.base import Aimed
from fairness.rules import Goal, choose_cuts
from fairness.rules.curve import cut_at_rate
from fairness.rules.rule import Cuts, Rule


class Baseline(Aimed):
    name = "baseline"
    label = "No constraint"
    note = "An ordinary model, for comparison. It evens out nothing."
    attribute_use = "none"

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        labels = trainer.sample.labels
        asks_no_more = self.objective in ("accuracy", "likelihood")
        if learner.learns and asks_no_more and self.selection_rate is None:
            fitted = trainer.fit(learner, seed=self.seed, blind=True)
            cuts = Cuts.at(fitted.scorer.natural_biases(1))
            return Rule(fitted.scorer, cuts, fitted.scores, fitted.served)
        fitted = trainer.cross_fit(learner, seed=self.seed, blind=True)
        one_group = np.zeros(len(labels), dtype=np.int32)
        cuts = choose_cuts(
            fitted.scores, labels, one_group, 1, self.goal, labelled=trainer.sample.labelled
        )
        return Rule(fitted.scorer, cuts, fitted.scores, fitted.served)

    @classmethod
    def recalibrate(cls, rule: Rule, sample: Sample, goal: Goal) -> Rule:
        """Only an imported model's one cut is moved: a fitted baseline can be fitted again."""
        scores, rate = rule.scores(sample.matrix, sample.groups), goal.fixed_rate(sample.labels)
        return Rule(
            rule.scorer, Cuts.at(np.array(cut_at_rate(scores, rate or 0, ties="together")[:1]))
        )

    @property
    def promises_parity(self) -> bool:
        return False
