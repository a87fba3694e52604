"""A version's joblib file: builtins, arrays and text, with a format number."""

import hashlib
import io
from pathlib import Path

import joblib

from fairness.core.errors import InputError, quote
from fairness.model import Model
from service.kit.errors import UnavailableError
from service.storage.records import VersionRecord
from service.storage.volume import Volume

# 2: features say what training held, and the model has its own terms beside its request.
FORMAT = 2


def write_model(model: Model, path: Path) -> None:
    joblib.dump({"format": FORMAT, "model": model.to_plain()}, path)


def read_model(volume: Volume, record: VersionRecord) -> Model:
    def damaged(cause: str) -> UnavailableError:
        return UnavailableError(
            "model_damaged",
            f"The file of model {quote(record.name)}, version {record.version}, {cause}. "
            f"Restore {record.file} from a backup, promote another version, or fit again.",
        )

    try:
        content = volume.path(record.file).read_bytes()
    except FileNotFoundError:
        raise damaged("is missing") from None
    # Loading can run code, so only the very bytes that the service wrote are loaded.
    if hashlib.sha256(content).hexdigest() != record.sha256:
        raise damaged("is damaged: its SHA-256 has changed")
    stored = joblib.load(io.BytesIO(content))
    if stored["format"] > FORMAT:
        raise damaged("was written by a later version of Evenhand")
    try:
        return Model.from_plain(stored["model"])
    except InputError as error:  # an import whose package is not installed
        raise UnavailableError(error.code, error.detail) from None
    except ValueError:
        raise damaged("no longer gives the scores that it was saved with") from None
