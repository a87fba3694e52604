"""Every way of saying who calls: a key, a provider's token, or a session."""

import asyncio
from typing import TYPE_CHECKING, Any

from service.access.keys import KeyRing
from service.access.people import (
    Person,
    aliases,
    as_caller,
    enrol,
    groups_with_roles,
    person_id,
    revoked_ids,
)
from service.access.sessions import session_caller
from service.access.sign_on import SignOn, sign_on_of
from service.kit.errors import ForbiddenError, UnauthenticatedError
from service.storage.recent import Recent
from service.storage.store import Store
from service.web.roles import Caller, Gate

if TYPE_CHECKING:
    from service.access.provider import Provider


class Door(Gate):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sign_on = sign_on_of(store.settings)
        self._people: dict[tuple[str, ...], Person] = {}
        self._revoked = Recent(store.database, revoked_ids)
        self.keys = KeyRing(store)
        self.provider = _provider(self._sign_on) if self._sign_on else None

    async def required(self) -> bool:
        return await self.keys.required()

    async def caller(self, secret: str) -> Caller:
        # EVENHAND_API_KEY may be any text, even one with a token's two dots.
        if self.provider and secret.count(".") == 2 and not await self.keys.knows(secret):
            caller, _ = await self.person(await self.provider.claims(secret))
            return caller
        return await self.keys.caller(secret)

    async def person(self, claims: dict[str, Any]) -> tuple[Caller, list[str]]:
        """Whom verified claims name, and the groups that give them their roles."""
        assert self._sign_on is not None
        if not (groups := groups_with_roles(self._sign_on, claims.get("groups"))):
            raise ForbiddenError(
                "no_role",
                "The provider knows you, but names no group of yours that has a role here. "
                "Whoever runs this server gives roles to groups with EVENHAND_OIDC_ROLES.",
            )
        if (known := (person_id(claims), *aliases(claims))) not in self._people:
            self._people[known] = await asyncio.to_thread(enrol, self._store, claims)
            await self._revoked.get(max_age=0)  # after a restore, one can be enrolled as revoked
        if self._people[known].id in await self._revoked.get():
            raise ForbiddenError("revoked", "Whoever runs this server has revoked your access.")
        return as_caller(self._people[known], self._sign_on, groups), groups

    async def signed_in(self, secret: str) -> Caller:
        if secret and (
            caller := await asyncio.to_thread(session_caller, self._store, self._sign_on, secret)
        ):
            return caller
        raise UnauthenticatedError("key_required", "Sign in.")


def _provider(sign_on: SignOn) -> "Provider":
    from service.access.provider import Provider

    return Provider(sign_on)
