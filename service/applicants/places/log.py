"""The decision log, and the selections whose lists are read from it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, Row, func, select

from fairness.core.errors import quote
from service.applicants.places.place import Found, Place, Subject
from service.applicants.schemas import Remainder
from service.decisions.catalog import get_decision
from service.decisions.entries import ROWS_PER_COMMIT
from service.decisions.erasure import erase_before, erase_entries, erase_where
from service.models.columns import has_columns
from service.selections.catalog import open_selection
from service.storage.records import DecisionRecord as Logged
from service.storage.records import SelectionRecord, VersionRecord
from service.storage.store import Store

_NO_ID = "Decisions that were made without an id cannot be searched. Only retention erases them."


def entries_of(store: Store, subject: Subject) -> list[Row[str, str, str, str | None, str | None]]:
    """The query names only the applicant, so that no planner prefers another index."""
    query = select(Logged.id, Logged.model, Logged.source, Logged.origin, Logged.sensitive)
    with store.database.reading() as session:
        entries = session.execute(query.where(Logged.applicant_id == subject.applicant_id))
        return sorted(each for each in entries if subject.covers(each.model, each.id))


class Log(Place):
    def find(self, subject: Subject) -> Iterator[Found | Remainder]:
        if subject.applicant_id is None:
            with self.store.database.reading() as session:
                rows = session.scalars(select(func.count()).where(*_everyone(subject))).one()
            counts = {subject.model: rows}
        else:
            counts = dict(Counter(each.model for each in self._entries(subject)))
            yield from self._selections(subject)
            yield Remainder(place="decisions", code="no_id", message=_NO_ID)
        if subject.scope == "sensitive":
            yield from self._programmes(subject)
        for model, rows in counts.items():
            if rows:
                yield Found(place="decisions", id=None, name="The log", model=model, rows=rows)

    def _entries(self, subject: Subject, model: str | None = None) -> list[Any]:
        return [
            each
            for each in entries_of(self.store, subject)
            if model in (None, each.model) and (subject.scope == "all" or each.sensitive)
        ]

    def _selections(self, subject: Subject) -> Iterator[Found]:
        seats = Counter(e.origin for e in self._entries(subject) if e.source == "selection")
        query = select(SelectionRecord).where(SelectionRecord.id.in_(seats))
        with self.store.database.reading() as session:
            records = session.scalars(query.order_by(SelectionRecord.id)).all()
        for each in records:
            name, rows = each.result["dataset"]["name"], seats[each.id]
            yield Found(place="selections", id=each.id, name=name, model=each.model, rows=rows)

    def _programmes(self, subject: Subject) -> Iterator[Remainder]:
        """Seats that were filled by group keep it as the name of a programme."""
        query = select(SelectionRecord).order_by(SelectionRecord.id)
        if subject.applicant_id is not None:
            origins = {each.origin for each in entries_of(self.store, subject)}
            query = query.where(SelectionRecord.id.in_(origins))
        with self.store.database.reading() as session:
            for each in session.scalars(query).all():
                if not ((per := each.result.get("per")) and subject.covers(each.model, each.id)):
                    continue
                version = session.get(VersionRecord, (each.model, each.result["version"]))
                if version is None or has_columns(version.card["spec"]["sensitive"], [per]):
                    message = f"Seats were filled by {quote(per)}, which stays as their programme."
                    yield Remainder(place="selections", id=each.id, code="kept", message=message)

    def export(self, subject: Subject, found: Found) -> list[Any]:
        if found.id is None:
            entries = self._entries(subject, found.model)
            return [get_decision(self.store, each.id) for each in entries]
        ranking = open_selection(self.store, found.id)[1].drop("explanation")
        return ranking.filter(pl.col("applicant_id") == pl.lit(subject.applicant_id)).to_dicts()

    def erase(self, subject: Subject, found: Found) -> None:
        if subject.applicant_id is None:
            erase_where(self.store, _everyone(subject), only_sensitive=True)
            return
        entries = self._entries(subject, found.model)
        ids = [each.id for each in entries if found.id in (None, each.origin)]
        for start in range(0, len(ids), ROWS_PER_COMMIT):
            with self.store.database.bulk_writing() as session:
                some = ids[start : start + ROWS_PER_COMMIT]
                erase_entries(session, some, only_sensitive=subject.scope == "sensitive")

    def ids(self) -> Iterator[str]:
        query = select(Logged.applicant_id).where(Logged.applicant_id.is_not(None)).distinct()
        with self.store.database.reading() as session:
            yield from filter(None, session.scalars(query.execution_options(yield_per=10_000)))

    def expire(self, cutoff: datetime, *, only_sensitive: bool) -> None:
        erase_before(self.store, cutoff, only_sensitive=only_sensitive)


def _everyone(subject: Subject) -> list[ColumnElement[bool]]:
    return [
        Logged.model == subject.model,
        Logged.id <= subject.until,
        Logged.sensitive.is_not(None),
    ]
