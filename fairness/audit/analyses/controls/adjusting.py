"""One table's regression, and each group's figures from it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from fairness.audit.analyses.amounts import difference
from fairness.audit.analyses.controls.design import Design
from fairness.audit.regression import Fit, LogisticFit, least_squares, logistic
from fairness.audit.results import figure, interval
from fairness.core.arrays import Floats

# In log-odds. An error this large means that the coefficient is on its way to infinity.
_ENDLESS = 50


class Adjustment:
    def __init__(self, design: Design) -> None:
        self.design, self.confidence = design, design.table.cells.options.confidence
        self.fit: Fit | None = None
        if design.weights.sum() > design.x.shape[1] > 0:
            solve = least_squares if design.of_amounts else logistic
            self.fit = solve(design.x, design.y, design.weights)
        self.separated = isinstance(self.fit, LogisticFit) and self.fit.separated

    def answers(self, group: int) -> bool:
        if self.fit is None or self.separated or group not in self.design.terms:
            return False
        return self.design.of_amounts or self.fit.term(self.design.terms[group]).error < _ENDLESS

    @cached_property
    def ratings(self) -> Floats:
        """Each line's log-odds of a favorable decision, were it of the reference group."""
        assert self.fit
        terms = self.design.control_terms
        return self.design.x[:, :terms] @ self.fit.coefficients[:terms]

    def figures(self, group: int) -> dict[str, Any]:
        design, rows = self.design, self.design.rows[[group, self.design.reference]]
        whole = not design.table.cells.frame.shared
        found: dict[str, Any] = {"rows": round(rows[0]) if whole else float(rows[0])}
        if rows.all():
            own, other = design.totals[[group, design.reference]] / rows
            found["raw_gap"] = float(
                (own - other) * design.unit if design.of_amounts else other - own
            )
        if not self.fit or not self.answers(group):
            return found
        if design.of_amounts:
            gap = self.fit.term(design.terms[group], rows.min())
            return found | difference(gap, design.unit, self.confidence) | {"p_value": gap.p_value}
        odds = self.fit.term(design.terms[group])
        with np.errstate(over="ignore"):
            ratio, *ends = np.exp([odds.value, *(odds.interval(self.confidence) or (np.nan,) * 2)])
        found |= {"odds_ratio": figure(ratio), "odds_ratio_interval": interval(*ends)}
        return found | self._cvs(self.fit, group) | {"p_value": odds.p_value}

    def _cvs(self, fit: Fit, group: int) -> dict[str, Any]:
        """Over the group's own rows: their chance as the reference, less that as themselves."""
        design, term = self.design, self.design.terms[group]
        lines, shares = design.members.of(group)
        weights = design.lines.rows[lines] * shares / design.rows[group]
        theirs, own = (
            expit(self.ratings[lines]),
            expit(self.ratings[lines] + fit.coefficients[term]),
        )
        slopes, gradient = weights * own * (1 - own), np.zeros(len(fit.coefficients))
        change = weights * theirs * (1 - theirs) - slopes
        for place in range(design.control_terms):
            gradient[place] = change @ design.x[lines, place]
        gradient[term] = -slopes.sum()
        cvs = fit.estimate(float(weights @ (theirs - own)), gradient)
        low, high = np.clip(cvs.interval(self.confidence) or (-1, 1), -1, 1)
        return {"cvs": cvs.value, "cvs_interval": interval(low, high)}
