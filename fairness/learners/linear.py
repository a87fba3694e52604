"""Linear scores per group that share what the groups have in common."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, StrictFloat

from fairness.core.threads import one_blas_thread
from fairness.data.sample import Sample
from fairness.learners.base import NamedLearner
from fairness.learners.design import Design
from fairness.scorers.additive import Additive
from fairness.scorers.base import Scorer

if TYPE_CHECKING:
    from fairness.learners.solver import Loss, Trail

# Enough to keep the intercept of a group with one label finite, and no more.
INTERCEPT_PENALTY = 0.01
# A smaller group has only an intercept of its own.
MIN_ROWS_FOR_OWN_WEIGHTS = 100
# Groups differ less from each other than weights do from 0, so differences cost this much more.
DIFFERENCE_PENALTY = 10
# With a weaker penalty the minimum can be so flat that a search remembers where it started.
MIN_L2_TO_RESUME = 0.1


class Linear(NamedLearner):
    l2: Annotated[StrictFloat, Field(gt=0, le=1e12, title="Regularization (L2)")] = 1.0

    @property
    @abstractmethod
    def loss(self) -> "Loss": ...

    def fit(self, sample: Sample, *, seed: int) -> Additive:
        return self._fit(sample, self.loss, {})

    def for_folds(self, *, seed: int) -> Callable[[Sample], Scorer]:
        """Each search starts where the last fold's ended, and finds the same one minimum."""
        if self.l2 < MIN_L2_TO_RESUME:
            return super().for_folds(seed=seed)
        return partial(self._fit, loss=self.loss, last={})

    @one_blas_thread()
    def _fit(self, sample: Sample, loss: "Loss", last: dict[int | None, "Trail"]) -> Additive:
        """Fit common weights with an intercept per group, then each group's own, held near those.

        Each search leaves its trail in `last`, by group.
        """
        from fairness.learners.solver import Trail, minimize_with_signs

        design = Design.of(sample.matrix, intercepts=sample.group_count)
        penalties = np.full(design.width, self.l2)
        penalties[: design.intercepts] = INTERCEPT_PENALTY
        rows = design.rows(sample.matrix, sample.groups)
        solve = partial(minimize_with_signs, loss=loss, signs=design.signs, penalties=penalties)
        common = solve(rows, sample.labels, trail=last.setdefault(None, Trail()))

        weights = np.tile(common, (sample.group_count, 1))
        penalties[design.intercepts :] *= DIFFERENCE_PENALTY
        for group, own in enumerate(sample.group_rows):
            if MIN_ROWS_FOR_OWN_WEIGHTS <= len(own) < len(sample):
                trail = last.setdefault(group, Trail())
                weights[group] = solve(rows[own], sample.labels[own], prior=common, trail=trail)
        return design.scorer(weights, sample.matrix, has_probability=self.has_probability)
