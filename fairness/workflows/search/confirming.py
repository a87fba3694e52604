"""The one look at the confirmation rows, and what would bar a recommendation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness.core.arrays import Floats
from fairness.core.errors import quote
from fairness.workflows.search.measures import Measured, approvals, auc_change, ratio_changes
from fairness.workflows.search.results import ColumnChange, Confirmation, Swap
from fairness.workflows.search.trials import Tried

# Tied scores at the cut matter from this share of the rows on.
TIED_SHARE = 0.01


def confirm(chosen: Tried, old: Measured, new: Measured, old_earlier: Measured) -> Confirmation:
    columns = old.bench.tables.pairs_by_column()
    earlier = old_earlier.ratios, chosen.measured.ratios
    overall, *own = ratio_changes(
        old, new, earlier, [np.arange(len(old.ratios)), *columns.values()]
    )
    return Confirmation(
        **vars(new.standing),
        number=chosen.number,
        change=str(chosen.recipe),
        attribute_use=chosen.recipe.attribute_use,
        auc_change_interval=auc_change(old, new),
        impact_ratio_change_interval=overall,
        columns=[
            ColumnChange(name, float(old.ratios[pairs].min()), float(new.ratios[pairs].min()), ends)
            for (name, pairs), ends in zip(columns.items(), own, strict=True)
        ],
        swaps=list(_swaps(old, new)),
    )


def _swaps(old: Measured, new: Measured) -> Iterator[Swap]:
    bench, tables = old.bench, old.bench.tables
    before, after = (approvals(each.scores, bench.rate) for each in (old, new))
    weights = (None, np.maximum(after - before, 0), np.maximum(before - after, 0), before, after)
    counts = np.array([tables.count(bench.sample, each) for each in weights]).T.tolist()
    for group, judged, own in zip(tables.groups, tables.judged.tolist(), counts, strict=True):
        rows, gained, lost, was, now = own
        if rows:
            yield Swap(
                group, round(rows), round(gained), round(lost), was / rows, now / rows, judged
            )


def objections(found: Confirmation, old: Measured, new: Measured, limit: float) -> Iterator[str]:
    """Why the chosen candidate cannot be recommended. It is, if there is no reason."""
    low, high = found.impact_ratio_change_interval
    if not low > 0:
        meaning = "is a fall" if high < 0 else "may be no gain"
        yield f"its change in the impact ratio ({low:+.3f} to {high:+.3f}) {meaning}"
    if not (loss := old.standing.auc - found.auc) <= limit:
        yield f"it loses {loss:.4f} of AUC, and the limit is {limit:g}"
    for each in found.columns:
        if each.impact_ratio_change_interval[1] < 0:
            yield (
                f"the lowest ratio by {quote(each.column)} falls from "
                f"{each.incumbent_impact_ratio:.3f} to {each.impact_ratio:.3f}"
            )
    if low > 0 and (served := as_served(new)) is not None and not _gains(old, served):
        yield "its gain needs a cut through tied scores, which a served model cannot make"


def _gains(old: Measured, approved: Floats) -> bool:
    """Whether these decisions are more even than the incumbent's at the same share approved."""
    if approved.min() == approved.max():
        return False
    bench = replace(old.bench, rate=float(approved.mean()))
    before, after = bench.measure(old.scores), bench.measure(approved)
    [(low, _)] = ratio_changes(
        before, after, (old.ratios, after.ratios), [np.arange(len(old.ratios))]
    )
    return low > 0


def as_served(measured: Measured) -> Floats | None:
    """Its approvals when tied scores stay together, if that makes a difference."""
    chances = approvals(measured.scores, measured.bench.rate)
    served = chances.round()
    return served if np.abs(served - chances).mean() > TIED_SHARE else None
