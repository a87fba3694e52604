"""Callers and their roles."""

from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    ADMIN = "admin"
    PREDICTOR = "predictor"
    AUDITOR = "auditor"
    REVIEWER = "reviewer"
    APPROVER = "approver"


@dataclass(frozen=True)
class Caller:
    """A principal: a key or a person."""

    name: str
    role: Role
    id: str  # never reused, unlike the name
    owner: str  # who answers for it; a version's maker and its approver need different ones
    other_roles: tuple[Role, ...] = ()  # of a person in several groups; never admin

    @property
    def roles(self) -> tuple[Role, ...]:
        return (self.role, *self.other_roles)

    def has_any(self, roles: Container[Role]) -> bool:
        return self.role in roles or any(role in roles for role in self.other_roles)


# Whoever reaches a service that has no keys, or its data directory, is on the machine itself.
LOCAL = Caller("local", Role.ADMIN, id="local", owner="local")

# The maker of everything that `--demo` generates.
DEMO = "demo"


class Gate:
    """Tells routes who is calling. `access` has the one that knows keys and people."""

    async def required(self) -> bool:
        raise NotImplementedError

    async def caller(self, secret: str) -> Caller:
        raise NotImplementedError
