"""CVS and NMI, from the favorable decisions and the rows of each group."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, rel_entr

FOUR_FIFTHS = 0.8


def cvs_from_counts(
    favorable: NDArray[np.number], rows: NDArray[np.number], reference: int
) -> float | None:
    """The reference's rate minus another group's: the gap largest in size, with its sign.

    Undefined without the reference and one more group.
    """
    present = rows > 0
    if present.sum() < 2 or not present[reference]:
        return None
    gaps = favorable[reference] / rows[reference] - favorable[present] / rows[present]
    # Between two gaps of one size, the positive one wins, whatever the groups' order.
    return float(gaps.max() if gaps.max() >= -gaps.min() else gaps.min())


def nmi_from_counts(favorable: NDArray[np.number], rows: NDArray[np.number]) -> float | None:
    """I(decision; group) / sqrt(H(decision) H(group)). Undefined when either entropy is 0."""
    counts = np.stack([favorable, np.maximum(rows - favorable, 0)]).astype(float)
    if np.count_nonzero(counts.sum(axis=0)) < 2 or not counts.sum(axis=1).all():
        return None
    joint = counts / counts.sum()
    decisions, groups = joint.sum(axis=1), joint.sum(axis=0)
    information = rel_entr(joint, np.outer(decisions, groups)).sum()
    return float(np.clip(information / np.sqrt(entr(decisions).sum() * entr(groups).sum()), 0, 1))
