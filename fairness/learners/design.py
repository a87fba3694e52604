"""Features as the matrix that linear learners fit, and their weights as a scorer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.data.encoding import (
    FIRST_CODE,
    LARGEST_NUMBER,
    Column,
    Feature,
    Matrix,
    present_numbers,
)
from fairness.scorers.additive import Additive, Line, Table, Term

if TYPE_CHECKING:
    from fairness.learners.rows import Rows


@dataclass(frozen=True)
class Design:
    """The layout of a linear model's weights.

    The first `intercepts` columns are intercepts. A number then has two columns, its standardized
    value and a mark for when it is missing. A category has one column per code. In an
    ordered one, a value marks the columns of all worse values too, so each weight is a step up.
    """

    features: tuple[Feature, ...]
    intercepts: int
    starts: tuple[int, ...]  # each feature's first column, and then the width
    scalings: tuple[tuple[float, float], ...]  # each feature's center and scale

    @classmethod
    def of(cls, matrix: Matrix, *, intercepts: int = 1) -> Self:
        widths = [2 if feature.is_number else feature.levels for feature in matrix.features]
        starts = tuple(np.cumsum([intercepts, *widths]).tolist())
        scalings = tuple(map(_scaling, matrix.features, matrix.columns))
        return cls(matrix.features, intercepts, starts, scalings)

    @property
    def width(self) -> int:
        return self.starts[-1]

    @property
    def signs(self) -> Floats:
        """Per weight, 1 if it may not be negative, -1 if it may not be positive, and else 0."""
        signs = np.zeros(self.width)
        for feature, start in zip(self.features, self.starts, strict=False):
            if feature.is_number:
                signs[start] = feature.direction
        for steps in self._steps():
            signs[steps][1:] = 1
        return signs

    def _steps(self) -> list[slice]:
        """The columns of each ordered category's known values."""
        spans = zip(self.features, self.starts, self.starts[1:], strict=False)
        return [slice(start + FIRST_CODE, end) for each, start, end in spans if each.is_ordered]

    def rows(self, matrix: Matrix, intercept_of: Ints | None = None) -> "Rows":
        """Return shape (n, width). `intercept_of` gives each row's intercept; by default, 0."""
        from scipy.sparse import eye_array

        from fairness.learners.rows import Marks, Rows

        first = np.zeros(len(matrix), dtype=np.int8) if intercept_of is None else intercept_of
        marks = [Marks(first, np.arange(self.intercepts))]
        numeric = [i for i, feature in enumerate(self.features) if feature.is_number]
        numbers = np.empty((len(numeric), len(matrix)))
        for i, own in zip(numeric, numbers, strict=True):
            center, scale = self.scalings[i]
            np.subtract(self.features[i].bounded(matrix.columns[i]), center, out=own)
            own /= scale
            if (empty := np.isnan(own)).any():
                own[empty] = 0
                marks.append(Marks(empty, np.array([-1, self.starts[i] + 1])))
        for i, feature in enumerate(self.features):
            if not feature.is_number:
                marks.append(Marks(matrix.columns[i], np.arange(*self.starts[i : i + 2])))
        rows = Rows.of(numbers, np.take(self.starts, numeric), marks, self.width)
        if not self._steps():
            return rows
        climb = eye_array(self.width, format="lil")
        for steps in self._steps():
            climb[steps, steps] = np.tri(steps.stop - steps.start)
        return rows.spread_by(rows.spread @ climb.tocsr())

    def scorer(self, weights: Floats, training: Matrix, *, has_probability: bool) -> Additive:
        """Turn weights of shape (groups, width) into a scorer."""
        group_count, weights = len(weights), weights.copy()
        for steps in self._steps():
            weights[:, steps] = weights[:, steps].cumsum(axis=1)
        terms: list[Term] = []
        for i, feature in enumerate(self.features):
            own = weights[:, self.starts[i] : self.starts[i + 1]]
            center, scale = self.scalings[i]
            if feature.is_number:
                terms.append(
                    Line(own[:, 0] / scale, own[:, 1].copy(), center, feature.low, feature.high)
                )
            else:
                terms.append(Table(own.copy()))
        groups = np.arange(group_count)
        intercepts = weights[groups, groups if self.intercepts > 1 else 0]
        priors = np.zeros(group_count) if has_probability else None
        return Additive.of(intercepts, terms, training, priors=priors)


def _scaling(feature: Feature, column: Column) -> tuple[float, float]:
    if not feature.is_number:
        return 0.0, 1.0
    present = feature.bounded(present_numbers(column))
    # Without a spread the scale is infinite, so that the slope is 0 wherever a search starts.
    if not len(present):
        return 0.0, np.inf
    # The mean of equal numbers can differ from them in the last bit, and that is no spread.
    if present.max() - present.min() < 1 / LARGEST_NUMBER:
        return float(present[0]), np.inf
    mean = float(present.mean())
    offsets = present - mean
    return mean, float(np.sqrt(offsets @ offsets / len(offsets)))
