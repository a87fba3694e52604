"""An estimate of a linear model's Hessian, from the rows that tell most about it.

It only steers a search. Where the search ends is decided by all rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fairness.core.arrays import Floats, Ints
from fairness.learners.rows import Rows

# About this share of the rows is drawn, but no fewer than this many.
SKETCH_SHARE, SKETCH_ROWS = 0.02, 2000
# The Hessian is kept whole for this many columns, and as a diagonal for the others.
HESSIAN_COLUMNS = 300


@dataclass(frozen=True)
class Sketch:
    penalties: Floats
    diagonal: Floats  # exact, at the curvatures that the rows were drawn by
    columns: Ints  # those kept whole
    drawn: Ints
    counts: Floats  # the rows that each drawn one stands for
    values: Floats  # (drawn, columns)

    @classmethod
    def of(cls, rows: Rows, curvatures: Floats, penalties: Floats) -> Self:
        """Rows are drawn by their share of a column's curvature, so no rare value is missed."""
        totals = rows.column_curvatures(curvatures)
        diagonal = totals + penalties
        heaviest = np.argsort(-totals, kind="stable")[:HESSIAN_COLUMNS]
        columns = np.sort(heaviest[totals[heaviest] > 0])
        drawn, counts = np.arange(min(len(rows), SKETCH_ROWS)), np.ones(1)
        if len(rows) > SKETCH_ROWS and len(columns):
            inverses = np.zeros(len(penalties))
            inverses[columns] = 1 / diagonal[columns]
            shares = np.concatenate([block.squared() @ inverses for _, block in rows.blocks])
            shares *= curvatures
            wanted = max(SKETCH_ROWS, SKETCH_SHARE * len(rows))
            chances = np.minimum(shares * (wanted / shares.sum()), 1, out=shares)
            # The rows are in random order, so even steps along their chances are a random draw.
            reached = np.cumsum(chances)
            drawn = np.searchsorted(reached, np.arange(0.5, reached[-1]))
            counts = 1 / chances[drawn]
        values = rows[drawn].only(columns).toarray()
        return cls(penalties, diagonal, columns, drawn, counts, values)

    def hessian(self, curvatures: Floats) -> Floats:
        """Of `columns`."""
        weighted = self.values * np.sqrt(curvatures[self.drawn] * self.counts)[:, None]
        hessian: Floats = weighted.T @ weighted
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-9) + self.penalties[self.columns])
        return hessian

    def solver(self, curvatures: Floats) -> Callable[[Floats], Floats]:
        """A function that divides a vector by the Hessian."""
        factor = cho_factor(self.hessian(curvatures), check_finite=False)
        diagonal, columns = self.diagonal, self.columns  # so that the rows are not kept

        def solve(vector: Floats) -> Floats:
            solved = vector / diagonal
            solved[columns] = cho_solve(factor, vector[columns], check_finite=False)
            return solved

        return solve
