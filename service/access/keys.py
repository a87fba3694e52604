"""API keys. Only their digests are stored."""

import hashlib
import re
import secrets
from datetime import datetime

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from fairness.core.errors import InputError, listing, quote
from service.access.activity import record_activity
from service.kit.errors import ConflictError, NotFoundError, UnauthenticatedError
from service.kit.ids import now
from service.kit.logs import log
from service.kit.schemas import Created
from service.storage.recent import Recent
from service.storage.records import KeyRecord
from service.storage.store import Store
from service.web.roles import DEMO, LOCAL, Caller, Role

FIRST_KEY = "first"
ENVIRONMENT_KEY = "environment"

_RESERVED_NAMES = (LOCAL.name, DEMO, ENVIRONMENT_KEY)
_KEYLESS = (
    "No key is needed, so whoever can reach this port from this machine is an admin. "
    "Before adding a proxy or real data, set EVENHAND_REQUIRE_KEY=true."
)
_ACTIVE = KeyRecord.revoked_at.is_(None)


class Key(Created):
    name: str
    owner: str
    role: Role
    revoked_at: datetime | None


def key_digest(secret: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(store: Store, name: str, role: Role, owner: str | None = None) -> tuple[Key, str]:
    """Return the new key and its secret, which cannot be shown again."""
    if not re.fullmatch(r"\w[\w.@ -]{0,63}", name) or name in _RESERVED_NAMES:
        raise InputError(
            "invalid_name",
            f"{quote(name)} cannot name a key. Use up to 64 letters, digits, spaces or `._@-`, "
            f"other than {listing(_RESERVED_NAMES)}.",
            "name",
        )
    if owner is not None and not (owner.strip() and owner.isprintable()):
        detail = f"{quote(owner)} cannot own a key. Give a person's e-mail address or user name."
        raise InputError("invalid_owner", detail, "owner")
    secret = _new_secret()
    with store.database.writing() as session:
        if session.scalar(select(KeyRecord.id).where(KeyRecord.name == name, _ACTIVE)):
            detail = f"A key named {quote(name)} is in use. Revoke it, or choose another name."
            raise ConflictError("key_exists", detail, "name")
        return Key.model_validate(_add(session, name, role, secret, owner)), secret


def list_keys(store: Store) -> list[Key]:
    with store.database.reading() as session:
        records = session.scalars(select(KeyRecord).order_by(KeyRecord.id))
        return [Key.model_validate(record) for record in records]


def revoke_key(store: Store, name_or_id: str) -> Key:
    named = or_(KeyRecord.id == name_or_id, KeyRecord.name == name_or_id)
    with store.database.writing() as session:
        record = session.scalar(select(KeyRecord).where(named, _ACTIVE))
        if record is None:
            detail = f"No key in use has the name or id {quote(name_or_id)}."
            raise NotFoundError("key_not_found", detail)
        _revoke(store, record)
        record_activity(session, LOCAL.name, "key.revoked", record.name)
        return Key.model_validate(record)


def _revoke(store: Store, record: KeyRecord) -> None:
    record.revoked_at = now()
    store.ledger.write("revocation", record.id, {"id": record.id, "at": record.revoked_at})


def revoke_again(store: Store, session: Session) -> int:
    """Revoke the restored keys that were revoked after their backup, and count them."""
    revoked = {entry["id"]: entry["at"] for entry in store.ledger.read("revocation")}
    again = [key for key in session.scalars(select(KeyRecord).where(_ACTIVE)) if key.id in revoked]
    for key in again:
        key.revoked_at = datetime.fromisoformat(revoked[key.id])
        record_activity(session, LOCAL.name, "key.revoked", key.name)
    return len(again)


def ensure_first_key(store: Store) -> str | None:
    """Make sure that a service which needs a key has one. Return its secret if one was made."""
    # A secret read from a file often ends in a newline, which no header can carry.
    given = store.settings.api_key.get_secret_value().strip() if store.settings.api_key else None
    with store.volume.lock("keys"), store.database.writing() as session:
        if given:
            _adopt(store, session, given)
        elif not session.scalar(select(KeyRecord.id).limit(1)):
            if not store.settings.may_be_keyless:
                secret = _new_secret()
                _add(session, FIRST_KEY, Role.ADMIN, secret)
                return secret
            log.warning(_KEYLESS)
    return None


def _adopt(store: Store, session: Session, secret: str) -> None:
    """Take `EVENHAND_API_KEY` as an admin key, in place of its earlier value."""
    known = session.scalar(select(KeyRecord).where(KeyRecord.digest == key_digest(secret)))
    if known is None:
        earlier = select(KeyRecord).where(KeyRecord.name == ENVIRONMENT_KEY, _ACTIVE)
        for record in session.scalars(earlier).all():
            _revoke(store, record)
        _add(session, ENVIRONMENT_KEY, Role.ADMIN, secret)
    elif known.revoked_at:
        log.warning("EVENHAND_API_KEY was revoked, and stays so; give it a value that is new")


def _new_secret() -> str:
    return f"eh_{secrets.token_urlsafe(32)}"


def _add(
    session: Session, name: str, role: Role, secret: str, owner: str | None = None
) -> KeyRecord:
    record = KeyRecord(
        name=name,
        owner=(owner or name).strip(),
        role=role,
        digest=key_digest(secret),
        created_by=LOCAL.name,
    )
    session.add(record)
    record_activity(session, LOCAL.name, "key.created", name)
    session.flush()
    return record


def key_caller(key: KeyRecord) -> Caller | None:
    if key.revoked_at:
        return None
    return Caller(key.name, Role(key.role), key.id, key.owner.casefold())


class KeyRing:
    """The keys, held in memory for the check that every request makes."""

    def __init__(self, store: Store) -> None:
        self._may_be_keyless = store.settings.may_be_keyless
        self._callers = Recent(store.database, self._read)

    @staticmethod
    def _read(session: Session) -> dict[str, Caller | None]:
        return {key.digest: key_caller(key) for key in session.scalars(select(KeyRecord))}

    async def knows(self, secret: str) -> bool:
        return key_digest(secret) in await self._callers.get()

    async def required(self) -> bool:
        """Revoked keys count too: revoking the last one must not open the service."""
        return not self._may_be_keyless or bool(await self._callers.get())

    async def caller(self, secret: str) -> Caller:
        digest = key_digest(secret)
        callers = await self._callers.get()
        if digest not in callers:
            callers = await self._callers.get(max_age=0)
        if caller := callers.get(digest):
            return caller
        raise UnauthenticatedError("invalid_key", "The key is unknown or has been revoked.")
