"""Cuts ranked by the likelihood of the labels under sigmoid(score + bias).

Each cut's likelihood costs a pass over its group, so it is computed at a few cuts, interpolated
between them, and refined around the choice until that stands on exact values.
"""

from collections.abc import Callable, Sequence

import numpy as np

from fairness.core.arrays import Floats
from fairness.rules.curve import Curve

FIRST_NODES, ADDED_NODES, MAX_ROUNDS = 33, 7, 30


def most_likely(
    curves: Sequence[Curve], choose: Callable[[Sequence[Floats]], list[int]]
) -> list[int]:
    likelihoods = [_Likelihood(curve) for curve in curves]
    for _ in range(MAX_ROUNDS):
        chosen = choose([likelihood.estimates() for likelihood in likelihoods])
        refined = [each.refine(cut) for each, cut in zip(likelihoods, chosen, strict=True)]
        if not any(refined):
            break
    return chosen


class _Likelihood:
    """One group's log-likelihood at each cut, up to a constant. It is concave in the threshold."""

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._thresholds = curve.thresholds(curve.selected)
        self._exact: dict[int, float] = {}
        self._compute(0, len(curve.selected) - 1, FIRST_NODES)

    def estimates(self) -> Floats:
        nodes = sorted(self._exact)
        values = [self._exact[node] for node in nodes]
        return np.asarray(np.interp(-self._thresholds, -self._thresholds[nodes], values))

    def refine(self, cut: int) -> bool:
        """Add exact values on both sides of `cut`, and say whether any was new."""
        known = len(self._exact)
        before = max((node for node in self._exact if node < cut), default=cut)
        after = min((node for node in self._exact if node > cut), default=cut)
        self._compute(before, cut, ADDED_NODES)
        self._compute(cut, after, ADDED_NODES)
        return len(self._exact) > known

    def _compute(self, first: int, last: int, count: int) -> None:
        for node in set(np.linspace(first, last, count).round().astype(int).tolist()):
            if node not in self._exact:
                threshold = self._thresholds[node]
                margins = self._curve.labelled_scores - threshold
                softplus = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
                self._exact[node] = -threshold * self._curve.hits[-1] - softplus.sum()
