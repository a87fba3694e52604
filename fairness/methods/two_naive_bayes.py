"""Calders and Verwer's two naive Bayes: Algorithm 1 of Kamishima et al. (2018)."""

from collections.abc import Sequence

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.core.convergence import report_unconverged
from fairness.learners.base import Learner
from fairness.learners.naive_bayes import NaiveBayes, label_counts, prior_log_odds
from fairness.learners.training import Trainer
from fairness.methods.base import Method
from fairness.rules.rule import Cuts, Rule

FIRST_STEP = 0.01
CLOSE_ENOUGH = 1e-4
MAX_STEPS, MAX_OVERSHOOTS = 5000, 30
# Steps are shares of the other group's count. If that is tiny they would never arrive, so the
# step doubles this often until the first overshoot.
STEPS_BEFORE_DOUBLING = 100


class TwoNaiveBayes(Method):
    name = "two_naive_bayes"
    label = "Two naive Bayes"
    note = "Calders and Verwer's method, for two groups."
    learners = (NaiveBayes.name,)
    two_groups_only = True

    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule:
        fitted, sample = trainer.fit(learner, seed=self.seed), trainer.sample
        counts = label_counts(sample)
        if sample.count().all():
            scores = [np.sort(fitted.scores[rows]) for rows in sample.group_rows]
            favorable = round(float(sample.known_labels.mean()) * len(sample))
            counts = balance_counts(scores, counts, favorable=favorable)
        return Rule(fitted.scorer, Cuts.at(prior_log_odds(counts)), fitted.scores)


def balance_counts(scores: Sequence[Floats], counts: Floats, *, favorable: int) -> Floats:
    """Move the `counts` behind the priors until the two groups are approved at one rate.

    `scores` are each group's, in rising order. Only priors change, so a recount is a binary search.
    """
    sizes = np.array([len(own) for own in scores])
    approved = _approved(scores, counts)
    low, high = np.argsort(approved / sizes)

    def gap(approved: Ints) -> float:
        return float(approved[high] / sizes[high] - approved[low] / sizes[low])

    best, smallest, step, overshoots = counts, gap(approved), FIRST_STEP, 0
    for taken in range(1, MAX_STEPS):
        if smallest <= CLOSE_ENOUGH or overshoots == MAX_OVERSHOOTS:
            break
        if approved.sum() < favorable:
            moved = _move(counts, low, step * counts[high, 0], to_label=1)
        else:
            moved = _move(counts, high, step * counts[low, 1], to_label=0)
        recount = _approved(scores, moved)
        if abs(gap(recount)) < smallest:
            best, smallest = moved, abs(gap(recount))
        if gap(recount) < 0:
            step, overshoots = step / 2, overshoots + 1
            continue
        counts, approved = moved, recount
        if not overshoots and taken % STEPS_BEFORE_DOUBLING == 0:
            step *= 2
    else:
        report_unconverged("the class priors")
    return best


def _approved(scores: Sequence[Floats], counts: Floats) -> Ints:
    pairs = zip(scores, prior_log_odds(counts), strict=True)
    return np.array([len(own) - own.searchsorted(-bias) for own, bias in pairs])


def _move(counts: Floats, group: int, amount: float, *, to_label: int) -> Floats:
    """Relabel some of a group's count. At most half of it moves, so it stays positive."""
    moved, source = counts.copy(), counts[group, 1 - to_label]
    left = max(source - amount, source / 2, np.finfo(float).tiny)
    moved[group, 1 - to_label] = left
    moved[group, to_label] += source - left
    return moved
