"""A real OpenID provider on loopback, which a test can also make misbehave."""

import base64
import hashlib
import threading
import time
import warnings
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import unquote_plus

import flask
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

from service.web.roles import Role
from tests.support.console import Client

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it uses a part of Authlib that is deprecated
    import oidc_provider_mock
    from authlib.jose import RSAKey as MockKey

CLIENT_ID, CLIENT_SECRET = "evenhand", "a client's secret+/"


class Provider:
    """Each role's group is `{role}s`. `settings` turn sign-on on."""

    def __init__(self):
        self.fetches, self.down, self.forged = 0, False, None
        self.answering = threading.Event()
        self.answering.set()
        app = oidc_provider_mock.app(require_nonce=True)
        app.before_request(self._before)
        app.after_request(self._after)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {
            "oidc_issuer": self.url,
            "oidc_client_id": CLIENT_ID,
            "oidc_client_secret": CLIENT_SECRET,
            "oidc_roles": ", ".join(f"{role}s={role}" for role in Role),
        }
        self._own = app.test_client()
        self._own.get("/jwks")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _before(self):
        """The mock itself checks neither PKCE nor, for a client that is not registered, secrets."""
        request, self._storage = flask.request, flask.g.oidc_provider_mock_storage
        self.fetches += request.path.startswith("/.well-known")
        self.answering.wait()
        if self.down:
            flask.abort(503)
        if request.path.endswith("/authorize"):
            assert request.args["code_challenge_method"] == "S256"
            self._challenge = request.args["code_challenge"]
        if request.path.endswith("/token"):
            digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == self._challenge
            if unquote_plus(request.authorization.password) != CLIENT_SECRET:
                return {"error": "invalid_client"}, 401
        return None

    def _after(self, response):
        if self.forged and "id_token" in (answer := response.get_json(silent=True) or {}):
            claims = jwt.decode(answer["id_token"], self.key).claims
            response.data = flask.json.dumps(
                answer | {"id_token": self._sign(claims, **self.forged)}
            )
        return response

    @cached_property
    def key(self):
        return RSAKey.import_key(self._storage.jwk.as_dict(is_private=True))

    def rotate(self):
        self._storage.jwk = MockKey.generate_key(is_private=True)
        vars(self).pop("key", None)

    @contextmanager
    def forging(self, **changes):
        """Change the ID tokens of the code flow, as `token` does."""
        self.forged = changes
        try:
            yield
        finally:
            self.forged = None

    def _sign(self, claims, key=None, header=(), **changes):
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        header = {"alg": "RS256", "kid": self.key.thumbprint(), **dict(header)}
        lenient = jws.JWSRegistry(algorithms=[header["alg"]], strict_check_header=False)
        return jwt.encode(header, claims, key or self.key, registry=lenient)

    def token(self, subject, *member_of, **changes):
        """A bearer token. `key` and `header` change its signing, and None leaves a claim out."""
        claims = {"iss": self.url, "aud": CLIENT_ID, "sub": subject, "groups": member_of}
        return self._sign(claims | {"exp": int(time.time()) + 600}, **changes)

    def add(self, subject, *groups, **claims):
        assert (
            self._own.put(f"/users/{subject}", json={"groups": groups, **claims}).status_code == 204
        )

    def authorize(self, client, subject, wanted="/"):
        """Go through the provider's form, and return the address that it sends the browser to."""
        there = client.get("/sign-in/provider", params={"next": wanted}).headers["location"]
        answer = client.post(there, data={"sub": subject})
        assert answer.is_redirect, answer.text
        return answer.headers["location"]

    def console(self, url, subject, *groups, **claims):
        """A client of the console that has signed on."""
        self.add(subject, *groups, **claims)
        client = Client(url)
        answer = client.get(self.authorize(client, subject))
        assert answer.status_code == 303, answer.text
        return client
