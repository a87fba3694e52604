"""Algorithm 2 of Kamishima et al. (2018), extended to tolerances, opportunity and lotteries."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fairness.core.arrays import BLOCK_ROWS, Bools, Floats, Ints, split_by
from fairness.rules.curve import Curve, cut_at_rate
from fairness.rules.fixed_rate import cuts_at_rate
from fairness.rules.goal import Goal
from fairness.rules.likelihood import most_likely
from fairness.rules.rule import Cuts
from fairness.rules.windows import SMALL_GROUP_ROWS, Windows, range_maxima

# Fewer rows cannot place a cut, so their group borrows rows from all groups to place it on.
MIN_CUT_ROWS = 10
BORROWED_ROWS = 2000
# A rule is trivial if it approves, or denies, less than this share.
TRIVIAL_SHARE = 0.05

# Each group's gain at each of its cuts -> the cut that each group takes.
Chooser = Callable[[Sequence[Floats]], list[int]]
# Rows and a group -> the scores that those rows would get as its members.
ScoresAs = Callable[[Ints, int], Floats]


def choose_cuts(
    scores: Floats,
    labels: Bools,
    groups: Ints,
    group_count: int,
    goal: Goal,
    *,
    labelled: Bools | None = None,
    scores_as: ScoresAs | None = None,
) -> Cuts:
    """Choose the best cuts at which the groups' rates meet `goal`, in O(n log n).

    Rates are of all rows, and the objective is of the `labelled` ones: by default, all.
    If scores depend on the group, give `scores_as`, and the rows in random order.
    """
    group_rows = split_by(groups, group_count)
    counted = goal.counted(labels)
    is_own = has_own_cut(np.array([np.count_nonzero(counted[rows]) for rows in group_rows]))
    own = np.flatnonzero(is_own)
    if not len(own):
        return Cuts.at(np.full(group_count, -2 * np.abs(scores).max() - 1))
    curves = [
        Curve.of(scores[rows], labels[rows], goal, None if labelled is None else labelled[rows])
        for rows in (group_rows[g] for g in own)
    ]
    del group_rows  # fresh memory costs as much as the arithmetic here

    known = labels if labelled is None else labels[labelled]
    rate = goal.fixed_rate(known)
    choose: Chooser = (
        partial(_best_cuts, curves, *_candidates(curves, goal, float(known.mean())))
        if rate is None
        else partial(cuts_at_rate, curves, goal, rate)
    )
    if goal.objective == "likelihood":
        chosen = most_likely(curves, choose)
    elif goal.objective == "total_score":
        marginal = float(np.quantile(scores, 1 - (rate or 0)))
        chosen = choose([curve.total_scores(above=marginal) for curve in curves])
    else:
        chosen = choose([curve.savings(goal.costs(known)) for curve in curves])

    cuts = np.empty((3, group_count))
    cuts[:, own] = np.transpose([c.cut(i) for c, i in zip(curves, chosen, strict=True)])
    if not is_own.all():
        common, rows = _common_rate(curves, chosen), np.flatnonzero(counted)
        if scores_as is None:
            cuts[:, ~is_own] = np.transpose([cut_at_rate(scores[rows], common, ties=goal.ties)])
        else:
            # A tiny group's own intercept can put its scores anywhere, far from the others' cut.
            for group in np.flatnonzero(~is_own).tolist():
                borrowed = scores_as(rows[:BORROWED_ROWS], group)
                cuts[:, group] = cut_at_rate(borrowed, common, ties=goal.ties)
    return Cuts(*(cuts + 0.0))


def has_own_cut(sizes: Ints) -> Bools:
    """Which groups get a cut of their own. If all are small, there is nothing better to share."""
    return sizes >= (MIN_CUT_ROWS if sizes.max() >= SMALL_GROUP_ROWS else 1)


def _common_rate(curves: Sequence[Curve], chosen: list[int]) -> float:
    rates = [curve.rates[index] for curve, index in zip(curves, chosen, strict=True)]
    return float(np.average(rates, weights=[curve.size for curve in curves]))


def _candidates(curves: Sequence[Curve], goal: Goal, label_rate: float) -> tuple[Windows, Bools]:
    """The windows, and those to choose from: the ones that every group can reach.

    If ties leave only trivial ones, the others that the groups come nearest to.
    """
    windows = Windows.of(curves, goal)
    reachable = windows.reachable(curves)
    if reachable.all():
        return windows, reachable
    selected = _totals(curves, windows, [curve.selected.astype(float) for curve in curves])
    share = selected / sum(len(curve.scores) for curve in curves)
    # Where one label is rare, so is the decision that it calls for.
    useful = share >= min(TRIVIAL_SHARE, label_rate / 2)
    useful &= 1 - share >= min(TRIVIAL_SHARE, (1 - label_rate) / 2)
    useful &= _splits_largest_groups(curves, windows)
    if (reachable & useful).any() or not useful.any():
        return windows, reachable
    too_few, enough = 0.0, 2 * np.sqrt(max(curve.size for curve in curves))
    for _ in range(40):
        errors = (too_few + enough) / 2
        if (windows.reachable(curves, errors=errors) & useful).any():
            enough = errors
        else:
            too_few = errors
    return windows, windows.reachable(curves, errors=enough) & useful


def _splits_largest_groups(curves: Sequence[Curve], windows: Windows) -> Bools:
    """Where neither of the two largest groups is approved or denied as a whole."""
    splits = np.ones(len(windows), dtype=bool)
    second_largest = sorted(curve.size for curve in curves)[-2:][0]
    for curve in curves:
        if curve.size >= max(second_largest, SMALL_GROUP_ROWS):
            first, last = windows.spans(curve)
            splits &= (last > 0) & (curve.selected[first] < len(curve.scores))
    return splits


def _totals(curves: Sequence[Curve], windows: Windows, gains: Sequence[Floats]) -> Floats:
    """The sum over the groups of their best gain in each window."""
    pairs = list(zip(curves, gains, strict=True))
    if windows.lows is not windows.highs:
        return sum((range_maxima(g, *windows.spans(c)) for c, g in pairs), np.zeros(len(windows)))
    # As the rate rises past a midpoint, one group moves on by one cut. Adding up those steps
    # costs the same for 200 groups as for two.
    totals = np.zeros(len(windows))
    for curve, gain in pairs:
        for first in range(0, len(gain), BLOCK_ROWS):
            rates, own = (each[first : first + BLOCK_ROWS + 1] for each in (curve.rates, gain))
            np.add.at(totals, windows.first_above((rates[1:] + rates[:-1]) / 2), np.diff(own))
    np.cumsum(totals, out=totals)
    totals += sum(gain[0] for gain in gains)
    return totals


def _best_cuts(
    curves: Sequence[Curve], windows: Windows, allowed: Bools, gains: Sequence[Floats]
) -> list[int]:
    totals = _totals(curves, windows, gains)
    totals[~allowed] = -np.inf
    best = windows.only(_middle_of_best(totals))
    chosen = []
    for curve, gain in zip(curves, gains, strict=True):
        first, last = (int(end[0]) for end in best.spans(curve))
        chosen.append(first + _middle_of_best(gain[first : last + 1]))
    return chosen


def _middle_of_best(values: Floats) -> int:
    best = np.flatnonzero(values == values.max())
    return int(best[len(best) // 2])
