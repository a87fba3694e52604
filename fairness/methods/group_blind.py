"""Parity from a rule that never reads the group: it is used in training only."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, cast

import numpy as np
from pydantic import field_validator
from scipy.special import expit

from fairness.core.arrays import Floats, Ints
from fairness.core.convergence import watch_solvers
from fairness.core.errors import InputError, quote
from fairness.data.encoding import Feature, Matrix
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.training import Fitted, Trainer
from fairness.methods.base import AIM, WithinTolerance
from fairness.rules import Costs, Goal
from fairness.rules.blind import BlindProblem
from fairness.rules.rule import Cuts, Rule
from fairness.rules.search import has_own_cut
from fairness.rules.windows import SMALL_GROUP_ROWS
from fairness.scorers.blend import Blend

# Each balanced group costs a model of its own, in training and in every decision.
MAX_BALANCED_GROUPS = 24


class GroupBlind(WithinTolerance):
    name = "group_blind"
    label = "One rule for everyone"
    note = "Groups are used in training only."
    learners = ("logistic", "boosting")
    attribute_use = "training"
    recalibrates = True

    objective: Literal["accuracy"] | Costs = AIM

    @field_validator("objective", mode="before")
    @classmethod
    def _no_aim_of_other_methods(cls, objective: object) -> object:
        if objective in ("balanced_accuracy", "likelihood"):
            detail = f"'group_blind' takes 'accuracy' or costs, not {quote(objective)}."
            raise InputError("option_not_applicable", detail, "objective")
        return objective

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        sample, seed = trainer.sample, self.seed
        balanced = balanced_groups(sample)

        def fit_memberships() -> list[Fitted]:
            # Every row has a group to learn from, even one with no outcome.
            blind = replace(sample.as_one_group(), labelled=None)
            blind = replace(blind, matrix=_undirected(blind.matrix, learner.monotone_signs))
            return [
                trainer.cross_fit_on(replace(blind, labels=sample.groups == g), learner, seed=seed)
                for g in balanced[1:]
            ]

        parts = [
            trainer.cross_fit(learner, seed=seed, blind=True),
            *trainer.once(("memberships", learner, seed), fit_memberships),
        ]
        outcome, *memberships = (part.scorer for part in parts)
        unset = np.zeros(len(memberships))
        blend = Blend(outcome, tuple(memberships), balanced, weights=unset, shares=unset)
        rule = _balance(blend, [part.scores for part in parts], sample, self.goal)
        served = cast(Blend, rule.scorer).combine([part.served for part in parts])
        return replace(rule, served_scores=served)

    @classmethod
    def recalibrate(cls, rule: Rule, sample: Sample, goal: Goal) -> Rule:
        blend = cast(Blend, rule.scorer)
        scores = blend.part_scores(sample.matrix, rule.visible(sample.groups))
        with watch_solvers() as unconverged:
            rule = _balance(blend, scores, sample, goal)
        return replace(rule, unconverged=frozenset(unconverged))


def balanced_groups(sample: Sample) -> Ints:
    """The groups that a blind rule balances, largest first: the large ones, if two are large."""
    sizes, rows = sample.count(), sample.group_rows
    large = sizes >= SMALL_GROUP_ROWS
    chosen = np.flatnonzero(large if large.sum() >= 2 else has_own_cut(sizes)).tolist()
    return np.array(sorted(chosen, key=lambda g: (-sizes[g], rows[g][0]))[:MAX_BALANCED_GROUPS])


def _undirected(matrix: Matrix, monotone: Collection[str]) -> Matrix:
    """Blank the columns that have a direction. A correction that read one could undo it."""
    features, columns = list(matrix.features), list(matrix.columns)
    for i, feature in enumerate(features):
        if feature.direction or feature.name in monotone:
            # As a number, even a category: a constant code would take a share of the intercept.
            features[i], columns[i] = Feature(feature.name, is_number=True), np.zeros(len(matrix))
    return Matrix(tuple(features), tuple(columns))


def _balance(blend: Blend, part_scores: Sequence[Floats], sample: Sample, goal: Goal) -> Rule:
    """Set the weights of `blend`, and the cut, from its parts' scores of the sample's rows."""
    place = np.full(sample.group_count, len(blend.balanced))
    place[blend.balanced] = np.arange(len(blend.balanced))
    probabilities = expit(np.transpose(part_scores))
    costs = goal.costs(sample.known_labels)
    problem = BlindProblem(
        outcome=probabilities[:, 0],
        memberships=probabilities[:, 1:],
        members=place[sample.groups],
        goal=goal,
        threshold=costs.false_approval_cost / (costs.false_approval_cost + costs.false_denial_cost),
        rate=goal.fixed_rate(sample.known_labels),
    )
    weights, bias = problem.solve()
    blend = replace(blend, weights=weights, shares=problem.shares)
    return Rule(blend, Cuts.at(np.array([bias])), blend.combine(part_scores))
