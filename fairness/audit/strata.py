"""A group against the reference within strata: Mantel-Haenszel figures and Breslow-Day."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fairness.audit.intervals import critical_z
from fairness.audit.rates import Counts
from fairness.audit.results import Stratified, Stratum, figure, interval
from fairness.core.arrays import Floats


def stratify(
    strata: Sequence[dict[str, str]], counts: Counts, *, confidence: float, tests: bool
) -> Stratified:
    """Compare like for like. `counts` has the shape (4, strata).

    Its rows are the group's favorable decisions and rows, then the reference's.
    """
    listed = [
        Stratum(
            stratum=stratum,
            rows=n,
            favorable=x,
            rate=x / n if n else None,
            reference_rows=n0,
            reference_favorable=x0,
            reference_rate=x0 / n0 if n0 else None,
        )
        for stratum, (x, n, x0, n0) in zip(strata, counts.T.tolist(), strict=True)
        if n or n0
    ]
    shared = counts[:, (counts[1] > 0) & (counts[3] > 0)].astype(np.float64)
    if not shared.size:
        return Stratified(strata=listed)
    figures = _rate_difference(shared, confidence)
    # A stratum where everybody got the same decision says nothing about odds.
    x, n, x0, n0 = shared
    mixed = shared[:, (x + x0 > 0) & (x + x0 < n + n0)]
    if mixed.size:
        figures |= _odds(mixed, confidence, tests=tests)
    return Stratified(strata=listed, **figures)


def _rate_difference(counts: Floats, confidence: float) -> dict[str, Any]:
    """The weighted mean of the strata's gaps, with Sato's variance, which suits sparse strata."""
    x, n, x0, n0 = counts
    total = n + n0
    weight = np.sum(n * n0 / total)
    cvs = np.sum((x0 * n - x * n0) / total) / weight
    p = np.sum((n0**2 * x - n**2 * x0 + n * n0 * (n - n0) / 2) / total**2)
    q = np.sum((x0 * (n - x) + x * (n0 - x0)) / (2 * total))
    margin = critical_z(confidence) * np.sqrt(max(cvs * p + q, 0)) / weight
    # Where no decision varies within a cell the variance is 0, which is not certainty.
    ends = interval(max(cvs - margin, -1), min(cvs + margin, 1)) if margin > 1e-7 else None
    return {"cvs": float(cvs), "cvs_interval": ends}


def _odds(counts: Floats, confidence: float, *, tests: bool) -> dict[str, Any]:
    from statsmodels.stats.contingency_tables import StratifiedTable

    x, n, x0, n0 = counts
    table = StratifiedTable(np.array([[x, n - x], [x0, n0 - x0]]))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds_ratio = figure(table.oddsratio_pooled)
        ends = interval(*table.oddsratio_pooled_confint(alpha=1 - confidence))
    figures: dict[str, Any] = {"odds_ratio": odds_ratio, "odds_ratio_interval": ends}
    if not tests:
        return figures
    # As in R, the continuity correction never overshoots the excess that it corrects.
    excess = np.sum(x - n * (x + x0) / (n + n0))
    statistic = float(table.test_null_odds(correction=abs(excess) > 0.5 - 1e-9).statistic)
    figures |= {"statistic": statistic, "p_value": float(chdtrc(1, statistic))}
    if odds_ratio and len(x) > 1:
        statistic = _breslow_day(counts, odds_ratio)
        figures["homogeneity_statistic"] = figure(statistic)
        figures["homogeneity_p_value"] = figure(chdtrc(len(x) - 1, statistic))
    return figures


def _breslow_day(counts: Floats, odds_ratio: float) -> float:
    """statsmodels divides by zero at an odds ratio of 1, just where opposite gaps cancel."""
    x, n, x0, n0 = counts
    favorable = x + x0
    b = odds_ratio * (n + favorable) + n0 - favorable
    c = odds_ratio * n * favorable
    expected = 2 * c / (b + np.sqrt(b**2 + 4 * (1 - odds_ratio) * c))
    cells = np.array([expected, n - expected, favorable - expected, n0 - favorable + expected])
    return float(np.sum((x - expected) ** 2 * np.sum(1 / cells, axis=0)))
