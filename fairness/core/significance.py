"""Tests of the difference between two rates, and their adjustment for many groups."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np


def pooled_z(
    favorable: float, rows: float, reference_favorable: float, reference_rows: float
) -> float | None:
    """The pooled two-proportion Z, negative when the group's rate is the lower."""
    from statsmodels.stats.proportion import proportions_ztest

    if not 0 < favorable + reference_favorable < rows + reference_rows:
        return None
    return float(proportions_ztest([favorable, reference_favorable], [rows, reference_rows])[0])


def exact_p_value(
    favorable: float, rows: float, reference_favorable: float, reference_rows: float
) -> float | None:
    """Fisher's two-sided exact test, which needs rows on both sides.

    The tails are SciPy's. Its `fisher_exact` is slow to find where the far one starts, which took
    half the time of a whole audit, so that search is done here.
    """
    from scipy.stats import hypergeom

    if not rows or not reference_rows:
        return None
    x, n, total = int(favorable), int(rows), int(rows + reference_rows)
    drawn = x + int(reference_favorable)
    if x * total > n * drawn:  # by symmetry, make the observed count the low one
        x, n = drawn - x, total - n

    def surprise(k: int) -> float:
        """Minus the log of the probability of `k`, but for a constant."""
        cells = k, n - k, drawn - k, total - n - drawn + k
        return math.fsum(math.lgamma(cell + 1) for cell in cells)

    # As in R, tables that are equally likely up to rounding count as equally extreme.
    observed = surprise(x) - 1e-7
    mode = (n + 1) * (drawn + 1) // (total + 2)
    far = bisect_left(range(min(n, drawn) + 1), observed, lo=mode, key=surprise)
    if far == mode:
        return 1.0
    tails = hypergeom.cdf(x, total, n, drawn) + hypergeom.sf(far - 1, total, n, drawn)
    return min(float(tails), 1.0)


def comparisons(groups: int, *, reference_named: bool) -> int:
    """How many comparisons a table of `groups` stands for.

    Picking the reference for its high rate is a search over every pair of groups.
    """
    return max(groups - 1, 0) if reference_named else math.comb(groups, 2)


def holm(p_values: Sequence[float | None], family: int) -> list[float | None]:
    """Holm's adjustment within `family` tests, of which those not in `p_values` count as 1.

    statsmodels' own collects garbage on every call, which makes a small audit five times slower.
    """
    tested = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    steps = np.maximum.accumulate([p * (family - rank) for rank, (p, _) in enumerate(tested)])
    adjusted = {place: min(float(p), 1.0) for (_, place), p in zip(tested, steps, strict=True)}
    return [adjusted.get(place) for place in range(len(p_values))]
