"""The OpenID provider: what it publishes, its code flow, and the tokens that it signs.

Every call to it is awaited, so one that hangs holds no thread that a caller with a key needs.
"""

import asyncio
import math
import time
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Any
from urllib.parse import quote_plus, urlsplit

import httpx
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jws, jwt
from joserfc.errors import BadSignatureError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

from fairness.core.errors import quote
from service.access.sign_on import SignOn, is_private
from service.kit.errors import UnauthenticatedError, UnavailableError
from service.kit.logs import log
from service.kit.settings import is_loopback

# How long a key that the provider withdrew is still trusted, if the provider answers.
KEPT_SECONDS = 300
# However many tokens name an unknown key, the provider is asked no more often.
RETRY_SECONDS = 10
_PATIENCE_SECONDS = 5
_CLOCK_SKEW_SECONDS = 30
# Public keys only: with a shared secret, whoever can check a token could make one.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_MALFORMED = (JoseError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
_FAULTS = (httpx.HTTPError, httpx.InvalidURL, TimeoutError, *_MALFORMED)

Claims = dict[str, Any]


@dataclass(frozen=True)
class _Published:
    metadata: dict[str, Any]
    keys: KeySet


class Provider:
    def __init__(self, sign_on: SignOn) -> None:
        self.sign_on = sign_on
        self._tls = httpx.create_ssl_context()  # slow to make; it obeys SSL_CERT_FILE
        self._published: _Published | None = None
        self._failed = False
        self._asked_at = -math.inf
        self._asking: asyncio.Task[None] | None = None

    async def begin(self, callback: str, state: str) -> tuple[str, dict[str, str]]:
        """Where to send the browser, and what `finish` needs, which the browser must keep."""
        metadata = (await self._publication()).metadata
        flow = {"callback": callback, "nonce": token_urlsafe(32), "verifier": token_urlsafe(48)}
        # Some providers give groups only when asked, and others refuse a scope that they lack.
        groups = ["groups"] if "groups" in metadata.get("scopes_supported", ()) else []
        address = prepare_grant_uri(
            metadata["authorization_endpoint"],
            self.sign_on.client_id,
            "code",
            callback,
            ["openid", "email", "profile", *groups],
            state,
            nonce=flow["nonce"],
            code_challenge=create_s256_code_challenge(flow["verifier"]),
            code_challenge_method="S256",
        )
        return address, flow

    async def finish(self, code: str, flow: dict[str, str]) -> Claims:
        """Exchange the code that the browser came back with for the person's claims."""
        answer = await self._redeem(code, flow)
        if not isinstance(answer.get("id_token"), str):
            raise _invalid(f"the provider gave none, and said {quote(answer.get('error'))}")
        # Only the provider can bring a token here, so an unknown key is worth asking for at once.
        token = await self._verified(answer["id_token"], retry_after=0)
        expected = {"nonce": flow["nonce"], "client_id": self.sign_on.client_id}
        try:
            CodeIDToken(token.claims, token.header, params=expected).validate(
                leeway=_CLOCK_SKEW_SECONDS
            )
        except JoseError as error:
            raise _invalid(error.description) from None
        return token.claims

    async def claims(self, bearer: str) -> Claims:
        return (await self._verified(bearer, retry_after=RETRY_SECONDS)).claims

    async def _verified(self, text: str, *, retry_after: float) -> jwt.Token:
        try:
            try:
                token = jwt.decode(text, (await self._publication()).keys, registry=_SIGNATURES)
            except (InvalidKeyIdError, BadSignatureError):
                keys = (await self._publication(retry_after)).keys
                token = jwt.decode(text, keys, registry=_SIGNATURES)
        except UnavailableError:  # which is a ValueError too
            raise
        except _MALFORMED as error:
            if self._failed and isinstance(error, InvalidKeyIdError):
                raise _unavailable() from None
            raise _invalid("the provider did not sign it") from None
        try:
            jwt.JWTClaimsRegistry(
                leeway=_CLOCK_SKEW_SECONDS,
                iss={"essential": True, "value": self.sign_on.issuer},
                aud={"essential": True, "value": self.sign_on.client_id},
                sub={"essential": True},
                exp={"essential": True},
            ).validate(token.claims)
        except JoseError as error:
            raise _invalid(error.description) from None
        return token

    async def _publication(self, max_age: float | None = None) -> _Published:
        """Requests share one fetch. While it fails, what was last published stands."""
        if max_age is None:
            max_age = KEPT_SECONDS if self._published else RETRY_SECONDS
        if time.monotonic() - self._asked_at >= max_age:
            if self._asking is None or self._asking.done():
                self._asking = asyncio.create_task(self._refresh())
            await asyncio.shield(self._asking)
        if self._published is None:
            raise _unavailable()
        return self._published

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._client() as client:
                self._published = await self._fetch(client)
            self._failed = False
        except _FAULTS as error:
            self._failed = True
            _report(error)
        self._asked_at = time.monotonic()

    async def _fetch(self, client: httpx.AsyncClient) -> _Published:
        issuer = self.sign_on.issuer
        found = await client.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        metadata = found.raise_for_status().json()
        if metadata["issuer"] != issuer:
            raise ValueError(f"it calls itself {metadata['issuer']}, unlike EVENHAND_OIDC_ISSUER")
        for name in ("authorization_endpoint", "token_endpoint", "jwks_uri"):
            if not is_private(metadata[name]):
                raise ValueError(f"its {name} is not an https:// address")
        keys = (await client.get(metadata["jwks_uri"])).raise_for_status().json()
        return _Published(metadata, KeySet.import_key_set(keys))

    async def _redeem(self, code: str, flow: dict[str, str]) -> dict[str, Any]:
        metadata = (await self._publication()).metadata
        fields = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": flow["callback"],
            "code_verifier": flow["verifier"],
        }
        name, secret = self.sign_on.client_id, self.sign_on.client_secret
        basic, auth = "client_secret_basic", httpx.Auth()
        if basic in metadata.get("token_endpoint_auth_methods_supported", [basic]):
            # RFC 6749 wants both encoded first, which Authlib 1.9 leaves out.
            auth = httpx.BasicAuth(quote_plus(name), quote_plus(secret))
        else:
            fields |= {"client_id": name, "client_secret": secret}
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._client() as client:
                answer = await client.post(metadata["token_endpoint"], data=fields, auth=auth)
                return dict(answer.json())
        except _FAULTS as error:
            _report(error)
            raise _unavailable() from None

    def _client(self) -> httpx.AsyncClient:
        # The environment's proxy would not find this machine's own provider.
        remote = not is_loopback(urlsplit(self.sign_on.issuer).hostname or "")
        return httpx.AsyncClient(verify=self._tls, trust_env=remote)


def _report(error: Exception) -> None:
    log.warning("sign-on provider unavailable", cause=f"{type(error).__name__}: {error}")


def _invalid(cause: str) -> UnauthenticatedError:
    return UnauthenticatedError("invalid_token", f"The token is refused: {cause.rstrip('.')}.")


def _unavailable() -> UnavailableError:
    detail = "The sign-on provider cannot be used now; the service's log says why. Keys still work."
    return UnavailableError("provider_unavailable", detail)
