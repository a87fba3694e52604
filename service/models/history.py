"""Approving a version, and the record of who made, approved and promoted it."""

import unicodedata

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from fairness.core.errors import quote
from service.kit.errors import ForbiddenError
from service.models.catalog import find_version
from service.models.releasing import record_event
from service.models.schemas import ApprovalRequest, Event, History
from service.storage.records import KeyRecord, PersonRecord, VersionEventRecord, VersionRecord
from service.storage.store import Store
from service.web.roles import Caller


def approve(
    store: Store, name: str, version: int, request: ApprovalRequest, caller: Caller
) -> Event:
    with store.database.writing() as session:
        record = find_version(session, name, version, lock=True)[1]
        if _made_by(session, record, caller):
            raise ForbiddenError(
                "own_version",
                f"Version {version} was made by {quote(record.created_by)}, and "
                f"{quote(caller.owner)} may be the same person. Someone else must approve it.",
            )
        event = record_event(session, record, "approved", caller, request.note)
        session.flush()
        return Event.model_validate(event)


def is_maker(store: Store, name: str, version: int, caller: Caller) -> bool:
    with store.database.reading() as session:
        return _made_by(session, find_version(session, name, version)[1], caller)


def _made_by(session: Session, record: VersionRecord, caller: Caller) -> bool:
    own = [caller.owner, *_aliases(session, caller.id)]
    if record.maker_owner is not None:
        makers = [record.maker_owner, *_aliases(session, record.maker_id)]
    else:
        # Only a name was kept. Names are used again, so whoever has borne it counts as the maker.
        owners = session.scalars(select(KeyRecord.owner).filter_by(name=record.created_by))
        makers, own = [record.created_by, *filter(None, owners)], [caller.name, *own]
    return caller.id == record.maker_id or not {*map(_plain, makers)}.isdisjoint(map(_plain, own))


def _aliases(session: Session, principal_id: str | None) -> list[str]:
    return session.scalar(select(PersonRecord.aliases).filter_by(id=principal_id)) or []


def _plain(owner: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", owner).casefold().split())


def get_history(store: Store, name: str, version: int) -> History:
    own = VersionEventRecord
    query = select(own).where(
        own.model == name, or_(own.version == version, own.replaced == version)
    )
    with store.database.reading() as session:
        record = find_version(session, name, version)[1]
        events = [*map(Event.model_validate, session.scalars(query.order_by(own.id)))]
    made = Event(
        action="made",
        version=version,
        created_at=record.created_at,
        created_by=record.created_by,
        owner=record.maker_owner,
    )
    return History(items=[made, *events])
