"""A scorer per group, and the biases that make its decisions independent of the group."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.core.errors import InputError, quote
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.naive_bayes import NaiveBayes, label_counts, prior_log_odds
from fairness.learners.training import Trainer
from fairness.methods.base import Method, parity_defaults
from fairness.rules import Goal, choose_cuts
from fairness.rules.rule import Cuts, Rule
from fairness.rules.search import MIN_CUT_ROWS

if TYPE_CHECKING:
    from fairness.methods.options import Options


class Thresholds(Method):
    name = "thresholds"
    recalibrates = True

    def defaults(self, given: Mapping[str, Any], learner: Learner) -> dict[str, Any]:
        if given.get("independence") == "model_based":
            _require_naive_bayes(learner)
            return {"independence": "model_based"}
        has_choice = isinstance(learner, NaiveBayes) or "independence" in given
        return ({"independence": "actual"} if has_choice else {}) | {
            "calibration": "cross_fitted",
            **parity_defaults(given),
            "constraint": "demographic_parity",
            "ties": "together",
            "id_column": None,
        }

    def find_rule(self, trainer: Trainer, options: "Options") -> Rule:
        if options.independence == "model_based":
            return _with_pooled_prior(trainer, options)
        fit = trainer.cross_fit if options.calibration == "cross_fitted" else trainer.fit
        fitted, sample = fit(options.learner, seed=options.seed), trainer.sample

        def scores_as(rows: Ints, group: int) -> Floats:
            return fitted.scorer.scores(sample.matrix.take(rows), np.full(len(rows), group))

        cuts = choose_cuts(
            fitted.scores,
            sample.labels,
            sample.groups,
            sample.group_count,
            options.goal,
            labelled=sample.labelled,
            scores_as=scores_as if options.learner.learns else None,
        )
        return Rule(fitted.scorer, cuts, fitted.scores, fitted.served)

    def recalibrate(self, rule: Rule, sample: Sample, goal: Goal) -> Rule:
        """A group with too few new rows keeps its cut."""
        enough = sample.count(goal.counted(sample.labels)) >= MIN_CUT_ROWS
        if not enough.any():
            return rule
        rows = sample.take(np.flatnonzero(enough[sample.groups]))
        scores = rule.scores(rows.matrix, rows.groups)
        cuts = choose_cuts(scores, rows.labels, rows.groups, rows.group_count, goal)
        return Rule(rule.scorer, Cuts(*np.where(enough, astuple(cuts), astuple(rule.cuts))))


def _require_naive_bayes(learner: Learner) -> None:
    if not isinstance(learner, NaiveBayes):
        detail = (
            "With 'thresholds', model-based independence needs the learner 'naive_bayes', not "
            f"{quote(learner.name)}. For logistic regression, use the method 'prejudice_remover'."
        )
        raise InputError("option_not_applicable", detail, "independence")


def _with_pooled_prior(trainer: Trainer, options: "Options") -> Rule:
    """ROCNB-MI: every group's naive Bayes takes the class prior of all rows together."""
    fitted, sample = trainer.fit(options.learner, seed=options.seed), trainer.sample
    pooled = prior_log_odds(label_counts(sample.as_one_group()))
    return Rule(fitted.scorer, Cuts.at(np.repeat(pooled, sample.group_count)), fitted.scores)
