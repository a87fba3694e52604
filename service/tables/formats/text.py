"""A text file, decoded and read in blocks of whole lines."""

from pathlib import Path

import charset_normalizer
import numpy as np

from fairness.core.errors import InputError
from service.kit.errors import TooLargeError

LONGEST_LINE = 2**24
_DECODED_AT_ONCE = 2**24
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class TextFile:
    """Every line that it returns ends in `\\n`, whatever the file's line ends are."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._encoding = encoding or _encoding_of(path)
        self._path = path
        self.lines_read = 0
        self.notes: list[str] = []
        if encoding is None and self._encoding == "cp1252":
            self.notes.append("Read as Windows-1252. If letters look wrong, set `encoding`.")
        with path.open(encoding=self._encoding, errors="replace") as file:
            try:
                self.start = file.read(4096).lstrip("\ufeff")
            except UnicodeError:
                raise _not_text() from None
        if self.start.count("\0") > len(self.start) / 4:
            raise _not_text()
        self._file = path.open(encoding=self._encoding)

    def close(self) -> None:
        self._file.close()

    def read(self, characters: int = 0) -> str:
        """Read that many characters and the rest of their line; nothing at the file's end."""
        try:
            text = self._file.read(characters)
            rest = self._file.readline(LONGEST_LINE)
        except UnicodeError:
            raise self._undecodable() from None
        if len(rest) == LONGEST_LINE:
            line = self.lines_read + text.count("\n") + 1
            detail = f"Line {line:,} is longer than the {LONGEST_LINE:,} characters allowed."
            raise TooLargeError("line_too_long", detail, "file")
        text += rest
        if text and not text.endswith("\n"):
            text += "\n"
        # Several times quicker than `count`.
        codes = np.frombuffer(text.encode(errors="replace"), np.uint8)
        self.lines_read += int(np.count_nonzero(codes == ord("\n")))
        # Joined exports keep their byte-order marks, and fixed-width ones pad with NUL.
        return text.replace("\ufeff", "").replace("\0", "")

    def read_characters(self, characters: int) -> str:
        """Read on without regard to lines, since a JSON array may be one line of any length."""
        try:
            return self._file.read(characters).replace("\ufeff", "")
        except UnicodeError:
            raise self._undecodable() from None

    def _undecodable(self) -> InputError:
        with self._path.open(encoding=self._encoding, errors="replace") as file:
            lines = enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), start=1)
            line = next((number for number, text in lines if "\ufffd" in text), 1)
        detail = (
            f"Line {line:,} is not valid {self._encoding} text. "
            "Set `encoding` to the file's encoding, or save the file as UTF-8."
        )
        return InputError("invalid_encoding", detail, "encoding")


def _encoding_of(path: Path) -> str:
    if path.stat().st_size > _DECODED_AT_ONCE and _is_utf_8(path):
        return "utf_8"
    # Judging looks by one character leaves only what decodes. Else UTF-8 with `€` can lose.
    match = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _not_text()
    return match.encoding


def _is_utf_8(path: Path) -> bool:
    """Block by block: the library decodes a file whole, and no prediction runs meanwhile."""
    with path.open(encoding="utf_8", newline="") as file:
        try:
            return all("\0" not in block for block in iter(lambda: file.read(2**20), ""))
        except UnicodeError:
            return False


def _not_text() -> InputError:
    detail = (
        "The file is not a workbook, Parquet, or text in UTF-8, UTF-16 or Windows-1252. "
        "If it is text, set `encoding` or save it as UTF-8."
    )
    return InputError("invalid_encoding", detail, "encoding")
