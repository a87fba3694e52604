"""The second estimator for estimated groups: a regression on the probabilities themselves.

Weighted rates understate a gap that runs through the true group. This recovers that gap, and
overstates one that runs through the area (Chen et al. 2019; Elzayn et al. 2023).
"""

from dataclasses import dataclass

import numpy as np

from fairness.audit.lines import Members
from fairness.audit.regression import Estimate, Fit, gram, independent, inflation, least_squares
from fairness.core.arrays import Floats

# A ratio with a wider interval says nothing.
WIDEST_INTERVAL = 0.5
_UNIDENTIFIED = 1e7


@dataclass(frozen=True)
class GroupMeans:
    """`terms` has the place in `fit` of each group that the probabilities tell from the others."""

    fit: Fit
    terms: dict[int, int]

    def mean(self, group: int) -> Estimate:
        return self.fit.term(self.terms[group])

    def difference(self, group: int, other: int) -> Estimate:
        value = self.mean(group).value - self.mean(other).value
        return self.fit.estimate(value, self._unit(group) - self._unit(other))

    def ratio(self, group: int, other: int) -> Estimate:
        below = self.mean(other).value
        value = self.mean(group).value / below
        return self.fit.estimate(value, (self._unit(group) - value * self._unit(other)) / below)

    def _unit(self, group: int) -> Floats:
        return np.asarray(np.eye(len(self.fit.coefficients))[self.terms[group]])


def group_means(members: Members, values: Floats, rows: Floats) -> GroupMeans:
    x = np.column_stack([members.shares.toarray(), members.remainder()])
    products = gram(x, rows)
    kept, every = independent(products), range(x.shape[1])
    # With no more people than terms the fit is exact, and its errors would read as 0.
    told = (inflation(products, every) < _UNIDENTIFIED) & (rows.sum() > len(kept))
    terms = {g: place for place, g in enumerate(kept) if told[g] and g != every[-1]}
    return GroupMeans(least_squares(x[:, kept], values, rows), terms)
