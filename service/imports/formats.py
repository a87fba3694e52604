"""Which kind of model a file holds, and opening it. Only a job's process opens one."""

import re
import zlib
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from fairness.core.errors import InputError, listing
from fairness.scorers.imported import lightgbm, onnx, scorecard, xgboost
from fairness.scorers.imported.inputs import Columns, Opened
from service.models.columns import has_columns
from service.storage.store import Store
from service.tables import Kind, ReadOptions, Table, ingest

_HEAD_BYTES = 4096
_READERS = {"xgboost": xgboost.read, "lightgbm": lightgbm.read, "onnx": onnx.read}
_SIGNATURES = {
    "xgboost": rb'\s*\{\s*"(learner|version|Config)"|\{[LlIiU]',
    "lightgbm": rb"(\xef\xbb\xbf)?tree\r?\n",
    "onnx": rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]",
}
# A pickle of any protocol, or one that joblib compressed with zlib, bzip2, xz, lzma or lz4.
_PICKLE = (
    rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n[pq]|\([dl]p0\n|[\]}]q\x00"
    rb"|x[\x01\x9c\xda]|x\^|BZh\d|\xfd7zXZ|\]\x00\x00|\x04\x22M\x18"
)
_EXPORTS = (
    'For XGBoost, run model.save_model("model.json"); for LightGBM, '
    'model.booster_.save_model("model.txt"); for scikit-learn, '
    'open("model.onnx", "wb").write(skl2onnx.to_onnx(model, X[:1]).SerializeToString()).'
)
_MOST_SCORECARD_ROWS = 100_000


def format_of(path: Path, name: str) -> str:
    """By the first bytes alone. Whatever is no model may be a scorecard."""
    with path.open("rb") as file:
        head = inner = file.read(_HEAD_BYTES)
    with suppress(zlib.error):
        inner = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
    if not head:
        raise InputError("invalid_model", "The file is empty.", "file")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    if re.match(_PICKLE, inner) or PureWindowsPath(name).suffix in (".pkl", ".pickle", ".joblib"):
        detail = "This is a pickle or joblib file. Loading one can run code, so it was not read."
        raise InputError("pickle_refused", f"{detail} {_EXPORTS}", "file")
    return "scorecard"


def open_model(store: Store, path: Path, name: str, columns: Columns) -> Opened:
    if (kind := format_of(path, name)) in _READERS:
        return _READERS[kind](path.read_bytes(), columns)
    with store.volume.workspace() as folder:
        parquet, options = folder / "scorecard.parquet", ReadOptions()
        try:
            profile = ingest(path, parquet, name=name, options=options, limits=store.settings)
        except InputError as error:
            raise _unknown(f"As a table: {error.detail}") from None
        return scorecard.read(_scorecard_rows(Table(parquet, profile)), columns)


def _scorecard_rows(table: Table) -> list[tuple[str | None, ...]]:
    if absent := [name for name in scorecard.COLUMNS if not has_columns(table.names, [name])]:
        raise _unknown(f"As a table, it lacks the columns {listing(absent)}.")
    if table.rows > _MOST_SCORECARD_ROWS:
        raise _unknown(f"As a table, it has more than {_MOST_SCORECARD_ROWS:,} rows.")
    kinds: dict[str, Kind] = dict.fromkeys(scorecard.COLUMNS, "number_or_text")
    kinds["feature"] = kinds["value"] = "id"
    try:
        return table.select(kinds).collect().rows()
    except InputError as error:  # its advice is an option that only a dataset has
        cause = error.detail.partition(" Upload the file again")[0]
        detail = f"{cause} Write the scorecard with decimal points, and no marks for thousands."
        raise InputError(error.code, detail, "file") from None


def _unknown(cause: str) -> InputError:
    return InputError(
        "unknown_model_format",
        "The file is not XGBoost's JSON or UBJSON, LightGBM's text, ONNX or a scorecard. "
        f"{cause} {_EXPORTS}",
        "file",
    )
