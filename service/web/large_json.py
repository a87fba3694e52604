"""A large JSON body. It is counted before it is parsed, and others get their turn meanwhile.

Two bytes of a list can take a hundred in memory, and a parser holds the GIL until it is done.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json

from fairness.core.errors import InputError
from service.kit.errors import TooLargeError
from service.kit.settings import Limits

_BLOCK_BYTES = 2**16
# A low EVENHAND_MAX_RECORDS must not refuse a list of columns or of labels.
_ITEMS_ALWAYS_READ = 10_000
_PARTS_PER_ITEM = 100
_LISTS_UNBROKEN = 10
_DEEPEST = 200  # as in `from_json`
_SHORTEST_RECORD = len('{"d":1,"s":1},')
_OPENS, _OBJECT_ENDS = frozenset(b"[{"), ord("}")
_KEY = re.compile(rb'"(\w+)"\s*:\s*$')
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


def read_large(body: bytes, limits: Limits, unlimited: str | None) -> Any:
    """`unlimited` names a field that may hold as many records as fit in the body."""
    _check_counts(body, limits, unlimited)
    if not _SURROGATE.search(body):  # only `from_json` refuses a lone one
        with suppress(ValueError):
            return json.loads(body.decode(), object_hook=_letting_others_run)
    return from_json(body)


def _letting_others_run(value: dict[str, Any]) -> dict[str, Any]:
    """Python hands over the GIL as it enters a function."""
    return value


def _check_counts(body: bytes, limits: Limits, unlimited: str | None) -> None:
    most = max(limits.max_records, limits.max_columns, _ITEMS_ALWAYS_READ)
    most_parts = max(most * _PARTS_PER_ITEM, len(body) // _SHORTEST_RECORD if unlimited else 0)
    # The items so far of each list or object that is open, from the outside in.
    items, field, parts = [0], "", 0
    unbroken = 0  # items since an object ended, which is when the parser lets others run
    for marks in _marks(body):
        for place, mark, commas in marks:
            items[-1] += commas
            unbroken = 0 if mark == _OBJECT_ENDS else unbroken + commas
            if items[-1] > most or unbroken > most * _LISTS_UNBROKEN:
                is_log = len(items) == 3 and field == unlimited
                if not is_log or items[-1] > most + place // _SHORTEST_RECORD:
                    raise _too_many(field if len(items) > 2 else "", most, is_log=is_log)
            if mark in _OPENS:
                if len(items) == 2:
                    key = _KEY.search(body[max(place - 100, 0) : place])
                    field = key[1].decode() if key else ""
                items.append(1)
                parts += 1
                if len(items) > _DEEPEST + 1:
                    raise ValueError("it is nested too deeply")
            elif mark and len(items) > 1:
                items.pop()
        if parts > most_parts:
            detail = f"The request holds more than {most_parts:,} lists and objects. Send fewer."
            raise TooLargeError("too_many_records", detail)


def _marks(body: bytes) -> Iterator[Iterator[tuple[int, int, int]]]:
    """Block by block, each bracket outside a string: its place, itself and the commas before it.

    A mark of 0 ends each block.
    """
    if b"\\" in body:
        body = body.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    text, in_string = np.frombuffer(body, np.uint8), False
    for start in range(0, len(text), _BLOCK_BYTES):
        block = text[start : start + _BLOCK_BYTES]
        quoted = np.logical_xor.accumulate(block == ord('"')) ^ in_string
        in_string = quoted[-1]
        bare = np.append(block * ~quoted, np.uint8(0))
        folded = bare | 0x20  # turns square brackets into curly ones
        places = np.append(np.flatnonzero((folded == ord("{")) | (folded == ord("}"))), len(block))
        commas = np.diff(np.flatnonzero(bare == ord(",")).searchsorted(places), prepend=0)
        yield zip((places + start).tolist(), bare[places].tolist(), commas.tolist(), strict=True)


def _too_many(field: str, most: int, *, is_log: bool) -> InputError:
    if is_log:
        detail = f"`{field}` must hold objects, each with a decision and a group."
        return InputError("invalid_request", detail, field)
    return TooLargeError(
        "too_many_records",
        f"{f'`{field}`' if field else 'The request'} holds more than {most:,} items in one list or "
        "object. EVENHAND_MAX_RECORDS limits one call: send fewer at a time.",
        field or None,
    )
