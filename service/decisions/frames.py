"""The log's entries for a whole frame of applicants. A test holds them equal to `entries`."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sqlalchemy import Connection

from fairness.core.arrays import Ints
from fairness.serving.frames import Rows
from fairness.serving.results import Decision
from service.decisions.counts import count, tallied_rows
from service.decisions.entries import (
    Entry,
    EntryMaker,
    Occasion,
    explanation_of,
)
from service.kit.ids import new_ids
from service.storage.bulk import insert_frame
from service.storage.records import DecisionRecord

_AS_DECIDED = ("applicant_id", "favorable", "score", "score_bin", "probability", "bias")


def entry_frame(
    maker: EntryMaker,
    occasion: Occasion,
    rows: Rows,
    decided: pl.DataFrame,
    chosen: Ints,
    explained: Sequence[Decision] | None = None,
) -> pl.DataFrame:
    """The `chosen` rows' entries, from `decide_rows`, but for what the occasion gives them all."""
    model, decided = maker.model, decided[chosen]
    outputs = model.scorer.outputs(decided["score"].to_numpy())
    entries = decided.select(
        *_AS_DECIDED,
        id=pl.Series(new_ids(len(chosen), occasion.moment), dtype=pl.String),
        inputs=_inputs(maker, rows, chosen),
        decision=pl.col("favorable").replace_strict(maker.labels, return_dtype=pl.String),
        sensitive=pl.col("group").replace_strict(maker.groups, return_dtype=pl.String),
        output=pl.lit(None if outputs is None else pl.Series(outputs), pl.Float64),
        explanation=pl.Series(_explanations(rows, chosen, explained), dtype=pl.String),
        review=pl.lit(None, pl.Boolean),
    )
    if occasion.review_share is None:
        return entries
    near = (decided["score"] + decided["bias"]).abs() <= maker.reach(occasion.review_share)
    return entries.with_columns(review=pl.when(near | decided["warning"].is_not_null()).then(True))


def _inputs(maker: EntryMaker, rows: Rows, chosen: Ints) -> pl.Series:
    named = maker.logged(dict(zip(maker.model.inputs, rows.inputs, strict=True)))
    if not named:
        return pl.Series(np.full(len(chosen), "{}"), dtype=pl.String)
    return pl.DataFrame(named).to_struct("inputs").gather(chosen).struct.json_encode()


def _explanations(
    rows: Rows, chosen: Ints, explained: Sequence[Decision] | None
) -> list[str | None]:
    if explained is not None:
        return [explanation_of(each.warnings, each.base_value, each.reasons) for each in explained]
    warned = {row: explanation_of(warnings) for row, warnings in rows.warnings.items()}
    return list(map(warned.get, chosen.tolist()))


def append_frame(
    connection: Connection,
    maker: EntryMaker,
    occasion: Occasion,
    entries: pl.DataFrame,
    tallied: list[Entry] | None = None,
) -> None:
    """`tallied` is the entries' `tallied_rows`, if they were worked out before taking the lock."""
    if entries.height:
        shared = maker.shared(occasion)
        insert_frame(connection, DecisionRecord, entries, shared)
        count(connection, added=[shared | each for each in tallied or tallied_rows(entries)])
