"""The settings of sign-on, checked together."""

import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fairness.core.errors import InputError, listing, quote
from service.kit.settings import Settings, is_loopback
from service.web.roles import Role


@dataclass(frozen=True)
class SignOn:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    roles: dict[str, Role]  # by group


def sign_on_of(settings: Settings) -> SignOn | None:
    """None when sign-on is off. Settings that are half given or wrong are refused."""
    secret = settings.oidc_client_secret
    given = {
        "EVENHAND_OIDC_ISSUER": settings.oidc_issuer,
        "EVENHAND_OIDC_CLIENT_ID": settings.oidc_client_id,
        "EVENHAND_OIDC_CLIENT_SECRET": secret.get_secret_value() if secret else None,
        "EVENHAND_OIDC_ROLES": settings.oidc_roles,
    }
    if not any(given.values()):
        return None
    values = {name: (value or "").strip() for name, value in given.items()}
    if absent := [name for name, value in values.items() if not value]:
        raise _refusal(f"Sign-on also needs {' and '.join(absent)}.")
    issuer, client_id, client_secret, roles = values.values()
    if not is_private(issuer):
        raise _refusal("EVENHAND_OIDC_ISSUER must be an https:// address.")
    return SignOn(issuer, client_id, client_secret, _roles_by_group(roles))


def is_private(address: str) -> bool:
    """Whether nobody on the way can read or change what is sent there."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    host = parts.hostname or ""
    return bool(host) and parts.scheme in (("https", "http") if is_loopback(host) else ("https",))


def _roles_by_group(text: str) -> dict[str, Role]:
    try:
        if text.startswith("{"):  # for groups with commas, as a directory's have
            pairs = list(json.loads(text).items())
        else:
            pairs = [pair.rpartition("=")[::2] for pair in text.split(",")]
    except ValueError:
        pairs = []
    if not pairs or not all(group.strip() for group, _ in pairs):
        raise _refusal("EVENHAND_OIDC_ROLES must look like risk=admin,audit=auditor, or be JSON.")
    roles: dict[str, Role] = {}
    for group, role in ((group.strip(), str(role).strip()) for group, role in pairs):
        if role not in list(Role):
            known = listing([each.value for each in Role])
            raise _refusal(f"EVENHAND_OIDC_ROLES: {quote(role)} is not one of {known}.")
        if roles.setdefault(group, Role(role)) != role:
            raise _refusal(f"EVENHAND_OIDC_ROLES gives the group {quote(group)} two roles.")
    return roles


def _refusal(detail: str) -> InputError:
    return InputError("invalid_setting", detail)
