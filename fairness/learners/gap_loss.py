"""The log loss, plus a penalty on the gaps in the decisions that a score would make.

A decision is softened to q = sigmoid((z - t) / T), where the cut t approves the given share.
Each group's gap G is its mean q less the rest's. The penalty is n * weight / 2 times the mean of
the squared gaps, weighted by share * (1 - share), so that small groups do not swamp it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from fairness.core.arrays import Floats, Ints
from fairness.data.sample import Sample

TEMPERATURE = 0.5
LEAST_CURVATURE = 0.001
_NO_OUTCOME = 2


@dataclass(frozen=True)
class GapLoss:
    """It takes each row's group and outcome as one code, so any slice of rows keeps both."""

    weight: float
    rate: float

    @staticmethod
    def codes(sample: Sample) -> Ints:
        assert sample.penalized_groups is not None
        known = True if sample.labelled is None else sample.labelled
        return 3 * sample.penalized_groups + np.where(known, sample.labels, _NO_OUTCOME)

    def __call__(self, scores: Floats, codes: Ints) -> tuple[float, Floats, Floats]:
        """For a solver: the value, its exact slopes, and the log loss's curvatures."""
        groups, outcomes = np.divmod(codes, 3)
        known, chances = outcomes != _NO_OUTCOME, _sigmoid(scores)
        loss = np.logaddexp(0, np.where(outcomes == 1, -scores, scores)) @ known
        penalty, slopes, _ = self._penalty(
            scores, groups, np.bincount(groups), self._soft_cut(scores)
        )
        curvatures = chances * (1 - chances) * known
        return float(loss + penalty), (chances - outcomes) * known + slopes, curvatures

    def for_boosting(self, codes: Ints) -> Callable[[Floats, object], tuple[Floats, Floats]]:
        """Each row's gradient and hessian. A row without an outcome has only the penalty's."""
        groups, outcomes = np.divmod(codes.astype(np.intp), 3)
        known, labels = (outcomes != _NO_OUTCOME).astype(float), outcomes.astype(float)
        sizes = np.bincount(groups)

        def objective(scores: Floats, _: object) -> tuple[Floats, Floats]:
            chances = _sigmoid(scores)
            _, slopes, curvatures = self._penalty(scores, groups, sizes, self._cut(scores))
            own = np.maximum(chances * (1 - chances), LEAST_CURVATURE)
            return (chances - labels) * known + slopes, own * known + curvatures

        return objective

    def _cut(self, scores: Floats) -> float:
        place = min(int((1 - self.rate) * len(scores)), len(scores) - 1)
        return float(np.partition(scores, place)[place])

    def _soft_cut(self, scores: Floats) -> float:
        """The cut at which the soft decisions have the rate. A line search needs it smooth."""
        from scipy.optimize import brentq

        def surplus(cut: float) -> float:
            return float(_sigmoid((scores - cut) / TEMPERATURE).mean() - self.rate)

        near, reach = self._cut(scores), TEMPERATURE * (1 + abs(logit(self.rate)))
        while surplus(near - reach) < 0 or surplus(near + reach) > 0:
            reach *= 2
        return float(brentq(surplus, near - reach, near + reach, xtol=1e-11))

    def _penalty(
        self, scores: Floats, groups: Ints, sizes: Ints, cut: float
    ) -> tuple[float, Floats, Floats]:
        rows, soft = len(scores), _sigmoid((scores - cut) / TEMPERATURE)
        steepness = soft * (1 - soft) / TEMPERATURE
        approved, steep = (np.bincount(groups, w) / rows for w in (soft, steepness))
        shares = sizes / rows
        spreads = shares * (1 - shares)
        if not spreads.any() or not steep.any():  # a fold may hold one group only
            return 0.0, np.zeros(rows), np.zeros(rows)
        scale, divisors = self.weight / spreads.sum(), np.where(spreads > 0, spreads, 1.0)
        gaps = (approved - shares * approved.sum()) / divisors
        # The cut moves with the scores, which takes the steepness-weighted mean off each gap.
        pulls = gaps - gaps @ steep / steep.sum()
        bends = (steep * (1 - shares) ** 2 + (steep.sum() - steep) * shares**2) / divisors
        value = rows * scale * float(spreads @ gaps**2) / 2
        return value, scale * pulls[groups] * steepness, scale * bends.sum() * steepness


def _sigmoid(values: Floats) -> Floats:
    """Three times as quick as SciPy's `expit`."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-values, 700))))
