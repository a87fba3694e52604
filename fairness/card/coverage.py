"""Warnings about applicants whom a card's figures do not cover."""

from collections.abc import Iterator

import numpy as np

from fairness.card.tally import shares
from fairness.core.arrays import Bools
from fairness.core.errors import listing
from fairness.data.groups import Groups, describe
from fairness.data.sample import Sample
from fairness.methods.options import Options
from fairness.serving.results import Notice


def outcomes_missing(sample: Sample, groups: Groups | None, options: Options) -> Iterator[Notice]:
    """With no outcome at all there is no accuracy, and so nothing to qualify."""
    known = len(sample.known_labels)
    if known in (0, len(sample)):
        return
    message = (
        f"Only {known:,} of {len(sample):,} rows have an outcome. Approval rates and their gaps "
        "count every row, but accuracy describes those rows alone. If they are the applicants who "
        "were approved, it says nothing of the others."
    )
    if groups is not None:
        covered = shares(sample.count(sample.labelled), sample.count())
        lowest = np.nanmin(covered)
        least = (describe(groups.named(g)) for g in np.flatnonzero(covered == lowest).tolist())
        message += f" The share with an outcome is lowest for {listing(least)}: {lowest:.1%}."
    if options.goal.equal_opportunity:
        message += " Equal opportunity, too, holds only among the rows with an outcome."
    if options.goal.selection_rate == "observed":
        message += (
            f" The observed rate, {sample.known_labels.mean():.1%}, is theirs, and is applied to "
            "all applicants. Give `selection_rate` as a number if that is not what you meant."
        )
    yield Notice("outcomes_missing", message)


def trained_rows(unseen: Bools, doubtful: int | None) -> Iterator[Notice]:
    """For a recalibration. `doubtful` is None where the training rows are not at hand."""
    if trained := int(np.count_nonzero(~unseen)):
        held_out = f"those of the other {unseen.sum():,}" if unseen.any() else "undefined"
        yield Notice(
            "trained_rows",
            f"{trained:,} of these {len(unseen):,} rows match rows that trained the scorer, so the "
            f"held-out figures are {held_out}. The training figures include them, and are too "
            "good if the learner overfits. The cuts may then not suit new applicants: "
            "recalibrate on rows that the scorer has not seen.",
        )
    if doubtful != 0:
        cause = (
            "the training data is no longer at hand"
            if doubtful is None
            else f"{doubtful:,} equal a training row, as new applicants also might, and no column "
            "in both files tells applicants apart"
        )
        yield Notice(
            "trained_rows_unchecked",
            f"Evenhand could not check whether these rows trained the scorer: {cause}. If any "
            "did, the figures are not held out, and may be too good.",
        )
