"""A method as a contributor would write it: one module."""

import numpy as np
from pydantic import Field, StrictFloat

from fairness.methods.base import Method
from fairness.rules.rule import Cuts, Rule


class Quota(Method):
    name = "quota"
    label = "A quota"
    note = "Approves the same share of each group."

    quota: StrictFloat = Field(
        default=0.5, gt=0, lt=1, title="Size of the quota", description="The best of each group."
    )

    def find_rule(self, trainer, learner):
        fitted = trainer.fit(learner, seed=self.seed)
        cuts = [
            np.quantile(fitted.scores[own], 1 - self.quota) for own in trainer.sample.group_rows
        ]
        return Rule(fitted.scorer, Cuts.at(-np.array(cuts)), fitted.scores)
