"""Decisions as rows of the log, and the one way that rows are added."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from pydantic_core import to_json
from sqlalchemy import Connection

from fairness.core.errors import InputError, quote
from fairness.model import Model
from fairness.serving.deciding import Decider
from fairness.serving.results import Applicant, Decision
from service.decisions.counts import count
from service.kit.ids import new_ids
from service.storage.database import insert_rows
from service.storage.records import DecisionRecord

Entry = dict[str, Any]
Source = Literal["predict", "batch", "selection"]

# Bulk work commits this many at a time, so that single decisions never wait long for the lock.
ROWS_PER_COMMIT = 2_000

# PostgreSQL cannot index much more, and one such row would fail a commit that others share.
_MOST_INDEXED_BYTES = 2_000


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
    if text and len(text.encode()) + 2 * text.count("\0") > _MOST_INDEXED_BYTES:
        detail = f"The {noun} {quote(text)} is longer than {_MOST_INDEXED_BYTES:,} bytes."
        raise InputError("too_long_to_log", f"{detail} Use a shorter one.")
    return text


class EntryMaker:
    """Makes one version's decisions and their rows of the log, for every source alike."""

    def __init__(self, name: str, version: int, model: Model) -> None:
        self._name, self._version, self._decider = name, version, Decider(model)
        self.read = self._decider.read
        self._band = lru_cache(maxsize=1)(model.band)
        self._sensitive_inputs = model.sensitive_inputs
        self._groups: dict[int | None, str | None] = {
            code: indexable(as_json(model.groups.named(code)), "group")
            for code in range(len(model.groups))
        }
        self._labels = dict(zip((False, True), map(as_json, model.decisions), strict=True))

    def decide(
        self,
        applicants: Sequence[Applicant],
        occasion: Occasion,
        *,
        explain: bool = False,
        offers: Sequence[bool] | None = None,
    ) -> tuple[list[Decision], list[Entry]]:
        """Where applicants compete for seats, the log has their `offers`, and no bias."""
        decisions = self._decider.decide(applicants, explain=explain)
        entries = self.from_decisions(decisions, occasion)
        if offers is not None:
            for entry, offer in zip(entries, offers, strict=True):
                entry.update(favorable=offer, decision=self._labels[offer], bias=None)
        elif occasion.review_share is not None:
            reach = self._band(occasion.review_share)[0]
            for entry, decision in zip(entries, decisions, strict=True):
                if decision.warnings or abs(decision.score + decision.bias) <= reach:
                    entry["review"] = True
        return decisions, entries

    def from_decisions(self, decisions: Sequence[Decision], occasion: Occasion) -> list[Entry]:
        shared, ids = self._shared(occasion), new_ids(len(decisions), occasion.moment)
        return [
            {
                **shared,
                "id": decision_id,
                "applicant_id": indexable(decision.applicant_id, "applicant id"),
                "inputs": as_json(self._logged(decision.inputs)),
                "decision": self._labels[decision.favorable],
                "favorable": decision.favorable,
                "score": decision.score,
                "score_bin": decision.score_bin,
                "probability": decision.probability,
                "output": decision.output,
                "sensitive": self._groups.get(decision.group),
                "bias": decision.bias,
                "explanation": _explanation(decision),
            }
            for decision_id, decision in zip(ids, decisions, strict=True)
        ]

    def _logged(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The log has the group in a column of its own, so that it can be erased."""
        if not self._sensitive_inputs:
            return inputs
        return {name: own for name, own in inputs.items() if name not in self._sensitive_inputs}

    def _shared(self, occasion: Occasion) -> Entry:
        return {
            "model": self._name,
            "version": self._version,
            "created_at": occasion.moment,
            "created_by": occasion.actor,
            "source": occasion.source,
            "origin": occasion.origin,
            # Entries that share a commit must have the same keys.
            "trial": occasion.trial or None,
            "review": None,
        }


def _explanation(decision: Decision) -> str | None:
    if decision.reasons is None and not decision.warnings:
        return None
    parts = {name: getattr(decision, name) for name in ("base_value", "reasons", "warnings")}
    return as_json(parts)


def append(connection: Connection, entries: list[Entry]) -> None:
    if entries:
        insert_rows(connection, DecisionRecord, entries)
        count(connection, added=entries)
