"""What a model remembers of the applicants near its cuts: only averages and quantiles."""

import numpy as np

from fairness.core.arrays import Floats, Ints, rising
from fairness.data.encoding import Matrix
from fairness.scorers.base import Scorer

# "Just above the cut" is the lowest favorable scores: this share of the rows, within bounds.
_SHARE, _FEWEST, _MOST = 0.05, 10, 100
# A mean of fewer would say too much about one person.
_FEWEST_KEPT = 5
LEVELS = np.linspace(0, 1, 1001)


def baseline_size(rows: int) -> int:
    return min(max(round(_SHARE * rows), _FEWEST), _MOST)


def baseline(
    scorer: Scorer, matrix: Matrix, rows: Ints, margins: Floats, cut: int
) -> Floats | None:
    """The mean contributions of those of a cut's `rows` that are just above it, if enough are."""
    above = rows[margins[rows] >= 0]
    if len(above) < _FEWEST_KEPT or scorer.no_reasons:
        return None
    size = min(baseline_size(len(rows)), len(above))
    above = above[margins[above] <= np.partition(margins[above], size - 1)[size - 1]]
    nearest = above[np.argsort(margins[above], kind="stable")[:size]]
    groups = np.full(len(nearest), cut, dtype=np.int32)
    return np.asarray(scorer.explain(matrix.take(nearest), groups)[1].mean(axis=0))


def distances(margins: Floats) -> Floats:
    """The quantiles, at `LEVELS`, of how far applicants are from their cut."""
    return rising(np.abs(margins).ravel()).take(((margins.size - 1) * LEVELS).astype(int))


def rough_distances(bin_edges: Floats, biases: Floats) -> Floats:
    """`distances` from each cut's deciles, for a version that kept nothing finer."""
    deciles = bin_edges[:, :: bin_edges.shape[1] // 9]
    # A normal curve's outer tenths reach about twice as far as the tenths beside them.
    ends = deciles[:, [0, -1]] + 2 * (deciles[:, [0, -1]] - deciles[:, [1, -2]])
    knots = np.column_stack([ends[:, 0], deciles, ends[:, 1]])
    scores = np.array([np.interp(LEVELS, np.linspace(0, 1, 11), own) for own in knots])
    return distances(scores + biases[:, None])
