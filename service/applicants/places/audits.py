"""Audits' files to review. A pair names both applicants' groups, so any erasure takes it whole."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, func, or_, select, union

from service.applicants.places.place import Found, Place, Subject
from service.applicants.schemas import Remainder
from service.kit.ids import id_floor
from service.storage.records import AuditPairRecord as Kept
from service.storage.records import AuditRecord


class AuditPairs(Place):
    def find(self, subject: Subject) -> Iterator[Found | Remainder]:
        audits = Kept.audit_id, Kept.model
        query = select(*audits, func.count()).where(_naming(subject)).group_by(*audits)
        with self.store.database.reading() as session:
            for audit_id, model, rows in session.execute(query.order_by(Kept.audit_id)).all():
                if audit_id > subject.until:
                    break
                summary = select(AuditRecord.summary).where(AuditRecord.id == audit_id)
                name = session.scalars(summary).one()["source"]["name"]
                found = Found(place="audits", id=audit_id, name=name, model=model, rows=rows)
                yield found if subject.covers(model, audit_id) else found.skipped()

    def export(self, subject: Subject, found: Found) -> list[Any]:
        query = select(Kept).where(Kept.audit_id == found.id, _naming(subject)).limit(1)
        with self.store.database.reading() as session:
            return [
                kept.pair[side] | {"decision": side}
                for kept in session.scalars(query)
                for side in ["declined" if kept.declined_id == subject.applicant_id else "approved"]
            ]

    def erase(self, subject: Subject, found: Found) -> None:
        with self.store.database.writing() as session:
            session.execute(delete(Kept).where(Kept.audit_id == found.id, _naming(subject)))

    def ids(self) -> Iterator[str]:
        with self.store.database.reading() as session:
            yield from session.scalars(union(select(Kept.declined_id), select(Kept.approved_id)))

    def expire(self, cutoff: datetime, *, only_sensitive: bool) -> None:
        with self.store.database.writing() as session:
            session.execute(delete(Kept).where(Kept.audit_id < id_floor(cutoff)))


def _naming(subject: Subject) -> ColumnElement[bool]:
    if subject.applicant_id is None:
        return Kept.model == subject.model
    return or_(Kept.declined_id == subject.applicant_id, Kept.approved_id == subject.applicant_id)
