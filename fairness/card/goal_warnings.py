"""Warnings that a rule misses its goal on the very rows that its cuts were chosen on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness.card.evidence import Calibration
from fairness.card.tally import shares
from fairness.core.errors import quote
from fairness.data.groups import describe
from fairness.rules import choose_cuts
from fairness.rules.windows import allowed_misses, excess_gap
from fairness.serving.results import Notice

MISSED_RATE = 0.01
# Ties are costly if a lottery would save this share of the cost of the errors.
COSTLY_TIES_SHARE = 0.05


def goal_warnings(calibration: Calibration) -> Iterator[Notice]:
    if searches := calibration.rule.unconverged:
        yield Notice(
            "not_converged",
            f"The search for {' and '.join(sorted(searches))} did not converge, so this may not be "
            "the best rule of its kind. Try a higher `l2`, a looser goal or fewer features.",
        )
    if calibration.options.method.promises_parity:
        yield from _gap_left(calibration)
    yield from _missed_rate(calibration)
    yield from _costly_ties(calibration)


def _gap_left(calibration: Calibration) -> Iterator[Notice]:
    sample, goal, sizes = calibration.sample, calibration.options.goal, calibration.counted_rows
    approvals = calibration.chances * goal.counted(sample.labels)
    rates = shares(np.bincount(sample.groups, approvals, len(sizes)), sizes)
    allowed = allowed_misses(sizes)
    judged = np.flatnonzero((sizes > 0) & (allowed < 1))
    if len(judged) < 2 or not excess_gap(rates[judged], allowed[judged], goal):
        return
    top, bottom = (
        judged[(rates - allowed)[judged].argmax()],
        judged[(rates + allowed)[judged].argmin()],
    )
    high, low = (quote(describe(calibration.groups.named(g))) for g in (top, bottom))
    gap = (
        f"a gap of {rates[top] - rates[bottom]:.3f} in the "
        f"{'true-positive' if goal.equal_opportunity else 'approval'} rate between {high} "
        f"({rates[top]:.1%}) and {low} ({rates[bottom]:.1%})"
    )
    if "ties" in calibration.options.applicable:
        advice = "Use `ties: lottery` with an `id_column`, or finer features, to close it."
        yield Notice("tie_gap", f"Tied scores leave {gap}. {advice}")
    else:
        advice = "The method 'thresholds' can close it, with `ties: lottery` if scores are tied."
        yield Notice("gap_remains", f"The rule leaves {gap}. {advice}")


def _missed_rate(calibration: Calibration) -> Iterator[Notice]:
    sample, goal = calibration.sample, calibration.options.goal
    wanted, rate = goal.fixed_rate(sample.known_labels), calibration.chances.mean()
    if wanted is None or abs(rate - wanted) <= MISSED_RATE + sample.group_count / len(sample):
        return
    cause = "tied scores leave no cut nearer. 'thresholds' with `ties: lottery` can split them."
    if goal.equal_opportunity and not calibration.tied:
        cause = "equal opportunity cuts at favorable rows, and there are too few to come nearer."
    message = f"The rule approves {rate:.1%} of applicants, not {wanted:.1%}: {cause}"
    yield Notice("selection_rate_missed", message)


def _costly_ties(calibration: Calibration) -> Iterator[Notice]:
    """Ties leave few rates that every group can reach, and the best of them may be a poor one."""
    options, sample, scores = (
        calibration.options,
        calibration.sample,
        calibration.calibration_scores,
    )
    chooses_rate = "ties" in options.applicable and options.goal.selection_rate is None
    if not (chooses_rate and calibration.tied):
        return
    lottery = replace(options.goal, ties="lottery")
    cuts = choose_cuts(
        scores, sample.labels, sample.groups, sample.group_count, lottery, labelled=sample.labelled
    )
    split, costs = cuts.chances(scores, sample.groups), lottery.costs(sample.known_labels)
    unfavorable = ~sample.labels if sample.labelled is None else ~sample.labels & sample.labelled
    together_cost, split_cost = (
        costs.false_approval_cost * chances[unfavorable].sum()
        + costs.false_denial_cost * (1 - chances[sample.labels]).sum()
        for chances in (calibration.chances, split)
    )
    if split_cost < (1 - COSTLY_TIES_SHARE) * together_cost:
        yield Notice(
            "costly_ties",
            "Tied scores leave few rates that every group can reach, so the rule approves "
            f"{calibration.chances.mean():.1%} of applicants. With `ties: lottery` it would "
            f"approve {split.mean():.1%}, at {1 - split_cost / together_cost:.0%} less cost in "
            "errors. A `tolerance` or finer features can help too.",
        )
