"""Parity without sight of the group.

A blind rule holds each applicant to the threshold `sum(q_g(x) * theta_g)`: the groups' thresholds,
weighted by how likely the applicant is to be in each. The thresholds are chosen so that the
decisions on the real groups meet the goal.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from fairness.core.arrays import Floats, Ints
from fairness.core.convergence import report_unconverged
from fairness.rules.curve import cut_at_rate
from fairness.rules.goal import Goal
from fairness.rules.windows import binding_misses, excess_gap

# The step from denial to approval is smoothed over these widths of probability, in turn.
WIDTHS = (0.1, 0.03, 0.01)
MAX_STEPS = 40  # at each width
# Keeps a group that the features cannot tell apart from pulling its threshold without end.
RIDGE = 0.02
# Multiples of the smoothed solution to try on the hard decisions, nearest first.
SCALES = sorted({*np.linspace(0.8, 1.2, 81), *np.linspace(0, 4, 81)}, key=lambda s: abs(s - 1))


@dataclass(frozen=True)
class BlindProblem:
    """`members` gives each row's place among the k balanced groups, or k if it is in none."""

    outcome: Floats  # (n,), the probability of a favorable label
    memberships: Floats  # (n, k - 1), the probability of being in each group but the first
    members: Ints
    goal: Goal
    threshold: float  # the probability at which approving and denying cost the same
    rate: float | None

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.members, minlength=self.memberships.shape[1] + 2)[:-1]

    @cached_property
    def shares(self) -> Floats:
        """Of each group but the first."""
        return self.sizes[1:] / len(self.outcome)

    @cached_property
    def _centered(self) -> Floats:
        return self.memberships - self.shares

    def solve(self) -> tuple[Floats, float]:
        """Return the weight of each membership, and the bias."""
        from scipy.optimize import least_squares

        # The unknowns: the weights, the cut, and the top of the window of rates.
        cut = self._cut(self.outcome)
        unknowns = np.array([*np.zeros(len(self.shares)), cut, np.mean(self.outcome >= cut)])
        for width in WIDTHS:
            found = least_squares(
                self._residuals,
                unknowns,
                self._jacobian,
                args=(width,),
                max_nfev=MAX_STEPS,
                ftol=1e-4,
            )
            unknowns = found.x
        if not found.success:
            report_unconverged("the weights that balance the groups")
        return self._settle(unknowns[:-2])

    def _cut(self, scores: Floats) -> float:
        if self.rate is None:
            return self.threshold
        return -cut_at_rate(scores, self.rate, ties="together")[0]

    def _rates(self, approvals: Floats) -> Floats:
        """Each balanced group's rate, and then everyone's."""
        totals = np.bincount(self.members, approvals, len(self.sizes) + 1)
        return np.append(totals[:-1] / self.sizes, approvals.mean())

    def _approvals(self, unknowns: Floats, width: float) -> Floats:
        margins = self.outcome - self._centered @ unknowns[:-2] - unknowns[-2]
        return np.asarray(expit(margins / width))

    def _conditions(self, unknowns: Floats, rates: Floats) -> Floats:
        """All zero at the best rule that meets the goal.

        A group whose threshold is raised sits at the top of the window, one whose threshold is
        lowered sits at the bottom, and any other lies within it. Large groups count for more.
        """
        weights, cut, top = unknowns[:-2], unknowns[-2], unknowns[-1:]
        raised = np.append(0, weights) - weights @ self.shares
        wanted = np.clip(rates[:-1] + raised, self.goal.lowest_allowed(top), top)
        level = cut - self.threshold if self.rate is None else rates[-1] - self.rate
        misses = np.sqrt(self.sizes) * (rates[:-1] - wanted)
        return np.array([*misses, 10 * np.sqrt(len(self.outcome)) * level, *RIDGE * weights])

    def _residuals(self, unknowns: Floats, width: float) -> Floats:
        return self._conditions(unknowns, self._rates(self._approvals(unknowns, width)))

    def _jacobian(self, unknowns: Floats, width: float) -> Floats:
        """Exact for the rates, which cost a pass over the rows; by differences for the rest."""
        approvals = self._approvals(unknowns, width)
        rates, slopes = self._rates(approvals), approvals * (approvals - 1) / width
        changes = [self._rates(slopes * column) for column in (*self._centered.T, 1.0, 0.0)]
        step, here = 1e-7, self._conditions(unknowns, rates)
        moved = [
            self._conditions(unknowns + step * unit, rates + step * change)
            for unit, change in zip(np.eye(len(unknowns)), changes, strict=True)
        ]
        return np.asarray((np.transpose(moved) - here[:, None]) / step)

    def _settle(self, weights: Floats) -> tuple[Floats, float]:
        """Rescale the weights as little as brings the hard decisions nearest to the goal."""
        correction = self._centered @ weights
        # With a tolerance, the two largest groups get no further allowance for rounding.
        allowed = binding_misses(self.sizes) / 2
        allowed[:2] *= self.goal.exact
        tried = []
        for scale in SCALES:
            scores = self.outcome - scale * correction
            cut = self._cut(scores)
            rates = self._rates((scores >= cut).astype(float))[:-1]
            tried.append((excess_gap(rates, allowed, self.goal), scale, cut))
            if tried[-1][0] == 0:
                break
        _, scale, cut = min(tried, key=lambda attempt: attempt[0])
        return scale * weights, -cut
