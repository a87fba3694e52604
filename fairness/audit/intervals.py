"""Confidence intervals on counts.

Each function takes numbers, or arrays of one shape, and returns the lower and the upper ends.
`x` of a group's `n` rows are favorable, and `x0` of the reference's `n0`. Rows must be positive.
The tests hold them to statsmodels, which takes longer to load than a large audit takes to run.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from fairness.core.arrays import Floats

_LOG_RATIO_RANGE = 50.0
_BISECTIONS = 50


def critical_z(confidence: float) -> float:
    """The standard normal value that bounds a two-sided interval."""
    return float(-ndtri((1 - confidence) / 2))


def rate_interval(x: ArrayLike, n: ArrayLike, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """Wilson's score interval for a rate."""
    x, n = _floats(x, n)
    z = critical_z(confidence)
    center, margin = x + z**2 / 2, z * np.sqrt(x * (n - x) / n + z**2 / 4)
    low, high = (center - margin) / (n + z**2), (center + margin) / (n + z**2)
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    return np.clip(low, 0, x / n), np.clip(high, x / n, 1)


def cvs_interval(
    x: ArrayLike, n: ArrayLike, x0: ArrayLike, n0: ArrayLike, confidence: float = 0.95
) -> tuple[Floats, Floats]:
    """Newcombe's hybrid score interval for the reference's rate minus the group's."""
    x, n, x0, n0 = _floats(x, n, x0, n0)
    rate, (least, most) = x / n, rate_interval(x, n, confidence)
    rate0, (least0, most0) = x0 / n0, rate_interval(x0, n0, confidence)
    low = rate0 - rate - np.hypot(rate0 - least0, most - rate)
    high = rate0 - rate + np.hypot(most0 - rate0, rate - least)
    return np.maximum(low, -1), np.minimum(high, 1)


def ratio_interval(
    x: ArrayLike, n: ArrayLike, x0: ArrayLike, n0: ArrayLike, confidence: float = 0.95
) -> tuple[Floats, Floats]:
    """Koopman's score interval for the group's rate over the reference's; NaN if that is 0.

    The ends are found by bisection. The closed form in statsmodels takes one table at a time,
    and divides by zero at rates of 0 and 1, which audits often meet.
    """
    x, n, x0, n0 = _floats(x, n, x0, n0)
    z = critical_z(confidence)
    target = np.stack([np.full_like(x, z), np.full_like(x, -z)])
    log_ratio, step = np.zeros_like(target), _LOG_RATIO_RANGE
    for _ in range(_BISECTIONS):
        step /= 2
        ratio = np.exp(log_ratio)
        # The reference's most likely rate under `ratio` is the smaller root of a quadratic.
        b = ratio * (n + x0) + x + n0
        root = np.sqrt(np.maximum(b**2 - 4 * ratio * (n + n0) * (x + x0), 0))
        p0 = 2 * (x + x0) / (b + root)
        p = ratio * p0
        variance = np.maximum(p * (1 - p) / n + ratio * p * (1 - p0) / n0, 0)
        gap, margin = x / n - ratio * x0 / n0, target * np.sqrt(variance)
        # Both are 0 where the rates are 1 and so is `ratio`; each end then moves outward.
        rises = (gap > margin) | ((gap == margin) & (target < 0))
        log_ratio += np.where(rises, step, -step)
    low, high = np.where(x0 > 0, np.exp(log_ratio), np.nan)
    return np.where((x == 0) & (x0 > 0), 0.0, low), high


def _floats(*counts: ArrayLike) -> list[Floats]:
    return [count.astype(np.float64) for count in np.broadcast_arrays(*counts)]
