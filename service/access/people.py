"""The people who have signed on. Each keeps for good the name and owner that they first had."""

import hashlib
import json
from datetime import datetime
from itertools import count
from typing import Any

from pydantic import BaseModel, ConfigDict
from sqlalchemy import select

from service.access.activity import record_activity
from service.access.sign_on import SignOn
from service.storage.records import PersonRecord
from service.storage.store import Store
from service.web.roles import Caller, Role


class Person(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    owner: str
    issuer: str
    subject: str
    created_at: datetime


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
            )
            session.add(record)
            record_activity(session, record.name, "person.enrolled", record.name)
            session.flush()
        return Person.model_validate(record)


def _owner(claims: dict[str, Any]) -> str:
    verified = claims.get("email_verified") in (True, "true")
    names = (verified and claims.get("email"), claims.get("preferred_username"), claims["sub"])
    fit = (name for name in names if isinstance(name, str) and name.strip() and name.isprintable())
    return next(fit, person_id(claims)).strip().casefold()


def list_people(store: Store) -> list[Person]:
    with store.database.reading() as session:
        records = session.scalars(select(PersonRecord).order_by(PersonRecord.created_at))
        return [Person.model_validate(record) for record in records]
