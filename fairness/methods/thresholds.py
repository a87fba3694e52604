"""A scorer per group, and the biases that make its decisions independent of the group."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any, Literal

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.core.errors import InputError, quote
from fairness.core.settings import ColumnName, option
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.naive_bayes import NaiveBayes, label_counts, prior_log_odds
from fairness.learners.training import Trainer
from fairness.methods.base import INDEPENDENCE, Method, Ties, WithinTolerance
from fairness.rules import Goal, choose_cuts
from fairness.rules.rule import Cuts, Rule
from fairness.rules.search import MIN_CUT_ROWS


class Thresholds(WithinTolerance):
    name = "thresholds"
    label = "A cut for each group"
    note = "The closest parity for the least accuracy."
    recalibrates = True

    independence: Literal["actual", "model_based"] = INDEPENDENCE
    calibration: Literal["cross_fitted", "training"] = option(
        "Rows that set the cuts",
        "Rows held out keep rates closer on new applicants.",
        "cross_fitted",
        labels={"cross_fitted": "Rows held out in turn", "training": "The training rows"},
    )
    constraint: Literal["demographic_parity", "equal_opportunity"] = option(
        "What to equalize",
        default="demographic_parity",
        labels={
            "demographic_parity": "Favorable rates of all applicants",
            "equal_opportunity": "Favorable rates of those with a good outcome",
        },
    )
    ties: Ties = option(
        "Tied scores",
        "A lottery splits applicants tied at the cut.",
        "together",
        labels={"together": "Are decided together", "lottery": "Go to a lottery"},
    )
    id_column: ColumnName | None = option(
        "Applicant id column", "The applicant's id. A lottery is drawn from it.", column=True
    )

    @classmethod
    def applicable(cls, learner: Learner | type[Learner], given: Mapping[str, Any]) -> list[str]:
        names = super().applicable(learner, given)
        if given.get("independence") == "model_based":
            return [name for name in names if name in (*Method.model_fields, "independence")]
        has_choice = learner.name == NaiveBayes.name or "independence" in given
        return [name for name in names if has_choice or name != "independence"]

    @property
    def promises_parity(self) -> bool:
        return self.independence == "actual"

    def check_with(self, learner: Learner) -> None:
        if self.independence == "model_based" and not isinstance(learner, NaiveBayes):
            detail = (
                "With 'thresholds', model-based independence needs the learner 'naive_bayes', not "
                f"{quote(learner.name)}. For logistic regression, use 'prejudice_remover'."
            )
            raise InputError("option_not_applicable", detail, "independence")
        if self.ties == "lottery" and self.id_column is None:
            detail = "A lottery is drawn from each applicant's id. Name its column in `id_column`."
            raise InputError("invalid_option", detail, "id_column")

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        if self.independence == "model_based":
            return _with_pooled_prior(trainer, learner, self.seed)
        fit = trainer.cross_fit if self.calibration == "cross_fitted" else trainer.fit
        fitted, sample = fit(learner, seed=self.seed), trainer.sample

        def scores_as(rows: Ints, group: int) -> Floats:
            return fitted.scorer.scores(sample.matrix.take(rows), np.full(len(rows), group))

        cuts = choose_cuts(
            fitted.scores,
            sample.labels,
            sample.groups,
            sample.group_count,
            self.goal,
            labelled=sample.labelled,
            scores_as=scores_as if learner.learns else None,
        )
        return Rule(fitted.scorer, cuts, fitted.scores, fitted.served)

    @classmethod
    def recalibrate(cls, rule: Rule, sample: Sample, goal: Goal) -> Rule:
        """A group with too few new rows keeps its cut."""
        enough = sample.count(goal.counted(sample.labels)) >= MIN_CUT_ROWS
        if not enough.any():
            return rule
        rows = sample.take(np.flatnonzero(enough[sample.groups]))
        scores = rule.scores(rows.matrix, rows.groups)
        cuts = choose_cuts(scores, rows.labels, rows.groups, rows.group_count, goal)
        return Rule(rule.scorer, Cuts(*np.where(enough, astuple(cuts), astuple(rule.cuts))))


def _with_pooled_prior(trainer: Trainer, learner: Learner, seed: int) -> Rule:
    """ROCNB-MI: every group's naive Bayes takes the class prior of all rows together."""
    fitted, sample = trainer.fit(learner, seed=seed), trainer.sample
    pooled = prior_log_odds(label_counts(sample.as_one_group()))
    return Rule(fitted.scorer, Cuts.at(np.repeat(pooled, sample.group_count)), fitted.scores)
