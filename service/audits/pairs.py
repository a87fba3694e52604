"""An audit's files to review. They name applicants, so each pair is a row that can be erased."""

from dataclasses import asdict, replace

from pydantic import TypeAdapter
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from fairness.audit.results import FilePair
from fairness.core.errors import InputError
from service.audits.schemas import Audit
from service.decisions.entries import indexable
from service.kit.paging import Page, Paging, paginate
from service.storage.records import AuditPairRecord as Kept
from service.storage.store import Store

_PAIR = TypeAdapter(FilePair)


def keep_pairs(session: Session, audit: Audit) -> None:
    rows = [
        {
            "audit_id": audit.id,
            "place": place,
            "model": audit.request.get("model"),
            "declined_id": pair.declined.id,
            "approved_id": pair.approved.id,
            "pair": asdict(pair),
        }
        for place, pair in enumerate(audit.pairs, start=1)
    ]
    if session.get_bind().dialect.name == "postgresql":
        for pair in audit.pairs:
            indexable(pair.declined.id, "id")
            indexable(pair.approved.id, "id")
    if rows:
        session.flush()
        session.execute(insert(Kept), rows)


def require_pairs(audit: Audit) -> None:
    """An empty list would say that no file needs a review."""
    if audit.amount or not audit.controls or "id_column" not in audit.request:
        detail = "Files to review need an audit of decisions with `controls` and an `id_column`."
        raise InputError("no_pairs", detail)


def list_pairs(store: Store, audit: Audit, paging: Paging) -> Page[FilePair]:
    require_pairs(audit)
    query = select(Kept).where(Kept.audit_id == audit.id)
    with store.database.reading() as session:
        return paginate(session, query, Kept.place, paging, _read, descending=False)


def with_pairs(store: Store, audit: Audit) -> Audit:
    query = select(Kept).where(Kept.audit_id == audit.id).order_by(Kept.place)
    with store.database.reading() as session:
        return replace(audit, pairs=[_read(record) for record in session.scalars(query)])


def _read(record: Kept) -> FilePair:
    return _PAIR.validate_python(record.pair)
