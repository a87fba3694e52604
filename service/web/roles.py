"""Callers and their roles."""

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


# Whoever reaches a service that has no keys, or its data directory, is on the machine itself.
LOCAL = Caller("local", Role.ADMIN, id="local", owner="local")

# The maker of everything that `--demo` generates.
DEMO = "demo"


class Gate:
    """Tells routes who is calling. `access` has the one that knows the keys."""

    async def required(self) -> bool:
        raise NotImplementedError

    async def caller(self, secret: str) -> Caller:
        raise NotImplementedError
