"""One reader per file format. A file's first bytes choose the reader."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fairness.core.errors import InputError, quote
from service.kit.settings import Limits
from service.tables.formats.archives import gunzip, is_workbook, unzip
from service.tables.formats.delimited import read_delimited
from service.tables.formats.grid import Grid, check_limit, unsupported
from service.tables.formats.json_lines import read_json
from service.tables.formats.parquet import read_parquet
from service.tables.formats.statistical import read_statistical, statistical_format
from service.tables.formats.text import TextFile
from service.tables.formats.workbook import read_workbook
from service.tables.formats.xls import read_xls
from service.tables.options import ReadOptions

_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_UNSUPPORTED = {
    b"%PDF-": "a PDF document",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"\xfd7zXZ": "an xz archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    _GZIP: "gzip within an archive",
}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]\[])')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)", re.IGNORECASE)


@contextmanager
def open_grid(
    source: Path, scratch: Path, *, name: str, options: ReadOptions, limits: Limits
) -> Iterator[Grid]:
    start = _first_bytes(source, name)
    check_limit(source.stat().st_size, limits, "max_upload_bytes")
    notes: list[str] = []
    unpacked = scratch / "unpacked"
    if start.startswith(_GZIP):
        gunzip(source, unpacked, limits)
    elif start.startswith(_ZIP) and not is_workbook(source, limits):
        name = unzip(source, unpacked, limits, notes)
    with _open(unpacked if unpacked.exists() else source, scratch, name, options, limits) as grid:
        grid.notes[:0] = notes
        yield grid


@contextmanager
def _open(
    source: Path, scratch: Path, name: str, options: ReadOptions, limits: Limits
) -> Iterator[Grid]:
    start = _first_bytes(source, name)
    for signature, description in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise unsupported(description)
    if start.startswith(_ZIP):
        yield read_workbook(source, scratch, options, limits)
    elif start.startswith(b"\xd0\xcf\x11\xe0"):
        yield read_xls(source, options, limits)
    elif start.startswith(b"PAR1\x15"):
        yield read_parquet(source, options, limits)
    elif form := statistical_format(start):
        yield read_statistical(source, form, scratch, options, limits)
    else:
        with closing(TextFile(source, options.encoding)) as text:
            if _MARKUP.match(text.start):
                raise unsupported("a web page or XML")
            if _JSON.match(text.start) or name.lower().endswith((".jsonl", ".ndjson")):
                yield read_json(text, scratch, options, limits)
            else:
                yield read_delimited(text, options, limits)


def _first_bytes(source: Path, name: str) -> bytes:
    try:
        with source.open("rb") as file:
            return file.read(32)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        detail = f"{quote(name)} cannot be opened: {error.strerror}."
        raise InputError("unreadable_file", detail, "file") from None
