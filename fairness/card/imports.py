"""The checks of an imported model, and what its card may say."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairness.card.results import Card
from fairness.card.reversals import STANDARD_ERRORS, rank_trend
from fairness.core.arrays import Floats
from fairness.core.errors import InputError, listing, quote
from fairness.data.encoding import RARE_CODE, Matrix, cells, read_numbers
from fairness.data.sample import Sample
from fairness.model import Model
from fairness.scorers.imported import Imported
from fairness.serving.results import Notice

TOLERANCE = 1e-5
_ROWS_SHOWN = 5
# A single decision is made on the server's own thread, where a slow one holds up all others.
_SLOWEST_SECONDS = 0.05
# In the warnings that a fit shares, the words that are true only of a fit.
_REWORDED = {
    "held-out rows": "these rows",
    "the same learner": "the same model",
    " List that in `exclude`.": "",
    "Each is held out together with its original, but every rate counts it": "Rates count each",
    ", or give the costs of the two errors as `objective`": ", or check `cutoff`",
    "Use a simpler learner, or recalibrate": "Recalibrate",
}


def check_speed(scorer: Imported, matrix: Matrix) -> None:
    first, times = matrix.take(slice(1)), []
    for _ in range(3):
        start = time.thread_time()
        scorer.scores(first, np.zeros(1, dtype=np.int32))
        times.append(time.thread_time() - start)
    if min(times) > _SLOWEST_SECONDS:
        detail = (
            f"The model takes {min(times):.2f} seconds for one applicant, and the limit is "
            f"{_SLOWEST_SECONDS}. Import a smaller one, or its output as a `score_column`."
        )
        raise InputError("model_too_slow", detail, "file")


def check_outputs(
    scorer: Imported,
    scores: Floats,
    frame: pl.DataFrame,
    column: str | None,
    doubts: Sequence[Notice],
) -> list[Notice]:
    """Refuse outputs that differ from the owner's, and warn of those that had none to meet."""
    if column is None:
        message = (
            "Nothing confirms that these outputs equal your own system's. To check them, import "
            "again with `check_column`."
        )
        return [Notice("scores_unchecked", message)]
    theirs, ours = read_numbers(cells(frame, column))[0], scorer.outputs(scores)
    if (empty := int(np.isnan(theirs).sum())) == len(theirs):
        detail = f"{quote(column)} holds no number to check the outputs against."
        raise InputError("invalid_columns", detail, "check_column")
    differ = np.abs(ours - theirs) > TOLERANCE
    if scorer.engine.single:
        # The shortest spelling of 700.12 in single precision is further than that from its value.
        with np.errstate(over="ignore"):
            differ &= ours != theirs.astype(np.float32)
    if len(rows := np.flatnonzero(differ)):
        shown = "; ".join(
            f"row {row + 1:,} has {theirs[row]:.8g}, and the model gives {ours[row]:.8g}"
            for row in rows[:_ROWS_SHOWN]
        )
        hints = [doubt.message for doubt in doubts]
        if np.nanmax(np.abs(1 - ours - theirs)) <= TOLERANCE:
            hints = ["The column holds the other class's probability: 1 minus the model's output."]
        detail = (
            f"In {len(rows):,} of {len(theirs) - empty:,} rows, {quote(column)} differs from the "
            f"model's output by more than {TOLERANCE:.5f}: {shown}. "
        )
        hint = " ".join(hints) or "Check the file's version, the units and the codes in `missing`."
        raise InputError("scores_differ", detail + hint, "check_column")
    message = f"{quote(column)} is empty in {empty:,} of {len(ours):,} rows, which went unchecked."
    return [Notice("scores_unchecked", message)] if empty else []


def backwards(sample: Sample, scores: Floats) -> Iterator[Notice]:
    known = scores if sample.labelled is None else scores[sample.labelled]
    if rank_trend(known, sample.known_labels) < -STANDARD_ERRORS:
        yield Notice(
            "direction_against_outcomes",
            "The applicants whom this version favors have the worse outcomes. Check that "
            "`higher_is_favorable` is not backwards.",
        )


def input_warnings(model: Model, matrix: Matrix) -> Iterator[Notice]:
    if model.sensitive_inputs:
        yield Notice(
            "reads_sensitive",
            f"The model has {listing(model.sensitive_inputs)} as an input, so each decision reads "
            "the sensitive attribute.",
        )
    unknown = [
        f"{quote(feature.name)} ({count:,})"
        for feature, column in zip(matrix.features, matrix.columns, strict=True)
        if not feature.is_number and (count := np.count_nonzero(column == RARE_CODE))
    ]
    if unknown:
        message = f"Some rows hold a value that the model does not know: {', '.join(unknown)}."
        yield Notice("unseen_category", f"{message} Check that they are spelled as in training.")


def as_measured(card: Card, model: Model) -> Card:
    """Nobody here knows which rows trained an import, so none are held out from it."""
    unknown = Notice(
        "training_rows_unknown",
        "Evenhand cannot tell whether these rows trained the model. If any did, its accuracy "
        "here may be too good.",
    )
    warnings = [replace(each, message=_reworded(each.message)) for each in card.warnings]
    warnings = [each for each in warnings if each.code != unknown.code]
    return replace(
        card,
        uses_sensitive_at_decision=model.uses_sensitive_at_decision,
        attribute_use=model.terms.attribute_use,
        groups=[replace(group, held_out_rate=None) for group in card.groups],
        held_out=None,
        measured=card.held_out,
        trained_rows=None,
        warnings=[*warnings, unknown] if card.training.rows_with_outcome else warnings,
    )


def _reworded(message: str) -> str:
    for of_a_fit, of_an_import in _REWORDED.items():
        message = message.replace(of_a_fit, of_an_import)
    return message
