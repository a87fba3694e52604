"""`Idempotency-Key`: a retry gets the first answer, and makes no second decision."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, delete, select

from service.kit.errors import ConflictError
from service.kit.ids import now
from service.storage.database import upsert
from service.storage.records import DecisionRecord, IdempotencyRecord
from service.storage.store import Store

KEPT_FOR = timedelta(days=7)


@dataclass(frozen=True)
class RetryKey:
    digest: str
    request_digest: str

    @classmethod
    def of(cls, key: str, caller: str, model: str, request: object) -> "RetryKey":
        """Each caller has keys of its own for each model."""
        return cls(_digest([caller, model, key]), _digest(request))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def claim(connection: Connection, keys: Sequence[RetryKey | None]) -> list[bool]:
    """Say for each request whether it is the first with its key, or has none."""
    firsts = {key.digest: key for key in reversed(keys) if key}
    if not firsts:
        return [True] * len(keys)
    rows = [{**vars(firsts[digest]), "created_at": now()} for digest in sorted(firsts)]
    insert = upsert(connection.dialect.name, IdempotencyRecord).on_conflict_do_nothing()
    new = set(connection.scalars(insert.returning(IdempotencyRecord.digest), rows))
    return [key is None or (key.digest in new and key is firsts[key.digest]) for key in keys]


def first_answer(store: Store, key: RetryKey) -> Sequence[DecisionRecord]:
    """The decisions that this key got before, if it has been used."""
    with store.database.reading() as session:
        used = session.get(IdempotencyRecord, key.digest)
        if used is None:
            return []
        if used.request_digest != key.request_digest:
            raise ConflictError(
                "idempotency_key_reused",
                "This Idempotency-Key was used for a different request, or for decisions that "
                "have since been erased. Send a new key.",
            )
        # A key can be used again once it is forgotten; its earlier decisions stay in the log.
        query = select(DecisionRecord).where(DecisionRecord.origin == key.digest)
        decisions = session.scalars(query.order_by(DecisionRecord.id)).all()
        return [entry for entry in decisions if entry.created_at == decisions[-1].created_at]


def forget_old_keys(store: Store) -> None:
    with store.database.writing() as session:
        old = IdempotencyRecord.created_at < now() - KEPT_FOR
        session.execute(delete(IdempotencyRecord).where(old))
