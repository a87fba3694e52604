"""The people who have signed on. Each keeps for good the name and owner that they first had."""

import hashlib
import json
from datetime import datetime
from itertools import count
from typing import Any

from pydantic import BaseModel, ConfigDict
from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from fairness.core.errors import quote
from service.access.activity import record_activity
from service.access.sign_on import SignOn
from service.kit.errors import NotFoundError
from service.kit.ids import now
from service.storage.records import PersonRecord, SessionRecord
from service.storage.store import Store
from service.web.roles import LOCAL, Caller, Role


class Person(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    owner: str
    issuer: str
    subject: str
    created_at: datetime
    revoked_at: datetime | None


def person_id(claims: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps([claims["iss"], claims["sub"]]).encode())
    return f"person-{digest.hexdigest()[:32]}"


def groups_with_roles(sign_on: SignOn, claimed: object) -> list[str]:
    groups = claimed if isinstance(claimed, list) else [claimed]
    return [group for group in sign_on.roles if group in groups]


def as_caller(person: Person, sign_on: SignOn, groups: list[str]) -> Caller:
    """A person has the role of each of their groups."""
    held = {sign_on.roles[group] for group in groups}
    first, *others = (role for role in Role if role in held)
    return Caller(person.name, first, person.id, person.owner, tuple(others))


def enrol(store: Store, claims: dict[str, Any]) -> Person:
    """If the owner followed the claims, a new address would make one person count as two."""
    with store.volume.lock("people"), store.database.writing() as session:
        record = session.get(PersonRecord, person_id(claims))
        if record is None:
            owner = _owner(claims)
            taken = set(session.scalars(select(PersonRecord.name).filter_by(owner=owner)))
            # No key's name can hold brackets, and records tell callers apart by name.
            names = (f"{owner} (person {n})" if n > 1 else f"{owner} (person)" for n in count(1))
            record = PersonRecord(
                id=person_id(claims),
                name=next(name for name in names if name not in taken),
                owner=owner,
                issuer=claims["iss"],
                subject=claims["sub"],
                revoked_at=_revocations(store).get(person_id(claims)),  # if a restore lost them
            )
            session.add(record)
            record_activity(session, record.name, "person.enrolled", record.name)
            session.flush()
        record.aliases = sorted({*(record.aliases or ()), *aliases(claims)})
        return Person.model_validate(record)


def aliases(claims: dict[str, Any]) -> tuple[str, ...]:
    """They only ever bar an approval, so they need not be verified."""
    return _fit_names(claims.get("email"), claims.get("preferred_username"))


def _owner(claims: dict[str, Any]) -> str:
    verified = claims.get("email_verified") in (True, "true")
    names = (verified and claims.get("email"), claims.get("preferred_username"), claims["sub"])
    return _fit_names(*names, person_id(claims))[0]


def _fit_names(*names: object) -> tuple[str, ...]:
    fit = (name for name in names if isinstance(name, str) and name.strip() and name.isprintable())
    return tuple(name.strip().casefold() for name in fit)


def list_people(store: Store) -> list[Person]:
    with store.database.reading() as session:
        records = session.scalars(select(PersonRecord).order_by(PersonRecord.created_at))
        return [Person.model_validate(record) for record in records]


def set_revoked(store: Store, who: str, *, revoked: bool) -> list[str]:
    """Shut out, or readmit, everyone with that name, owner or id. Return their names."""
    named = or_(
        PersonRecord.id == who, PersonRecord.name == who, PersonRecord.owner == who.casefold()
    )
    with store.database.writing() as session:
        people = session.scalars(select(PersonRecord).where(named)).all()
        if not people:
            detail = f"Nobody who has signed on has the name, owner or id {quote(who)}."
            raise NotFoundError("person_not_found", detail)
        for person in people:
            if revoked != bool(person.revoked_at):
                _mark(session, person, now() if revoked else None)
                store.ledger.write("person", person.id, {"id": person.id, "at": person.revoked_at})
        return [person.name for person in people]


def revoke_people_again(store: Store, session: Session) -> int:
    """Revoke the restored people who were revoked after their backup, and count them."""
    revoked = _revocations(store)
    admitted = session.scalars(select(PersonRecord).filter_by(revoked_at=None))
    again = [person for person in admitted if person.id in revoked]
    for person in again:
        _mark(session, person, revoked[person.id])
    return len(again)


def revoked_ids(session: Session) -> set[str]:
    return set(session.scalars(select(PersonRecord.id).where(PersonRecord.revoked_at.is_not(None))))


def _mark(session: Session, person: PersonRecord, revoked_at: datetime | None) -> None:
    person.revoked_at = revoked_at
    session.execute(delete(SessionRecord).filter_by(caller_id=person.id))
    action = "person.revoked" if revoked_at else "person.readmitted"
    record_activity(session, LOCAL.name, action, person.name)


def _revocations(store: Store) -> dict[str, datetime]:
    entries = store.ledger.read("person")
    return {entry["id"]: datetime.fromisoformat(entry["at"]) for entry in entries if entry["at"]}
