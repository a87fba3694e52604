"""gzip and zip, unpacked only as far as the limits allow."""

import errno
import gzip
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairness.core.errors import InputError, listing, quote
from service.kit.settings import MIB, Limits
from service.tables.formats.grid import check_limit, damaged, empty_file, unsupported

# A small table that repeats itself packs as well as a bomb does, and costs little.
_ANY_RATIO_BYTES = 128 * MIB
_SYSTEM_FILE = re.compile(r"(^|/)(__MACOSX/|\.[^./]|Thumbs\.db$)|/$")
_DOCUMENT = re.compile(r"(^|/)(readme|licen[cs]e|index$)|\.(md|pdf|docx?|html?|names)$", re.I)


def _check_size(unpacked: int, packed: int, limits: Limits) -> None:
    check_limit(unpacked, limits, "max_unpacked_bytes")
    if unpacked > _ANY_RATIO_BYTES:
        check_limit(unpacked // packed, limits, "max_unpacked_ratio")


def gunzip(source: Path, destination: Path, limits: Limits) -> None:
    with source.open("rb") as raw, gzip.open(raw) as packed, destination.open("wb") as unpacked:
        try:
            while block := packed.read1(MIB):
                _check_size(unpacked.tell() + len(block), raw.tell(), limits)
                unpacked.write(block)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise damaged("gzip archive", f"after {unpacked.tell():,} unpacked bytes") from None


@contextmanager
def open_zip(source: Path, limits: Limits) -> Iterator[zipfile.ZipFile]:
    """Open an archive whose stated sizes, which `zipfile` holds it to, are within the limits."""
    try:
        with zipfile.ZipFile(source) as archive:
            parts = archive.infolist()
            _check_size(sum(part.file_size for part in parts), source.stat().st_size, limits)
            if any(part.flag_bits & 1 for part in parts):
                raise unsupported("a password-protected zip archive")
            if {part.compress_type for part in parts} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise unsupported("a zip archive that is packed otherwise than by Deflate")
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise damaged("workbook or zip archive", quote(error, width=120)) from None


def is_workbook(source: Path, limits: Limits) -> bool:
    with open_zip(source, limits) as archive:
        return not {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}.isdisjoint(
            archive.namelist()
        )


def unzip(source: Path, destination: Path, limits: Limits, notes: list[str]) -> str:
    """Unpack the archive's one table, and return its name."""
    with open_zip(source, limits) as archive:
        files = [name for name in archive.namelist() if not _SYSTEM_FILE.search(name)]
        tables = [name for name in files if not _DOCUMENT.search(name)] or files
        if not tables:
            raise empty_file()
        if len(tables) > 1:
            detail = f"The zip archive holds several files: {listing(tables)}. Send one of them."
            raise InputError("unsupported_format", detail, "file")
        with archive.open(tables[0]) as packed, destination.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    if others := [name for name in files if name != tables[0]]:
        notes.append(f"Read {quote(tables[0])} from the archive. Skipped {listing(others)}.")
    return tables[0]
