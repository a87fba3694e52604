"""The shift of each group's intercept that is best for the objective on hard decisions.

With k_s approvals in group s and K in all, the objective is a sum of one cost per group,
loss_s(k_s) - eta n_s H(k_s / n_s), plus eta n H(K / n). That last part is concave in K, so the
minimum lies where every group is at a corner of its cost's lower convex hull and all have one
slope. Walking the hulls' edges in order of slope visits every such point, in O(n log n).
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression

from fairness.core.arrays import Floats, Ints
from fairness.methods.prejudice_remover.objective import Objective, entropy
from fairness.rules import Goal
from fairness.rules.curve import Curve
from fairness.rules.likelihood import most_likely


def best_shifts(objective: Objective, weights: Floats) -> Floats:
    """Each cut lies midway between two scores. A group with no rows is not shifted."""
    present, scores = np.flatnonzero(objective.sizes), objective.scores(weights)
    curves = [
        Curve.of(scores[group], objective.labels[group], Goal(), objective.labelled[group])
        for group in present
    ]
    chosen = most_likely(curves, partial(cheapest_cuts, curves, objective.eta))
    shifts = np.zeros(len(weights))
    shifts[present] = [curve.cut(index)[0] for curve, index in zip(curves, chosen, strict=True)]
    return shifts


def cheapest_cuts(curves: Sequence[Curve], eta: float, likelihoods: Sequence[Floats]) -> list[int]:
    corners, runs, rises = [], [], []
    for curve, likelihood in zip(curves, likelihoods, strict=True):
        costs = -likelihood - eta * entropy(curve.selected, curve.size)
        corners.append(_lower_hull(curve.selected, costs))
        runs.append(np.diff(curve.selected[corners[-1]]))
        rises.append(np.diff(costs[corners[-1]]))
    owners = np.repeat(np.arange(len(curves)), [len(own) for own in runs])
    run, rise = np.concatenate(runs), np.concatenate(rises)
    order = np.argsort(rise / run, kind="stable")
    totals = np.cumsum(rise[order]) + eta * entropy(np.cumsum(run[order]), run.sum())
    walked = order[: np.append(0.0, totals).argmin()]
    steps = np.bincount(owners[walked], minlength=len(curves))
    return [int(own[step]) for own, step in zip(corners, steps, strict=True)]


def _lower_hull(counts: Ints, costs: Floats) -> Ints:
    """The positions of the corners. Pooling slopes until they rise gives the hull's edges."""
    runs = np.diff(counts)
    return np.asarray(isotonic_regression(np.diff(costs) / runs, weights=runs).blocks)
