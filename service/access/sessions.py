"""The console's sign-ins. Each is read afresh, so its end holds at once in every process."""

import secrets
from datetime import timedelta

from sqlalchemy import delete

from service.access.keys import key_caller, key_digest
from service.access.people import Person, as_caller, groups_with_roles
from service.access.sign_on import SignOn
from service.kit.ids import now
from service.storage.records import KeyRecord, PersonRecord, SessionRecord
from service.storage.store import Store
from service.web.roles import Caller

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
        if person.revoked_at or sign_on is None or sign_on.issuer != person.issuer:
            return None
        groups = groups_with_roles(sign_on, record.groups)
        return as_caller(person, sign_on, groups) if groups else None


def end_session(store: Store, secret: str) -> None:
    with store.database.writing() as session:
        session.execute(delete(SessionRecord).filter_by(digest=key_digest(secret)))


def forget_expired_sessions(store: Store) -> None:
    with store.database.writing() as session:
        session.execute(delete(SessionRecord).where(SessionRecord.expires_at <= now()))
