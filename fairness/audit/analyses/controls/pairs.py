"""Files to review: each declined applicant, beside an approved one who was rated no better."""

import numpy as np
import polars as pl
from scipy.special import expit

from fairness.audit.analyses.controls.adjusting import Adjustment
from fairness.audit.results import FilePair, ReviewedFile
from fairness.audit.tally import Frame
from fairness.core.arrays import Ints

MOST_PAIRS = 1_000
# An applicant with this probability of an estimated group is reviewed as one of it.
_LIKELY = 0.8


def add_ids(frame: Frame) -> list[str]:
    """Add the ids to the cleaned frame, if the audit has pairs to make, and return their key."""
    if (column := frame.options.id_column) is None or frame.options.of_amounts:
        return []
    ids = frame.cells(column, "id_column")
    text = ids.fill_nan(None) if frame.is_numeric(column) else ids
    text = text.cast(pl.String).str.strip_chars().replace("", None)
    frame.columns["id"] = text.str.strip_suffix(".0") if frame.is_numeric(column) else text
    return ["id"]


def file_pairs(adjustment: Adjustment, group: int) -> tuple[int | None, list[FilePair]]:
    """How many of a group's declined have a match, and the closest pairs. Sorting finds them."""
    design = adjustment.design
    if adjustment.fit is None:
        return None, []
    ids = design.lines.frame["id"]

    def rated(code: int, decision: int) -> tuple[Ints, np.ndarray]:
        lines, shares = design.members.of(code)
        lines = lines[(shares >= _LIKELY) & (design.y[lines] == decision)]
        lines = lines[ids[lines].is_not_null().to_numpy()]
        # Rounded, so that equal controls are rated equally whatever the order of the sums.
        ratings = adjustment.ratings[lines].round(9)
        order = np.argsort(ratings, kind="stable")
        return lines[order], ratings[order]

    (declined, own), (approved, theirs) = rated(group, 0), rated(design.reference, 1)
    match = np.searchsorted(theirs, own, side="right") - 1
    declined, own, match = declined[match >= 0], own[match >= 0], match[match >= 0]
    distances = expit(own) - expit(theirs[match])
    closest = np.lexsort((-own, distances))[:MOST_PAIRS]

    def files(code: int, lines: Ints, ratings: np.ndarray) -> list[ReviewedFile]:
        found = zip(ids[lines], expit(ratings).tolist(), design.cells_of(lines), strict=True)
        return [ReviewedFile(i, design.table.groups.named(code), p, row) for i, p, row in found]

    first = files(group, declined[closest], own[closest])
    second = files(design.reference, approved[match[closest]], theirs[match[closest]])
    pairs = zip(first, second, distances[closest].tolist(), strict=True)
    return len(declined), [FilePair(*pair) for pair in pairs]
