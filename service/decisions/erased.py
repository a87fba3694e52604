"""Recognizing erased applicants in data from before their erasure, by the hash of their id."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from service.decisions.erasure import GROUP_BLANKS
from service.decisions.schemas import Scope
from service.storage.records import ErasureRecord
from service.storage.store import Store


class ErasedSince:
    """The erasures that cover a model, and began after the job with the id `since` did."""

    def __init__(self, store: Store, model: str, since: str) -> None:
        self._ledger = store.ledger
        self._query = select(ErasureRecord.digest, ErasureRecord.scope).where(
            ErasureRecord.id > since,
            or_(ErasureRecord.model.is_(None), ErasureRecord.model == model),
        )
        self._scopes: defaultdict[str | None, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._scopes)

    def refresh(self, session: Session) -> None:
        """An erasure locks the job as it begins, so none slips past a transaction that holds it."""
        for digest, scope in session.execute(self._query):
            self._scopes[digest].add(scope)
        self._digests = self._ledger.hasher()

    def scope_of(self, applicant_id: str | None) -> Scope | None:
        digests = [None, *(self._digests(applicant_id) if applicant_id else ())]
        scopes = {scope for digest in digests for scope in self._scopes.get(digest, ())}
        return "all" if "all" in scopes else "sensitive" if scopes else None

    def scopes_of(self, applicant_ids: Iterable[str | None]) -> pl.Series:
        return pl.Series(list(map(self.scope_of, applicant_ids)), dtype=pl.String)

    def applied_to(self, entries: pl.DataFrame) -> pl.DataFrame:
        if not self:
            return entries
        scopes = self.scopes_of(entries["applicant_id"])
        kept = scopes.is_null() | entries["sensitive"].is_null()
        blanked = entries.with_columns(pl.when(kept).then(name) for name in GROUP_BLANKS)
        return blanked.filter(scopes.ne_missing("all"))
