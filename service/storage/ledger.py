"""What a restore must not undo, kept in the data directory beside the database.

It holds each erasure, and each revocation of a key or a person, as a small JSON file. It also has
the secret that erased ids are hashed with, so that the database alone cannot confirm a guess.
"""

import hashlib
import hmac
import json
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from pydantic_core import to_json

from service.kit.ids import now
from service.storage.volume import Volume, sync

Kind = Literal["began", "secret", "erasure", "revocation", "person"]


class Ledger:
    def __init__(self, volume: Volume) -> None:
        self._volume, self._folder = volume, volume.path("ledger")

    def begin(self) -> None:
        if self.began() is None:
            self.write("began", "at", now())

    def began(self) -> datetime | None:
        """From when on the ledger is complete."""
        return min(map(datetime.fromisoformat, self.read("began")), default=None)

    def write(self, kind: Kind, name: str, entry: object) -> None:
        self._folder.mkdir(exist_ok=True)
        with self._volume.workspace() as folder:
            unfinished = folder / "entry"
            unfinished.write_bytes(to_json(entry))
            sync(unfinished)
            unfinished.rename(self._folder / f"{kind}-{name}.json")
        sync(self._folder)

    def read(self, kind: Kind) -> list[Any]:
        paths = sorted(self._folder.glob(f"{kind}-*.json"))
        return [json.loads(path.read_bytes()) for path in paths]

    def keep_secret(self, secret: str) -> None:
        self.write("secret", hashlib.sha256(secret.encode()).hexdigest()[:16], secret)

    def digest(self, applicant_id: str) -> str:
        if not self.read("secret"):
            self.keep_secret(secrets.token_hex(32))
        return self.hasher()(applicant_id)[0]

    def hasher(self) -> Callable[[str], list[str]]:
        """Gives each digest that an id may have. A restore can bring a second secret."""
        keys = [secret.encode() for secret in self.read("secret")]
        return lambda text: [hmac.digest(key, text.encode(), "sha256").hex() for key in keys]
