"""Every setting. Each is read from the `EVENHAND_*` variable of the same name."""

import ipaddress
import re
from pathlib import Path

from pydantic import (
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from fairness.core.attribute_use import AttributeUse

MIB = 1024**2
GIB = 1024**3


class Limits(BaseSettings):
    """The limits on input, which also hold for commands that need no server."""

    model_config = SettingsConfigDict(env_prefix="EVENHAND_", env_ignore_empty=True, frozen=True)

    max_upload_bytes: PositiveInt = 2 * GIB
    max_unpacked_bytes: PositiveInt = 8 * GIB
    max_unpacked_ratio: PositiveInt = 200
    max_model_bytes: PositiveInt = 256 * MIB
    max_columns: PositiveInt = 2_000
    max_cell_bytes: PositiveInt = MIB
    max_header_bytes: PositiveInt = MIB
    max_sheet_cells: PositiveInt = 50_000_000
    max_json_bytes: PositiveInt = 32 * MIB
    max_records: PositiveInt = 10_000
    max_groups: PositiveInt = 200
    max_audit_cells: PositiveInt = 20_000
    max_categories: PositiveInt = 1_000
    max_queued_jobs: PositiveInt = 100
    max_job_seconds: PositiveFloat = 3_600


class Settings(Limits):
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65_535)
    data_dir: Path = Path("evenhand-data")
    database_url: SecretStr | None = None
    demo: bool = False
    no_worker: bool = False
    id: str | None = None
    worker_timeout_seconds: PositiveFloat = 15
    api_key: SecretStr | None = None
    require_key: bool = False
    require_approval: bool = False
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_roles: str | None = None
    allow_group_aware: bool = True
    max_attribute_use: AttributeUse = "decision"
    retention_days: float | None = Field(default=None, gt=0, le=36_500)
    sensitive_retention_days: float | None = Field(default=None, gt=0, le=36_500)
    webhook_url: SecretStr | None = None  # its path or its user is often a token
    webhook_secret: SecretStr | None = Field(default=None, validate_default=True)

    @field_validator("webhook_url")
    @classmethod
    def _is_an_address(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValueError:
            raise ValueError("give an address that begins with https:// or http://") from None

    @field_validator("webhook_secret")
    @classmethod
    def _can_sign(cls, secret: SecretStr | None, others: ValidationInfo) -> SecretStr | None:
        text = secret.get_secret_value() if secret else ""
        is_key = re.fullmatch(r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?", text)
        if others.data.get("webhook_url") and not is_key:
            raise ValueError("a webhook needs 24 bytes or more in Base64: openssl rand -base64 32")
        return secret

    @property
    def may_be_keyless(self) -> bool:
        return is_loopback(self.host) and not (self.require_key or self.oidc_issuer)


def is_loopback(host: str) -> bool:
    """Whether a host name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
