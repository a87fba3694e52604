"""Whether what a rule and its monitor read still arrives, from counts alone.

Counts have a row for each window. Every check needs a wide margin as well as evidence, so it
adds next to nothing to the monitor's false alerts.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.core.errors import listing
from fairness.data.groups import MIN_REFERENCE_ROWS, Group, describe
from fairness.workflows.monitoring import RISK, Evidence, share_errors

# The least share of decisions that a fault must touch, beyond what the fit saw.
LEAST_FAULT_SHARE = 0.05
# The least difference in how often the group is known, between the two decisions.
LEAST_COVERAGE_GAP = 0.1
# A group has gone missing when it keeps less than this much of its share of the applicants.
LEAST_SHARE_KEPT = 0.25


def missing_inputs(
    features: Sequence[str], empty: Ints, rows: Ints, usual: Floats | None, fitted_rows: float
) -> Iterator[Evidence]:
    """Find the features that are empty more often than the `usual` share that the fit saw.

    `empty` has a column for each feature. Without `usual`, a feature must be empty throughout.
    """
    sizes = rows[:, None]
    if usual is None:
        beyond = (empty == sizes) & (sizes >= MIN_REFERENCE_ROWS)
    else:
        most = _bounds(usual * fitted_rows, np.full(len(usual), fitted_rows))[1]
        beyond = _bounds(empty, sizes)[0] > most + LEAST_FAULT_SHARE
    for window, named, extent in _by_window(features, empty, rows, beyond):
        message = (
            f"{listing(named)} came empty in {extent}. The fit saw fewer empty values, or kept no "
            "count of them. Check the system that sends them."
        )
        yield Evidence("missing_inputs", window, None, message, named)


def input_warnings(
    code: str, features: Sequence[str], warned: Ints, rows: Ints
) -> Iterator[Evidence]:
    """Find a warning that many decisions drew. An empty name stands for the whole record."""
    beyond = _bounds(warned, rows[:, None])[0] > LEAST_FAULT_SHARE
    for window, named, extent in _by_window(features, warned, rows, beyond):
        named = [name for name in named if name]
        message = (
            f"{listing(named) if named else 'The input'} drew the warning {code} in {extent}. "
            "Check that the inputs are written as they were in training."
        )
        yield Evidence("input_warnings", window, None, message, named)


def missing_groups(known: Ints, rows: Ints, earlier: Ints) -> Iterator[Evidence]:
    """Find the windows whose gaps rest on too few decisions, or on a slanted part of them.

    `known` and `rows` have columns for unfavorable and favorable decisions. `earlier` has, of all
    decisions before each window, those whose group is known and then all of them.
    """
    all_known, all_rows = known.sum(axis=1), rows.sum(axis=1)
    fell = _bounds(all_known, all_rows)[1] < _bounds(*earlier.T)[0] / 2
    low, high = _bounds(known, rows)
    slanted = (low - high[:, ::-1]).max(axis=1) > LEAST_COVERAGE_GAP
    for window in np.flatnonzero(fell | slanted).tolist():
        if fell[window]:
            now, before = all_known[window] / all_rows[window], np.divide(*earlier[window])
            cause = f"{now:.0%} of these decisions, and for {before:.0%} of earlier ones"
        else:
            denied, approved = known[window] / rows[window]
            cause = f"{approved:.0%} of favorable decisions and {denied:.0%} of unfavorable ones"
        message = (
            f"The group is known for {cause}, so a gap may go unseen. Send or attach the group "
            "for every applicant, spelled as in training."
        )
        yield Evidence("missing_groups", window, None, message)


def absent_groups(groups: Sequence[Group], rows: Ints, fitted: Floats) -> Iterator[Evidence]:
    """Find the fit's groups that have all but left the log, as one spelled otherwise does.

    `rows` has a column for each of `groups`, and then for any that the fit never saw.
    """
    known = rows.sum(axis=1, keepdims=True)
    least = _bounds(fitted, np.full(len(fitted), fitted.sum()))[0]
    gone = _bounds(rows[:, : len(groups)], known)[1] < LEAST_SHARE_KEPT * least
    for window, code in np.argwhere(gone).tolist():
        message = (
            f"{rows[window, code]:,} of the {known[window, 0]:,} decisions with a known group are "
            f"for {describe(groups[code])}, which had {fitted[code] / fitted.sum():.0%} of the "
            "fit's rows, so a gap may go unseen. Check that it is spelled as in training: other "
            "spellings are refused, or logged without a group."
        )
        yield Evidence("missing_groups", window, groups[code], message)


def _by_window(
    features: Sequence[str], counts: Ints, rows: Ints, beyond: np.ndarray
) -> Iterator[tuple[int, list[str], str]]:
    for window in np.flatnonzero(beyond.any(axis=1)).tolist():
        named = [name for name, flagged in zip(features, beyond[window], strict=True) if flagged]
        most = counts[window, beyond[window]].max()
        extent = f"{'up to ' * (len(named) > 1)}{most:,} of {rows[window]:,} decisions"
        yield window, named, extent


def _bounds(counts: Floats | Ints, rows: Floats | Ints) -> tuple[Floats, Floats]:
    """The least and the most that each true share may be. Without rows, it may be any."""
    sizes = np.maximum(rows, 1)
    shares = counts / sizes
    down, up = share_errors(shares, sizes, RISK / max(shares.size, 1))
    return shares - down, np.where(rows > 0, shares + up, 1.0)
