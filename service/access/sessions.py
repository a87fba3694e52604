"""The console's sign-ins. Each is read afresh, so its end holds at once in every process."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, or_, select

from fairness.core.errors import quote
from service.access.activity import record_activity
from service.access.keys import key_caller, key_digest
from service.access.people import Person, as_caller, groups_with_roles
from service.access.sign_on import SignOn
from service.kit.errors import NotFoundError
from service.kit.ids import now
from service.storage.records import KeyRecord, PersonRecord, SessionRecord
from service.storage.store import Store
from service.web.roles import LOCAL, Caller

LIFETIME = timedelta(hours=12)


def begin_session(store: Store, caller: Caller, groups: list[str] | None = None) -> str:
    """Return the secret for the cookie. A person has `groups`, and a key has none."""
    secret = secrets.token_urlsafe(32)
    with store.database.writing() as session:
        session.add(
            SessionRecord(
                digest=key_digest(secret),
                caller_id=caller.id,
                groups=groups,
                expires_at=now() + LIFETIME,
            )
        )
    return secret


def session_caller(store: Store, sign_on: SignOn | None, secret: str) -> Caller | None:
    with store.database.reading() as session:
        record = session.get(SessionRecord, key_digest(secret))
        if record is None or record.expires_at <= now():
            return None
        if record.groups is None:
            return key_caller(session.get_one(KeyRecord, record.caller_id))
        person = Person.model_validate(session.get_one(PersonRecord, record.caller_id))
        # Today's settings decide, so that taking a role from a group need not wait for expiry.
        if sign_on is None or sign_on.issuer != person.issuer:
            return None
        groups = groups_with_roles(sign_on, record.groups)
        return as_caller(person, sign_on, groups) if groups else None


def end_session(store: Store, secret: str) -> None:
    with store.database.writing() as session:
        session.execute(delete(SessionRecord).filter_by(digest=key_digest(secret)))


def sign_out_person(store: Store, who: str) -> dict[str, int]:
    """End the sessions of everyone with that name, owner or id, and count them by name."""
    named = or_(
        PersonRecord.id == who, PersonRecord.name == who, PersonRecord.owner == who.casefold()
    )
    ended = {}
    with store.database.writing() as session:
        for person in session.scalars(select(PersonRecord).where(named)).all():
            theirs = delete(SessionRecord).filter_by(caller_id=person.id)
            expiries = session.scalars(theirs.returning(SessionRecord.expires_at))
            ended[person.name] = sum(expiry > now() for expiry in expiries)
            record_activity(session, LOCAL.name, "person.signed_out", person.name)
    if not ended:
        detail = f"Nobody who has signed on has the name, owner or id {quote(who)}."
        raise NotFoundError("person_not_found", detail)
    return ended


def forget_expired_sessions(store: Store) -> None:
    with store.database.writing() as session:
        session.execute(delete(SessionRecord).where(SessionRecord.expires_at <= now()))
