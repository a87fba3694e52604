"""One score for everyone, trained to leave a smaller gap in the decisions."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import StrictFloat

from fairness.core.settings import option
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.gap_loss import GapLoss
from fairness.learners.training import Trainer
from fairness.methods.base import Method, Share
from fairness.rules import choose_cuts
from fairness.rules.rule import Rule
from fairness.scorers.base import Scorer


class GapPenalty(Method):
    name = "gap_penalty"
    label = "One score, with a penalty on the gap"
    note = "Groups are used in training only. It narrows the gap, and does not promise parity."
    learners = ("logistic", "boosting")
    attribute_use = "training"

    selection_rate: Share | Literal["observed"] = option(
        "Share to approve", "A share, or the word observed for the file's own.", "observed"
    )
    penalty: StrictFloat = option(
        "Weight of the penalty",
        "0 is no penalty. More narrows the gap, and costs accuracy.",
        1.0,
        ge=0,
        le=1000,
    )

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        sample = trainer.sample
        loss = GapLoss(self.penalty, self.goal.fixed_rate(sample.known_labels) or 0.0)
        fitted = trainer.cross_fit_on(blinded(sample), Penalized(learner, loss), seed=self.seed)
        one_group = np.zeros_like(sample.groups)
        cuts = choose_cuts(
            fitted.scores, sample.labels, one_group, 1, self.goal, labelled=sample.labelled
        )
        return Rule(fitted.scorer, cuts, fitted.scores, served_scores=fitted.served)

    @property
    def promises_parity(self) -> bool:
        return False


def blinded(sample: Sample) -> Sample:
    """The rows for a `Penalized` learner: only its loss sees their groups."""
    return replace(sample.as_one_group(), penalized_groups=sample.groups)


@dataclass(frozen=True)
class Penalized(Learner):
    name = "penalized"
    needs_outcomes = False

    learner: Learner
    loss: GapLoss

    def folds_at_once(self, rows: int) -> int:
        return self.learner.folds_at_once(rows)

    def fit(self, sample: Sample, *, seed: int) -> Scorer:
        return self.learner.fit_penalized(sample, self.loss, seed=seed)
