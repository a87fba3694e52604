"""Warnings that a card's headline figures are better than what the rule does to the whole file."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fairness.card.evidence import Evidence
from fairness.card.results import Proxy
from fairness.card.tally import shares
from fairness.core.errors import listing, quote
from fairness.data.categories import MISSING
from fairness.data.groups import MIN_REFERENCE_ROWS, describe
from fairness.model import Model
from fairness.serving.frames import decide_rows, read_frame
from fairness.serving.results import Notice

# A gap or a ratio that is worse than the card's by this much is worth a warning.
MATERIAL = 0.05
STEADY_ROWS = 100
STANDARD_ERRORS = 3
COPY_STRENGTH = 0.9


def blind_spots(evidence: Evidence, proxies: list[Proxy]) -> Iterator[Notice]:
    yield from _gap_beyond_reference(evidence)
    yield from _repeated_rows(evidence)
    copies = [proxy.feature for proxy in proxies if proxy.strength >= COPY_STRENGTH]
    if copies and not evidence.rule.reads_group:
        yield Notice(
            "group_in_features",
            f"The group can be read almost exactly from {listing(copies)}, so this rule is blind "
            "to it in name only. List that in `exclude`.",
        )


def gap_with_rows_left_out(
    evidence: Evidence, model: Model, frame: pl.DataFrame
) -> Iterator[Notice]:
    """Decide on the file as a batch would. Rows with no group form one, if the rule takes them."""
    if frame.height == len(evidence.sample):
        return
    rows, count = read_frame(model, frame, id_column=model.id_column), len(model.groups)
    approved = decide_rows(model, rows, explain=False)["favorable"].fill_null(False).to_numpy()
    groups = np.where(rows.groups == MISSING, count, rows.groups)
    sizes = np.bincount(groups, minlength=count + 1)
    rates = shares(np.bincount(groups, approved, count + 1), sizes)
    # Groups that are missing at random hide nothing, though their rate strays by chance.
    error = approved.std() / np.sqrt(max(sizes[-1], 1))
    apart = abs(rates[-1] - approved.mean()) > STANDARD_ERRORS * error
    ungrouped = apart and not model.uses_sensitive_at_decision
    judged = np.flatnonzero([*(sizes[:-1] >= MIN_REFERENCE_ROWS), ungrouped])
    shown = np.append(evidence.training.rates, np.nan)[judged]
    if np.isnan(shown).all() or not rates[judged].any():
        return
    low, high = judged[rates[judged].argmin()], judged[rates[judged].argmax()]
    ratio = rates[low] / rates[high]
    if (ratio + MATERIAL) * np.nanmax(shown) < np.nanmin(shown):
        names = [*(_name(evidence, g) for g in range(count)), "rows with no known group"]
        yield Notice(
            "gap_with_rows_left_out",
            f"Counting the rows that were left out, the impact ratio is {ratio:.2f}: the rule "
            f"approves {rates[low]:.1%} of {names[low]} and {rates[high]:.1%} of {names[high]}. "
            "A row that it cannot score counts as not approved. If they are applicants, fill in "
            "their groups and scores, and empty an unknown outcome instead of ignoring it.",
        )


def _gap_beyond_reference(evidence: Evidence) -> Iterator[Notice]:
    held = evidence.trial.tally
    judged = np.flatnonzero(held.rows >= STEADY_ROWS)
    cvs = held.figures(evidence.sample.reference).cvs
    if cvs is None or len(judged) < 2:
        return
    rates = held.rates[judged]
    if np.ptp(rates) > abs(cvs) + MATERIAL:
        low, high = (_name(evidence, judged[at]) for at in (rates.argmin(), rates.argmax()))
        yield Notice(
            "gap_beyond_reference",
            f"CVS measures gaps from the reference, and is {abs(cvs):.3f} in size. The gap between "
            f"{high} and {low} is {np.ptp(rates):.3f}. The impact ratio covers it.",
        )


def _repeated_rows(evidence: Evidence) -> Iterator[Notice]:
    if (originals := evidence.sample.originals) is not None:
        yield Notice(
            "repeated_rows",
            f"{len(originals) - len(np.unique(originals)):,} of {len(originals):,} rows look like "
            "copies of others. Each is held out together with its original, but every rate counts "
            "it again. Give each applicant once.",
        )


def _name(evidence: Evidence, group: int) -> str:
    return quote(describe(evidence.groups.named(group)))
