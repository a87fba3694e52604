"""Decisions as rows of the log. `frames` makes the same rows in bulk."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

import polars as pl
from pydantic_core import to_json
from sqlalchemy import Connection

from fairness.core.errors import InputError, quote
from fairness.model import Model
from fairness.serving.deciding import Decider
from fairness.serving.results import Applicant, Decision, InputWarning, Reason
from service.decisions.counts import count
from service.kit.ids import new_ids
from service.storage.bulk import insert_rows
from service.storage.records import DecisionRecord

Entry = dict[str, Any]
Source = Literal["predict", "batch", "selection"]

# Bulk work commits this many at a time, so that single decisions never wait long for the lock.
ROWS_PER_COMMIT = 2_000

# PostgreSQL cannot index much more, and one such row would fail a commit that others share.
MOST_INDEXED_BYTES = 2_000


@dataclass(slots=True)
class Occasion:
    """Who asked for some decisions, when and how."""

    actor: str
    moment: datetime
    source: Source
    origin: str | None
    trial: bool = False
    review_share: float | None = None


def as_json(value: object) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def indexable(text: str | None, noun: str) -> str | None:
    """Pass on an applicant's id or a group's JSON, unless it is too long for the log's indexes."""
    # A NUL is stored as three bytes.
    if text and len(text.encode()) + 2 * text.count("\0") > MOST_INDEXED_BYTES:
        detail = f"The {noun} {quote(text)} is longer than {MOST_INDEXED_BYTES:,} bytes."
        raise InputError("too_long_to_log", f"{detail} Use a shorter one.")
    return text


def unloggable(ids: pl.Series) -> dict[int, InputError]:
    """The refusal of each id that is too long, by its position."""
    errors = {}
    for row in (ids.str.len_bytes() > MOST_INDEXED_BYTES // 3).arg_true():
        try:
            indexable(ids[row], "applicant id")
        except InputError as error:
            errors[row] = error
    return errors


class EntryMaker:
    """Makes one version's decisions and their rows of the log."""

    def __init__(self, name: str, version: int, model: Model) -> None:
        self._name, self._version, self.model = name, version, model
        self.decider = Decider(model)
        self.read = self.decider.read
        self.reach = lru_cache(maxsize=1)(lambda share: model.band(share)[0])
        self._sensitive_inputs = model.sensitive_inputs
        self.groups: dict[int | None, str | None] = {None: None} | {
            code: indexable(as_json(model.groups.named(code)), "group")
            for code in range(len(model.groups))
        }
        self.labels = dict(zip((False, True), map(as_json, model.decisions), strict=True))

    def decide(
        self, applicants: Sequence[Applicant], occasion: Occasion, *, explain: bool = False
    ) -> tuple[list[Decision], list[Entry]]:
        decisions = self.decider.decide(applicants, explain=explain)
        shared, ids = self.shared(occasion), new_ids(len(decisions), occasion.moment)
        share = occasion.review_share
        return decisions, [
            {
                **shared,
                "id": decision_id,
                "applicant_id": indexable(each.applicant_id, "applicant id"),
                "inputs": as_json(self.logged(each.inputs)),
                "decision": self.labels[each.favorable],
                "favorable": each.favorable,
                "score": each.score,
                "score_bin": each.score_bin,
                "probability": each.probability,
                "output": each.output,
                "sensitive": self.groups[each.group],
                "bias": each.bias,
                "explanation": explanation_of(each.warnings, each.base_value, each.reasons),
                "review": (share is not None and self._needs_review(each, share)) or None,
            }
            for decision_id, each in zip(ids, decisions, strict=True)
        ]

    def _needs_review(self, decision: Decision, share: float) -> bool:
        return bool(decision.warnings or abs(decision.score + decision.bias) <= self.reach(share))

    def logged(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The log has the group in a column of its own, so that it can be erased."""
        if not self._sensitive_inputs:
            return inputs
        return {name: own for name, own in inputs.items() if name not in self._sensitive_inputs}

    def shared(self, occasion: Occasion) -> Entry:
        return {
            "model": self._name,
            "version": self._version,
            "created_at": occasion.moment,
            "created_by": occasion.actor,
            "source": occasion.source,
            "origin": occasion.origin,
            "trial": occasion.trial or None,
        }


def explanation_of(
    warnings: list[InputWarning],
    base_value: float | None = None,
    reasons: list[Reason] | None = None,
) -> str | None:
    if reasons is None and not warnings:
        return None
    return as_json({"base_value": base_value, "reasons": reasons, "warnings": warnings})


def append(connection: Connection, entries: list[Entry]) -> None:
    if entries:
        insert_rows(connection, DecisionRecord, entries)
        count(connection, added=entries)
