"""The score bins that the log tallies decisions in, and the share that each should hold."""

import numpy as np

from fairness.core.arrays import Floats, rising

# An edge on each side of each decile, so that scores tied there have a bin to themselves. The
# first release had one edge a decile, and its models keep them, since their tallies do.
EDGES = 18
# The same score may differ in its last bits between a fit and a decision.
_ROUNDING = 1e-12


def score_bins(scores: Floats) -> tuple[Floats, Floats]:
    """The edges, and the share of `scores` in each bin. A score on an edge is in the lower bin."""
    ordered = rising(scores)
    deciles = np.quantile(ordered, np.arange(1, 10) / 10)
    margin = _ROUNDING * (np.abs(deciles) + deciles[-1] - deciles[0])
    edges = np.sort(np.append(np.nextafter(deciles - margin, -np.inf), deciles + margin))
    ends = np.searchsorted(ordered, edges, "right")
    return edges, np.diff(ends, prepend=0, append=len(scores)) / len(scores)


def widened(edges: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """A copy of each cut's bins with `EDGES` edges. The bins that this adds are empty."""
    step = EDGES // edges.shape[1]
    wide = np.zeros((len(shares), EDGES + 1))
    wide[:, ::step] = shares
    return np.repeat(edges, step, axis=1), wide
