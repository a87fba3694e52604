"""JSON objects, one a line or in an array. The columns are all the keys, in the order first met."""

import io
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import ijson
import polars as pl

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from service.kit.errors import TooLargeError
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.grid import Grid, check_limit, column_names, empty_file
from service.tables.formats.text import LONGEST_LINE, TextFile
from service.tables.options import ReadOptions

_BLOCK_CHARACTERS = 2**21
_DEEPEST = 50

# Objects are decoded as pairs, since a dict would hide a key that is written twice.
_Pairs = tuple[tuple[str, object], ...]
_DECODER = json.JSONDecoder(object_pairs_hook=tuple)


_Objects = list[tuple[str, _Pairs]]  # each with its place, for messages


def read_json(text: TextFile, scratch: Path, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("sheet", "delimiter", "header_row", file_kind="JSON")
    reader = _Reader(options, limits, text.notes)
    # A key can first appear in the last line, so blocks wait on disk until all are known.
    parts: list[Path] = []
    for objects in (_items if text.start.lstrip().startswith("[") else _lines)(text):
        frame = reader.frame(objects)
        if frame.height:
            parts.append(scratch / f"part-{len(parts)}.arrow")
            frame.write_ipc(parts[-1], compression="lz4")
    if not reader.names:
        raise empty_file()
    return Grid(reader.names, _widened(parts, len(reader.names)), text.notes)


def _lines(text: TextFile) -> Iterator[_Objects]:
    while block := text.read(_BLOCK_CHARACTERS):
        lines = enumerate(io.StringIO(block), text.lines_read - block.count("\n") + 1)
        yield [(f"Line {n:,}", _decode(line, n)) for n, line in lines if line.strip()]


class _Object:
    """Gathers an object's pairs for the array's parser, which takes it for a dict."""

    def __init__(self) -> None:
        self.pairs: list[tuple[str, object]] = []

    def __setitem__(self, key: str, value: object) -> None:
        self.pairs.append((key, value))


def _items(text: TextFile) -> Iterator[_Objects]:
    found = ijson.sendable_list()
    parser = ijson.items_coro(found, "item", map_type=_Object)
    count = pending = 0
    try:
        while block := text.read_characters(_BLOCK_CHARACTERS):
            parser.send(block.encode())
            pending = 0 if found else pending + len(block)
            if pending > LONGEST_LINE:
                detail = f"Item {count + 1:,} is longer than {LONGEST_LINE:,} characters."
                raise TooLargeError("line_too_long", detail, "file")
            objects = []
            for item in found:
                count += 1
                if not isinstance(item, _Object):
                    detail = f"Item {count:,} of the JSON array is not an object with named values."
                    raise InputError("invalid_json", detail, "file")
                objects.append((f"Item {count:,}", tuple(item.pairs)))
            found.clear()
            yield objects
        parser.close()
    except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
        cause = quote(str(error).partition("\n")[0])
        detail = f"The JSON array is not valid after {count + len(found):,} items: {cause}."
        raise InputError("invalid_json", detail, "file") from None


def _widened(parts: list[Path], width: int) -> Iterator[pl.DataFrame]:
    for part in parts:
        frame = pl.read_ipc(part.read_bytes())
        absent = (cells.key(position) for position in range(frame.width, width))
        yield frame.with_columns(pl.lit(None, pl.String).alias(key) for key in absent)


class _Reader:
    def __init__(self, options: ReadOptions, limits: Limits, notes: list[str]) -> None:
        self.names: list[str] = []
        self._decimal = options.decimal or "."
        self._limits, self._notes = limits, notes
        self._positions: dict[str | None, int] = {}
        self._rows = 0

    def frame(self, lines: _Objects) -> pl.DataFrame:
        self._rows += len(lines)
        columns: defaultdict[int, list[str | None]] = defaultdict(lambda: [None] * len(lines))
        layouts: dict[tuple[str, ...], list[list[str | None]]] = {}
        for row, (where, pairs) in enumerate(lines):
            keys = tuple([key for key, _ in pairs])
            if (layout := layouts.get(keys)) is None:
                layout = layouts[keys] = [columns[i] for i in self._place(keys, where)]
            for column, (_, value) in zip(layout, pairs, strict=True):
                column[row] = value if type(value) is str else self._text(value)
        schema = cells.schema(max(1, len(self.names)))
        frame = pl.DataFrame([columns[i] for i in range(len(schema))], schema, orient="col")
        return frame.select(cells.storable(pl.all()))

    def _place(self, keys: tuple[str, ...], where: str) -> list[int]:
        """Return the column of each key, adding those that are new."""
        positions = []
        for name in column_names(keys, self._limits, self._notes, where):
            positions.append(self._positions.setdefault(identity(name), len(self.names)))
            if positions[-1] == len(self.names):
                self.names.append(name)
        check_limit(len(self.names), self._limits, "max_columns")
        # Every key that an object lacks is a cell of the table too.
        check_limit(self._rows * len(self.names), self._limits, "max_unpacked_bytes")
        return positions

    def _text(self, value: object) -> str | None:
        if type(value) is int:
            return str(value)
        if type(value) is float:
            return None if math.isnan(value) else repr(value).replace(".", self._decimal)
        if type(value) is Decimal:
            return self._text(float(value))
        if type(value) is bool:
            return "true" if value else "false"
        if value is None:
            return None
        return json.dumps(_with_dicts(value), ensure_ascii=False, default=float)


def _decode(line: str, number: int) -> _Pairs:
    try:
        pairs = _DECODER.decode(line)
        if "\\u" in line:
            json.dumps(pairs, ensure_ascii=False).encode()  # refuses half of a character
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple):
        detail = (
            f"Line {number:,} is not one whole JSON object: {quote(line.strip())}. "
            "JSON Lines has one object on each line."
        )
        raise InputError("invalid_json", detail, "file")
    return pairs


def _with_dicts(value: object, depth: int = 0) -> object:
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, _Object):
        value = tuple(value.pairs)
    if isinstance(value, tuple):
        return {key: _with_dicts(each, depth + 1) for key, each in value}
    return [_with_dicts(each, depth + 1) for each in value] if isinstance(value, list) else value
