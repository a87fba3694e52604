"""One reader per file format. A file's first bytes choose the reader."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fairness.core.errors import InputError, quote
from service.kit.settings import Limits
from service.tables.formats.delimited import read_delimited
from service.tables.formats.grid import Grid, check_limit, damaged, unsupported
from service.tables.formats.json_lines import read_json_lines
from service.tables.formats.parquet import read_parquet
from service.tables.formats.text import TextFile
from service.tables.formats.workbook import read_workbook
from service.tables.options import ReadOptions

_GZIP = b"\x1f\x8b"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook",
    b"%PDF-": "a PDF document",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"\xfd7zXZ": "an xz archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    _GZIP: "gzip within gzip",
}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)", re.IGNORECASE)


@contextmanager
def open_grid(
    source: Path, scratch: Path, *, name: str, options: ReadOptions, limits: Limits
) -> Iterator[Grid]:
    start = _first_bytes(source, name)
    check_limit(source.stat().st_size, limits, "max_upload_bytes")
    if start.startswith(_GZIP):
        source = _unpack(source, scratch / "unpacked", limits)
        start = _first_bytes(source, name)
    for signature, description in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise unsupported(description)
    if start.startswith(b"PK\x03\x04"):
        yield read_workbook(source, options, limits)
    elif start.startswith(b"PAR1\x15"):
        yield read_parquet(source, options, limits)
    else:
        with closing(TextFile(source, options.encoding)) as text:
            if _MARKUP.match(text.start):
                raise unsupported("a web page or XML")
            if _JSON.match(text.start) or name.lower().endswith((".jsonl", ".ndjson")):
                yield read_json_lines(text, scratch, options, limits)
            else:
                yield read_delimited(text, options, limits)


def _first_bytes(source: Path, name: str) -> bytes:
    try:
        with source.open("rb") as file:
            return file.read(8)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        detail = f"{quote(name)} cannot be opened: {error.strerror}."
        raise InputError("unreadable_file", detail, "file") from None


def _unpack(source: Path, destination: Path, limits: Limits) -> Path:
    with gzip.open(source) as packed, destination.open("wb") as unpacked:
        try:
            while block := packed.read1(2**20):
                check_limit(unpacked.tell() + len(block), limits, "max_unpacked_bytes")
                unpacked.write(block)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise damaged("gzip archive", f"after {unpacked.tell():,} unpacked bytes") from None
    return destination
