"""The warnings that a recalibration's card keeps from the card of the version before it."""

from collections.abc import Iterator, Sequence

from fairness.card.results import Card
from fairness.serving.results import Notice

# These describe the earlier cuts, or the rows that they were set on. Any other is the scorer's.
_SUPERSEDED = frozenset(
    {
        *("tie_gap", "gap_remains", "held_out_gap", "selection_rate_missed", "costly_ties"),
        *("unsteady_rate", "small_group", "rows_left_out", "outcomes_missing"),
        *("gap_with_rows_left_out", "gap_beyond_reference", "repeated_rows"),
        *("less_fair_than_baseline", "declines_unmeasured", "low_impact_ratio"),
        *("unknown_group", "unknown_outcome", "trained_rows", "trained_rows_unchecked"),
        *("breaks_callers", "changes_unknown"),  # of the day that it went live
    }
)


def inherited(earlier: Card, own: Sequence[Notice], *, rate_now_set: bool) -> Iterator[Notice]:
    """`own` warnings replace those of the same code. A rule is as trivial until its rate is set."""
    replaced = _SUPERSEDED | {notice.code for notice in own}
    if rate_now_set:
        replaced |= {"trivial_rule"}
    yield from (notice for notice in earlier.warnings if notice.code not in replaced)
    rows, known = earlier.training.rows, earlier.training.rows_with_outcome
    is_fit = earlier.previous is None and earlier.measured is None
    if is_fit and known is not None and known < rows:
        yield Notice(
            "scorer_outcomes_missing",
            f"The scorer learned from the {known:,} of {rows:,} training rows that had an outcome. "
            "If those were the approved, its ranking of the others is untested.",
        )
