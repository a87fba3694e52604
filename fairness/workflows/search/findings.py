"""What a reader of a search should know, in plain words."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fairness.audit.results import Finding, Severity
from fairness.card.tally import Tally
from fairness.core.errors import listing
from fairness.core.metrics import FOUR_FIFTHS
from fairness.data.groups import MIN_REFERENCE_ROWS, Group, describe
from fairness.serving.results import Notice
from fairness.workflows.search.confirming import as_served
from fairness.workflows.search.measures import Measured, Z, approvals, auc_change
from fairness.workflows.search.results import Confirmation, SearchResult
from fairness.workflows.search.tables import Tables
from fairness.workflows.search.trials import Tried

# Two shares approved that are this far apart give impact ratios that cannot be compared.
OTHER_RATE = 0.02


def finding(code: str, severity: Severity, message: str, groups: Iterable[Group] = ()) -> Finding:
    return Finding(code=code, severity=severity, message=message, groups=list(groups))


def from_notices(severity: Severity, notices: Iterable[Notice]) -> Iterator[Finding]:
    return (finding(each.code, severity, each.message) for each in notices)


def verdict(result: SearchResult, objections: Sequence[str]) -> Finding:
    old, new = result.incumbent, result.chosen
    if new is not None and not objections:
        low, high = new.impact_ratio_change_interval
        bad = (_percent(each.unfavorable_among_approved) for each in (old, new))
        return finding(
            "alternative_found",
            "high",
            f"Candidate {new.number} ({new.change}) is less discriminatory. On "
            f"{result.rows.confirm:,} confirmation rows, with {result.selection_rate:.1%} "
            f"approved, the impact ratio rises from {old.impact_ratio:.3f} to "
            f"{new.impact_ratio:.3f} (a gain of {low:.3f} to {high:.3f}). "
            f"AUC goes from {old.auc:.4f} to {new.auc:.4f}, and "
            f"unfavorable outcomes among the approved from {' to '.join(bad)}.{_unmeasured(new)}",
        )
    outcome = f"None came within {result.max_auc_loss:g} of the incumbent's AUC."
    if new is not None:
        outcome = (
            f"The best on the selection rows, candidate {new.number} ({new.change}), was not "
            f"confirmed: {'; and '.join(objections)}."
        )
    gain, reach = result.detectable_gain, "a smaller one can be missed"
    if old.impact_ratio + gain > 1:
        reach = "that is more than there is to gain, so they can miss any"
    return finding(
        "nothing_recommended",
        "medium",
        f"This search recommends nothing. {_tried(result)} {outcome} The {result.rows.confirm:,} "
        f"confirmation rows would usually show a gain of {gain:.2f} in the impact ratio; {reach}. "
        "Other candidates, or more rows, may find what this search did not.",
    )


def _unmeasured(new: Confirmation) -> str:
    if not (unknown := new.approvals_without_outcome):
        return ""
    return f" Both leave out the {unknown:.1%} of its approvals that have no outcome."


def _tried(result: SearchResult) -> str:
    candidates = result.candidates
    sets = len({tuple(each.dropped) for each in candidates})
    learners = len({repr((e.spec["learner"], e.spec["learner_options"])) for e in candidates})
    penalized = sum(each.attribute_use == "training" for each in candidates)
    return (
        f"Candidates tried: {len(candidates)} (sets of features: {sets}; learners and settings: "
        f"{learners}; with a gap penalty: {penalized or 'none'})."
    )


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"


def near_miss(result: SearchResult) -> Iterator[Finding]:
    """A failed confirmation says nothing against the candidates that gave up less."""
    new, old = result.chosen, result.incumbent_on_selection
    if result.recommended or new is None or new.impact_ratio_change_interval[0] <= 0:
        return
    least = result.candidates[new.number - 1].auc
    safer = [c for c in result.candidates if c.auc > least and c.impact_ratio > old.impact_ratio]
    if safer and result.incumbent.auc - new.auc > result.max_auc_loss:
        yield finding(
            "alternative_likely",
            "high",
            f"Candidate {new.number}'s gain was confirmed, though not its accuracy. More accurate "
            f"candidates that were also more even than the incumbent on the selection rows: "
            f"{len(safer)}. One of them may well be an alternative. To tell, search again with a "
            "lower `max_auc_loss`, on other applicants if there are any.",
        )


def set_aside(idle: Sequence[Tried]) -> Iterator[Finding]:
    for each in idle:
        yield finding(
            "proxy_adds_nothing",
            "note",
            f"One more fit ({each.recipe}) had an AUC of {each.auc:.4f} and an impact ratio of "
            f"{each.ratio:.3f} on the selection rows. It is no candidate, since it keeps a proxy "
            "and does no better than the same model without it, but for chance.",
        )


def gap_left(result: SearchResult) -> Iterator[Finding]:
    """Neither a recommendation nor the lack of one makes a low ratio acceptable."""
    name = "The recommended candidate" if result.recommended else "The incumbent"
    if (ratio := (result.recommended or result.incumbent).impact_ratio) < FOUR_FIFTHS:
        message = (
            f"{name}'s impact ratio on the confirmation rows, {ratio:.3f}, is under four fifths."
        )
        yield finding("low_impact_ratio", "high", message)


def costs(new: Confirmation, measured: Measured, limit: float) -> Iterator[Finding]:
    """Of a candidate that is recommended."""
    if (loss := -new.auc_change_interval[0]) > limit:
        yield finding(
            "auc_loss_uncertain",
            "medium",
            f"The loss of AUC is within the limit of {limit:g} on these rows, but its interval "
            f"reaches {loss:.4f}. Among new applicants it may pass the limit.",
        )
    losers = []
    for swap in new.swaps:
        top = max(
            (s.rate for s in new.swaps if s.judged and s.group.keys() == swap.group.keys()),
            default=0,
        )
        is_loss = swap.lost - swap.gained > Z * np.sqrt(swap.lost + swap.gained)
        if is_loss and swap.rate < FOUR_FIFTHS * top:
            losers.append(swap.group)
    if losers:
        message = (
            f"The alternative approves fewer applicants of {listing(map(describe, losers))} than "
            "the incumbent does, and leaves their rate under four fifths of the highest."
        )
        yield finding("group_loses", "high", message, losers)
    if new.attribute_use == "training":
        yield finding(
            "attribute_in_training",
            "medium",
            "The attribute shaped this candidate's score, though no decision reads it. The score "
            "can favor a group through features that stand in for it, which the law may bar.",
        )
    if (served := as_served(measured)) is not None:
        yield finding(
            "tied_scores",
            "medium",
            "Many applicants tie at this candidate's cut, and its figures share the last places "
            f"among them. Served, it keeps them together: it then approves {served.mean():.1%}, "
            f"with an impact ratio of {measured.bench.ratios(served).min():.3f}.",
        )


def about_incumbent(
    old: Measured, tried: Sequence[Tried], *, rows_known: bool
) -> Iterator[Finding]:
    """`old` is on the selection rows. `rows_known` says that its training rows were set aside."""
    refits = sorted((each for each in tried if not each.recipe.penalty), key=lambda e: -e.auc)
    if not rows_known and all(auc_change(old, each.measured)[1] < 0 for each in refits):
        yield finding(
            "incumbent_may_have_seen_rows",
            "high",
            f"The incumbent's AUC, {old.standing.auc:.4f}, leads every refit's (at best "
            f"{refits[0].auc:.4f}) by more than chance. If it was trained on these rows, it looks "
            "better than it is, and alternatives were wrongly ruled out: mark its rows with "
            "`trained_on`, or search on later applicants. It may also have had more rows or "
            "other features to learn from.",
        )
    if auc_change(old, old.bench.measure(np.zeros_like(old.scores)))[1] >= 0:
        yield finding(
            "incumbent_no_better_than_chance",
            "high",
            f"The incumbent's AUC on the selection rows, {old.standing.auc:.3f}, could be chance "
            "alone, so the limit on the loss of AUC protects nothing. Check the outcome and the "
            "score.",
        )


def other_rate(own_rate: float | None, rate: float) -> Iterator[Finding]:
    if own_rate is not None and abs(own_rate - rate) > OTHER_RATE:
        yield finding(
            "incumbent_at_other_rate",
            "medium",
            f"The incumbent's own cut approves {own_rate:.1%} of these applicants. It is measured "
            f"at {rate:.1%}, like the candidates, so its figures are not those of its decisions.",
        )


def about_rows(result: SearchResult, tables: Tables, *, unscored: int) -> Iterator[Finding]:
    if small := [g for g, judged in zip(tables.groups, tables.judged, strict=True) if not judged]:
        message = (
            f"No impact ratio here counts {listing(map(describe, small))}: fewer than "
            f"{MIN_REFERENCE_ROWS} selection or confirmation rows. Such a group may fare worse."
        )
        yield finding("groups_not_judged", "medium", message, small)
    if unscored:
        yield finding(
            "incumbent_unscored",
            "medium",
            f"The incumbent has no score for {unscored:,} rows. Candidates learn from those among "
            "the training rows, but no figure here counts such applicants.",
        )


def outcomes_missing(result: SearchResult, old: Measured, rows: int) -> Iterator[Finding]:
    """`old` is the incumbent on the confirmation rows."""
    if (known := result.rows_with_outcome) == rows:
        return
    new, sample = result.chosen, old.bench.sample
    own = f", and {new.approvals_without_outcome:.1%} of candidate {new.number}'s" if new else ""
    message = (
        f"Only {known:,} of {rows:,} rows have an outcome. Impact ratios count every row, but "
        "accuracy is unmeasured among the others, which are "
        f"{result.incumbent.approvals_without_outcome:.1%} of the incumbent's approvals{own}. "
        "If they were declined, they may do worse than the figures here."
    )
    is_selected = Tally.of(sample, approvals(old.scores, old.bench.rate) >= 0.5).follows_outcomes
    if is_selected:
        message += (
            " Outcomes are mostly of those whom the incumbent approves, so its AUC gives it no "
            "credit for the bad risks that it declines. A candidate that approves them can look "
            "as accurate, and be far worse."
        )
    yield finding("outcomes_missing", "high" if is_selected else "medium", message)
